/* What every way to scatter starts with. */
#include "cuda/scatter/scatter.cuh"

namespace tsf {

static __global__ void copy_view(BY_VALUE View from, int pack_length, char *to) {
    const int bytes = pack_length * from.element.width;
    const int64_t count = from.layout.count / pack_length;
    for (int64_t pack = thread_index(); pack < count; pack += thread_count())
        copy_pack(to + pack * bytes, address_of(&from, pack * pack_length), bytes);
}

static void copy_base(Gpu *gpu, const View *base, char *target) {
    const int64_t count = base->layout.count;
    if (layout_is_contiguous(&base->layout))
        return copy_bytes(gpu, target, base->data, count * base->element.width);
    const int length = pack_length(&base->layout, base->element.width);
    launch(gpu, copy_view, count / length, *base, length, target);
}

bool start_target(Gpu *gpu, Scatter *job) {
    const View *base = &job->problem->base;
    if (job->problem->target == TSF_TARGET_IN_PLACE)
        close_index_check(gpu, &job->check);
    else if (job->problem->target == TSF_TARGET_ZEROS)
        set_bytes(gpu, job->target, 0, base->layout.count, base->element.width);
    else
        copy_base(gpu, base, job->target);
    return is_live(gpu);
}

GenericScatter start_generic(Gpu *gpu, Scatter *job) {
    close_index_check(gpu, &job->check);
    return {places_of(&job->check), job->problem->updates, job->problem->lowest, job->target};
}

} // namespace tsf

#include "cuda/scatter/scatter.cuh"

namespace tsf {

static __global__ void copy_view(BY_VALUE View from, int pack_length, char *to) {
    const int bytes = pack_length * from.element.width;
    const int64_t count = from.layout.count / pack_length;
    for (int64_t pack = thread_index(); pack < count; pack += thread_count())
        copy_pack(to + pack * bytes, address_of(&from, pack * pack_length), bytes);
}

bool start_target(Gpu *gpu, const ScatterProblem *problem, Scattering *job) {
    if (!is_live(gpu))
        return false;
    const View *base = &problem->base;
    job->target = problem->result ? problem->result->view.data : base->data;
    if (problem->target == TSF_TARGET_ZEROS) {
        set_bytes(gpu, job->target, 0, base->layout.count, base->element.width);
    } else if (problem->target == TSF_TARGET_COPY) {
        const int length = pack_length(&base->layout, base->element.width);
        launch(gpu, copy_view, base->layout.count / length, *base, length, job->target);
    }
    return is_live(gpu);
}

void solve_scatter(Gpu *gpu, const ScatterProblem *problem) {
    Scattering job = {check_places(gpu, &problem->at), problem->updates, problem->lowest, nullptr};
    if (problem->updates.layout.count == 0)
        start_target(gpu, problem, &job);
    else if (problem->reduce == TSF_REDUCE_NONE)
        overwrite_cells(gpu, problem, &job);
    else
        reduce_cells(gpu, problem, &job);
}

} // namespace tsf

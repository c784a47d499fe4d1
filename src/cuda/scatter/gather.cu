#include "cuda/scatter/places.cuh"

namespace tsf {

struct Gathering {
    Places places;
    const char *data;
    Fill fill;
    Output result;
    int pack_length;
    Divider packs_per_slot;
};

static __global__ void gather_packs(BY_VALUE Gathering job) {
    const int64_t count = job.places.slots * job.packs_per_slot.divisor;
    const int bytes = job.pack_length * job.result.width;
    for (int64_t pack = thread_index(); pack < count; pack += thread_count()) {
        const Division place = divide(pack, &job.packs_per_slot);
        const int64_t start = locate(&job.places, place.quotient);
        char *to = job.result.data + pack * bytes;
        if (start == SKIPPED) {
            fill_pack(to, job.fill, bytes);
            continue;
        }
        const int64_t within = layout_offset(&job.places.slice, place.remainder * job.pack_length);
        copy_pack(to, job.data + (start + within) * job.result.width, bytes);
    }
}

void solve_gather(Gpu *gpu, const GatherProblem *problem) {
    const Places places = check_places(gpu, &problem->at);
    if (!is_live(gpu))
        return;
    const int width = problem->element.width;
    const int length = pack_length(&places.slice, width);
    const Gathering job = {places,
                           problem->data,
                           repeat_fill(problem->fill, width),
                           output_of(problem->result),
                           length,
                           divider_for(places.slice.count / length)};
    launch(gpu, gather_packs, places.slots * job.packs_per_slot.divisor, job);
}

} // namespace tsf

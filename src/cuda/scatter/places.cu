#include "cuda/scatter/places.cuh"

namespace tsf {

static __global__ void find_bad_index(BY_VALUE Addressing at, Divider depth, Outcome *outcome) {
    for (int64_t i = thread_index(); i < at.listed.layout.count; i += thread_count()) {
        const int64_t limit = at.limit[divide(i, &depth).remainder];
        if (checked_index(load_index(&at.listed, i), limit, at.wrap_negative) < 0)
            note_fault(outcome, i, TSF_FAULT_OUT_OF_RANGE);
    }
}

Places check_places(Gpu *gpu, const Addressing *at) {
    Places places = {at->indices, at->slots, at->depth, at->wrap_negative, {}, {},
                     at->origin,  at->slice, nullptr};
    memcpy(places.limit, at->limit, sizeof(int64_t) * (size_t)at->depth);
    memcpy(places.step, at->step, sizeof(int64_t) * (size_t)at->depth);
    if (at->skip || at->depth == 0 || at->listed.layout.count == 0)
        return places;
    const Faults faults = watch_for_faults(
        gpu, &at->listed, "give out_of_range=\"skip\", or set a status record in the context");
    launch(gpu, find_bad_index, at->listed.layout.count, *at, divider_for(at->depth),
           faults.outcome);
    report_faults(gpu, &faults);
    if (gpu->call->status_record)
        places.outcome = faults.outcome;
    return places;
}

} // namespace tsf

/* unique_segments: short segments are deduped in shared memory, and the rest in the generic table.
 */
#include "cuda/dedupe/groups.cuh"
#include "cuda/dedupe/keys.cuh"
#include "cuda/dedupe/short_segments.cuh"
#include "cuda/offsets.cuh"

namespace tsf {

static __global__ void find_segments(const int64_t *bounds, int64_t bound_count, int64_t count,
                                     int64_t *segments) {
    for (int64_t item = thread_index(); item < count; item += thread_count()) {
        const auto passed =
            bisect<int64_t>(0, bound_count, [&](int64_t at) { return bounds[at] <= item; });
        segments[item] = passed == 0 || passed == bound_count ? LEFT_OUT : passed;
    }
}

static __global__ void rank_bounds(BY_VALUE Bitmap bitmap, const int64_t *bounds, int64_t count,
                                   int64_t capacity, Output offsets) {
    for (int64_t i = thread_index(); i < count; i += thread_count())
        store_number(offsets, i, min_i64(rank_of(&bitmap, bounds[i]), capacity));
}

void solve_segments(Gpu *gpu, const SegmentsProblem *problem) {
    const int64_t count = problem->x.layout.count;
    const int64_t bound_count = problem->offsets.layout.count;
    const bool checks = problem->capacity == OPEN_LENGTH;
    const Faults faults = checks ? watch_for_faults(gpu, &problem->offsets, GIVE_SIZE) : Faults{};
    int64_t *bounds = take<int64_t>(gpu, bound_count);
    mend_offsets(gpu, {problem->offsets, count, output_to(bounds), faults.first, nullptr, false});
    int64_t *segments = take<int64_t>(gpu, count);
    launch(gpu, find_segments, count, bounds, bound_count, count, segments);

    Items items = items_of_view(&problem->x, segments);
    Word *links = take_links(gpu, count);
    Leftovers *leftovers = take_filled<Leftovers>(gpu, 1, 0);
    if (has_keys(&problem->x) && bound_count <= MOST_TYPED) {
        link_short_segments(gpu, &problem->x, segments, leftovers, links);
        items.leftovers = leftovers;
    }
    link_items(gpu, &items, links);
    Groups groups = mark_groups(gpu, links, count);
    const Wanted wanted = {false,   problem->capacity, problem->fill,    problem->values,
                           nullptr, problem->counts,   problem->inverse, problem->total};
    const int64_t length =
        report_groups(gpu, &wanted, &items.slices, &groups, count, checks ? &faults : nullptr);
    if (problem->new_offsets)
        launch(gpu, rank_bounds, bound_count, groups.bitmap, bounds, bound_count, length,
               output_of(problem->new_offsets));
}

} // namespace tsf

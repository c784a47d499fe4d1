#include "cuda/dedupe/links.cuh"

#include "cuda/dedupe/position_table.cuh"

namespace tsf {

static __global__ void segment_by_where(BY_VALUE View where, int64_t *segments) {
    for (int64_t item = thread_index(); item < where.layout.count; item += thread_count())
        segments[item] = load_element(&where, item) != 0 ? 0 : LEFT_OUT;
}

void leave_out_where_false(Gpu *gpu, const View *where, int64_t *segments) {
    launch(gpu, segment_by_where, where->layout.count, *where, segments);
}

Word *take_links(Gpu *gpu, int64_t count) {
    static_assert(NO_LINK == ~Word{0});
    return take_filled<Word>(gpu, count, 0xff);
}

void link_items(Gpu *gpu, const Items *items, Word *links) {
    const Checkpoint start = checkpoint(gpu);
    const PositionTable table = take_position_table(gpu, items);
    insert_and_link(gpu, &table, links);
    give_back(gpu, start);
}

Word *link_equal_items(Gpu *gpu, const Items *items) {
    Word *links = take_links(gpu, items->slices.along.count);
    link_items(gpu, items, links);
    return links;
}

} // namespace tsf

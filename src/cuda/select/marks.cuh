/* The select engine: a bitmap of marked positions, with prefix counts that rank them.
 *
 * One warp handles one tile. Marking, counting and visiting are separate launches, so no block
 * depends on another. A test is a struct with an overload of passes(test, position), and a visitor
 * one with overloads of load_ahead(visitor, position) and visit(visitor, rank, position, loaded).
 */
#ifndef TSF_CUDA_SELECT_MARKS_CUH
#define TSF_CUDA_SELECT_MARKS_CUH

#include "cuda/primitives.cuh"

namespace tsf {

constexpr int TILE = WARP * WARP; /* positions: a word of marks for each lane */

struct Marks {
    int64_t count; /* of positions */
    int64_t tiles; /* enough to hold position `count` too, so that it has a rank */
    uint32_t *words;
    int64_t *through; /* for each tile, the marks in it and, once ranked, in all before it */
};

/* How many positions before this one are marked. */
ON_DEVICE int64_t rank_of(const Marks *marks, int64_t position) {
    const int64_t tile = position / TILE;
    int64_t rank = tile > 0 ? marks->through[tile - 1] : 0;
    for (int64_t word = tile * WARP; word < position / WARP; word++)
        rank += __popc(marks->words[word]);
    return rank + __popc(marks->words[position / WARP] & (uint32_t)low_bits(position % WARP));
}

/* The number of marks, in device memory. */
static inline const int64_t *total_of(const Marks *marks) {
    return marks->through ? &marks->through[marks->tiles - 1] : nullptr;
}

/* Writes the first `capacity` marked positions, in order. */
void list_marks(Gpu *gpu, const Marks *marks, int64_t *positions, int64_t capacity);

/* For `batches` runs of `length` positions: writes the rank at which each starts, and the total
 * after those, to `starts`, and each run's number of marks to `totals`. */
void split_marks(Gpu *gpu, const Marks *marks, int64_t batches, int64_t length, int64_t *starts,
                 Output totals);

/* Takes each lane's share of the tile's count. */
ON_DEVICE void count_tile(const Marks *marks, int64_t tile, int share) {
    const int count = sum_of_lanes<WARP>(share);
    if (lane_index() == 0)
        marks->through[tile] = count;
}

template <class Test> ON_DEVICE void mark_tile(const Marks *marks, int64_t tile, const Test *test) {
    const int lane = lane_index();
    const auto length = (int)min_i64(marks->count - tile * TILE, TILE);
    /* All the tests come before any vote, so that their loads can overlap. */
    uint32_t column = 0;
#pragma unroll 4
    for (int row = 0; row * WARP + lane < length; row++)
        column |= (uint32_t)passes(test, tile * TILE + row * WARP + lane) << row;
    uint32_t word = 0;
    for (int row = 0; row * WARP < length; row++) {
        const uint32_t votes = __ballot_sync(ALL_LANES, (int)(column >> row & 1));
        word = row == lane ? votes : word;
    }
    marks->words[tile * WARP + lane] = word;
    count_tile(marks, tile, __popc(word));
}

template <class Test> static __global__ void mark_tiles(BY_VALUE Marks marks, BY_VALUE Test test) {
    for (int64_t tile = thread_index() / WARP; tile < marks.tiles; tile += thread_count() / WARP)
        mark_tile(&marks, tile, &test);
}

/* `kernel` must fill every tile. */
template <class Test>
static Marks mark_where(Gpu *gpu, int64_t count, const Test &test,
                        void (*kernel)(Marks, Test) = mark_tiles<Test>) {
    const int64_t tiles = count / TILE + 1;
    const Marks marks = {count, tiles, take<uint32_t>(gpu, tiles * WARP),
                         take<int64_t>(gpu, tiles)};
    launch(gpu, kernel, tiles * WARP, marks, test);
    scan(gpu, RUNNING_SUM, marks.through, tiles);
    return marks;
}

template <class Visitor>
ON_DEVICE void visit_list(const Visitor *visitor, const uint16_t *list, int count,
                          int64_t first_rank, int64_t first_position) {
    constexpr int IN_FLIGHT = 4;
    for (int begin = lane_index(); begin < count; begin += IN_FLIGHT * WARP) {
        uint64_t loaded[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            const int i = begin + k * WARP;
            loaded[k] = i < count ? load_ahead(visitor, first_position + list[i]) : 0;
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            const int i = begin + k * WARP;
            if (i < count)
                visit(visitor, first_rank + i, first_position + list[i], loaded[k]);
        }
    }
}

/* A warp lists its tile's marks in shared memory, so that neighbouring lanes visit neighbouring
 * ranks at any density, and their stores coalesce. */
template <class Visitor>
static __global__ void visit_tiles(BY_VALUE Marks marks, BY_VALUE Visitor visitor) {
    __shared__ uint16_t lists[BLOCK / WARP][TILE];
    uint16_t *list = lists[threadIdx.x / WARP];
    const int lane = lane_index();
    for (int64_t tile = thread_index() / WARP; tile < marks.tiles; tile += thread_count() / WARP) {
        uint32_t word = marks.words[tile * WARP + lane];
        const int64_t before = tile > 0 ? marks.through[tile - 1] : 0;
        const auto count = (int)(marks.through[tile] - before);
        if (count == 0)
            continue;
        int end = __popc(word);
        for (int distance = 1; distance < WARP; distance *= 2) {
            const int earlier = __shfl_up_sync(ALL_LANES, end, distance);
            end += lane >= distance ? earlier : 0;
        }
        for (int next = end - __popc(word); word != 0; word &= word - 1)
            list[next++] = (uint16_t)(lane * WARP + __ffs((int)word) - 1);
        __syncwarp();
        visit_list(&visitor, list, count, before, tile * TILE);
        __syncwarp();
    }
}

template <class Visitor>
static void visit_marks(Gpu *gpu, const Marks *marks, const Visitor &visitor) {
    launch(gpu, visit_tiles<Visitor>, marks->tiles * WARP, *marks, visitor);
}

} // namespace tsf

#endif

#include "cuda/select/mask.cuh"

namespace tsf {

struct MaskTest {
    View mask;
    RangeTest range;
};

ON_DEVICE bool passes(const MaskTest *test, int64_t position) {
    return range_test_passes(test->range, test->mask.element.width,
                             load_element(&test->mask, position));
}

/* Four bytes at once, as one at a time would be slower than memory. No 1-byte type is a float, so
 * there is nothing to flip. */
ON_DEVICE uint32_t test_bytes(RangeTest test, uint32_t bytes) {
    constexpr uint32_t EACH_BYTE = 0x01010101;
    constexpr uint32_t TO_TOP_NIBBLE = 0x10204080;
    const uint32_t distances = __vsub4(bytes, (uint8_t)test.low * EACH_BYTE);
    const uint32_t spans = (test.span < 255 ? (uint32_t)test.span : 255) * EACH_BYTE;
    const uint32_t within = __vcmpleu4(distances, spans) & EACH_BYTE;
    return (within * TO_TOP_NIBBLE >> 28) ^ (test.negate ? 15 : 0);
}

/* One bit for each element in eight bytes. */
template <int WIDTH>
ON_DEVICE uint32_t test_half_vector(RangeTest test, uint32_t low, uint32_t high) {
    if (WIDTH == 1)
        return test_bytes(test, low) | test_bytes(test, high) << 4;
    const uint64_t elements = (uint64_t)high << 32 | low;
    uint32_t passed = 0;
#pragma unroll
    for (int i = 0; i < 8 / WIDTH; i++) {
        const uint64_t bits = elements >> (8 * WIDTH * i) & all_ones(WIDTH);
        passed |= (uint32_t)range_test_passes(test, WIDTH, bits) << i;
    }
    return passed;
}

template <int WIDTH>
ON_DEVICE void mark_whole_tile(const Marks *marks, int64_t tile, const MaskTest *test) {
    constexpr int PER_VECTOR = VECTOR_BYTES / WIDTH;
    constexpr int LANES_PER_WORD = WARP / PER_VECTOR;
    constexpr int ROWS = TILE / (WARP * PER_VECTOR);
    constexpr int IN_FLIGHT = ROWS < 4 ? ROWS : 4;
    const int lane = lane_index();
    const uint4 *vectors = (const uint4 *)(test->mask.data + tile * TILE * WIDTH) + lane;
    uint32_t *words = marks->words + tile * WARP + lane / LANES_PER_WORD;
    int share = 0;
    for (int row = 0; row < ROWS; row += IN_FLIGHT) {
        uint4 loaded[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            loaded[i] = vectors[(row + i) * WARP];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const uint32_t passed = test_half_vector<WIDTH>(test->range, loaded[i].x, loaded[i].y) |
                                    test_half_vector<WIDTH>(test->range, loaded[i].z, loaded[i].w)
                                        << (PER_VECTOR / 2);
            const uint32_t word =
                sum_of_lanes<LANES_PER_WORD>(passed << (lane % LANES_PER_WORD * PER_VECTOR));
            if (lane % LANES_PER_WORD == 0)
                words[(row + i) * PER_VECTOR] = word;
            share += __popc(passed);
        }
    }
    count_tile(marks, tile, share);
}

/* For a contiguous mask that starts on a vector boundary. */
template <int WIDTH>
static __global__ void mark_vectors(BY_VALUE Marks marks, BY_VALUE MaskTest test) {
    for (int64_t tile = thread_index() / WARP; tile < marks.tiles; tile += thread_count() / WARP) {
        if (tile < marks.tiles - 1)
            mark_whole_tile<WIDTH>(&marks, tile, &test);
        else
            mark_tile(&marks, tile, &test);
    }
}

Marks mark_mask(Gpu *gpu, const View *mask, int64_t count, RangeTest range) {
    const MaskTest test = {*mask, range};
    if (!layout_is_contiguous(&mask->layout) || !is_aligned(mask->data, VECTOR_BYTES))
        return mark_where(gpu, count, test);
    const int width = mask->element.width;
    const auto kernel = width == 1   ? mark_vectors<1>
                        : width == 2 ? mark_vectors<2>
                        : width == 4 ? mark_vectors<4>
                                     : mark_vectors<8>;
    return mark_where(gpu, count, test, kernel);
}

} // namespace tsf

/* Each path of top_k, and both sides of each switch between them, at their usual sizes. */
#include "samples.h"

typedef enum Pattern { ANY_BITS, FEW_VALUES, RISING, PATTERN_COUNT } Pattern;

static void check_top_k(tsf_dtype type, Shape shape, int axis, int64_t k, Pattern pattern) {
    Array x = whole_numbers(type, shape, 0, 2);
    for (int64_t i = 0; i < (int64_t)bytes_of(&x) && pattern == ANY_BITS; i++)
        x.bytes[i] = (uint8_t)choose_bits(&sample_choices);
    for (int64_t i = 0; i < x.count && pattern == RISING; i++) {
        const int64_t percent = i * 100 / x.count;
        set_number(&x, i, (Number)(type.bits < 32 ? percent : percent + i));
    }
    const Settings settings = {
        .k = k, .axis = tsf_some(axis), .smallest = choose_one_in(&sample_choices, 3)};
    check_plain(&(Case){.op = OP_TOP_K, .inputs = {x}, .settings = settings}, USUAL, ALL_OUTPUTS);
}

/* Each size of team, the longest line for one, warps and each size of block, along both axes. */
TEST(generated_paths_of_ranking_short_lines) {
    const tsf_dtype types[] = {FLOAT32, FLOAT64, FLOAT16, BFLOAT16, INT64, INT32, INT16, UINT8};
    const int64_t lengths[] = {1, 8, 9, 31, 64, 100, 256, 257, 1000, 1025, 4099};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(lengths); i++) {
        const int64_t length = lengths[i / COUNT_OF(types)];
        const int64_t k = i % 5 == 0 && length <= 1025 ? length : lesser(length, 9);
        const int axis = (int)choose_below(&sample_choices, 2);
        check_top_k(types[i % COUNT_OF(types)], axis ? matrix(3, length) : matrix(length, 3), axis,
                    k, (Pattern)(i % PATTERN_COUNT));
    }
}

/* Lines, their length, and k. Warps: one tile and two, the greatest k, and two thinnings. Blocks:
 * the least k, the longest line, and what the grid leaves. Sorts: of everything, and of what it
 * leaves. */
TEST(generated_paths_of_ranking_long_lines) {
    const int64_t shapes[][3] = {{2, 4095, 33},    {3, 4097, 5},    {1, 4099, 128},
                                 {1, 70001, 128},  {2, 4099, 129},  {1, 65536, 300},
                                 {2, 65537, 2048}, {2, 5122, 2049}, {3, 5123, 2049}};
    const tsf_dtype types[] = {FLOAT32, INT64, BFLOAT16};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(types); i++) {
        const int64_t *shape = shapes[i / COUNT_OF(types)];
        check_top_k(types[i % COUNT_OF(types)], matrix(shape[0], shape[1]), 1, shape[2],
                    (Pattern)((i + i / COUNT_OF(types)) % PATTERN_COUNT));
    }
}

/* Both sides of the switches from teams to blocks, and from blocks to a sort of all lines. */
TEST(generated_paths_of_sorting_lines) {
    const int64_t lengths[] = {128, 129, 256, 257, 2048, 2049};
    const tsf_dtype types[] = {FLOAT32, INT64};
    for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(types); i++) {
        const Array x = whole_numbers(types[i % COUNT_OF(types)],
                                      matrix(2, lengths[i / COUNT_OF(types)]), -9, 99);
        check_plain(&(Case){OP_SORT, {x}, {.smallest = i % 3 != 0}}, USUAL, 1 + (unsigned)i % 3);
    }
}

/* Finding lines, and writing their results. */
#include "cpu/top_k/top_k.h"

void tsf_list_lines(const TopKProblem *problem, int64_t first, int count, Line *lines) {
    const Slices *x = &problem->x;
    int64_t outer = x->inner.count == 1 ? first : first / x->inner.count;
    int64_t inner = first - outer * x->inner.count;
    for (int i = 0; i < count; i++) {
        const int64_t offset = layout_offset(&x->outer, outer) + layout_offset(&x->inner, inner);
        lines[i] = (Line){x->data + offset * x->element.width,
                          outer * problem->k * x->inner.count + inner};
        if (++inner == x->inner.count) {
            inner = 0;
            outer++;
        }
    }
}

/* Writes the elements themselves, or their places. */
TSF_INLINE void write_ranks(int width, bool writes_values, const TopKProblem *problem,
                            const Line *lines, int count, Ranks ranks, char *out) {
    const int64_t from_step = problem->x.along.stride[0] * width;
    const int64_t to_step = problem->x.inner.count * width;
    const uint64_t mask = low_bits(ranks.place_bits);
    for (int64_t line = 0; line < count; line++) {
        const char *from = lines[line].data;
        const char *word = ranks.words + line * 8;
        char *to = out + lines[line].out * width + ranks.begin * to_step;
#pragma GCC unroll 4
        for (int i = 0; i < ranks.count; i++) {
            const uint64_t place = load_bits(word + i * ranks.step * 8, 8) & mask;
            store_bits(to + i * to_step, width,
                       writes_values ? load_bits(from + (int64_t)place * from_step, width) : place);
        }
    }
}

void tsf_top_k_write(const TopKProblem *problem, const Line *lines, int count, Ranks ranks) {
    const Column values = column_of(problem->values);
    const Column indices = column_of(problem->indices);
    if (values.data)
        WITH_WIDTH(values.width, write_ranks, true, problem, lines, count, ranks, values.data);
    if (indices.data)
        WITH_INDEX_WIDTH(indices.width, write_ranks, false, problem, lines, count, ranks,
                         indices.data);
}

/* What comes before and after combining: reading indices, converting halves, and dividing. */
#ifndef TSF_CPU_KERNELS_PORTABLE_FOLD_H
#define TSF_CPU_KERNELS_PORTABLE_FOLD_H

#include "cpu/kernels/float_vectors.h"

/* An index outside either bound sets the sign bit. That takes no comparison, so it vectorises on
 * any processor. */
TSF_INLINE bool read_each(int width, Kind kind, const char *restrict x, int count, int64_t limit,
                          int64_t *restrict out) {
    uint64_t signs = 0;
    for (int64_t i = 0; i < count; i++) {
        out[i] = element_index((Element){kind, width}, load_bits(x + i * width, width));
        signs |= (uint64_t)out[i] | ((uint64_t)limit - 1 - (uint64_t)out[i]);
    }
    return signs >> 63;
}

static inline bool portable_read_indices(const char *x, Element element, int count, int64_t limit,
                                         int64_t *out) {
    return element.kind == KIND_SIGNED
               ? WITH_WIDTH(element.width, read_each, KIND_SIGNED, x, count, limit, out)
               : WITH_WIDTH(element.width, read_each, KIND_UNSIGNED, x, count, limit, out);
}

TSF_INLINE void divide_rows(int width, char *restrict sums, const int64_t *restrict counts,
                            int count, int length) {
    for (int64_t row = 0; row < count; row++) {
        for (int i = 0; i < length; i++, sums += width)
            store_bits(sums, width,
                       mean_of((Element){KIND_FLOAT, width}, load_bits(sums, width),
                               max_i64(counts[row], 1)));
    }
}

static inline void portable_take_means(char *sums, int width, const int64_t *counts, int count,
                                       int length) {
    if (length == 1)
        WITH_INDEX_WIDTH(width, divide_rows, sums, counts, count, 1);
    else
        WITH_INDEX_WIDTH(width, divide_rows, sums, counts, count, length);
}

TSF_INLINE void widen_each(Kind kind, const char *restrict halves, int count,
                           char *restrict floats) {
    int64_t i = 0;
    for (; IS_WIDE_TIER && i + FLOAT_LANES <= count; i += FLOAT_LANES)
        store_floats(floats + 4 * i, load_halves(kind, halves + 2 * i));
    for (; i < count; i++)
        store_bits(floats + 4 * i, 4,
                   float_to_bits(half_to_float(kind, (uint16_t)load_bits(halves + 2 * i, 2))));
}

static inline void portable_widen_halves(Kind kind, const char *halves, int count, char *floats) {
    if (kind == KIND_BFLOAT)
        widen_each(KIND_BFLOAT, halves, count, floats);
    else
        widen_each(KIND_FLOAT, halves, count, floats);
}

TSF_INLINE void round_each(Kind kind, const char *restrict floats, int count,
                           char *restrict halves) {
    for (int64_t i = 0; i < count; i++)
        store_bits(halves + 2 * i, 2,
                   float_to_half(kind, float_from_bits((uint32_t)load_bits(floats + 4 * i, 4))));
}

static inline void portable_round_halves(Kind kind, const char *floats, int count, char *halves) {
    if (kind == KIND_BFLOAT)
        round_each(KIND_BFLOAT, floats, count, halves);
    else
        round_each(KIND_FLOAT, floats, count, halves);
}

#endif

/* What comes before and after combining: reading indices, converting elements, and dividing. */
#ifndef TSF_CPU_KERNELS_PORTABLE_TERMS_H
#define TSF_CPU_KERNELS_PORTABLE_TERMS_H

#include "core/cast.h"
#include "cpu/kernels/float_vectors.h"
#include "cpu/prefetch.h"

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

/* `converted`, written so that it vectorises, from an integer or a bool, or between floats. */
TSF_INLINE uint64_t converted_plainly(Element from, uint64_t bits, Element to) {
    const int64_t whole = from.kind == KIND_BOOL ? bits != 0 : element_index(from, bits);
    if (!is_float(to))
        return (uint64_t)whole;
    const uint64_t nan = converted((Element){KIND_FLOAT, 8}, UINT64_MAX, to);
    const double real = is_float(from)                                  ? number_of(from, bits).real
                        : from.width == 8 && from.kind == KIND_UNSIGNED ? (double)bits
                        : from.width < 4 || (from.width == 4 && from.kind == KIND_SIGNED)
                            ? (double)(int32_t)whole
                            : (double)whole;
    const uint64_t result = to.width == 8 ? double_to_bits(real) : float_to_bits((float)real);
    const uint64_t is_nan = 0 - (uint64_t)(real != real);
    return result ^ ((result ^ nan) & is_nan);
}

TSF_INLINE void convert_each(Element from, Element to, const char *restrict x, int count,
                             char *restrict out) {
    enum { STRIP = CACHE_LINE_BYTES };
    for (int64_t first = 0; first < count; first += STRIP) {
        prefetch_lines(x + first * from.width + 2 * STREAM_AHEAD_BYTES,
                       (int64_t)STRIP * from.width);
        for (int64_t i = first, end = min_i64(first + STRIP, count); i < end; i++)
            store_bits(out + i * to.width, to.width,
                       converted_plainly(from, load_bits(x + i * from.width, from.width), to));
    }
}

TSF_INLINE void convert_from(int width, Kind kind, Element to, const char *x, int count,
                             char *out) {
    const Element from = {kind, width};
    if (is_float(to) && to.width == 8)
        convert_each(from, (Element){KIND_FLOAT, 8}, x, count, out);
    else if (is_float(to))
        convert_each(from, (Element){KIND_FLOAT, 4}, x, count, out);
    else if (!is_float(from) && to.width == 8)
        convert_each(from, (Element){KIND_UNSIGNED, 8}, x, count, out);
    else if (!is_float(from))
        convert_each(from, (Element){KIND_UNSIGNED, 4}, x, count, out);
}

/* Conversions to narrow types, and from floats to integers, are rare, and go one by one. */
static inline void portable_convert(Element from, Element to, const char *x, int count, char *out) {
    if (to.width < 4 || (is_float(from) && !is_float(to))) {
        for (int64_t i = 0; i < count; i++)
            store_bits(out + i * to.width, to.width,
                       converted(from, load_bits(x + i * from.width, from.width), to));
    } else if (from.kind == KIND_BOOL) {
        convert_from(1, KIND_BOOL, to, x, count, out);
    } else if (from.kind == KIND_SIGNED) {
        WITH_WIDTH(from.width, convert_from, KIND_SIGNED, to, x, count, out);
    } else if (from.kind == KIND_UNSIGNED) {
        WITH_WIDTH(from.width, convert_from, KIND_UNSIGNED, to, x, count, out);
    } else if (from.width > 2) {
        WITH_INDEX_WIDTH(from.width, convert_from, KIND_FLOAT, to, x, count, out);
    } else if (from.kind == KIND_FLOAT) {
        convert_from(2, KIND_FLOAT, to, x, count, out);
    } else {
        convert_from(2, KIND_BFLOAT, to, x, count, out);
    }
}

TSF_INLINE void flag_rows(int width, Kind kind, Operation operation, const char *restrict rows,
                          int64_t count, int64_t length, char *restrict out) {
    const Element element = {kind, width};
    const uint64_t identity = identity_bits(operation, element);
    const uint64_t flag = operation == OPERATION_ADD ? identity_bits(OPERATION_MUL, element) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (length > 1)
            prefetch_lines(rows + i * length * width + 2 * STREAM_AHEAD_BYTES, length * width);
        for (int64_t c = 0; c < length; c++) {
            const uint64_t term = load_bits(rows + (i * length + c) * width, width);
            const double wide = double_from_bits(term);
            const float single = float_from_bits((uint32_t)term);
            const bool is_number = kind == KIND_TIME ? term != NAT_BITS
                                   : width == 8      ? wide == wide
                                                     : single == single;
            store_bits(out + (2 * i * length + c) * width, width, is_number ? term : identity);
            store_bits(out + ((2 * i + 1) * length + c) * width, width,
                       is_number ? flag : identity);
        }
    }
}

static inline void portable_flag_numbers(Combiner combiner, const char *rows, int count, int length,
                                         char *out) {
    const Operation operation = combiner.operation;
    const int width = combiner.element.width;
    if (combiner.element.kind == KIND_TIME)
        flag_rows(8, KIND_TIME, operation, rows, count, length, out);
    else if (length == 1)
        WITH_INDEX_WIDTH(width, flag_rows, KIND_FLOAT, operation, rows, count, 1, out);
    else
        WITH_INDEX_WIDTH(width, flag_rows, KIND_FLOAT, operation, rows, count, length, out);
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

/* Overwriting and reducing. One body takes the reduction and the type as arguments, and three
 * nested switches turn each of them into a constant. */
#ifndef TSF_CPU_KERNELS_PORTABLE_SCATTER_H
#define TSF_CPU_KERNELS_PORTABLE_SCATTER_H

#include "core/half.h"
#include "cpu/kernels.h"
#include "cpu/prefetch.h"

TSF_INLINE uint64_t float_arithmetic(tsf_reduce reduce, int width, uint64_t old, uint64_t update) {
    if (width == 4) {
        const float a = float_from_bits((uint32_t)old);
        const float b = float_from_bits((uint32_t)update);
        return float_to_bits(reduce == TSF_REDUCE_ADD ? a + b : a * b);
    }
    const double a = double_from_bits(old);
    const double b = double_from_bits(update);
    const double result = reduce == TSF_REDUCE_ADD ? a + b : a * b;
    return load_bits((const char *)&result, 8);
}

/* Whether `update` replaces `old` in a minimum or maximum. */
TSF_INLINE bool prevails(tsf_reduce reduce, Element element, uint64_t old, uint64_t update) {
    const bool is_min = reduce == TSF_REDUCE_MIN;
    if (!is_float(element)) {
        const uint64_t a = element_key(element, old);
        const uint64_t b = element_key(element, update);
        return is_min ? b < a : b > a;
    }
    if (element.width == 8) {
        const double a = double_from_bits(old);
        const double b = double_from_bits(update);
        return (__builtin_isnan(a) == 0) & ((is_min ? b >= a : b <= a) == 0);
    }
    const bool is_half = element.width == 2;
    const float a =
        is_half ? half_to_float(element.kind, (uint16_t)old) : float_from_bits((uint32_t)old);
    const float b =
        is_half ? half_to_float(element.kind, (uint16_t)update) : float_from_bits((uint32_t)update);
    return (__builtin_isnan(a) == 0) & ((is_min ? b >= a : b <= a) == 0);
}

TSF_INLINE void combine_one(Combiner combiner, char *cell, const char *value) {
    const tsf_reduce reduce = combiner.reduce;
    const int width = combiner.element.width;
    if (reduce == TSF_REDUCE_NONE) {
        memcpy(cell, value, (size_t)width);
        return;
    }
    const uint64_t old = load_bits(cell, width);
    const uint64_t update = load_bits(value, width);
    uint64_t result = 0;
    if (combiner.element.kind == KIND_BOOL)
        result = reduce == TSF_REDUCE_ADD ? (old | update) != 0 : (old != 0) & (update != 0);
    else if (reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX)
        result = prevails(reduce, combiner.element, old, update) ? update : old;
    else if (is_float(combiner.element))
        result = float_arithmetic(reduce, width, old, update);
    else
        result = reduce == TSF_REDUCE_ADD ? old + update : old * update;
    store_bits(cell, width, result);
}

/* Points if `rows` is null. */
typedef struct Combining {
    char *target;
    const int64_t *offsets;
    const char *values;
    const char *const *rows;
    int count;
    int64_t length;
} Combining;

TSF_INLINE void combine_row(Combiner combiner, char *restrict cells, const char *restrict values,
                            int64_t length) {
    const int width = combiner.element.width;
    for (int64_t i = 0; i < length; i++)
        combine_one(combiner, cells + i * width, values + i * width);
}

TSF_INLINE void combine_all(int width, tsf_reduce reduce, Kind kind, Combining job) {
    const Combiner combiner = {reduce, {kind, width}};
    if (!job.rows) {
        int64_t i = 0;
#pragma GCC unroll 4
        for (; i < job.count - POINTS_AHEAD; i++) {
            __builtin_prefetch(job.target + job.offsets[i + POINTS_AHEAD] * width, 1);
            combine_one(combiner, job.target + job.offsets[i] * width, job.values + i * width);
        }
        for (; i < job.count; i++)
            combine_one(combiner, job.target + job.offsets[i] * width, job.values + i * width);
        return;
    }
    const int64_t bytes = job.length * width;
    const int ahead = rows_ahead(bytes);
    if (bytes == VECTOR_BYTES) {
        for (int i = 0; i < job.count; i++) {
            if (i + ahead < job.count)
                __builtin_prefetch(job.target + job.offsets[i + ahead] * width, 1);
            combine_row(combiner, job.target + job.offsets[i] * width, job.rows[i],
                        VECTOR_BYTES / width);
        }
        return;
    }
    for (int i = 0; i < job.count; i++) {
        if (i + ahead < job.count) {
            prefetch_row(job.rows[i + ahead], bytes);
            prefetch_row(job.target + job.offsets[i + ahead] * width, bytes);
        }
        combine_row(combiner, job.target + job.offsets[i] * width, job.rows[i], job.length);
    }
}

/* Types that reduce alike share code: sums and products wrap the same with or without a sign. */
TSF_INLINE void combine_by_type(tsf_reduce reduce, Element element, Combining job) {
    const bool compares = reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX;
    if (element.kind == KIND_FLOAT && element.width == 4)
        combine_all(4, reduce, KIND_FLOAT, job);
    else if (element.kind == KIND_FLOAT && element.width == 8)
        combine_all(8, reduce, KIND_FLOAT, job);
    else if (compares && element.kind == KIND_FLOAT)
        combine_all(2, reduce, KIND_FLOAT, job);
    else if (compares && element.kind == KIND_BFLOAT)
        combine_all(2, reduce, KIND_BFLOAT, job);
    else if (compares && element.kind == KIND_SIGNED)
        WITH_WIDTH(element.width, combine_all, reduce, KIND_SIGNED, job);
    else if (!compares && element.kind == KIND_BOOL)
        combine_all(1, reduce, KIND_BOOL, job);
    else
        WITH_WIDTH(element.width, combine_all, reduce, KIND_UNSIGNED, job);
}

static void combine(Combiner combiner, Combining job) {
    tsf_reduce reduce = combiner.reduce;
    if (combiner.element.kind == KIND_BOOL && reduce >= TSF_REDUCE_MIN)
        reduce = reduce == TSF_REDUCE_MIN ? TSF_REDUCE_MUL : TSF_REDUCE_ADD;
    switch (reduce) {
    case TSF_REDUCE_ADD:
        combine_by_type(TSF_REDUCE_ADD, combiner.element, job);
        break;
    case TSF_REDUCE_MUL:
        combine_by_type(TSF_REDUCE_MUL, combiner.element, job);
        break;
    case TSF_REDUCE_MIN:
        combine_by_type(TSF_REDUCE_MIN, combiner.element, job);
        break;
    case TSF_REDUCE_MAX:
        combine_by_type(TSF_REDUCE_MAX, combiner.element, job);
        break;
    default:
        WITH_ANY_WIDTH(combiner.element.width, combine_all, TSF_REDUCE_NONE, KIND_PLAIN, job);
    }
}

static void portable_stream_rows(const char *data, int width, const int64_t *offsets, int count,
                                 int64_t bytes, char *out) {
    for (int i = 0; i < count; i++) {
        prefetch_later_row(data, width, offsets, i, count, bytes);
        memcpy(out + i * bytes, data + offsets[i] * width, (size_t)bytes);
    }
}

static void portable_combine_points(Combiner combiner, char *target, const int64_t *offsets,
                                    const char *values, int count) {
    combine(combiner, (Combining){target, offsets, values, NULL, count, 1});
}

static void portable_combine_rows(Combiner combiner, char *target, const int64_t *offsets,
                                  const char *const *rows, int count, int64_t length) {
    combine(combiner, (Combining){target, offsets, NULL, rows, count, length});
}

#endif

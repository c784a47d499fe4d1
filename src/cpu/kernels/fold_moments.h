/* Taking terms into Moments. A cell of rows of `length` doubles holds each field of Moments
 * for all of its columns, and then the next field. */
#ifndef TSF_CPU_KERNELS_FOLD_MOMENTS_H
#define TSF_CPU_KERNELS_FOLD_MOMENTS_H

#include "core/moments.h"
#include "cpu/kernels/float_vectors.h"

typedef double Pair __attribute__((vector_size(2 * sizeof(double))));
typedef int64_t PairMask __attribute__((vector_size(2 * sizeof(double))));

/* `observed` for a single element, in two loads and two stores. */
TSF_INLINE void observe_single(bool skips_nan, char *cell, const char *value) {
    Pair head; /* the shift and the count */
    Pair sums;
    memcpy(&head, cell, sizeof head);
    memcpy(&sums, cell + sizeof head, sizeof sums);
    const double term = double_from_bits(load_bits(value, sizeof term));
    const Pair terms = {term, term};
    const PairMask is_kept = skips_nan ? terms == terms : (PairMask){-1, -1};
    const PairMask is_first = (Pair){head[1], 0} == (Pair){0, 0};
    head += (Pair)((PairMask)(Pair){term, 1} & is_first & is_kept);
    const Pair distances = (Pair)((PairMask)(terms - head[0]) & is_kept);
    sums += distances * (Pair){1, distances[1]};
    memcpy(cell, &head, sizeof head);
    memcpy(cell + sizeof head, &sums, sizeof sums);
}

TSF_INLINE void observe_row(bool skips_nan, double *restrict cell, const char *restrict row,
                            int64_t length) {
    double *restrict shifts = cell;
    double *restrict counts = cell + length;
    double *restrict sums = cell + 2 * length;
    double *restrict squares = cell + 3 * length;
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t c = 0; c < length; c++) {
        const double term = double_from_bits(load_bits(row + c * 8, 8));
        const Moments moments = observed((Moments){shifts[c], counts[c], sums[c], squares[c]}, term,
                                         !skips_nan || term == term);
        shifts[c] = moments.shift;
        counts[c] = moments.count;
        sums[c] = moments.sum;
        squares[c] = moments.squares;
    }
}

/* Bare doubles [j, end) into a cell. The shift is found first, so that the loop need not choose. */
TSF_INLINE void observe_run(bool skips_nan, Moments *cell, const char *values, int64_t j,
                            int64_t end) {
    Moments moments = *cell;
    for (; j < end && moments.count == 0; j++) {
        const double term = double_from_bits(load_bits(values + j * 8, 8));
        moments = observed(moments, term, !skips_nan || term == term);
    }
    int64_t count = 0;
    for (; j < end; j++) {
        const double term = double_from_bits(load_bits(values + j * 8, 8));
        const bool is_kept = !skips_nan || term == term;
        const double distance = value_or_zero(is_kept, term - moments.shift);
        count += is_kept;
        moments.sum += distance;
        moments.squares += distance * distance;
    }
    moments.count += (double)count;
    *cell = moments;
}

#endif

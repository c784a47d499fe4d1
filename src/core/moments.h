/* What a variance is, for every device. Terms are taken as doubles, in the blocks of a long sum.
 *
 *   terms --observed--> block's Moments --plus_moments, in order--> Spread --spread_value--> double
 *
 * A block sums its terms' distances from its first, so that a large mean cancels before anything is
 * squared, with no division for each term. Blocks are merged by Chan's formula. */
#ifndef TSF_CORE_MOMENTS_H
#define TSF_CORE_MOMENTS_H

#include <float.h>

#include "core/half.h"

/* Both structs start as zeros, of either sign. */
typedef struct Moments {
    double shift; /* the first term */
    double count;
    double sum;     /* of the terms less the shift */
    double squares; /* of the same */
} Moments;

typedef struct Spread {
    double shift; /* the first term */
    double count;
    double mean;    /* less the shift */
    double squares; /* of the distances from the mean */
} Spread;

TSF_SHARED bool is_spread(tsf_reduce reduce) {
    return reduce == TSF_REDUCE_VAR || reduce == TSF_REDUCE_STD;
}

/* A mask, since a compiler might make an unpredictable branch of a choice. */
TSF_SHARED double value_or_zero(bool is_kept, double value) {
    return double_from_bits(double_to_bits(value) & (0 - (uint64_t)is_kept));
}

TSF_SHARED Moments observed(Moments moments, double term, bool is_kept) {
    moments.shift += value_or_zero(is_kept & (moments.count == 0), term);
    const double distance = value_or_zero(is_kept, term - moments.shift);
    moments.count += value_or_zero(is_kept, 1);
    moments.sum += distance;
    moments.squares += distance * distance;
    return moments;
}

/* Infinite if the squares have overflowed, and NaN if a term is not finite. */
TSF_SHARED Spread spread_of(Moments block) {
    const double mean = block.sum / block.count;
    const double squares = block.squares - block.sum * (block.squares > DBL_MAX ? 0 : mean);
    const Spread spread = {block.shift, block.count, mean, squares < 0 ? 0 : squares};
    return spread;
}

TSF_SHARED Spread plus_moments(Spread total, Moments block) {
    if (block.count == 0)
        return total;
    const Spread later = spread_of(block);
    if (total.count == 0)
        return later;
    const double gap = later.shift - total.shift + later.mean - total.mean;
    const double step = gap * (later.count / (total.count + later.count));
    total.squares += later.squares + gap * step * total.count;
    total.mean += step;
    total.count += later.count;
    return total;
}

/* The variance, or its root. NaN unless the count is above the correction. */
TSF_SHARED double spread_value(tsf_reduce reduce, Spread spread, double correction) {
    const double freedom = spread.count - correction;
    const double variance = spread.squares / (freedom > 0 ? freedom : (double)__builtin_nanf(""));
    return reduce == TSF_REDUCE_STD ? __builtin_sqrt(variance) : variance;
}

#endif

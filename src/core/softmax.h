/* What a softmax and its gradient mean, for every device. Each column of a segment takes three
 * passes, in float for 16-bit floats:
 *
 *   top      the greatest x, NaNs aside; a gradient needs none
 *   total    the sum of each term's `addend`, from +0, by core/reduction.h's rule for long sums
 *   results  each term's `finished`
 *
 * softmax_formulas.h defines those functions. This file instantiates them for single numbers, with
 * names that end in _f32 and _f64. */
#ifndef TSF_CORE_SOFTMAX_H
#define TSF_CORE_SOFTMAX_H

#include <float.h>
#include <math.h>

#include "core/reduction.h"
#include "core/softmax_kinds.h"

/* The result for a term that is in no segment. */
TSF_SHARED uint64_t dropped_result(SoftmaxKind kind, Element element) {
    return kind == SOFTMAX_LOG ? identity_bits(OPERATION_MAX, element) : 0;
}

/* A term whose x and gradient have these bits changes neither top nor total. */
TSF_SHARED uint64_t neutral_operand(SoftmaxKind kind, Element element) {
    return kind == SOFTMAX_GRADIENT || kind == SOFTMAX_GRADIENT_SUMS
               ? 0
               : identity_bits(OPERATION_MAX, element);
}

#define SELECT(condition, chosen, other) ((condition) ? (chosen) : (other))
#define GREATER(a, b) SELECT((a) > (b), a, b)

#define LANE_BYTES 4
#define Real float
#define RealBits uint32_t
#define NAMED(name) name##_f32
#include "core/softmax_formulas.h"

#define LANE_BYTES 8
#define Real double
#define RealBits uint64_t
#define NAMED(name) name##_f64
#include "core/softmax_formulas.h"

#undef SELECT
#undef GREATER

#endif

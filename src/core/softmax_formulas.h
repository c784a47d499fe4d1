/* The arithmetic of core/softmax.h, written once for numbers and for vectors of them. Define these
 * macros before each inclusion, which undefines all but the last two:
 *
 *   LANE_BYTES   4 or 8
 *   Real         float or double, or a vector of them
 *   RealBits     the unsigned integer, or the vector of them, of the same size
 *   NAMED        makes a function's name
 *   SELECT       ?: for each lane
 *   GREATER      SELECT(a > b, a, b), which may have an instruction of its own                   */
#include "core/exponential.h"

/* The top starts out finite, so that a term of -inf is never subtracted from itself. */
TSF_SHARED Real NAMED(first_top)(void) {
    return NAMED(each)((Lane)(LANE_BYTES == 4 ? -FLT_MAX : -DBL_MAX));
}

TSF_SHARED Real NAMED(raised_top)(Real top, Real x) {
    return GREATER(x, top);
}

/* A term whose softmax is 0 is a constant: no gradient reaches it or comes from it. */
TSF_SHARED Real NAMED(addend)(SoftmaxKind kind, Real x, Real gradient, Real top) {
    const Real zero = {0};
    if (kind == SOFTMAX_GRADIENT)
        return SELECT(x == zero, zero, x * gradient);
    if (kind == SOFTMAX_LOG_GRADIENT)
        return SELECT(x == (Lane)-INFINITY, zero, gradient);
    return kind == SOFTMAX_GRADIENT_SUMS ? gradient : NAMED(exponential)(x - top);
}

/* What `finished` takes for a total. */
TSF_SHARED Real NAMED(settled_total)(SoftmaxKind kind, Real total) {
    if (kind == SOFTMAX_PLAIN)
        return (Lane)1 / total;
    return kind == SOFTMAX_LOG ? NAMED(logarithm)(total) : total;
}

/* Only SOFTMAX_PLAIN reads `addend`. */
TSF_SHARED Real NAMED(finished)(SoftmaxKind kind, Real x, Real gradient, Real addend, Real top,
                                Real settled) {
    const Real zero = {0};
    if (kind == SOFTMAX_PLAIN)
        return SELECT(x == (Lane)-INFINITY, zero, addend * settled);
    if (kind == SOFTMAX_LOG)
        return SELECT(x == (Lane)-INFINITY, x, x - top - settled);
    if (kind == SOFTMAX_GRADIENT)
        return SELECT(x == zero, zero, x * (gradient - settled));
    if (kind == SOFTMAX_GRADIENT_SUMS)
        return settled;
    /* No logarithm of a softmax is positive, and the exponential takes none that is. */
    const Real share = NAMED(exponential)(SELECT(x > zero, zero, x));
    return SELECT(x == (Lane)-INFINITY, zero, gradient - share * settled);
}

#undef Lane
#undef LANE_BYTES
#undef Real
#undef RealBits
#undef NAMED

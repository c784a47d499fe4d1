/* Turning the caller's scalars into elements and tests. */
#ifndef TSF_OPS_SCALAR_H
#define TSF_OPS_SCALAR_H

#include "ops/arguments.h"

/* Holds every int64 and every uint64. */
__extension__ typedef __int128 WideInteger;

/* scalar.c */

/* One element of `type`, or zero if the scalar is unset. Floats round once; integers must fit. A
 * value that is too wide for a Fill is checked, and left to tsf_split_padded. */
tsf_status tsf_read_element(Call *call, const char *name, tsf_scalar scalar, tsf_dtype type,
                            Fill *fill);

/* The same, but unset means NaT for times. */
tsf_status tsf_read_fill(Call *call, const char *name, tsf_scalar scalar, tsf_dtype type,
                         Fill *fill);

/* A fill that is also -1 for integers if unset, where zero would look like data. */
tsf_status tsf_read_marker(Call *call, const char *name, tsf_scalar scalar, tsf_dtype type,
                           Fill *fill);

/* The integers next to a signed, unsigned or real scalar, saturated beyond 64 bits. False for NaN.
 */
bool tsf_scalar_bracket(tsf_scalar scalar, WideInteger *floor, WideInteger *ceiling);

/* predicate.c */

tsf_status tsf_read_range_test(Call *call, const Input *mask, int32_t mode, tsf_scalar value,
                               double eps, RangeTest *test);

static inline WideInteger least_value(Element element) {
    return element.kind == KIND_SIGNED || element.kind == KIND_TIME
               ? -(WideInteger)sign_bit(element.width)
               : 0;
}

static inline WideInteger greatest_value(Element element) {
    return element.kind == KIND_BOOL ? 1 : least_value(element) + all_ones(element.width);
}

#endif

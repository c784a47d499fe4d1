/* Where a number falls among the values of another type. */
#ifndef TSF_CORE_SEARCH_H
#define TSF_CORE_SEARCH_H

#include "core/cast.h"

/* The elements whose element_key is below `key`, or if inclusive, no greater. */
typedef struct Bound {
    uint64_t key;
    bool is_inclusive;
} Bound;

TSF_SHARED bool is_within(Bound bound, uint64_t key) {
    return bound.is_inclusive ? key <= bound.key : key < bound.key;
}

/* For a number that the type lacks, and that is not NaN. */
TSF_SHARED Bound bound_among_integers(Element type, Number number) {
    if (!number.is_integer) {
        const double size = number.real < 0 ? -number.real : number.real;
        number.is_negative = number.real < 0;
        number.magnitude = size < 0x1p64 ? (uint64_t)size : UINT64_MAX;
    }
    const uint64_t zero = element_key(type, 0);
    const uint64_t room = number.is_negative ? zero : all_ones(type.width) - zero;
    const uint64_t steps = number.magnitude < room ? number.magnitude : room;
    const Bound bound = {number.is_negative ? zero - steps : zero + steps, !number.is_negative};
    return bound;
}

/* The same, given one of the number's two neighbours. */
TSF_SHARED Bound bound_among_floats(Element type, Number number, uint64_t neighbour) {
    const double near = number_of(type, neighbour).real;
    const double size = near < 0 ? -near : near;
    const bool is_smaller =
        size < 0x1p64 && (uint64_t)(size < 0x1p64 ? size : 0) < number.magnitude;
    const Bound bound = {element_key(type, neighbour),
                         number.is_integer ? is_smaller != number.is_negative : near < number.real};
    return bound;
}

/* The elements of `type` that are less than a value of the type `from`, or if inclusive, no
 * greater. The comparison is exact. NaNs equal one another, and are greater than all else. The
 * types are both real, or both times. */
TSF_SHARED Bound bound_among(Element type, Element from, uint64_t bits, bool is_inclusive) {
    Bound bound = {element_key(from, bits), is_inclusive};
    if (type.kind == from.kind && type.width == from.width)
        return bound;
    if (is_float(from) && bound.key == all_ones(from.width)) {
        bound.key = all_ones(type.width);
        bound.is_inclusive = is_inclusive || !is_float(type);
        return bound;
    }
    uint64_t converted = 0;
    if (!exact_cast(from, bits, type, &converted))
        return is_float(type) ? bound_among_floats(type, number_of(from, bits), converted)
                              : bound_among_integers(type, number_of(from, bits));
    bound.key = element_key(type, converted);
    return bound;
}

#endif

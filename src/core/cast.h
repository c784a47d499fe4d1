/* Converting an element to another real type, if that type holds its value. */
#ifndef TSF_CORE_CAST_H
#define TSF_CORE_CAST_H

#include "core/half.h"

/* An integer of either sign, or with `is_integer` false, a float. */
typedef struct Number {
    bool is_integer;
    bool is_negative;
    uint64_t magnitude;
    double real;
} Number;

TSF_SHARED Number number_of(Element element, uint64_t bits) {
    Number number = {!is_float(element), false, bits, 0};
    if (is_float(element)) {
        number.real = element.width == 8 ? double_from_bits(bits) : (double)float_of(element, bits);
    } else if (element.kind == KIND_BOOL) {
        number.magnitude = bits != 0;
    } else if (element.kind == KIND_SIGNED && (bits & sign_bit(element.width))) {
        number.is_negative = true;
        number.magnitude = 0 - (uint64_t)element_index(element, bits);
    }
    return number;
}

TSF_SHARED bool number_to_integer(Number number, Element to, uint64_t *bits) {
    bool is_whole = true;
    if (!number.is_integer) {
        const double size = number.real < 0 ? -number.real : number.real;
        number.is_negative = number.real < 0;
        number.magnitude = size < 0x1p64 ? (uint64_t)size : 0;
        is_whole = (double)number.magnitude == size;
    }
    const uint64_t lowest = to.kind == KIND_SIGNED ? sign_bit(to.width) : 0;
    const uint64_t highest = to.kind == KIND_BOOL ? 1 : all_ones(to.width) - lowest;
    *bits = (number.is_negative ? 0 - number.magnitude : number.magnitude) & all_ones(to.width);
    return is_whole && number.magnitude <= (number.is_negative ? lowest : highest);
}

TSF_SHARED bool number_to_float(Number number, Element to, uint64_t *bits) {
    bool is_exact = true;
    if (number.is_integer) {
        const double size = (double)number.magnitude;
        is_exact = size < 0x1p64 && (uint64_t)size == number.magnitude;
        number.real = number.is_negative ? -size : size;
    }
    /* Devices differ in what they make of a NaN's payload. */
    if (double_to_bits(number.real) << 1 > UINT64_C(0x7ff) << 53) {
        *bits = infinity_bits(to) | (infinity_bits(to) >> 1 & ~infinity_bits(to));
        return false;
    }
    if (to.width == 8) {
        *bits = double_to_bits(number.real);
        return is_exact;
    }
    const float single = (float)number.real;
    *bits = to.width == 4 ? float_to_bits(single) : float_to_half(to.kind, single);
    return is_exact && (double)float_of(to, *bits) == number.real;
}

/* Converts `bits` to the type `to`, and returns whether the value is unchanged. A NaN returns
 * false, but still converts to a float type's quiet NaN. A time converts only to a time. The
 * function compiles to a few instructions if both types are constants. */
TSF_SHARED bool exact_cast(Element from, uint64_t bits, Element to, uint64_t *cast) {
    if (from.kind == KIND_TIME) {
        *cast = bits;
        return bits != NAT_BITS;
    }
    const Number number = number_of(from, bits);
    return is_float(to) ? number_to_float(number, to, cast) : number_to_integer(number, to, cast);
}

/* The bits that exact_cast gives, exact or not. */
TSF_SHARED uint64_t converted(Element from, uint64_t bits, Element to) {
    uint64_t result = 0;
    (void)exact_cast(from, bits, to, &result);
    return result;
}

#endif

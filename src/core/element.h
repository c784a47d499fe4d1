/* Element types, and what their bits mean. An element of up to 8 bytes travels as its bits,
 * zero-extended into a uint64_t. */
#ifndef TSF_CORE_ELEMENT_H
#define TSF_CORE_ELEMENT_H

#include "core/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum Kind {
    KIND_BOOL,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOAT,
    KIND_BFLOAT,
    KIND_TIME, /* int64, whose least value, NaT, counts as a NaN; CPU only */
    KIND_PLAIN /* can be moved, but not compared */
} Kind;

typedef struct Element {
    Kind kind;
    int width; /* bytes: for a back end 1, 2, 4 or 8, or 16 if plain */
} Element;

#define NOT_A_TIME INT64_MIN
#define NAT_BITS sign_bit(8)

/* One element of any type, in the first bytes. The rest are zero. */
typedef struct Fill {
    uint64_t word[2];
} Fill;

/* Every predicate: an element passes if its ordered bits lie in [low, low + span], or with `negate`
 * if they do not. The arithmetic wraps at the element's width, which orders signed integers. */
typedef struct RangeTest {
    uint64_t flip; /* bits to invert if the sign bit is set: a float's magnitude, or none */
    uint64_t low;
    uint64_t span;
    bool negate;
} RangeTest;

typedef struct TypeName {
    char text[48];
} TypeName;

/* False if the type is not one that the library can even move. */
bool tsf_element_of(tsf_dtype type, Element *element);
TypeName tsf_type_name(tsf_dtype type);

static inline bool same_type(tsf_dtype a, tsf_dtype b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

TSF_SHARED bool same_element(Element a, Element b) {
    return a.kind == b.kind && a.width == b.width;
}

static inline bool is_zero_fill(Fill fill) {
    return (fill.word[0] | fill.word[1]) == 0;
}

TSF_SHARED bool is_float(Element element) {
    return element.kind == KIND_FLOAT || element.kind == KIND_BFLOAT;
}

TSF_SHARED bool is_integer(Element element) {
    return element.kind == KIND_SIGNED || element.kind == KIND_UNSIGNED;
}

TSF_SHARED bool can_be_nan(Element element) {
    return is_float(element) || element.kind == KIND_TIME;
}

TSF_SHARED uint64_t sign_bit(int width) {
    return UINT64_C(1) << (8 * width - 1);
}

TSF_SHARED uint64_t all_ones(int width) {
    return low_bits(8 * width);
}

TSF_SHARED uint64_t infinity_bits(Element element) {
    if (element.width == 2)
        return element.kind == KIND_BFLOAT ? 0x7f80 : 0x7c00;
    return element.width == 4 ? 0x7f800000 : UINT64_C(0x7ff0000000000000);
}

TSF_SHARED bool range_test_passes(RangeTest test, int width, uint64_t bits) {
    const uint64_t ordered = bits & sign_bit(width) ? bits ^ test.flip : bits;
    return (((ordered - test.low) & all_ones(width)) <= test.span) != test.negate;
}

/* An unsigned key of the element's width that sorts as the element does. The two zeros share one
 * key, and every NaN has the key all_ones(width), which no other float or time has. */
TSF_SHARED uint64_t element_key(Element element, uint64_t bits) {
    const uint64_t sign = sign_bit(element.width);
    if (element.kind == KIND_BOOL)
        return bits != 0;
    if (element.kind == KIND_TIME)
        return (bits ^ sign) - 1;
    if (!is_float(element))
        return element.kind == KIND_SIGNED ? bits ^ sign : bits;
    const uint64_t magnitude = bits & (sign - 1);
    if (magnitude > infinity_bits(element))
        return all_ones(element.width);
    return bits & sign ? sign - magnitude : sign + magnitude;
}

/* A key that puts the best element first, and NaNs last. */
TSF_SHARED uint64_t rank_key(Element element, bool smallest, uint64_t bits) {
    const uint64_t key = element_key(element, bits);
    const uint64_t ones = all_ones(element.width);
    if (smallest || (can_be_nan(element) && key == ones))
        return key;
    return ones - key - (element.kind == KIND_TIME); /* the earliest time has the key 0 */
}

/* An integer element as an index. A uint64 past INT64_MAX comes out negative, so only signed
 * indices may be wrapped. */
TSF_SHARED int64_t element_index(Element element, uint64_t bits) {
    /* Of the ways to extend a sign, this is the one that compilers know. */
    const int unused = element.kind == KIND_SIGNED ? 64 - 8 * element.width : 0;
    return (int64_t)(bits << unused) >> unused;
}

#ifdef __cplusplus
}
#endif

#endif

/* Turns any comparison with a scalar into a RangeTest.
 *
 * Number a type's values in order, by their ordered bits; `row` is that whole range. The values
 * equal to the scalar form an interval of it (a Stretch), which may be empty, and each mode picks
 * that interval or one side of it. A float's range ends at its infinities, which leaves the NaNs
 * outside every interval, and a time's range starts after NaT. */
#include "core/half.h"
#include "ops/scalar.h"

typedef struct Stretch {
    WideInteger first;
    WideInteger last;
} Stretch;

static const Stretch NOTHING = {1, 0};

static uint64_t magnitude_mask(Element element) {
    return sign_bit(element.width) - 1;
}

/* Negative zero is at -1, and positive zero at 0. */
static double float_at(Element element, WideInteger place) {
    const uint64_t bits =
        place < 0 ? (uint64_t)(-1 - place) | sign_bit(element.width) : (uint64_t)place;
    return element.width == 8 ? double_from_bits(bits) : float_of(element, bits);
}

static bool is_near(Element element, double x, double value, double eps) {
    if (element.width == 8)
        return x - value < eps && value - x < eps;
    const float difference = (float)x - (float)value;
    return difference < (float)eps && -difference < (float)eps;
}

/* The last place on the way from `near` to `beyond` that is within eps of the value at `near`.
 * Rounding never makes a difference shrink as its operand moves away, so bisection finds it. */
static WideInteger widen(Element element, WideInteger near, WideInteger beyond, double eps) {
    const double value = float_at(element, near);
    while (beyond - near > 1 || near - beyond > 1) {
        const WideInteger middle = near + (beyond - near) / 2;
        if (is_near(element, float_at(element, middle), value, eps))
            near = middle;
        else
            beyond = middle;
    }
    return near;
}

/* False if the value is NaN. */
static bool locate_float(Element element, uint64_t bits, double eps, Stretch row, Stretch *equal) {
    const WideInteger magnitude = bits & magnitude_mask(element);
    if (magnitude > row.last)
        return false;
    const WideInteger place = bits & sign_bit(element.width) ? -1 - magnitude : magnitude;
    *equal = magnitude == 0 ? (Stretch){-1, 0} : (Stretch){place, place};
    if (eps > 0)
        *equal = (Stretch){widen(element, equal->first, row.first - 1, eps),
                           widen(element, equal->last, row.last + 1, eps)};
    return true;
}

static bool is_number(tsf_scalar value) {
    return value.kind >= TSF_SCALAR_SIGNED && value.kind <= TSF_SCALAR_REAL;
}

static bool locate_integer(Element element, tsf_scalar value, uint64_t bits, Stretch *equal) {
    if (is_number(value))
        return tsf_scalar_bracket(value, &equal->last, &equal->first);
    if (element.kind == KIND_TIME) {
        equal->first = equal->last = (int64_t)bits;
        return bits != sign_bit(element.width);
    }
    equal->first = equal->last = element.kind == KIND_SIGNED
                                     ? (WideInteger)element_index(element, bits)
                                     : (WideInteger)element_key(element, bits);
    return true;
}

static Stretch passing_stretch(int32_t mode, Stretch row, Stretch equal) {
    switch (mode) {
    case TSF_MODE_LT:
        return (Stretch){row.first, equal.first - 1};
    case TSF_MODE_LE:
        return (Stretch){row.first, equal.last};
    case TSF_MODE_GT:
        return (Stretch){equal.last + 1, row.last};
    case TSF_MODE_GE:
        return (Stretch){equal.first, row.last};
    default:
        return equal;
    }
}

static RangeTest test_for(Element element, Stretch row, Stretch passing, bool negate) {
    const uint64_t ones = all_ones(element.width);
    const WideInteger first = passing.first > row.first ? passing.first : row.first;
    WideInteger last = passing.last < row.last ? passing.last : row.last;
    if (first > last)
        return (RangeTest){.span = ones, .negate = !negate};
    if (element.kind == KIND_BOOL && last == 1)
        last = ones; /* every nonzero byte is true */
    RangeTest test = {
        .low = (uint64_t)first & ones, .span = (uint64_t)(last - first), .negate = negate};
    /* Negative floats need putting in order only if some lie in the stretch. */
    test.flip = is_float(element) && first < 0 ? magnitude_mask(element) : 0;
    return test;
}

tsf_status tsf_read_range_test(Call *call, const Input *mask, int32_t mode, tsf_scalar value,
                               double eps, RangeTest *test) {
    const Element element = mask->view.element;
    Fill bits = {{0, 0}};
    if (is_float(element) || !is_number(value))
        TSF_TRY(tsf_read_element(call, "value", value, mask->type, &bits));

    Stretch row;
    Stretch equal;
    bool is_ordered = false;
    if (is_float(element)) {
        row = (Stretch){-1 - (WideInteger)infinity_bits(element), infinity_bits(element)};
        const bool uses_eps = mode == TSF_MODE_EQ || mode == TSF_MODE_NE;
        is_ordered = locate_float(element, bits.word[0], uses_eps ? eps : 0, row, &equal);
    } else {
        row =
            (Stretch){least_value(element) + (element.kind == KIND_TIME), greatest_value(element)};
        is_ordered = locate_integer(element, value, bits.word[0], &equal);
    }
    *test = test_for(element, row, is_ordered ? passing_stretch(mode, row, equal) : NOTHING,
                     mode == TSF_MODE_NE);
    return TSF_OK;
}

#include "ops/scalar.h"

#include <math.h>
#include <stdio.h>

/* A binary floating-point format, by the bits of its magnitudes. */
typedef struct FloatFormat {
    uint8_t code;
    uint8_t bits;
    int mantissa_bits;
    int bias;
    uint64_t greatest; /* finite */
    uint64_t overflow; /* infinity, or NaN if there is none */
    uint64_t nan;      /* if it is the sign bit alone, there is no negative zero */
} FloatFormat;

static const FloatFormat FORMATS[] = {
    {TSF_TYPE_FLOAT, 32, 23, 127, 0x7f7fffff, 0x7f800000, 0x7fc00000},
    {TSF_TYPE_FLOAT, 64, 52, 1023, 0x7fefffffffffffff, 0x7ff0000000000000, 0x7ff8000000000000},
    {TSF_TYPE_FLOAT, 16, 10, 15, 0x7bff, 0x7c00, 0x7e00},
    {TSF_TYPE_BFLOAT, 16, 7, 127, 0x7f7f, 0x7f80, 0x7fc0},
    {7, 8, 4, 3, 0x6f, 0x70, 0x78},   /* e3m4 */
    {8, 8, 3, 7, 0x77, 0x78, 0x7c},   /* e4m3 */
    {9, 8, 3, 11, 0x7f, 0x80, 0x80},  /* e4m3b11fnuz */
    {10, 8, 3, 7, 0x7e, 0x7f, 0x7f},  /* e4m3fn */
    {11, 8, 3, 8, 0x7f, 0x80, 0x80},  /* e4m3fnuz */
    {12, 8, 2, 15, 0x7b, 0x7c, 0x7e}, /* e5m2 */
    {13, 8, 2, 16, 0x7f, 0x80, 0x80}, /* e5m2fnuz */
};

/* For a complex type, the format of its real part. */
static const FloatFormat *format_of(tsf_dtype type) {
    if (type.code == TSF_TYPE_COMPLEX)
        type = (tsf_dtype){TSF_TYPE_FLOAT, type.bits / 2, type.lanes};
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++) {
        if (same_type(type, (tsf_dtype){FORMATS[i].code, FORMATS[i].bits, 1}))
            return &FORMATS[i];
    }
    return NULL;
}

/* mantissa * 2^exponent, to nearest even. In integers, because going through double or float would
 * round twice. */
static uint64_t round_magnitude(const FloatFormat *format, uint64_t mantissa, int exponent) {
    if (mantissa == 0)
        return 0;
    const int leading = (int)max_i64(exponent + bit_length(mantissa) - 1, 1 - format->bias);
    const int dropped = (int)min_i64(leading - format->mantissa_bits - exponent, 100);
    WideInteger kept = mantissa;
    if (dropped > 0)
        kept = (kept + ((WideInteger)1 << (dropped - 1)) - 1 + ((kept >> dropped) & 1)) >> dropped;
    else
        kept <<= -dropped;
    /* The leading bit of `kept` adds the last 1 to the exponent, and a carry adds another. */
    const uint64_t bits =
        ((uint64_t)(leading + format->bias - 1) << format->mantissa_bits) + (uint64_t)kept;
    return bits > format->greatest ? format->overflow : bits;
}

static uint64_t round_real_magnitude(const FloatFormat *format, double value) {
    if (!isfinite(value))
        return isnan(value) ? format->nan : format->overflow;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const int biased = (int)((bits >> 52) & 0x7ff);
    const uint64_t mantissa = (bits & low_bits(52)) | (uint64_t)(biased != 0) << 52;
    return round_magnitude(format, mantissa, (biased ? biased : 1) - 1075);
}

static WideInteger integer_value(tsf_scalar scalar) {
    return scalar.kind == TSF_SCALAR_SIGNED ? (WideInteger)scalar.as.signed_value
                                            : (WideInteger)scalar.as.unsigned_value;
}

static uint64_t round_to_float(const FloatFormat *format, tsf_scalar scalar) {
    const uint64_t sign = sign_bit(format->bits / 8);
    const bool is_real = scalar.kind == TSF_SCALAR_REAL;
    const WideInteger integer = integer_value(scalar);
    const bool is_negative = is_real ? signbit(scalar.as.real_value) : integer < 0;
    const uint64_t magnitude =
        is_real ? round_real_magnitude(format, scalar.as.real_value)
                : round_magnitude(format, (uint64_t)(is_negative ? -integer : integer), 0);
    return is_negative && (magnitude != 0 || format->nan != sign) ? sign | magnitude : magnitude;
}

bool tsf_scalar_bracket(tsf_scalar scalar, WideInteger *floor, WideInteger *ceiling) {
    if (scalar.kind != TSF_SCALAR_REAL) {
        *floor = *ceiling = integer_value(scalar);
        return true;
    }
    double value = scalar.as.real_value;
    if (isnan(value))
        return false;
    if (value > 0x1p65 || value < -0x1p65)
        value = value > 0 ? 0x1p65 : -0x1p65;
    const WideInteger truncated = (WideInteger)value;
    *floor = truncated - (value < (double)truncated);
    *ceiling = truncated + (value > (double)truncated);
    return true;
}

static Text scalar_text(tsf_scalar scalar) {
    Text value;
    if (scalar.kind == TSF_SCALAR_REAL)
        (void)snprintf(value.text, sizeof value.text, "%.17g", scalar.as.real_value);
    else if (scalar.kind == TSF_SCALAR_SIGNED)
        (void)snprintf(value.text, sizeof value.text, "%" PRId64, scalar.as.signed_value);
    else
        (void)snprintf(value.text, sizeof value.text, "%" PRIu64, scalar.as.unsigned_value);
    return value;
}

/* A type that holds no number takes only zero. */
static bool fit_integer(tsf_scalar scalar, Element element, uint64_t *bits) {
    WideInteger floor = 0;
    WideInteger ceiling = 0;
    if (!tsf_scalar_bracket(scalar, &floor, &ceiling) || floor != ceiling)
        return false;
    *bits = (uint64_t)floor & all_ones(element.width);
    if (element.kind == KIND_PLAIN)
        return floor == 0;
    return (floor >= least_value(element) && floor <= greatest_value(element)) ||
           (floor == -1 && element.kind == KIND_UNSIGNED);
}

static tsf_status read_bytes(Call *call, const char *name, const tsf_scalar *scalar, size_t width,
                             Fill *fill) {
    const bool is_address = scalar->kind == TSF_SCALAR_ADDRESS;
    if (is_address && !scalar->as.address)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has a null address", name);
    if (width <= sizeof *fill)
        memcpy(fill, is_address ? scalar->as.address : scalar->as.bytes, width);
    else if (!is_address)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has %zu bytes, so must be given by its address",
                        name, width);
    return TSF_OK;
}

tsf_status tsf_read_element(Call *call, const char *name, tsf_scalar scalar, tsf_dtype type,
                            Fill *fill) {
    *fill = (Fill){{0, 0}};
    if (scalar.kind == TSF_SCALAR_UNSET)
        return TSF_OK;
    if (scalar.kind < TSF_SCALAR_SIGNED || scalar.kind > TSF_SCALAR_ADDRESS)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "%s has the unknown kind %" PRId64
                        ": set it with tsf_signed, tsf_unsigned or tsf_real",
                        name, scalar.kind);
    Element element;
    (void)tsf_element_of(type, &element);
    const FloatFormat *format = format_of(type);
    if (scalar.kind >= TSF_SCALAR_BYTES)
        return read_bytes(call, name, &scalar, (size_t)element.width, fill);
    if (format)
        fill->word[0] = round_to_float(format, scalar);
    else if (!fit_integer(scalar, element, &fill->word[0]))
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s is %s, which does not fit %s", name,
                        scalar_text(scalar).text, tsf_type_name(type).text);
    return TSF_OK;
}

tsf_status tsf_read_fill(Call *call, const char *name, tsf_scalar scalar, tsf_dtype type,
                         Fill *fill) {
    if (scalar.kind == TSF_SCALAR_UNSET && type.code == TSF_TYPE_TIME)
        scalar = tsf_signed(NOT_A_TIME);
    return tsf_read_element(call, name, scalar, type, fill);
}

tsf_status tsf_read_marker(Call *call, const char *name, tsf_scalar scalar, tsf_dtype type,
                           Fill *fill) {
    if (scalar.kind == TSF_SCALAR_UNSET &&
        (type.code == TSF_TYPE_INT || type.code == TSF_TYPE_UINT))
        scalar = tsf_signed(-1);
    return tsf_read_fill(call, name, scalar, type, fill);
}

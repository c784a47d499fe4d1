/* The exponential and the logarithm, in additions, multiplications and one division, so that every
 * device gives the same bits. Each is within 1.5 units in the last place.
 *
 * A part of softmax_formulas.h, which describes the macros. The polynomials interpolate at
 * Chebyshev nodes. */

#if LANE_BYTES == 4
#define Lane float
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
/* The high part times any exponent is exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F
#define ROUNDS_TO_ZERO (-104.0F)
#define EXP_COEFFICIENTS {0x1p-1F, 0x1.5554dcp-3F, 0x1.55551ap-5F, 0x1.120b9p-7F, 0x1.6d112cp-10F}
#define LOG_COEFFICIENTS {0x1.55555cp-1F, 0x1.997c2ep-2F, 0x1.2ee65p-2F}
#else
#define Lane double
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define LN2_HIGH 0x1.62e42fefa2p-1
#define LN2_LOW 0x1.9ef35793c7673p-41
#define ROUNDS_TO_ZERO (-746.0)
#define EXP_COEFFICIENTS                                                                           \
    {0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d56p-5,  0x1.11111111109afp-7,    \
     0x1.6c16c17890eb4p-10, 0x1.a01a01a7c73c0p-13, 0x1.a019b8f9792eep-16, 0x1.71de0da24602dp-19,   \
     0x1.28919ccaf9211p-22, 0x1.af38c67fbb53fp-26}
#define LOG_COEFFICIENTS                                                                           \
    {0x1.5555555555558p-1, 0x1.99999999952d8p-2, 0x1.2492492df26cep-2, 0x1.c71c62e40b94ep-3,       \
     0x1.7462b5152e8a6p-3, 0x1.39fe52a20dc69p-3, 0x1.2b58f4c8d5f63p-3}
#endif

/* From this number up to twice it, neighbours are 1 apart, so the low bits hold an integer. */
#define INTEGERS_START ((Lane)(UINT64_C(1) << FRACTION_BITS))

TSF_SHARED RealBits NAMED(to_bits)(Real value) {
    RealBits bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TSF_SHARED Real NAMED(from_bits)(RealBits bits) {
    Real value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

TSF_SHARED Real NAMED(each)(Lane value) {
    const Real zero = {0};
    return value - zero;
}

/* Horner's rule on pairs of coefficients, which halves the chain of dependent operations. */
TSF_SHARED Real NAMED(polynomial)(const Lane *coefficients, int count, Real x) {
    Real sum = count % 2 ? NAMED(each)(coefficients[count - 1])
                         : x * coefficients[count - 1] + coefficients[count - 2];
    for (int i = (count - 1) / 2 * 2 - 2; i >= 0; i -= 2)
        sum = sum * (x * x) + (x * coefficients[i + 1] + coefficients[i]);
    return sum;
}

/* For x up to 0, or NaN. It is 2^k e^r, with |r| at most ln(2) / 2. */
TSF_SHARED Real NAMED(exponential)(Real x) {
    const Lane coefficients[] = EXP_COEFFICIENTS;
    /* 2^(k + 64) is never subnormal, so only the last multiplication can round to a subnormal. */
    const Lane shift = INTEGERS_START * (Lane)1.5 + (Lane)(EXPONENT_BIAS + 64);
    x = GREATER(NAMED(each)(ROUNDS_TO_ZERO), x);
    const Real shifted = x * (Lane)0x1.71547652b82fep0 + shift;
    const Real k = shifted - shift;
    const Real r = x - k * LN2_HIGH - k * LN2_LOW;
    const Real tail = r * r * NAMED(polynomial)(coefficients, sizeof coefficients / LANE_BYTES, r);
    const Real power = NAMED(from_bits)(NAMED(to_bits)(shifted) << FRACTION_BITS);
    return (r + tail + (Lane)1) * power * (Lane)0x1p-64;
}

/* For a finite x of at least 1, or NaN. With x = 2^k (1 + f) and z = f / (2 + f), it is k ln(2) +
 * 2 atanh(z), and 2z = f - fz. */
TSF_SHARED Real NAMED(logarithm)(Real x) {
    const Lane coefficients[] = LOG_COEFFICIENTS;
    const RealBits least = NAMED(to_bits)(NAMED(each)((Lane)0x1.6a09e667f3bcdp-1)); /* sqrt(1/2) */
    const RealBits exponent = (NAMED(to_bits)(x) - least) >> FRACTION_BITS;
    const Real k =
        NAMED(from_bits)(NAMED(to_bits)(NAMED(each)(INTEGERS_START)) + exponent) - INTEGERS_START;
    const Real f = NAMED(from_bits)(NAMED(to_bits)(x) - (exponent << FRACTION_BITS)) - (Lane)1;
    const Real z = f / (f + (Lane)2);
    const Real tail =
        z * z * NAMED(polynomial)(coefficients, sizeof coefficients / LANE_BYTES, z * z);
    const Real nan_or_zero = x * (Lane)0;
    return k * LN2_HIGH + (f - (z * (f - tail) - k * LN2_LOW)) + nan_or_zero;
}

#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef LN2_HIGH
#undef LN2_LOW
#undef ROUNDS_TO_ZERO
#undef EXP_COEFFICIENTS
#undef LOG_COEFFICIENTS
#undef INTEGERS_START

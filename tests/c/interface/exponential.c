/* The softmax's exponential and logarithm, against long double's. */
#include "core/softmax.h"
#include "generate/choices.h"

enum { SAMPLES = 200000 };

/* In units of the last place, which below the normal numbers stay those of the least. */
static long double error_of(long double actual, long double exact, bool is_double) {
    int exponent = 0;
    (void)frexpl(exact, &exponent);
    const int least = is_double ? DBL_MIN_EXP : FLT_MIN_EXP;
    return ldexpl(fabsl(actual - exact), (is_double ? DBL_MANT_DIG : FLT_MANT_DIG) -
                                             (exponent < least ? least : exponent));
}

/* From 0 to 1. Odd samples crowd towards 0. */
static double fraction(uint64_t sample) {
    const uint64_t random = scramble(sample);
    return ldexp((double)random, -64 - (int)(sample % 2 * (random % 40)));
}

TEST(interface_exponential_is_accurate) {
    for (uint64_t i = 0; i < SAMPLES; i++) {
        const float single = (float)(-110 * fraction(i));
        const double wide = -750 * fraction(i);
        CHECK(error_of(exponential_f32(single), expl(single), false) < 1.5);
        CHECK(error_of(exponential_f64(wide), expl(wide), true) < 1.5);
    }
    CHECK(exponential_f32(0) == 1 && exponential_f64(-0.0) == 1);
    CHECK(exponential_f32(-FLT_MAX) == 0 && exponential_f64(-INFINITY) == 0);
    CHECK(isnan(exponential_f32(NAN)) && isnan(exponential_f64(NAN)));
}

TEST(interface_logarithm_is_accurate) {
    for (uint64_t i = 0; i < SAMPLES; i++) {
        const double x = exp2(64 * fraction(i));
        CHECK(error_of(logarithm_f32((float)x), logl((float)x), false) < 1.5);
        CHECK(error_of(logarithm_f64(x), logl(x), true) < 1.5);
    }
    CHECK(logarithm_f32(1) == 0 && logarithm_f64(1) == 0);
    CHECK(isnan(logarithm_f32(NAN)) && isnan(logarithm_f64(NAN)));
}

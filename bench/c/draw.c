/* Fills the workloads' tensors. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/half.h"
#include "workloads.h"

/* SplitMix64's finalizer. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* In (0, 1]. */
static double fraction(uint64_t random) {
    return (double)((random >> 11) + 1) * 0x1p-53;
}

/* Inverts the distribution function of the continuous power law. */
static uint64_t zipf_rank(uint64_t random, int64_t range) {
    const double tail = pow((double)range, -0.1);
    return (uint64_t)pow(tail + (1 - tail) * fraction(random), -10) - 1;
}

static uint64_t bits_of_number(tsf_dtype type, double number) {
    if (type.code != TSF_TYPE_FLOAT)
        return (uint64_t)(int64_t)floor(number);
    return type.bits == 16 ? float_to_half(KIND_FLOAT, (float)number)
                           : float_to_bits((float)number);
}

static uint64_t draw_element(const Operand *operand, uint64_t position) {
    const uint64_t random = scramble(scramble(position + 1) + (uint64_t)operand->shape[0]);
    const uint64_t range = (uint64_t)operand->range;
    switch (operand->draw) {
    case UNIFORM:
        return random % range;
    case HASHED:
        return scramble(random % range);
    case ZIPF:
        return zipf_rank(random, operand->range);
    case HASHED_ZIPF:
        return scramble(zipf_rank(random, operand->range));
    case HASHED_CUBE:
        return scramble((uint64_t)((double)range * pow(fraction(random), 3)));
    case HASHED_RUNS:
        while (position > 0 && scramble(position) % 20 != 0)
            position--;
        return scramble(scramble(~position) % range);
    case NORMAL:
        return bits_of_number(operand->type, (double)range * sqrt(-2 * log(fraction(random))) *
                                                 cos(2 * M_PI * fraction(scramble(random))));
    case ONE_IN:
        return random % range == 0;
    case ROW_MAJOR:
        return position % 2 ? position / 2 % range : position / 2 / range;
    }
    abort();
}

tsf_tensor draw_tensor(const Operand *operand) {
    const size_t count = (size_t)(operand->shape[0] * max_i64(operand->shape[1], 1));
    const size_t width = operand->type.bits / 8;
    char *data = malloc(count * width + 1);
    if (!data)
        abort();
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = draw_element(operand, i);
        memcpy(data + i * width, &bits, width);
    }
    return (tsf_tensor){.data = data,
                        .device = {TSF_DEVICE_CPU, 0},
                        .ndim = operand->shape[1] > 0 ? 2 : 1,
                        .dtype = operand->type,
                        .shape = (int64_t *)operand->shape};
}

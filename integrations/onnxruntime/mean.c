/* ONNX's mean, where it asks more than tensift's: integers have an exact mean, rounded down, and a
 * float sum that overflows on the way must not show in the result. */
#include <string.h>

#include "plugin.h"

__extension__ typedef __int128 WideSum;

static size_t count_of(const tsf_tensor *tensor) {
    size_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= (size_t)tensor->shape[axis];
    return count;
}

static uint64_t bits_at(const tsf_tensor *tensor, size_t i) {
    switch (tensor->dtype.bits) {
    case 8:
        return ((const uint8_t *)tensor->data)[i];
    case 16:
        return ((const uint16_t *)tensor->data)[i];
    case 32:
        return ((const uint32_t *)tensor->data)[i];
    default:
        return ((const uint64_t *)tensor->data)[i];
    }
}

/* The host is little-endian. */
static void set_bits(const tsf_tensor *tensor, size_t i, uint64_t bits) {
    const size_t width = tensor->dtype.bits / 8U;
    memcpy((char *)tensor->data + i * width, &bits, width);
}

static tsf_tensor shaped_like(const tsf_tensor *tensor, tsf_dtype type, void *data) {
    tsf_tensor like = *tensor;
    like.dtype = type;
    like.data = data;
    return like;
}

/* ---- Integers ----
 * With the sign bit flipped they are unsigned, and their halves are summed apart in 64 bits. */

enum { LOW, HIGH, ONES, PARTS };

static uint64_t bias_of(tsf_dtype type) {
    return type.code == TSF_TYPE_INT ? UINT64_C(1) << (type.bits - 1) : 0;
}

static void take_part(const tsf_tensor *tensor, int part, uint64_t *parts) {
    const uint64_t bias = bias_of(tensor->dtype);
    for (size_t i = 0, count = count_of(tensor); i < count; i++)
        parts[i] = part == ONES ? 1 : (uint32_t)((bits_at(tensor, i) ^ bias) >> 32 * part);
}

static tsf_status integer_mean(const Scatter *job, uint64_t *memory) {
    const size_t cells = count_of(job->base);
    const tsf_dtype wide = {TSF_TYPE_UINT, 64, 1};
    const tsf_tensor terms = shaped_like(job->updates, wide, memory + PARTS * cells);
    for (int part = 0; part < PARTS; part++) {
        const tsf_tensor sums = shaped_like(job->base, wide, memory + (size_t)part * cells);
        take_part(job->base, part, sums.data);
        take_part(job->updates, part, terms.data);
        const tsf_status status = scatter_into(job, TSF_REDUCE_ADD, &sums, &terms, &sums);
        if (status != TSF_OK)
            return status;
    }
    for (size_t i = 0; i < cells; i++) {
        const WideSum sum = ((WideSum)memory[HIGH * cells + i] << 32) + memory[LOW * cells + i];
        const uint64_t mean = (uint64_t)(sum / memory[ONES * cells + i]);
        set_bits(job->result, i, mean ^ bias_of(job->base->dtype));
    }
    return TSF_OK;
}

/* ---- Floats ----
 * A cell whose mean is not finite gets the mean of its terms over 2^SCALE, times 2^SCALE. */

enum { SCALE = 40 };

typedef struct Format {
    int fraction_bits;
    int64_t top; /* the exponent field of infinities and NaNs */
} Format;

static Format format_of(tsf_dtype type) {
    return type.bits == 64 ? (Format){52, 2047} : (Format){type.bits == 32 ? 23 : 7, 255};
}

static int64_t exponent_of(Format format, uint64_t bits) {
    return (int64_t)(bits >> format.fraction_bits) & format.top;
}

/* What would be subnormal becomes zero, and a finite value stays finite. */
static uint64_t scaled(tsf_dtype type, uint64_t bits, int power) {
    const Format format = format_of(type);
    const int64_t exponent = exponent_of(format, bits);
    const uint64_t sign = bits & UINT64_C(1) << (type.bits - 1);
    if (exponent == format.top)
        return bits;
    if (exponent == 0 || exponent + power <= 0)
        return sign;
    if (exponent + power >= format.top)
        return sign | (((uint64_t)format.top << format.fraction_bits) - 1);
    return bits + ((uint64_t)power << format.fraction_bits);
}

/* Updates this far below the largest float are lost in its rounding, even a block of them together.
 * float16 is summed in float32. */
static bool may_overflow(const tsf_tensor *updates) {
    if (updates->dtype.code == TSF_TYPE_FLOAT && updates->dtype.bits == 16)
        return false;
    const Format format = format_of(updates->dtype);
    const int64_t least = format.top - (updates->dtype.bits == 64 ? 64 : 36);
    bool has_large = false;
    for (size_t i = 0, count = count_of(updates); i < count; i++)
        has_large |= exponent_of(format, bits_at(updates, i)) >= least;
    return has_large;
}

static tsf_tensor scaled_down(const tsf_tensor *tensor, void *memory) {
    const tsf_tensor copy = shaped_like(tensor, tensor->dtype, memory);
    for (size_t i = 0, count = count_of(tensor); i < count; i++)
        set_bits(&copy, i, scaled(tensor->dtype, bits_at(tensor, i), -SCALE));
    return copy;
}

static tsf_status float_mean(const Scatter *job, uint64_t *memory) {
    const size_t cells = count_of(job->base);
    const tsf_tensor means = scaled_down(job->base, memory);
    const tsf_tensor terms = scaled_down(job->updates, memory + cells);
    tsf_status status = scatter_into(job, TSF_REDUCE_MEAN, &means, &terms, &means);
    if (status == TSF_OK)
        status = scatter_into(job, TSF_REDUCE_MEAN, job->base, job->updates, job->result);
    const Format format = format_of(means.dtype);
    for (size_t i = 0; status == TSF_OK && i < cells; i++)
        if (exponent_of(format, bits_at(job->result, i)) == format.top)
            set_bits(job->result, i, scaled(means.dtype, bits_at(&means, i), SCALE));
    return status;
}

tsf_status scatter_mean(const Scatter *job) {
    const tsf_dtype type = job->base->dtype;
    const bool is_integer = type.code == TSF_TYPE_INT || type.code == TSF_TYPE_UINT;
    if (!is_integer && (type.code == TSF_TYPE_BOOL || !may_overflow(job->updates)))
        return scatter_into(job, TSF_REDUCE_MEAN, job->base, job->updates, job->result);
    const size_t words = (is_integer ? PARTS : 1) * count_of(job->base) + count_of(job->updates);
    size_t bytes = (words + 1) * sizeof(uint64_t);
    uint64_t *memory = tsf_shared_scratch_borrow(&bytes);
    if (!memory)
        return TSF_ERROR_MEMORY;
    const tsf_status status = (is_integer ? integer_mean : float_mean)(job, memory);
    tsf_shared_scratch_return(memory, bytes);
    return status;
}

/* What kernels share: their place in the grid, warp sums, and memory access at any alignment. */
#ifndef TSF_CUDA_DEVICE_CUH
#define TSF_CUDA_DEVICE_CUH

#include <cuda_runtime.h>

#include "core/backend.h"

#define ON_DEVICE static __device__ __forceinline__

/* For a kernel's struct parameter. Without it, taking the address of a layout or indexing its
 * arrays may copy the whole struct to each thread's local memory. */
#define BY_VALUE const __grid_constant__

namespace tsf {

/* The 64-bit type that CUDA's atomics take. */
using Word = unsigned long long;

constexpr int WARP = 32;
constexpr int BLOCK = 256; /* threads, in every launch */
constexpr int VECTOR_BYTES = 16;

/* Every warp-wide operation is reached by all lanes: loops around one never diverge. */
constexpr unsigned ALL_LANES = 0xffffffff;

ON_DEVICE int lane_index() {
    return (int)(threadIdx.x % WARP);
}

ON_DEVICE int64_t thread_index() {
    return (int64_t)blockIdx.x * BLOCK + threadIdx.x;
}

ON_DEVICE int64_t thread_count() {
    return (int64_t)gridDim.x * BLOCK;
}

/* Over each aligned group of LANES lanes. They all get the sum. */
template <int LANES, class Number> ON_DEVICE Number sum_of_lanes(Number value) {
    for (int distance = 1; distance < LANES; distance *= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* Reads a word that other blocks change with atomics, past this multiprocessor's cache. The value
 * may be stale, so it can only spare an atomic that would change nothing. */
ON_DEVICE Word peek(const Word *word) {
    return __ldcg(word);
}

/* Divides by multiplying (Granlund and Montgomery), since a GPU has no integer divider. */
struct Divider {
    int64_t divisor;
    uint64_t multiplier;
    int shift;
};

struct Division {
    int64_t quotient;
    int64_t remainder;
};

static inline Divider divider_for(int64_t divisor) {
    const uint64_t positive = (uint64_t)max_i64(divisor, 1);
    const int shift = bit_length(positive - 1);
    const __uint128_t excess = (__uint128_t)((UINT64_C(1) << shift) - positive) << 64;
    return {divisor, (uint64_t)(excess / positive) + 1, shift};
}

/* `number` must not be negative. */
ON_DEVICE Division divide(int64_t number, const Divider *by) {
    const auto quotient = (int64_t)((__umul64hi(number, by->multiplier) + number) >> by->shift);
    return {quotient, number - quotient * by->divisor};
}

TSF_SHARED bool is_aligned(const void *address, int bytes) {
    return ((uintptr_t)address & (uintptr_t)(bytes - 1)) == 0;
}

ON_DEVICE uint64_t load_bits(const char *address, int width) {
    if (TSF_UNLIKELY(!is_aligned(address, width))) {
        uint64_t bits = 0;
#pragma unroll 1
        for (int i = 0; i < width; i++)
            bits |= (uint64_t)(uint8_t)address[i] << (8 * i);
        return bits;
    }
    if (width == 8)
        return *(const uint64_t *)address;
    if (width == 4)
        return *(const uint32_t *)address;
    return width == 2 ? *(const uint16_t *)address : *(const uint8_t *)address;
}

ON_DEVICE void store_bits(char *address, int width, uint64_t bits) {
    if (TSF_UNLIKELY(!is_aligned(address, width))) {
#pragma unroll 1
        for (int i = 0; i < width; i++)
            address[i] = (char)(bits >> (8 * i));
    } else if (width == 8) {
        *(uint64_t *)address = bits;
    } else if (width == 4) {
        *(uint32_t *)address = (uint32_t)bits;
    } else if (width == 2) {
        *(uint16_t *)address = (uint16_t)bits;
    } else {
        *address = (char)bits;
    }
}

ON_DEVICE const char *address_of(const View *view, int64_t position) {
    return view->data + layout_offset(&view->layout, position) * view->element.width;
}

ON_DEVICE uint64_t load_element(const View *view, int64_t position) {
    return load_bits(address_of(view, position), view->element.width);
}

ON_DEVICE int64_t load_index(const View *view, int64_t position) {
    return element_index(view->element, load_element(view, position));
}

/* Data moves in packs: as many neighbouring elements as one vector access can take. Returns the
 * number of elements in a pack, such that none straddles a gap in the layout. */
static inline int pack_length(const Layout *layout, int width) {
    const int last = layout->rank - 1;
    int length = layout->stride[last] == 1 ? VECTOR_BYTES / width : 1;
    while (length > 1 && layout->shape[last] % length != 0)
        length /= 2;
    return length;
}

/* `bytes` is 1, 2, 4, 8 or 16. Takes the widest access that both addresses allow. */
ON_DEVICE void copy_pack(char *to, const char *from, int bytes) {
    const auto addresses = (unsigned)((uintptr_t)to | (uintptr_t)from | (uintptr_t)bytes);
    const auto grain = (int)(addresses & -addresses);
    if (grain == VECTOR_BYTES) {
        *(uint4 *)to = *(const uint4 *)from;
        return;
    }
#pragma unroll 1
    for (int done = 0; done < bytes; done += grain)
        store_bits(to + done, grain, load_bits(from + done, grain));
}

/* `pattern` comes from repeat_fill. */
ON_DEVICE void fill_pack(char *to, Fill pattern, int bytes) {
    store_bits(to, bytes < 8 ? bytes : 8, pattern.word[0]);
    if (bytes == VECTOR_BYTES)
        store_bits(to + 8, 8, pattern.word[1]);
}

static inline Fill repeat_fill(Fill fill, int width) {
    if (width == VECTOR_BYTES)
        return fill;
    const uint64_t word = fill.word[0] * (UINT64_MAX / all_ones(width));
    return {{word, word}};
}

/* A result as kernels see it. `data` is null if it is not wanted. */
struct Output {
    char *data;
    int width;
};

static inline Output output_of(const Result *result) {
    return result ? Output{result->view.data, result->view.element.width} : Output{};
}

ON_DEVICE void store_number(Output output, int64_t position, int64_t number) {
    if (output.data)
        store_bits(output.data + position * output.width, output.width, (uint64_t)number);
}

} // namespace tsf

#endif

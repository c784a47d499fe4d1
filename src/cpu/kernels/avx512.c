/* AVX-512 as Ice Lake and Zen 4 have it, with VBMI2. It replaces only the kernels for which it has
 * an instruction that AVX2 lacks (masks, compression, and 64-bit multiplies and minimums), and
 * those that keep their results in registers. The others wait on memory, whatever the width. */
#include <immintrin.h>

#include "cpu/kernels/fold_dispatch.h"
#include "cpu/kernels/portable_dedupe.h"
#include "cpu/kernels/portable_dots.h"
#include "cpu/kernels/portable_select.h"
#include "cpu/kernels/portable_terms.h"

TSF_INLINE __m512i splat(int width, uint64_t bits) {
    return _mm512_set1_epi64((int64_t)(bits * (UINT64_MAX / all_ones(width))));
}

/* A bit for each element of one vector that lies in the test's range. */
TSF_INLINE uint64_t in_range(int width, __m512i v, RangeTest test) {
    const __m512i flip = splat(width, test.flip);
    const __m512i low = splat(width, test.low);
    const __m512i span = splat(width, test.span);
    if (width == 1)
        return _mm512_cmple_epu8_mask(_mm512_sub_epi8(v, low), span);
    if (width == 2)
        return _mm512_cmple_epu16_mask(_mm512_sub_epi16(v ^ (_mm512_srai_epi16(v, 15) & flip), low),
                                       span);
    if (width == 4)
        return _mm512_cmple_epu32_mask(_mm512_sub_epi32(v ^ (_mm512_srai_epi32(v, 31) & flip), low),
                                       span);
    return _mm512_cmple_epu64_mask(_mm512_sub_epi64(v ^ (_mm512_srai_epi64(v, 63) & flip), low),
                                   span);
}

TSF_INLINE int test_words(int width, const char *x, int words, RangeTest test, uint64_t *bits) {
    const uint64_t invert = test.negate ? UINT64_MAX : 0;
    int count = 0;
    for (int i = 0; i < words; i++) {
        uint64_t inside = 0;
#pragma GCC unroll 8
        for (int lane = 0; lane < 64; lane += 64 / width, x += 64) {
            prefetch_stream(x);
            inside |= in_range(width, _mm512_loadu_si512(x), test) << lane;
        }
        bits[i] = inside ^ invert;
        count += __builtin_popcountll(inside ^ invert);
    }
    return count;
}

/* Merges into the source register: on Zen 4 and 5 the zeroing form has a false dependency, and the
 * form that writes to memory is microcoded. */
TSF_INLINE __m512i compressed(int width, __m512i v, uint64_t chosen) {
    return width == 1   ? _mm512_mask_compress_epi8(v, chosen, v)
           : width == 2 ? _mm512_mask_compress_epi16(v, (uint32_t)chosen, v)
           : width == 4 ? _mm512_mask_compress_epi32(v, (uint16_t)chosen, v)
                        : _mm512_mask_compress_epi64(v, (uint8_t)chosen, v);
}

static void avx512_positions(const uint64_t *bits, int words, int count, uint16_t *positions) {
    (void)count;
    const int64_t step = 0x0004000400040004;
    const __m512i lanes = _mm512_add_epi64(
        _mm512_set1_epi64(0x0003000200010000),
        _mm512_set_epi64(7 * step, 6 * step, 5 * step, 4 * step, 3 * step, 2 * step, step, 0));
    for (int i = 0; i < 2 * words; i++) {
        const uint64_t chosen = load_bits((const char *)bits + (int64_t)4 * i, 4);
        const __m512i all = _mm512_add_epi16(lanes, _mm512_set1_epi16((int16_t)(32 * i)));
        _mm512_storeu_si512(positions, compressed(2, all, chosen));
        positions += __builtin_popcountll(chosen);
    }
}

/* While a whole vector of results remains to be written, a whole vector of elements can be read. */
TSF_INLINE void compress_by_vectors(int width, const char *x, const uint64_t *bits, int count,
                                    char *out) {
    const int lanes = 64 / width;
    int64_t done = 0;
    int64_t read = 0;
    for (; done + lanes <= count; read += lanes) {
        const uint64_t chosen = load_bits((const char *)bits + read / 8, lanes / 8);
        prefetch_stream(x + read * width);
        _mm512_storeu_si512(out + done * width,
                            compressed(width, _mm512_loadu_si512(x + read * width), chosen));
        done += __builtin_popcountll(chosen);
    }
    compress_by_walking(width, x, bits, (int)read, (int)(count - done), out + done * width);
}

static void avx512_compress(const char *x, int width, const uint64_t *bits, int count, char *out) {
    if (width == 16)
        portable_compress(x, width, bits, count, out);
    else
        WITH_WIDTH(width, compress_by_vectors, x, bits, count, out);
}

static int avx512_test(const char *x, int width, int length, const RangeTest *test,
                       uint64_t *bits) {
    return WITH_WIDTH(width, test_words, x, length / 64, *test, bits) +
           test_tail(x, width, length, test, bits);
}

static Folded avx512_fold(Combiner combiner, const Terms *terms, const Cells *cells) {
    const Choice choose = float_choice(combiner, terms, cells);
    /* Long rows that do not come in runs are bound by memory, and wider vectors only straddle more
     * cache lines. */
    const bool is_long = !cells->bounds && head_bytes(combiner, terms) > ROW_HEAD_BYTES;
    return choose && !is_long && head_bytes(combiner, terms) >= TIER_BYTES
               ? fold_floats(choose, combiner, *terms, cells)
               : tsf_kernels_up_to(ISA_SIMD)->fold(combiner, terms, cells);
}

void tsf_kernels_avx512(Kernels *kernels) {
    kernels->name = "avx512";
    kernels->test = avx512_test;
    kernels->positions = avx512_positions;
    kernels->compress = avx512_compress;
    kernels->keys = portable_keys;
    kernels->key_ranges = portable_key_ranges;
    kernels->fold = avx512_fold;
    kernels->read_indices = portable_read_indices;
    kernels->convert = portable_convert;
    kernels->take_means = portable_take_means;
    kernels->dot_rows = portable_dot_rows;
}

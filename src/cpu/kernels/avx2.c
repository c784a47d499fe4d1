/* AVX2 and BMI2, with the older POPCNT and F16C. It avoids PEXT and gathers, which some such
 * processors run slowly. */
#include <immintrin.h>

#include "cpu/kernels/bytewise.h"
#include "cpu/kernels/portable.h"

TSF_INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256((const __m256i *)from);
}

TSF_INLINE __m256i splat(int width, uint64_t bits) {
    return _mm256_set1_epi64x((int64_t)(bits * (UINT64_MAX / all_ones(width))));
}

TSF_INLINE __m256i greater(int width, __m256i a, __m256i b) {
    return width == 1   ? _mm256_cmpgt_epi8(a, b)
           : width == 2 ? _mm256_cmpgt_epi16(a, b)
           : width == 4 ? _mm256_cmpgt_epi32(a, b)
                        : _mm256_cmpgt_epi64(a, b);
}

TSF_INLINE __m256i subtract(int width, __m256i a, __m256i b) {
    return width == 1   ? _mm256_sub_epi8(a, b)
           : width == 2 ? _mm256_sub_epi16(a, b)
           : width == 4 ? _mm256_sub_epi32(a, b)
                        : _mm256_sub_epi64(a, b);
}

/* Comparisons are signed only, so `low` and `span` are moved by half the range. */
typedef struct VectorTest {
    __m256i flip;
    __m256i low;
    __m256i span;
} VectorTest;

/* All ones in each element of one vector that lies outside the range. */
TSF_INLINE __m256i outside(int width, bool flips, const char *x, const VectorTest *test) {
    __m256i v = load(x);
    if (flips)
        v ^= greater(width, _mm256_setzero_si256(), v) & test->flip;
    return greater(width, subtract(width, v, test->low), test->span);
}

/* A bit for each of 32 elements. Packing works within halves of a vector, so it needs undoing. */
TSF_INLINE uint32_t outside_bits(int width, bool flips, const char *x, const VectorTest *test) {
    __m256i masks[8];
#pragma GCC unroll 8
    for (int64_t i = 0; i < width; i++)
        masks[i] = outside(width, flips, x + 32 * i, test);
    if (width == 1)
        return (uint32_t)_mm256_movemask_epi8(masks[0]);
    if (width == 2)
        return (uint32_t)_mm256_movemask_epi8(
            _mm256_permute4x64_epi64(_mm256_packs_epi16(masks[0], masks[1]), 0xd8));
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4 && width == 8; i++)
        masks[i] =
            _mm256_permute4x64_epi64(_mm256_packs_epi32(masks[2 * i], masks[2 * i + 1]), 0xd8);
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(masks[0], masks[1]),
                                             _mm256_packs_epi32(masks[2], masks[3]));
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

TSF_INLINE int test_vectors(int width, bool flips, const char *x, int words, RangeTest test,
                            uint64_t *bits) {
    const VectorTest vectors = {splat(width, test.flip), splat(width, test.low ^ sign_bit(width)),
                                splat(width, test.span ^ sign_bit(width))};
    const uint64_t invert = test.negate ? 0 : UINT64_MAX;
    int count = 0;
    for (int i = 0; i < words; i++, x += (int64_t)64 * width) {
#pragma GCC unroll 8
        for (int64_t line = 0; line < width; line++)
            prefetch_stream(x + line * CACHE_LINE_BYTES);
        const uint64_t high = outside_bits(width, flips, x + (int64_t)32 * width, &vectors);
        const uint64_t word = (high << 32 | outside_bits(width, flips, x, &vectors)) ^ invert;
        bits[i] = word;
        count += __builtin_popcountll(word);
    }
    return count;
}

TSF_INLINE int test_words(int width, const char *x, int words, RangeTest test, uint64_t *bits) {
    return width > 1 && test.flip ? test_vectors(width, true, x, words, test, bits)
                                  : test_vectors(width, false, x, words, test, bits);
}

TSF_INLINE __m128i byte_positions(uint8_t byte) {
    return _mm_loadl_epi64((const __m128i *)tsf_bit_positions[byte]);
}

TSF_INLINE void list_eight(uint8_t byte, int base, int step, uint16_t *positions) {
    const __m128i start = _mm_set1_epi16((int16_t)base) | _mm_set1_epi16((int16_t)step);
    _mm_storeu_si128((__m128i *)positions, _mm_cvtepu8_epi16(byte_positions(byte)) | start);
}

/* From byte positions p, the pairs (2p, 2p + 1) that move elements twice as wide. */
TSF_INLINE __m128i doubled(__m128i positions) {
    const __m128i twice = _mm_add_epi8(positions, positions);
    return _mm_unpacklo_epi8(twice, _mm_add_epi8(twice, _mm_set1_epi8(1)));
}

TSF_INLINE void permute_words(const char *x, __m128i order, char *out) {
    _mm256_storeu_si256((__m256i *)out,
                        _mm256_permutevar8x32_epi32(load(x), _mm256_cvtepu8_epi32(order)));
}

TSF_INLINE void compress_eight(int width, const char *x, uint8_t byte, char *out) {
    const __m128i *from = (const __m128i *)x;
    if (width == 1) {
        _mm_storel_epi64((__m128i *)out,
                         _mm_shuffle_epi8(_mm_loadl_epi64(from), byte_positions(byte)));
    } else if (width == 2) {
        _mm_storeu_si128((__m128i *)out,
                         _mm_shuffle_epi8(_mm_loadu_si128(from), doubled(byte_positions(byte))));
    } else if (width == 4) {
        permute_words(x, byte_positions(byte), out);
    } else {
        permute_words(x, doubled(byte_positions(byte & 15)), out);
        permute_words(x + 32, doubled(byte_positions(byte >> 4)),
                      out + (int64_t)8 * __builtin_popcount(byte & 15));
    }
}

/* The set of eight numbers, as bits spread over four words. A shift of 64 or more gives zero. */
TSF_INLINE __m256i members_among(__m256i numbers) {
    const __m256i one = _mm256_set1_epi64x(1);
    return _mm256_sllv_epi64(one, _mm256_srli_epi64(numbers, 32)) |
           _mm256_sllv_epi64(one, numbers & _mm256_set1_epi64x(UINT32_MAX));
}

/* Takes runs in long steps, masked at their ends, so that most take one turn of the loop. */
static void avx2_count_members(const uint32_t *numbers, const int64_t *starts, int runs,
                               uint32_t *sizes) {
    enum { STEP = 32 };
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    int run = 0;
    for (; run < runs && starts[run + 1] + STEP <= starts[runs]; run++) {
        const int length = (int)(starts[run + 1] - starts[run]);
        __m256i members = _mm256_setzero_si256();
        for (int done = 0; done < length; done += STEP) {
            const __m256i last = _mm256_set1_epi32(length - done - 1);
#pragma GCC unroll 4
            for (int i = 0; i < STEP; i += 8) {
                const __m256i beyond =
                    greater(4, _mm256_add_epi32(lanes, _mm256_set1_epi32(i)), last);
                members |= members_among(load(numbers + done + i) | beyond);
            }
        }
        const __m128i half = _mm256_castsi256_si128(members) | _mm256_extracti128_si256(members, 1);
        sizes[run] = (uint32_t)__builtin_popcountll((uint64_t)(half[0] | half[1]));
        numbers += length;
    }
    portable_count_members(numbers, starts + run, runs - run, sizes + run);
}

/* The instruction keeps part of a NaN's payload, which float_to_half does not. */
static void avx2_round_halves(Kind kind, const char *floats, int count, char *halves) {
    int64_t i = 0;
    for (; kind == KIND_FLOAT && i + FLOAT_LANES <= count; i += FLOAT_LANES) {
        const __m256 values = (__m256)load(floats + 4 * i);
        const __m256 is_nan = _mm256_cmp_ps(values, values, _CMP_UNORD_Q);
        const __m256 plain =
            (__m256)(((__m256i)values & splat(4, sign_bit(4))) | splat(4, 0x7fc00000));
        _mm_storeu_si128(
            (__m128i *)(halves + 2 * i),
            _mm256_cvtps_ph(_mm256_blendv_ps(values, plain, is_nan), _MM_FROUND_TO_NEAREST_INT));
    }
    portable_round_halves(kind, floats + 4 * i, count - (int)i, halves + 2 * i);
}

void tsf_kernels_avx2(Kernels *kernels) {
    use_portable_kernels(kernels, "avx2");
    kernels->test = wordwise_test;
    kernels->positions = bytewise_positions;
    kernels->compress = bytewise_compress;
    kernels->round_halves = avx2_round_halves;
    kernels->count_members = avx2_count_members;
}

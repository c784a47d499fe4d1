/* The widest vector of floats that the tier being compiled has. Compilers do not keep an array of
 * sums in registers reliably, but do keep these vector types there. */
#ifndef TSF_CPU_KERNELS_FLOAT_VECTORS_H
#define TSF_CPU_KERNELS_FLOAT_VECTORS_H

#include "cpu/kernels.h"

#if defined(__AVX512F__)
#include <immintrin.h>
enum { TIER_BYTES = 64 };
#elif defined(__AVX2__)
#include <immintrin.h>
enum { TIER_BYTES = 32 };
#else
enum { TIER_BYTES = VECTOR_BYTES };
#endif

/* A wide tier leaves what is narrower than its vectors to the tier below. */
enum { IS_WIDE_TIER = TIER_BYTES > (int)VECTOR_BYTES, FLOAT_LANES = TIER_BYTES / sizeof(float) };

/* A vector of doubles, or of integers, travels as Floats too. */
typedef float Floats __attribute__((vector_size(TIER_BYTES)));
typedef double Doubles __attribute__((vector_size(TIER_BYTES)));
typedef int32_t Ints __attribute__((vector_size(TIER_BYTES)));
typedef int64_t Longs __attribute__((vector_size(TIER_BYTES)));

/* The width of a float element's terms in a sum. */
TSF_INLINE int sum_width(Element element) {
    return term_width(OPERATION_ADD, element);
}

TSF_INLINE Floats load_floats(const char *from) {
    Floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

TSF_INLINE void store_floats(char *to, Floats vector) {
    memcpy(to, &vector, sizeof vector);
}

TSF_INLINE Floats load_halves(Kind kind, const char *from) {
#if defined(__AVX512F__)
    const __m256i halves = _mm256_loadu_si256((const __m256i *)from);
    return kind == KIND_BFLOAT ? (Floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16)
                               : (Floats)_mm512_cvtph_ps(halves);
#elif defined(__AVX2__)
    const __m128i halves = _mm_loadu_si128((const __m128i *)from);
    return kind == KIND_BFLOAT ? (Floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16)
                               : (Floats)_mm256_cvtph_ps(halves);
#else
    float floats[FLOAT_LANES];
    for (int64_t i = 0; i < FLOAT_LANES; i++)
        floats[i] = half_to_float(kind, (uint16_t)load_bits(from + 2 * i, 2));
    return load_floats((const char *)floats);
#endif
}

/* term_of for a vector's worth of elements. */
TSF_INLINE Floats load_terms(Element element, const char *from) {
    return element.width == 2 ? load_halves(element.kind, from) : load_floats(from);
}

/* The same for fewer elements than fill a vector. The other lanes are zero. */
TSF_INLINE Floats load_some_terms(Element element, const char *from, int64_t count) {
    const int64_t bytes = count * element.width;
#if defined(__AVX512F__)
    const __m512i some = _mm512_maskz_loadu_epi8((UINT64_C(1) << bytes) - 1, from);
    return load_terms(element, (const char *)&some);
#else
#ifdef __AVX2__
    if (element.width > 2)
        return (Floats)_mm256_maskload_ps(
            (const float *)from, (__m256i)((Ints){0, 4, 8, 12, 16, 20, 24, 28} < (int32_t)bytes));
#endif
    char some[TIER_BYTES] = {0};
    for (int64_t i = 0; i < bytes && i < TIER_BYTES; i += element.width)
        memcpy(some + i, from + i, (size_t)element.width);
    return load_terms(element, some);
#endif
}

/* One term in the first lane, and zeros. */
TSF_INLINE Floats load_term(Element element, const char *from) {
    const uint64_t bits = load_bits(from, element.width);
#ifdef __AVX2__
    if (element.width == 2 && element.kind == KIND_FLOAT)
        return (Floats){_cvtsh_ss((uint16_t)bits)};
#endif
    return element.width == 8 ? (Floats)(Doubles){double_from_bits(bits)}
                              : (Floats){float_of(element, bits)};
}

TSF_INLINE void store_term(int width, char *to, Floats vector) {
    const double wide = ((Doubles)vector)[0];
    const float single = vector[0];
    memcpy(to, width == 8 ? (const void *)&wide : (const void *)&single, (size_t)width);
}

TSF_INLINE Floats repeated(int width, uint64_t bits) {
    return width == 8 ? (Floats)((Longs){0} + (int64_t)bits) : (Floats)((Ints){0} + (int32_t)bits);
}

TSF_INLINE Floats plus_product(Element element, Floats sums, Floats a, Floats b) {
    return element.width == 8 ? (Floats)((Doubles)sums + (Doubles)a * (Doubles)b) : sums + a * b;
}

TSF_INLINE Floats plus(int width, Floats a, Floats b) {
    return width == 8 ? (Floats)((Doubles)a + (Doubles)b) : a + b;
}

TSF_INLINE Floats plus_words(Floats a, Floats b) {
    typedef uint64_t Words __attribute__((vector_size(TIER_BYTES)));
    return (Floats)((Words)a + (Words)b);
}

/* `prevails` for each lane, as a mask of all ones or zeros. */
TSF_INLINE Ints prevailing(bool is_min, int width, Floats earlier, Floats later) {
    const Floats low = is_min ? earlier : later;
    const Floats high = is_min ? later : earlier;
    const Doubles wide = (Doubles)earlier;
    return width == 8 ? (Ints)((wide == wide) & ~((Doubles)low <= (Doubles)high))
                      : (earlier == earlier) & ~(low <= high);
}

TSF_INLINE Ints negative_lanes(int width, Floats integers) {
    return width == 8 ? (Ints)((Longs)integers < 0) : (Ints)integers < 0;
}

TSF_INLINE Floats blended(Ints takes_first, Floats first, Floats second) {
    return (Floats)(((Ints)first & takes_first) | ((Ints)second & ~takes_first));
}

/* Calls body(element, ...) with a float element as a constant. */
#define WITH_FLOAT(element, body, ...)                                                             \
    ((element).width == 4           ? body((Element){KIND_FLOAT, 4}, __VA_ARGS__)                  \
     : (element).width == 8         ? body((Element){KIND_FLOAT, 8}, __VA_ARGS__)                  \
     : (element).kind == KIND_FLOAT ? body((Element){KIND_FLOAT, 2}, __VA_ARGS__)                  \
                                    : body((Element){KIND_BFLOAT, 2}, __VA_ARGS__))

#endif

/* Stands in for the compiler's header, so that the AVX-512 kernels run on any processor. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* SIMDe lacks what follows. */
static inline __m512i compress_lanes(int width, __m512i kept, uint64_t chosen, __m512i source) {
    char *next = (char *)&kept;
    for (int lane = 0; lane < 64 / width; lane++) {
        if (chosen >> lane & 1) {
            memcpy(next, (const char *)&source + lane * width, (size_t)width);
            next += width;
        }
    }
    return kept;
}

static inline __m512i shift_signed_words(__m512i v, int bits) {
    int64_t words[8];
    memcpy(words, &v, sizeof v);
    for (int lane = 0; lane < 8; lane++)
        words[lane] >>= bits;
    memcpy(&v, words, sizeof v);
    return v;
}

static inline __m512i widen_lanes(int width, const void *lanes) {
    uint64_t words[8] = {0};
    for (int lane = 0; lane < 8; lane++)
        memcpy(&words[lane], (const char *)lanes + lane * width, (size_t)width);
    return _mm512_loadu_si512(words);
}

#define _mm512_cmplt_epu32_mask(a, b) ((uint16_t)~_mm512_cmple_epu32_mask(b, a))
#define _mm512_cmplt_epu64_mask(a, b) ((uint8_t)~_mm512_cmple_epu64_mask(b, a))
#define _mm512_cvtepu8_epi64(bytes) widen_lanes(1, (__m128i[]){bytes})
#define _mm512_cvtepu32_epi64(halves) widen_lanes(4, (__m256i[]){halves})
#define _mm512_mask_compress_epi8(kept, chosen, source) compress_lanes(1, kept, chosen, source)
#define _mm512_mask_compress_epi16(kept, chosen, source) compress_lanes(2, kept, chosen, source)
#define _mm512_srai_epi64(v, bits) shift_signed_words(v, bits)

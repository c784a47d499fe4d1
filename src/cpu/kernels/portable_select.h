#ifndef TSF_CPU_KERNELS_PORTABLE_SELECT_H
#define TSF_CPU_KERNELS_PORTABLE_SELECT_H

#include "cpu/kernels.h"

static inline int portable_count_bits(const uint64_t *bits, int words) {
    int count = 0;
    for (int i = 0; i < words; i++)
        count += __builtin_popcountll(bits[i]);
    return count;
}

/* Up to 64 elements. */
TSF_INLINE uint64_t test_word(int width, const char *x, int length, RangeTest test) {
    uint64_t word = 0;
    for (int64_t i = 0; i < length; i++)
        word |= (uint64_t)range_test_passes(test, width, load_bits(x + i * width, width)) << i;
    return word;
}

static inline int portable_test(const char *x, int width, int length, const RangeTest *test,
                                uint64_t *bits) {
    for (int64_t done = 0; done < length; done += 64)
        bits[done / 64] =
            WITH_WIDTH(width, test_word, x + done * width, (int)min_i64(length - done, 64), *test);
    return portable_count_bits(bits, (length + 63) / 64);
}

/* The elements after the last whole word, for a tier that tests only whole words. */
static inline int test_tail(const char *x, int width, int length, const RangeTest *test,
                            uint64_t *bits) {
    const int64_t words = length / 64;
    return portable_test(x + words * 64 * width, width, length % 64, test, bits + words);
}

/* Writes `steps` positions at a time, wanted or not, so that most words take one turn of the loop
 * and its branch is predicted. The top bit stands in for one that is missing, since compilers turn
 * a test for zero into another branch. */
TSF_INLINE void walk_bits(int steps, const uint64_t *bits, int words, uint16_t *positions) {
    for (int i = 0; i < words; i++) {
        uint64_t word = bits[i];
        uint16_t *next = positions;
        positions += __builtin_popcountll(word);
        do {
            for (int step = 0; step < steps; step++) {
                *next++ = (uint16_t)(64 * i + __builtin_ctzll(word | sign_bit(8)));
                word &= word - 1;
            }
        } while (TSF_UNLIKELY(word));
    }
}

static inline void portable_positions(const uint64_t *bits, int words, int count,
                                      uint16_t *positions) {
    if (4 * count <= words)
        walk_bits(1, bits, words, positions);
    else if (count <= words)
        walk_bits(3, bits, words, positions);
    else
        walk_bits(5, bits, words, positions);
}

/* Takes `count` elements, from bit `begin` on. */
TSF_INLINE void compress_by_walking(int width, const char *x, const uint64_t *bits, int begin,
                                    int count, char *out) {
    const char *end = out + (int64_t)count * width;
    uint64_t skipped = low_bits(begin % 64);
    for (int64_t i = begin / 64; out < end; i++) {
        for (uint64_t word = bits[i] & ~skipped; word; word &= word - 1) {
            memcpy(out, x + (64 * i + __builtin_ctzll(word)) * width, (size_t)width);
            out += width;
        }
        skipped = 0;
    }
}

static inline void portable_compress(const char *x, int width, const uint64_t *bits, int count,
                                     char *out) {
    WITH_ANY_WIDTH(width, compress_by_walking, x, bits, 0, count, out);
}

TSF_INLINE void widen_to(int width, const uint16_t *restrict positions, int count, uint64_t base,
                         char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * width, width, base + positions[i]);
}

static inline void portable_widen(const uint16_t *positions, int count, uint64_t base, char *out,
                                  int width) {
    WITH_INDEX_WIDTH(width, widen_to, positions, count, base, out);
}

TSF_INLINE void unravel_to(int width, uint16_t *restrict carries, int count, int64_t start,
                           int64_t extent, char *restrict out) {
    if (extent > BLOCK) {
        const uint16_t first_to_wrap = (uint16_t)min_i64(extent - start, BLOCK);
        for (int64_t i = 0; i < count; i++) {
            const uint16_t wraps = carries[i] >= first_to_wrap;
            store_bits(out + i * width, width,
                       (uint64_t)(start + carries[i] - (extent & -(int64_t)wraps)));
            carries[i] = wraps;
        }
        return;
    }
    /* Vectors have no integer division. Sums are below 2^12, so adding one half keeps every exact
     * quotient far further from an integer than a float's rounding can move it. */
    const float reciprocal = 1.0F / (float)extent;
    for (int64_t i = 0; i < count; i++) {
        const uint16_t sum = (uint16_t)(carries[i] + start);
        const uint16_t quotient = (uint16_t)(int32_t)(((float)sum + 0.5F) * reciprocal);
        store_bits(out + i * width, width, (uint16_t)(sum - quotient * (uint16_t)extent));
        carries[i] = quotient;
    }
}

static inline void portable_unravel(uint16_t *carries, int count, int64_t start, int64_t extent,
                                    char *out, int width) {
    WITH_INDEX_WIDTH(width, unravel_to, carries, count, start, extent, out);
}

TSF_INLINE void store_indices_to(int width, const int64_t *restrict indices, int count,
                                 int64_t limit, char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * width, width, (uint64_t)(indices[i] < limit ? indices[i] : -1));
}

static inline void portable_store_indices(const int64_t *indices, int count, int64_t limit,
                                          char *out, int width) {
    WITH_INDEX_WIDTH(width, store_indices_to, indices, count, limit, out);
}

#endif

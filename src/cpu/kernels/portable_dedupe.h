#ifndef TSF_CPU_KERNELS_PORTABLE_DEDUPE_H
#define TSF_CPU_KERNELS_PORTABLE_DEDUPE_H

#include "cpu/kernels.h"
#include "cpu/prefetch.h"

/* These three work at the keys' own width, which lets the compiler fit more into a vector. */
TSF_INLINE uint64_t mask_if(int width, uint64_t bit) {
    return width <= 4 ? -(uint32_t)bit : -bit;
}

TSF_INLINE uint64_t negated_if(int width, uint64_t value, uint64_t bit) {
    return width <= 4 ? ((uint32_t)value ^ -(uint32_t)bit) + (uint32_t)bit : (value ^ -bit) + bit;
}

TSF_INLINE bool is_below(int width, uint64_t a, uint64_t b) {
    return width <= 4 ? (uint32_t)a < (uint32_t)b : a < b;
}

typedef struct NanKeys {
    uint64_t first;
    uint64_t step;
} NanKeys;

/* element_key without branches, so that it vectorises. */
TSF_INLINE void float_keys(int width, int key_width, const char *restrict x, uint64_t infinity,
                           int count, NanKeys nans, char *restrict keys) {
    const uint64_t sign = sign_bit(width);
    for (int i = 0; i < count; i++, x += width, keys += key_width) {
        const uint64_t bits = load_bits(x, width);
        const uint64_t magnitude = bits & (sign - 1);
        const uint64_t key = sign + negated_if(key_width, magnitude, bits >> (8 * width - 1));
        const uint64_t is_nan = mask_if(key_width, is_below(key_width, infinity, magnitude));
        const uint64_t nan_key = nans.first + ((uint32_t)i & -(uint32_t)nans.step);
        store_bits(keys, key_width, key ^ ((key ^ nan_key) & is_nan));
    }
}

TSF_INLINE void encode_keys(int width, int key_width, const char *restrict x, Element element,
                            int count, NanKeys nans, char *restrict keys) {
    const uint64_t flip = element.kind == KIND_SIGNED ? sign_bit(width) : 0;
    TSF_ASSUME(width <= key_width);
    if (width > 1 && is_float(element)) {
        float_keys(width, key_width, x, infinity_bits(element), count, nans, keys);
    } else if (width == 8 && element.kind == KIND_TIME) {
        for (int64_t i = 0; i < count; i++)
            store_bits(keys + i * 8, 8,
                       element_key((Element){KIND_TIME, 8}, load_bits(x + i * 8, 8)));
    } else if (width == 1 && element.kind == KIND_BOOL) {
        for (int64_t i = 0; i < count; i++)
            store_bits(keys + i * key_width, key_width, x[i] != 0);
    } else {
        for (int64_t i = 0; i < count; i++)
            store_bits(keys + i * key_width, key_width, load_bits(x + i * width, width) ^ flip);
    }
}

static inline void portable_keys(const char *x, Element element, int count, uint64_t nan_key,
                                 uint64_t nan_step, char *keys, int width) {
    const NanKeys nans = {nan_key, nan_step};
    if (width == 4)
        WITH_WIDTH(element.width, encode_keys, 4, x, element, count, nans, keys);
    else
        WITH_WIDTH(element.width, encode_keys, 8, x, element, count, nans, keys);
}

TSF_INLINE void decode_keys(int width, int key_width, const char *restrict keys, Element element,
                            int count, char *restrict out) {
    const uint64_t sign = sign_bit(width);
    const uint64_t flip = can_be_nan(element) || element.kind == KIND_SIGNED ? sign : 0;
    const uint64_t shift = width == 8 && element.kind == KIND_TIME;
    const uint32_t negatable = is_float(element);
    TSF_ASSUME(width <= key_width);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t key = load_bits(keys + i * key_width, key_width) + shift;
        const uint64_t negative = is_below(key_width, key, sign) & negatable;
        store_bits(out + i * width, width,
                   negated_if(key_width, key ^ flip, negative) |
                       (mask_if(key_width, negative) & sign));
    }
}

static inline void portable_elements(const char *keys, int width, Element element, int count,
                                     char *out) {
    if (width == 4)
        WITH_WIDTH(element.width, decode_keys, 4, keys, element, count, out);
    else
        WITH_WIDTH(element.width, decode_keys, 8, keys, element, count, out);
}

/* Keeps the least and the greatest key in each place of a strip. */
TSF_INLINE void widen_strip(int width, KeyBlock keys, int64_t begin, int64_t count,
                            char *restrict lows, char *restrict highs) {
    const int kept = width <= 4 ? 4 : 8;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t key = key_at(width, keys, begin + i);
        if (width <= 4) {
            const uint32_t low = (uint32_t)load_bits(lows + i * kept, kept);
            const uint32_t high = (uint32_t)load_bits(highs + i * kept, kept);
            store_bits(lows + i * kept, kept, (uint32_t)key < low ? (uint32_t)key : low);
            store_bits(highs + i * kept, kept, (uint32_t)key > high ? (uint32_t)key : high);
        } else {
            const uint64_t low = load_bits(lows + i * kept, kept);
            const uint64_t high = load_bits(highs + i * kept, kept);
            store_bits(lows + i * kept, kept, key < low ? key : low);
            store_bits(highs + i * kept, kept, key > high ? key : high);
        }
    }
}

/* Works on strips of whole rows, in which each place belongs to one column. */
TSF_INLINE void widen_ranges(int width, KeyBlock keys, int64_t count, int columns,
                             KeyRange *ranges) {
    enum { MAX_STRIP = 2 * MAX_COLUMNS };
    const int kept = width <= 4 ? 4 : 8;
    int64_t strip = columns;
    while (2 * strip <= min_i64(MAX_STRIP, count / 8))
        strip *= 2;
    _Alignas(CACHE_LINE_BYTES) char lows[MAX_STRIP * 8];
    _Alignas(CACHE_LINE_BYTES) char highs[MAX_STRIP * 8];
    memset(lows, 0xff, (size_t)(strip * kept));
    memset(highs, 0, (size_t)(strip * kept));
    for (int64_t begin = 0; begin < count; begin += strip)
        widen_strip(width, keys, begin, min_i64(strip, count - begin), lows, highs);
    for (int column = 0; column < columns && count > 0; column++) {
        KeyRange range = ranges[column];
        for (int64_t i = column; i < strip; i += columns)
            range = key_range_union(range, (KeyRange){load_bits(lows + i * kept, kept),
                                                      load_bits(highs + i * kept, kept)});
        ranges[column] = range;
    }
}

static inline void portable_key_ranges(KeyBlock keys, int64_t count, int columns,
                                       KeyRange *ranges) {
    WITH_WIDTH(keys.width, widen_ranges, keys, count, columns, ranges);
}

/* The limit applies last, and to a computed value, so it holds even if the keys are changing. */
TSF_INLINE void find_bins(int width, KeyBlock keys, int count, uint64_t low, uint32_t bins,
                          uint32_t *restrict out) {
    for (int64_t i = 0; i < count; i++) {
        const uint64_t distance = key_at(width, keys, i) - low;
        const uint32_t narrowed =
            (uint32_t)distance | (width == 8 && (uint32_t)(distance >> 32) ? UINT32_MAX : 0);
        out[i] = narrowed < bins ? narrowed : bins;
    }
}

static inline void portable_bins(KeyBlock keys, int count, uint64_t low, uint32_t bins,
                                 uint32_t *out) {
    WITH_WIDTH(keys.width, find_bins, keys, count, low, bins, out);
}

static inline void portable_differences(const char *a, const char *b, int bytes,
                                        char *restrict out) {
    for (int i = 0; i < bytes; i++)
        out[i] = (char)(a[i] ^ b[i]);
}

static inline bool portable_rises(const int64_t *numbers, int count, uint64_t ignored,
                                  uint64_t step) {
    uint64_t signs = 0;
    for (int i = 0; i < count; i++)
        signs |= ((uint64_t)numbers[i + 1] | ignored) - (uint64_t)numbers[i] - step;
    return signs >> 63 == 0;
}

static inline void portable_count_members(const uint32_t *numbers, const int64_t *starts, int runs,
                                          uint32_t *sizes) {
    for (int run = 0; run < runs; run++) {
        uint64_t members = 0;
        for (int64_t i = starts[run] - starts[0]; i < starts[run + 1] - starts[0]; i++)
            members |= UINT64_C(1) << numbers[i];
        sizes[run] = (uint32_t)__builtin_popcountll(members);
    }
}

static inline void portable_rank_words(const uint64_t *bits, int64_t words, int64_t before,
                                       RankedWord *out) {
    for (int64_t i = 0; i < words; i++) {
        out[i] = (RankedWord){bits[i], before};
        before += __builtin_popcountll(bits[i]);
    }
}

TSF_INLINE void store_ranks(int width, int position_width, const RankedWord *bitmap,
                            const char *positions, int count, int64_t limit, char *restrict out) {
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i++) {
        const uint64_t position = load_bits(positions + i * position_width, position_width);
        if (i + POINTS_AHEAD < count)
            __builtin_prefetch(
                bitmap +
                load_bits(positions + (i + POINTS_AHEAD) * position_width, position_width) / 64);
        const RankedWord word = bitmap[position / 64];
        const int64_t rank =
            word.before + __builtin_popcountll(word.bits & low_bits((int)(position % 64)));
        store_bits(out + i * width, width, (uint64_t)(rank < limit ? rank : -1));
    }
}

static inline void portable_ranks(const RankedWord *bitmap, const char *positions,
                                  int position_width, int count, int64_t limit, char *out,
                                  int width) {
    if (position_width == 4)
        WITH_INDEX_WIDTH(width, store_ranks, 4, bitmap, positions, count, limit, out);
    else
        WITH_INDEX_WIDTH(width, store_ranks, 8, bitmap, positions, count, limit, out);
}

#endif

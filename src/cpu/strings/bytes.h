/* Hashing and comparing one string. Up to 32 bytes are read as four words that may overlap, so the
 * common lengths take no branch, and nothing past a string's end is read. */
#ifndef TSF_CPU_STRINGS_BYTES_H
#define TSF_CPU_STRINGS_BYTES_H

#include "core/hash.h"
#include "cpu/prefetch.h"

enum { SHORT_BYTES = 32 };

#define HIGH_BITS UINT64_C(0x8080808080808080)
#define NULL_STRING ((tsf_string){"", -1})

typedef struct Words {
    uint64_t at[4];
} Words;

/* Short strings of one length are equal exactly if their words are. A null has zeros. */
TSF_INLINE Words short_words(const char *bytes, int64_t length) {
    if (length >= 8)
        return (Words){{load_bits(bytes, 8), load_bits(bytes + min_i64(length - 8, 8), 8),
                        load_bits(bytes + max_i64(length - 16, 0), 8),
                        load_bits(bytes + length - 8, 8)}};
    if (length >= 4)
        return (Words){{load_bits(bytes, 4) | load_bits(bytes + length - 4, 4) << 32}};
    if (length <= 0)
        return (Words){{0}};
    return (Words){{load_bits(bytes, 1) | load_bits(bytes + length / 2, 1) << 8 |
                    load_bits(bytes + length - 1, 1) << 16}};
}

/* A secret word for each of a string's four. */
static inline Words secrets_of(HashSeed seed) {
    return (Words){{seed.offset, seed.multiplier, folded_product(seed.offset, seed.multiplier),
                    folded_product(seed.offset + GOLDEN, seed.multiplier)}};
}

TSF_INLINE uint64_t mix_words(Words secrets, uint64_t state, Words words, uint64_t *seen) {
    *seen |= words.at[0] | words.at[1] | words.at[2] | words.at[3];
    return folded_product(words.at[0] ^ secrets.at[0] ^ state, words.at[1] ^ secrets.at[1]) +
           folded_product(words.at[2] ^ secrets.at[2], words.at[3] ^ secrets.at[3]);
}

/* ORs the string's words into `*seen`. */
TSF_INLINE uint64_t hash_string(Words secrets, tsf_string string, uint64_t *seen) {
    uint64_t state = 0;
    int64_t last = string.length;
    if (TSF_UNLIKELY(string.length > SHORT_BYTES)) {
        for (int64_t at = 0; at + SHORT_BYTES < string.length; at += SHORT_BYTES)
            state = mix_words(secrets, state, short_words(string.bytes + at, SHORT_BYTES), seen);
        last = SHORT_BYTES;
    }
    const Words words = short_words(string.bytes + (string.length - last), last);
    return mix_words(secrets, state, words, seen) + (uint64_t)string.length * secrets.at[1];
}

/* Returns whether the strings are all ASCII, and so need no check for UTF-8. */
static inline bool hash_strings(Words secrets, const tsf_string *strings, int count,
                                uint64_t *restrict hashes) {
    uint64_t seen = 0;
    for (int i = 0; i < count; i++) {
        prefetch_stream(strings[i].bytes);
        hashes[i] = hash_string(secrets, strings[i], &seen);
    }
    return !(seen & HIGH_BITS);
}

/* Nulls are equal. */
TSF_INLINE bool same_string(tsf_string a, tsf_string b) {
    if (TSF_UNLIKELY(a.length != b.length))
        return false;
    if (TSF_UNLIKELY(a.length > SHORT_BYTES))
        return memcmp(a.bytes, b.bytes, (size_t)a.length) == 0;
    const Words first = short_words(a.bytes, a.length);
    const Words second = short_words(b.bytes, a.length);
    return ((first.at[0] ^ second.at[0]) | (first.at[1] ^ second.at[1]) |
            (first.at[2] ^ second.at[2]) | (first.at[3] ^ second.at[3])) == 0;
}

/* utf8.c */
bool tsf_is_utf8(tsf_string string);

#endif

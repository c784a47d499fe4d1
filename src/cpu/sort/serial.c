/* Sorts on the highest bits that vary, a few more than it takes to tell the words apart, with
 * passes from the least significant digit up. What few words are still out of order then lie in
 * short ties, which are sorted again in turn. */
#include "cpu/sort/words.h"

enum {
    INSERTION_LIMIT = 20,
    MIN_DIGIT_BITS = 6,
    MAX_DIGIT_BITS = 11, /* the counters of two digits still fit the first-level cache */
    /* Past the second-level cache, one pass makes pieces that fit it. */
    CACHED_COUNT = 1 << 18
};

/* `passes` digits of `bits` each, from bit `shift` of a word's distance above `base`. */
typedef struct Digits {
    uint64_t base;
    int shift;
    int bits;
    int passes;
} Digits;

TSF_INLINE uint64_t digits_of(Digits digits, uint64_t word) {
    TSF_ASSUME(digits.shift >= 0 && digits.shift < 64);
    return (word - digits.base) >> digits.shift;
}

TSF_INLINE void insertion_sort(int width, WordSort sort) {
    for (int64_t i = 1; i < sort.count; i++) {
        const uint64_t word = word_at(width, sort.words, i);
        int64_t place = i;
        for (; place > 0 && word_at(width, sort.words, place - 1) > word; place--)
            store_bits(sort.words + place * width, width, word_at(width, sort.words, place - 1));
        store_bits(sort.words + place * width, width, word);
    }
}

TSF_INLINE void sort_on_one_digit(int width, WordSort sort, Digits digits) {
    int64_t next[1 << MAX_DIGIT_BITS];
    const int values = 1 << digits.bits;
    memset(next, 0, sizeof *next * (size_t)values);
    memcpy(sort.spare, sort.words, (size_t)(sort.count * width));
#pragma GCC unroll 4
    for (int64_t i = 0; i < sort.count; i++)
        next[digits_of(digits, word_at(width, sort.spare, i))]++;
    int64_t total = 0;
    for (int value = 0; value < values; value++) {
        total += next[value];
        next[value] = total - next[value];
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < sort.count; i++) {
        const uint64_t word = word_at(width, sort.spare, i);
        store_bits(sort.words + next[digits_of(digits, word)]++ * width, width, word);
    }
}

TSF_INLINE void sort_on_two_digits(int width, WordSort sort, Digits digits) {
    uint32_t low_next[1 << MAX_DIGIT_BITS];
    uint32_t high_next[1 << MAX_DIGIT_BITS];
    const int values = 1 << digits.bits;
    const uint64_t mask = (uint64_t)values - 1;
    const Digits high = {digits.base, digits.shift + digits.bits, digits.bits, 1};
    memset(low_next, 0, sizeof *low_next * (size_t)values);
    memset(high_next, 0, sizeof *high_next * (size_t)values);
#pragma GCC unroll 4
    for (int64_t i = 0; i < sort.count; i++) {
        const uint64_t both = digits_of(digits, word_at(width, sort.words, i));
        low_next[both & mask]++;
        high_next[both >> digits.bits]++;
    }
    uint32_t low_total = 0;
    uint32_t high_total = 0;
    for (int value = 0; value < values; value++) {
        low_total += low_next[value];
        low_next[value] = low_total - low_next[value];
        high_total += high_next[value];
        high_next[value] = high_total - high_next[value];
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < sort.count; i++) {
        const uint64_t word = word_at(width, sort.words, i);
        const int64_t place = low_next[digits_of(digits, word) & mask]++;
        store_bits(sort.spare + place * width, width, word);
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < sort.count; i++) {
        const uint64_t word = word_at(width, sort.spare, i);
        const int64_t place = high_next[digits_of(high, word)]++;
        store_bits(sort.words + place * width, width, word);
    }
}

/* Not inlined, so that the counters are off the stack before the sort recurses. */
__attribute__((noinline)) static void sort_on_digits(WordSort sort, Digits digits) {
    if (digits.passes == 1)
        WITH_INDEX_WIDTH(sort.width, sort_on_one_digit, sort, digits);
    else
        WITH_INDEX_WIDTH(sort.width, sort_on_two_digits, sort, digits);
}

static Digits choose_digits(WordSort sort) {
    KeyRange range = NO_KEYS;
    sort.kernels->key_ranges((KeyBlock){sort.words, sort.width, 0}, sort.count, 1, &range);
    Digits digits = {.base = range.low & ~low_bits(sort.low_bits)};
    const int top = bit_length(range.high - digits.base);
    const int widest =
        (int)clamp_i64(bit_length((uint64_t)sort.count) - 1, MIN_DIGIT_BITS, MAX_DIGIT_BITS);
    digits.passes = top - sort.low_bits <= widest || sort.count > CACHED_COUNT ? 1 : 2;
    digits.shift = (int)max_i64(top - digits.passes * widest, sort.low_bits);
    digits.bits = (int)divide_up(top - digits.shift, digits.passes);
    return digits;
}

/* The first place from `place` on whose word is less than the one before, or the count. */
TSF_INLINE int64_t next_fall(int width, WordSort sort, int64_t place) {
    while (place < sort.count &&
           word_at(width, sort.words, place - 1) <= word_at(width, sort.words, place))
        place++;
    return place;
}

TSF_INLINE void sort_ties(int width, WordSort sort, Digits digits) {
    for (int64_t end = next_fall(width, sort, 1); end < sort.count;
         end = next_fall(width, sort, end)) {
        const uint64_t tie = digits_of(digits, word_at(width, sort.words, end));
        int64_t begin = end - 1;
        while (begin > 0 && digits_of(digits, word_at(width, sort.words, begin - 1)) == tie)
            begin--;
        while (end < sort.count && digits_of(digits, word_at(width, sort.words, end)) == tie)
            end++;
        tsf_sort_in_place(sort_part(sort, begin, end));
    }
}

bool tsf_is_sorted(WordSort sort) {
    return WITH_INDEX_WIDTH(sort.width, next_fall, sort, 1) >= sort.count;
}

void tsf_sort_in_place(WordSort sort) {
    if (sort.count <= INSERTION_LIMIT) {
        WITH_INDEX_WIDTH(sort.width, insertion_sort, sort);
        return;
    }
    if (tsf_is_sorted(sort))
        return;
    const Digits digits = choose_digits(sort);
    sort_on_digits(sort, digits);
    if (digits.shift > sort.low_bits)
        WITH_INDEX_WIDTH(sort.width, sort_ties, sort, digits);
}

void tsf_sort_serially(WordSort sort, WordSource source) {
    for (int64_t begin = 0; begin < sort.count; begin += BLOCK)
        source.read(source.owner, begin, block_length(begin, sort.count),
                    sort.words + begin * sort.width);
    tsf_sort_in_place(sort);
}

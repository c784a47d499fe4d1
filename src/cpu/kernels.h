/* The inner loops whose speed depends on the instruction set. No kernel reads or writes past the
 * counts it is given, unless it says so, and every tier gives the same bits. */
#ifndef TSF_CPU_KERNELS_H
#define TSF_CPU_KERNELS_H

#include "core/call.h"
#include "core/hash.h"
#include "cpu/bits.h"
#include "cpu/kernels/fold_arguments.h"

enum {
    /* Elements handled at a time, through buffers that stay in the first-level cache. */
    BLOCK = 2048,
    BLOCK_WORDS = BLOCK / 64,
    /* How far `positions` may write past its last result. */
    POSITION_SLACK = 64,
    /* The width that every tier has. */
    VECTOR_BYTES = 16,
    /* For `key_ranges`. More columns fit one key only if some are constant. */
    MAX_COLUMNS = 64
};

/* Pairs of rows of floats, each row being `heads` parts of `length` elements. */
typedef struct RowPairs {
    Element element;
    RowList a;
    RowList b;
    int count;
    int64_t heads;
    int64_t length;
} RowPairs;

/* Passes the integers and bools that are outside the range [0, 0]. */
#define IS_NONZERO ((RangeTest){.low = 0, .span = 0, .negate = true})

typedef struct KeyRange {
    uint64_t low;
    uint64_t high;
} KeyRange;

#define NO_KEYS ((KeyRange){UINT64_MAX, 0})

static inline KeyRange key_range_union(KeyRange a, KeyRange b) {
    return (KeyRange){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

/* Keys as they lie in memory: each is `width` bytes, with the bits of `flip` inverted. */
typedef struct KeyBlock {
    const char *data;
    int width;
    uint64_t flip;
} KeyBlock;

/* One word of a bitmap, with the number of bits set before it. */
typedef struct RankedWord {
    uint64_t bits;
    int64_t before;
} RankedWord;

typedef struct Kernels {
    const char *name;
    /* These families have tables of their own, each in the kernels.h of its folder. */
    const struct SortKernels *sort;
    const struct TableKernels *table;
    const struct SoftmaxKernels *softmax;

    /* Sets a bit for each element that passes, and clears the rest of the last word. Returns how
     * many pass. */
    int (*test)(const char *x, int width, int length, const RangeTest *test, uint64_t *bits);

    int (*count_bits)(const uint64_t *bits, int words);

    /* Lists the set bits of up to a block, of which there are `count`. */
    void (*positions)(const uint64_t *bits, int words, int count, uint16_t *positions);

    /* Copies the `count` elements whose bits are set. */
    void (*compress)(const char *x, int width, const uint64_t *bits, int count, char *out);

    /* out[i] = base + positions[i] */
    void (*widen)(const uint16_t *positions, int count, uint64_t base, char *out, int width);

    /* One step of counting in mixed radix: out[i] = (start + carries[i]) % extent, and the quotient
     * replaces the carry. Needs start < extent and carries below BLOCK. */
    void (*unravel)(uint16_t *carries, int count, int64_t start, int64_t extent, char *out,
                    int width);

    /* out[i] = indices[i] if it is below `limit`, else -1 */
    void (*store_indices)(const int64_t *indices, int count, int64_t limit, char *out, int width);

    /* element_key, except that a NaN at i has the key nan_key + i * nan_step, with a step of 0
     * or 1. Keys are 4 or 8 bytes wide, and must fit. */
    void (*keys)(const char *x, Element element, int count, uint64_t nan_key, uint64_t nan_step,
                 char *keys, int width);

    /* The elements that have these keys. Zero comes out positive, and a NaN as anything. */
    void (*elements)(const char *keys, int width, Element element, int count, char *out);

    /* Widens each column's range to hold its keys, of which there are `count` in all. */
    void (*key_ranges)(KeyBlock keys, int64_t count, int columns, KeyRange *ranges);

    /* out[i] = key i - low, or `bins` for a key outside that many. Those bins must not reach past
     * the last key of the block's width. */
    void (*bins)(KeyBlock keys, int count, uint64_t low, uint32_t bins, uint32_t *out);

    /* out[i] = a[i] ^ b[i] */
    void (*differences)(const char *a, const char *b, int bytes, char *out);

    /* Whether numbers[i + 1] | ignored is at least `step` above numbers[i], for each i. No
     * difference may overflow. */
    bool (*rises)(const int64_t *numbers, int count, uint64_t ignored, uint64_t step);

    /* Counts the distinct numbers, all below 64, in each of some runs that follow one another. Run
     * i has starts[i + 1] - starts[i] of them. */
    void (*count_members)(const uint32_t *numbers, const int64_t *starts, int runs,
                          uint32_t *sizes);

    /* Pairs each word with the number of bits set before it. */
    void (*rank_words)(const uint64_t *bits, int64_t words, int64_t before, RankedWord *out);

    /* The number of bits set before each position, or -1 if that is not below `limit`. */
    void (*ranks)(const RankedWord *bitmap, const char *positions, int position_width, int count,
                  int64_t limit, char *out, int width);

    /* Combines terms into cells. If terms are wider than elements (see `widens`), it does only
     * sums. */
    Folded (*fold)(Combiner combiner, const Terms *terms, const Cells *cells);

    /* out[i] = element_index of integer i. Returns whether any is outside [0, limit). */
    bool (*read_indices)(const char *x, Element element, int count, int64_t limit, int64_t *out);

    /* Divides each of `count` rows of `length` floats, 4 or 8 bytes wide, by its count unless that
     * is 0. */
    void (*take_means)(char *sums, int width, const int64_t *counts, int count, int length);

    /* `converted` for each real number. */
    void (*convert)(Element from, Element to, const char *x, int count, char *out);

    /* Follows each row of times, or of floats of 4 or 8 bytes, with a row of flags: 1 for a sum,
     * and otherwise 0. A NaN and its flag both become the identity. */
    void (*flag_numbers)(Combiner combiner, const char *rows, int count, int length, char *out);

    /* half_to_float, though a NaN may come out quiet; and float_to_half. */
    void (*widen_halves)(Kind kind, const char *halves, int count, char *floats);
    void (*round_halves)(Kind kind, const char *floats, int count, char *halves);

    /* The sum of products for each pair and head, in the order that tsf_gather_dot documents. */
    void (*dot_rows)(const RowPairs *pairs, char *out);
} Kernels;

/* A fixed hash, for choosing samples and other places. Its high bits are the best mixed. */
TSF_INLINE uint64_t mix_key(uint64_t key) {
    key *= GOLDEN;
    return (key ^ key >> 32) * UINT64_C(0xd1342543de82ef95);
}

/* `width` is the block's, as a constant. */
TSF_INLINE uint64_t key_at(int width, KeyBlock keys, int64_t i) {
    return load_bits(keys.data + i * width, width) ^ keys.flip;
}

/* The best that this processor can run, up to a limit. */
const Kernels *tsf_kernels_up_to(IsaLevel limit);

static inline const Kernels *kernels_of(const Call *call) {
    return tsf_kernels_up_to(call->tuning->isa_limit);
}

/* Each tier overwrites the entries that it does better. */
void tsf_kernels_scalar(Kernels *kernels);
void tsf_kernels_avx2(Kernels *kernels);
void tsf_kernels_avx512(Kernels *kernels);
void tsf_kernels_neon(Kernels *kernels);

/* For each byte, the positions of its set bits, then zeros. The scalar tier fills it, first. */
extern uint8_t tsf_bit_positions[256][8];

#endif

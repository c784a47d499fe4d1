/* The inner loops of sorting and of top_k. cpu/kernels.h has the rules. Words and keys are
 * unsigned, and 4 or 8 bytes wide. */
#ifndef TSF_CPU_KERNELS_SORT_KERNELS_H
#define TSF_CPU_KERNELS_SORT_KERNELS_H

#include "cpu/kernels.h"

enum {
    /* `keep_best` works on so many lines side by side, takes up to a batch of their places at a
     * time, and keeps at most MAX_INSERTED of each. */
    LINE_GROUP = 16,
    MAX_BATCH = 8,
    MAX_INSERTED = 64,
    PLACE_BITS = 29,
    /* The elements that `least_keys` takes at a time. */
    LANE_ROW = 64
};

/* Places [begin, begin + count) of some lines. */
typedef struct LineKeys {
    const char *keys; /* [count][LINE_GROUP], and then all ones, up to a multiple of MAX_BATCH */
    int64_t begin;    /* a multiple of MAX_BATCH */
    int count;
    int key_bits;   /* the elements' */
    int place_bits; /* 0, or enough for any place, to try with only 32 bits for a key and a place */
    const char *coming; /* as many bytes as the keys have are prefetched from here */
} LineKeys;

/* The best elements of each line so far, in stable order. */
typedef struct Best {
    _Alignas(CACHE_LINE_BYTES) int64_t places[MAX_INSERTED][LINE_GROUP]; /* in the low PLACE_BITS */
    int64_t keys[MAX_INSERTED + 1][LINE_GROUP];                          /* the kernel's own */
} Best;

typedef struct SortKernels {
    /* Moves the words below `pivot`, which is not 0, to the front, and counts them. The order
     * within each side depends on the tier. */
    int64_t (*partition)(char *words, int width, int64_t count, uint64_t pivot);

    /* Sorts up to `few_bytes` of words. It may also sort words past `count`, up to `room` words in
     * all, so those must be no less than any of the first `count`. */
    void (*sort_few)(char *words, int width, int64_t count, int64_t room);

    /* rank_key, into keys of 4 bytes, or 8 for elements of 8. */
    void (*rank_keys)(const char *x, Element element, bool smallest, int count, char *keys);

    /* Lowers least[i % lanes] to the rank_key of element i. `lanes` is a power of two, and at least
     * LANE_ROW. Elements past the last multiple of LANE_ROW are ignored. */
    void (*least_keys)(const char *x, Element element, bool smallest, int count, int lanes,
                       char *least);

    /* out[i][lane] = lines[lane][i], for LINE_GROUP lanes, each of at least a cache line. */
    void (*interleave)(const char *const *lines, int width, int count, char *out);

    /* Keeps each line's k least keys. Place 0 starts afresh. Returns false if a try with too few
     * bits has left the order so far in doubt. */
    bool (*keep_best)(const LineKeys *keys, int k, Best *best);

    int64_t few_bytes;
} SortKernels;

static inline int rank_key_width(Element element) {
    return element.width == 8 ? 8 : 4;
}

extern const SortKernels tsf_sort_scalar, tsf_sort_avx2, tsf_sort_avx512, tsf_sort_neon;

#endif

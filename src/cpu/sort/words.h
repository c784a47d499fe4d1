/* Radix sorts of words. Words that tie above their lowest `low_bits` must be in order already, as
 * they are when those bits hold a position, and so are not sorted on them. */
#ifndef TSF_CPU_SORT_WORDS_H
#define TSF_CPU_SORT_WORDS_H

#include "cpu/partition.h"

typedef struct WordSort {
    const Kernels *kernels;
    char *words;
    char *spare; /* as long as `words` */
    int64_t count;
    int width; /* 4 or 8 */
    int low_bits;
} WordSort;

bool tsf_is_sorted(WordSort sort);

/* Sorts `words` on this thread. */
void tsf_sort_in_place(WordSort sort);

/* Sorts a source into `words`, on this thread or the call's. The source may read the sort's `words`
 * at the places that it is asked for, and may be writing to those very places. */
void tsf_sort_serially(WordSort sort, WordSource source);
tsf_status tsf_sort_in_parallel(Call *call, WordSort sort, WordSource source);

int64_t tsf_sort_scratch(const Call *call, int64_t count);

/* `width` is the sort's, as a constant. */
TSF_INLINE uint64_t word_at(int width, const char *words, int64_t place) {
    return load_bits(words + place * width, width);
}

static inline WordSort sort_part(WordSort sort, int64_t begin, int64_t end) {
    sort.words += begin * sort.width;
    sort.spare += begin * sort.width;
    sort.count = end - begin;
    return sort;
}

#endif

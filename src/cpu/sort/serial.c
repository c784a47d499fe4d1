/* Quicksort and quickselect, on the tier's partition and sorting network.
 *
 * Each part knows the range that its words lie in. A pivot at the bottom of the range splits off
 * its equals, which are then done. Once a part has used up its sampled pivots, the range is halved
 * instead, so no input takes more than 2 log2(count) + 64 passes. */
#include "cpu/sort/words.h"

/* A part that would fill fewer sorting networks than this does not repay a large sample. */
enum { MANY_SAMPLES = 32, NETWORKS_FOR_MANY = 32 };

typedef struct Part {
    int64_t begin;
    int64_t end;
    uint64_t low;
    uint64_t high;
    int sampled_pivots; /* that are left */
} Part;

TSF_INLINE uint64_t median_of_three(uint64_t a, uint64_t b, uint64_t c) {
    const uint64_t low = a < b ? a : b;
    const uint64_t high = a < b ? b : a;
    const uint64_t capped = c < high ? c : high;
    return capped > low ? capped : low;
}

TSF_INLINE uint64_t sampled_median(int width, const SortKernels *kernels, const char *words,
                                   int64_t count) {
    if (count * width < NETWORKS_FOR_MANY * kernels->few_bytes) {
        uint64_t nine[9];
#pragma GCC unroll 9
        for (int i = 0; i < 9; i++)
            nine[i] = word_at(width, words, sample_place(count / 9, i));
        return median_of_three(median_of_three(nine[0], nine[3], nine[6]),
                               median_of_three(nine[1], nine[4], nine[7]),
                               median_of_three(nine[2], nine[5], nine[8]));
    }
    char samples[MANY_SAMPLES * sizeof(uint64_t)];
    for (int64_t i = 0; i < MANY_SAMPLES; i++)
        store_bits(samples + i * width, width,
                   word_at(width, words, sample_place(count / MANY_SAMPLES, i)));
    kernels->sort_few(samples, width, MANY_SAMPLES, MANY_SAMPLES);
    return word_at(width, samples, MANY_SAMPLES / 2);
}

/* Returns the lower side of a part, and leaves the upper. */
TSF_INLINE Part split_part(const WordSort *sort, Part *part) {
    const SortKernels *kernels = sort->kernels->sort;
    char *words = sort->words + part->begin * sort->width;
    const int64_t count = part->end - part->begin;
    uint64_t pivot = part->sampled_pivots-- > 0
                         ? WITH_INDEX_WIDTH(sort->width, sampled_median, kernels, words, count)
                         : part->low + (part->high - part->low) / 2 + 1;
    pivot += pivot == part->low;
    const int64_t middle = part->begin + kernels->partition(words, sort->width, count, pivot);
    const Part lower = {part->begin, middle, part->low, pivot - 1, part->sampled_pivots};
    part->begin = middle;
    part->low = pivot;
    return lower;
}

/* With up to four words in a vector, a radix sort is quicker on what fits the cache. */
static bool suits_radix(const WordSort *sort, int64_t count) {
    return sort->kernels->sort->few_bytes <= (int64_t)64 * sort->width && count >= BLOCK &&
           count <= min_i64(sort->spare_count, MOST_SPARE);
}

/* With a `wanted` place other than -1, sorts only the sides that hold that place. */
static void quicksort(const WordSort *sort, Part part, int64_t wanted) {
    const SortKernels *kernels = sort->kernels->sort;
    while (part.low < part.high && (part.end - part.begin) * sort->width > kernels->few_bytes) {
        if (suits_radix(sort, part.end - part.begin)) {
            WordSort piece = sort_part(*sort, part.begin, part.end);
            piece.spare = sort->spare;
            tsf_sort_by_radix(piece);
            return;
        }
        const Part lower = split_part(sort, &part);
        if (wanted < 0)
            quicksort(sort, lower, wanted);
        else if (wanted < lower.end)
            part = lower;
    }
    if (part.low < part.high && part.end - part.begin > 1)
        kernels->sort_few(sort->words + part.begin * sort->width, sort->width,
                          part.end - part.begin, sort->count - part.begin);
}

static Part whole(WordSort sort) {
    return (Part){0, sort.count, 0, all_ones(sort.width), 2 * bit_length((uint64_t)sort.count)};
}

void tsf_sort_in_place(WordSort sort) {
    if (!is_sorted(sort))
        quicksort(&sort, whole(sort), -1);
}

uint64_t tsf_select_word(WordSort sort, int64_t place) {
    sort.spare_count = 0;
    quicksort(&sort, whole(sort), place);
    return word_at(sort.width, sort.words, place);
}

int64_t tsf_count_below(WordSort sorted, uint64_t word) {
    int64_t below = 0;
    for (int64_t left = sorted.count + 1; left > 1; left -= left / 2) {
        const uint64_t seen =
            WITH_INDEX_WIDTH(sorted.width, word_at, sorted.words, below + left / 2 - 1);
        below += left / 2 & -(int64_t)(seen < word);
    }
    return below;
}

void tsf_sort_serially(WordSort sort, WordSource source) {
    fill_words(sort, source, 0);
    tsf_sort_in_place(sort);
}

#include <stdio.h>
#include <stdlib.h>

#include "cases.h"
#include "cpu/kernels/sort/kernels.h"

static int compare_words(const void *a, const void *b, void *width) {
    const uint64_t first = load_bits(a, *(const int *)width);
    const uint64_t second = load_bits(b, *(const int *)width);
    return (first > second) - (first < second);
}

static void sort_plainly(char *words, int width, int64_t count) {
    qsort_r(words, (size_t)count, (size_t)width, compare_words, &width);
}

/* The words are copied, since the next tier is given the same `x`. Those around them must stay. */
static char *copy_words(Trial *trial, int64_t count) {
    return memcpy(trial->out + 256, trial->x, (size_t)(count * trial->element.width));
}

static void run_partition(const Kernels *kernels, Trial *trial) {
    const int width = trial->element.width;
    char *words = copy_words(trial, trial->count);
    const uint64_t pivot = load_bits(words + trial->knobs[0] % trial->count * width, width);
    trial->returned = kernels->sort->partition(words, width, trial->count, pivot + (pivot == 0));
    sort_plainly(words, width, trial->returned);
    sort_plainly(words + trial->returned * width, width, trial->count - trial->returned);
}

/* Each tier sorts as many as it can, and has its own work checked against qsort's. */
static void run_sort_few(const Kernels *kernels, Trial *trial) {
    const int width = trial->element.width;
    const int64_t count = 1 + (trial->count - 1) % (kernels->sort->few_bytes / width);
    const int64_t room = count + (int64_t)(trial->knobs[0] % 2 * (trial->knobs[1] % 200));
    char found[2 * TRIAL_BYTES / 8];
    char expected[sizeof found];
    memset(found, 0, sizeof found);
    memcpy(memset(found, -1, (size_t)(room * width)), trial->x, (size_t)(count * width));
    sort_plainly(memcpy(expected, found, sizeof found), width, count);
    kernels->sort->sort_few(found, width, count, room);
    /* The tiers share one network, so agreeing with each other would show nothing. */
    if (memcmp(found, expected, sizeof found) != 0) {
        printf("sort_few is wrong in %s, for %d words\n", kernels->name, (int)count);
        abort();
    }
}

static void run_rank_keys(const Kernels *kernels, Trial *trial) {
    kernels->sort->rank_keys(trial->x, trial->element, trial->knobs[0] % 2, trial->count,
                             trial->out);
}

static void run_least_keys(const Kernels *kernels, Trial *trial) {
    kernels->sort->least_keys(trial->x, trial->element, trial->knobs[1] % 2, trial->count,
                              LANE_ROW << trial->knobs[0] % 3, trial->out);
}

static void run_interleave(const Kernels *kernels, Trial *trial) {
    const int width = trial->element.width;
    const int count = trial->count / LINE_GROUP;
    const char *lines[LINE_GROUP];
    for (int64_t lane = 0; lane < LINE_GROUP; lane++)
        lines[lane] = trial->x + (trial->count - (lane + 1) * count) * width;
    if (count * width >= CACHE_LINE_BYTES)
        kernels->sort->interleave(lines, width, count, trial->out);
}

static void run_keep_best(const Kernels *kernels, Trial *trial) {
    const int width = trial->element.width;
    const int count = trial->count / LINE_GROUP / MAX_BATCH * MAX_BATCH;
    const int k = (int)min_i64(count, 1 + (int64_t)(trial->knobs[0] % MAX_INSERTED));
    Best best;
    const int place_bits = width == 4 && trial->knobs[1] % 2 ? bit_length((uint64_t)count) : 0;
    trial->returned = kernels->sort->keep_best(
        &(LineKeys){trial->x, 0, count, 8 * width, place_bits, trial->x}, k, &best);
    for (int i = 0; i < k * LINE_GROUP; i++)
        trial->out[i] = (char)best.places[i / LINE_GROUP][i % LINE_GROUP];
}

static const KernelCase CASES[] = {
    {"partition", INDEX_WIDTHS, false, run_partition},
    {"sort_few", INDEX_WIDTHS, false, run_sort_few},
    {"rank_keys", NUMBERS, false, run_rank_keys},
    {"least_keys", NUMBERS, false, run_least_keys},
    {"interleave", INDEX_WIDTHS, false, run_interleave},
    {"keep_best", INDEX_WIDTHS, false, run_keep_best},
};

FAMILY_OF_CASES(SORT_CASES, offsetof(SortKernels, few_bytes));

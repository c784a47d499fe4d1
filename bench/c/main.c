/* Times CPU calls from C, in two ways that take turns, so that a busy machine slows both alike.
 *
 *   time_calls [WORD...]                      the chosen strategy, and the call without it
 *   time_calls OLD.so NEW.so [WORD...]        two builds of the library
 *
 * Words pick the workloads whose names hold one. TENSIFT_NUM_THREADS and TENSIFT_ISA apply. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/tuning.h"
#include "workloads.h"

enum { ROUNDS = 15 };

/* A sample repeats a short call for at least this long. */
static const double SAMPLE_SECONDS = 2e-3;

static const char *const DEDUPE_NAMES[DEDUPE_STRATEGY_COUNT] = {
    [DEDUPE_DIRECT] = "direct",   [DEDUPE_HASHED] = "hashed",           [DEDUPE_RANKED] = "ranked",
    [DEDUPE_THINNED] = "thinned", [DEDUPE_PARTITIONED] = "partitioned", [DEDUPE_SORTED] = "sorted"};

static const char *const SCATTER_NAMES[SCATTER_STRATEGY_COUNT] = {
    [SCATTER_IN_ORDER] = "in order",
    [SCATTER_RANGED] = "ranged",
    [SCATTER_PARTITIONED] = "partitioned",
};

static const char *const FOLD_NAMES[FOLD_STRATEGY_COUNT] = {[FOLD_DIRECT] = "direct",
                                                            [FOLD_GROUPED] = "grouped"};

static const char *const TOP_K_NAMES[TOP_K_STRATEGY_COUNT] = {[TOP_K_INSERTED] = "inserted",
                                                              [TOP_K_FILTERED] = "filtered"};

static void require(bool condition, const char *what, const char *why) {
    if (condition)
        return;
    (void)fprintf(stderr, "%s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static double seconds(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_one(const Library *library, const Workload *workload,
                       const tsf_tensor *operands) {
    const double start = seconds();
    int calls = 0;
    for (; calls == 0 || seconds() - start < SAMPLE_SECONDS; calls++) {
        const tsf_status status = workload->run(library, operands, workload->variant);
        require(status == TSF_OK, workload->name, tsf_status_text(status));
    }
    return (seconds() - start) / calls;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double samples[ROUNDS]) {
    qsort(samples, ROUNDS, sizeof *samples, compare_numbers);
    return samples[ROUNDS / 2];
}

/* Prints each side's median time, and returns the median of the rounds' ratios. */
static double race(const Library sides[2], const Workload *workload, const tsf_tensor *operands) {
    double times[2][ROUNDS];
    double ratios[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = round; turn < round + 2; turn++)
            times[turn % 2][round] = time_one(&sides[turn % 2], workload, operands);
        ratios[round] = times[0][round] / times[1][round];
    }
    printf("%-28s %12.2f %12.2f %6.2fx", workload->name, 1e6 * median(times[0]),
           1e6 * median(times[1]), median(ratios));
    return median(ratios);
}

static const char *strategy_name(const Tuning *tuning) {
    if (tuning->last_fold || tuning->last_top_k)
        return tuning->last_fold ? FOLD_NAMES[tuning->last_fold] : TOP_K_NAMES[tuning->last_top_k];
    return tuning->last_dedupe ? DEDUPE_NAMES[tuning->last_dedupe]
                               : SCATTER_NAMES[tuning->last_scatter];
}

/* The first side goes without whichever strategy the second chooses, unless no other can do. */
static void race_strategies(const Library sides[2], const Workload *workload,
                            const tsf_tensor *operands) {
    Tuning *without = tsf_context_tuning(sides[0].context);
    Tuning *with = tsf_context_tuning(sides[1].context);
    with->last_dedupe = without->last_dedupe = DEDUPE_AUTOMATIC;
    with->last_scatter = without->last_scatter = SCATTER_AUTOMATIC;
    with->last_fold = without->last_fold = FOLD_AUTOMATIC;
    with->last_top_k = without->last_top_k = TOP_K_AUTOMATIC;
    without->fold = FOLD_GROUPED;
    without->top_k = TOP_K_FILTERED;
    (void)time_one(&sides[1], workload, operands);
    if (!strategy_name(with) || with->last_dedupe >= DEDUPE_PARTITIONED ||
        with->last_fold == FOLD_GROUPED || with->last_top_k == TOP_K_FILTERED)
        return;
    without->skipped_dedupe = with->last_dedupe;
    without->scatter =
        with->last_scatter == SCATTER_IN_ORDER ? SCATTER_PARTITIONED : SCATTER_IN_ORDER;
    (void)race(sides, workload, operands);
    printf("  %s over %s\n", strategy_name(with), strategy_name(without));
}

/* The library that is linked in, if `path` is null. */
static Library open_library(const char *path) {
    Library library = {NULL, path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL};
    require(!path || library.handle, "dlopen", dlerror());
    __typeof__(&tsf_context_create) create = path ? __extension__(__typeof__(create))
                                                        dlsym(library.handle, "tsf_context_create")
                                                  : tsf_context_create;
    require(create && create(NULL, &library.context) == TSF_OK, "tsf_context_create", "failed");
    return library;
}

int main(int argc, char **argv) {
    const bool has_builds = argc > 2 && strstr(argv[1], ".so");
    const Library sides[2] = {open_library(has_builds ? argv[1] : NULL),
                              open_library(has_builds ? argv[2] : NULL)};
    printf("%-28s %12s %12s %7s\n", "microseconds", has_builds ? "old" : "without",
           has_builds ? "new" : "with", "gain");
    double log_sum = 0;
    int raced = 0;
    for (const Workload *workload = WORKLOADS; workload < WORKLOADS + WORKLOAD_COUNT; workload++) {
        if (!is_picked(workload->name, argv + (has_builds ? 3 : 1)))
            continue;
        tsf_tensor operands[MAX_OPERANDS];
        for (int i = 0; i < MAX_OPERANDS; i++)
            operands[i] = draw_tensor(&workload->operands[i]);
        if (has_builds &&
            workload->run(&sides[0], operands, workload->variant) == MISSING_FUNCTION) {
            printf("%-28s is not in the old build\n", workload->name);
        } else if (has_builds) {
            log_sum += log(race(sides, workload, operands));
            raced++;
            putchar('\n');
        } else {
            race_strategies(sides, workload, operands);
        }
        for (int i = 0; i < MAX_OPERANDS; i++)
            free(operands[i].data);
    }
    if (raced > 0)
        printf("%-54s %6.2fx\n", "geometric mean", exp(log_sum / raced));
    return EXIT_SUCCESS;
}

/* searchsorted. A batch of searches goes down one level at a time. All take the same steps, so no
 * branch depends on the data, and their cache misses overlap.
 *
 *   sorted   | . . . a . . . b . . . c . . |
 *   guide    | a b c |                         as keys of the type that is sought
 *
 * The first levels are searched in the guide, which stays in the cache and needs no conversion. */
#include "core/search.h"
#include "cpu/prefetch.h"
#include "cpu/sort/keys.h"

enum {
    /* So many searches of the guide fit the registers. */
    SIDE_BY_SIDE = 10,
    BATCH = 24 * SIDE_BY_SIDE,
    /* So many keys fill half of a second-level cache. */
    MOST_GUIDED = 1 << 16,
    /* A key of the guide is worth making if there are this many searches for each. */
    SEARCHES_PER_KEY = 4
};

typedef struct Search {
    const SearchProblem *problem;
    const Kernels *kernels;
    /* For the last element of each stretch, the least key that is placed after it. */
    uint64_t *guide;
    int64_t guided;
    int64_t stretch;
} Search;

static void make_guide(Search *search) {
    const SearchProblem *problem = search->problem;
    for (int64_t i = 0; i < search->guided; i++) {
        const uint64_t bits = load_bits(element_at(&problem->sorted, (i + 1) * search->stretch - 1),
                                        problem->sorted.element.width);
        const Bound before =
            bound_among(problem->x.element, problem->sorted.element, bits, !problem->right);
        search->guide[i] = before.key + before.is_inclusive;
        if (is_within(before, UINT64_MAX))
            search->guided = i;
    }
}

/* Counts the stretches that lie wholly before each key. */
static void search_guide(const Search *search, const uint64_t *keys, int count, int64_t *at) {
    for (int first = 0; first < count; first += SIDE_BY_SIDE) {
        const uint64_t *found[SIDE_BY_SIDE];
#pragma GCC unroll 10
        for (int i = 0; i < SIDE_BY_SIDE; i++)
            found[i] = search->guide;
        for (uint64_t left = (uint64_t)search->guided + 1; left > 1; left -= left / 2) {
#pragma GCC unroll 10
            for (int i = 0; i < SIDE_BY_SIDE; i++) {
                const uint64_t *further = found[i] + left / 2;
                found[i] = further[-1] <= keys[first + i] ? further : found[i];
            }
        }
#pragma GCC unroll 10
        for (int i = 0; i < SIDE_BY_SIDE; i++)
            at[first + i] = (found[i] - search->guide) * search->stretch;
    }
}

static void make_keys(const Search *search, const char *x, Element element, int count,
                      uint64_t *keys) {
    search->kernels->keys(x, element, count, all_ones(element.width), 0, (char *)keys,
                          sizeof *keys);
}

/* Advances each position past the elements of its stretch that go before the one sought. */
static void search_stretches(const Search *search, const char *x, const uint64_t *keys, int count,
                             int64_t *at) {
    const SearchProblem *problem = search->problem;
    const View *sorted = &problem->sorted;
    const Element from = problem->x.element;
    const bool is_mixed = from.kind != sorted->element.kind || from.width != sorted->element.width;
    const int64_t length = sorted->layout.count;
    uint64_t limits[BATCH];
    for (int64_t i = 0; i < count; i++) {
        const Bound bound =
            is_mixed ? bound_among(sorted->element, from, load_bits(x + i * from.width, from.width),
                                   problem->right)
                     : (Bound){keys[i], problem->right};
        limits[i] = bound.key + bound.is_inclusive;
        at[i] = is_within(bound, UINT64_MAX) ? length : at[i];
    }
    for (int64_t left = search->stretch; left > 1; left -= left / 2) {
        int64_t probes[BATCH];
        uint64_t elements[BATCH];
        uint64_t seen[BATCH];
        for (int i = 0; i < count; i++)
            probes[i] = min_i64(at[i] + left / 2, length) - 1;
        tsf_take_elements(sorted, 0, probes, count, (char *)elements);
        make_keys(search, (const char *)elements, sorted->element, count, seen);
        for (int i = 0; i < count; i++)
            at[i] += (probes[i] + 1 - at[i]) & -(int64_t)(seen[i] < limits[i]);
    }
}

static void search_batch(void *job, Step batch) {
    const Search *search = job;
    const SearchProblem *problem = search->problem;
    const Column out = column_from(column_of(problem->positions), batch.begin);
    uint64_t buffer[BATCH];
    uint64_t keys[BATCH];
    int64_t at[BATCH];
    const char *x = read_view(&problem->x, batch.begin, batch.count, buffer);
    make_keys(search, x, problem->x.element, batch.count, keys);
    memset(keys + batch.count, 0, (size_t)(BATCH - batch.count) * sizeof *keys);
    const int64_t bytes = (int64_t)batch.count * problem->x.element.width;
    prefetch_lines(x + bytes, bytes); /* the next batch, unless x is strided */
    prefetch_lines(out.data, (int64_t)batch.count * out.width);
    search_guide(search, keys, batch.count, at);
    if (search->stretch > 1)
        search_stretches(search, x, keys, batch.count, at);
    search->kernels->store_indices(at, batch.count, INT64_MAX, out.data, out.width);
}

tsf_status tsf_cpu_search(Call *call, const SearchProblem *problem) {
    const int64_t length = problem->sorted.layout.count;
    const int64_t count = problem->x.layout.count;
    const int64_t room = min_i64(min_i64(length, count / SEARCHES_PER_KEY), MOST_GUIDED);
    TSF_TRY(tsf_scratch_declare(call, tsf_scratch_size(room, sizeof(uint64_t))));
    TSF_TRY(tsf_results_obtain(call, 0));
    Search search = {problem, kernels_of(call), .stretch = length / (room + 1) + 1};
    search.guided = length / search.stretch;
    TRY_TAKE(call, search.guide, search.guided, sizeof *search.guide);
    make_guide(&search);
    const int64_t levels = bit_length((uint64_t)length) + 1;
    tsf_for_each(call, tsf_workers(call, count, 4 * ITEM_GRAIN / levels), count, BATCH,
                 search_batch, &search);
    return TSF_OK;
}

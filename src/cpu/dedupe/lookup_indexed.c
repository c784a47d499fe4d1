/* Lookups in a hash index of the keys, like a key table's. If the keys far outnumber x's items, x
 * is indexed instead, and the keys are looked up in it. The side that is looked up is converted to
 * the indexed side's type. */
#include "cpu/dedupe/key_index.h"
#include "cpu/dedupe/lookup.h"

/* If x is indexed, its own items must be looked up too, so the keys must outnumber them by this
 * factor. */
enum { KEYS_PER_ITEM = 2 };

typedef struct Search {
    const LookupProblem *problem;
    KeyReader reader;
    IndexView view;
    atomic_int_least64_t *first_keys; /* if x is indexed: the first key that equals each item */
} Search;

static void search_index(void *job, Step block) {
    const Search *search = job;
    KeyBatch batch;
    _Alignas(CACHE_LINE_BYTES) uint64_t hashes[BLOCK];
    _Alignas(CACHE_LINE_BYTES) int64_t firsts[BLOCK];
    tsf_reader_read(&search->reader, block, &batch);
    tsf_index_find(&search->view, &batch, hashes, firsts);
    for (int i = 0; search->first_keys && i < block.count; i++) {
        if (firsts[i] >= 0)
            firsts[i] = found_or_absent(search->first_keys[firsts[i]]);
    }
    write_answers(search->view.kernels, search->problem, block, firsts);
}

static void note_first_keys(void *job, Step block) {
    const Search *search = job;
    KeyBatch batch;
    uint64_t hashes[BLOCK];
    int64_t items[BLOCK];
    tsf_reader_read(&search->reader, block, &batch);
    tsf_index_find(&search->view, &batch, hashes, items);
    for (int i = 0; i < block.count; i++) {
        if (items[i] >= 0)
            keep_least(&search->first_keys[items[i]], block.begin + i);
    }
}

static tsf_status search_with(Call *call, Search *search, const Slices *items,
                              void (*run)(void *job, Step block)) {
    const ScratchMark mark = tsf_scratch_mark(call);
    TSF_TRY(tsf_reader_open(call, items, search->view.index.element, INDEX_GRAIN, &search->reader));
    reader_for_each(call, &search->reader, run, search);
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

tsf_status tsf_look_up_in_index(Call *call, const LookupProblem *problem) {
    const int64_t items = problem->x.along.count;
    const bool indexes_x = problem->keys.along.count > KEYS_PER_ITEM * items;
    Search search = {.problem = problem};
    TSF_TRY(tsf_index_items(call, indexes_x ? &problem->x : &problem->keys, &search.view));
    if (indexes_x) {
        TRY_TAKE(call, search.first_keys, items, sizeof(int64_t));
        tsf_fill_column(call, (Column){(char *)search.first_keys, sizeof(int64_t)}, 0, items,
                        index_fill(INT64_MAX, sizeof(int64_t)));
        TSF_TRY(search_with(call, &search, &problem->keys, note_first_keys));
    }
    return search_with(call, &search, &problem->x, search_index);
}

int64_t tsf_lookup_index_scratch(const LookupProblem *problem) {
    const int width = (int)max_i64(problem->x.element.width, problem->keys.element.width);
    const int64_t count =
        min_i64(problem->keys.along.count, KEYS_PER_ITEM * problem->x.along.count);
    return tsf_index_items_scratch(count, problem->x.inner.count, width) +
           tsf_scratch_size(count, sizeof(int64_t));
}

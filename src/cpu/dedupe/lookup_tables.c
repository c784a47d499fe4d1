/* Lookups in a table that one thread fills: bins for keys in a narrow range, or a hash table. */
#include "cpu/dedupe/lookup.h"
#include "cpu/dedupe/table.h"

/* Filling a hash table must be quick, or a small part of the work. */
enum { ITEMS_PER_KEY = 8, MAX_TABLE_KEYS = 1 << 28 };

/* Clearing a bin costs under a tenth of what hashing an item does. A table that is neither small
 * nor dense would miss the cache where a hash table does not. */
enum { BINS_PER_ITEM = 4, BINS_PER_KEY = 16, CACHED_BINS = 1 << 16 };

/* Past this, keys that outnumber x had better search it than fill bins far out of the cache. */
enum { MOST_SPARE_BINS = 1 << 22 };

typedef struct Search {
    const LookupProblem *problem;
    const Kernels *kernels;
    KeyReader reader;
    uint64_t low; /* this and the next two for a table that the keys index */
    uint32_t bins;
    int32_t *answers; /* with one more bin, for keys outside the range */
    SmallTable table;
    atomic_bool gave_up;
} Search;

static tsf_status search_with(Call *call, const LookupProblem *problem, Search *search,
                              int64_t grain, void (*run)(void *job, Step block)) {
    search->problem = problem;
    search->kernels = kernels_of(call);
    TSF_TRY(tsf_reader_open(call, &problem->x, problem->keys.element, grain, &search->reader));
    reader_for_each(call, &search->reader, run, search);
    return TSF_OK;
}

static Keys keys_to_fill(const Call *call, const LookupProblem *problem, View *view) {
    tsf_view_elements(view, &problem->keys);
    return keys_of(call, view, false);
}

/* A batch of single elements, as `view` and the keys that read it. */
static Keys keys_of_batch(const Search *search, const KeyBatch *batch, View *view) {
    view_array(view, (char *)batch->keys, search->reader.element, batch->count);
    return (Keys){search->kernels, view, 0, batch->count, false};
}

TSF_INLINE void copy_answers(int width, const int32_t *answers, const uint32_t *bins, int count,
                             char *restrict out) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * width, width, (uint64_t)(int64_t)answers[bins[i]]);
}

static void search_bins(void *job, Step block) {
    const Search *search = job;
    const LookupProblem *problem = search->problem;
    const Column out = column_of(problem->positions ? problem->positions : problem->found);
    TSF_ASSUME(out.data);
    KeyBatch batch;
    View view;
    uint32_t bins[BLOCK];
    tsf_reader_read(&search->reader, block, &batch);
    const Keys x = keys_of_batch(search, &batch, &view);
    const uint32_t outside = search->bins;
    tsf_keys_bins(&x, 0, block.count, search->low, outside, bins);
    if (batch.has_absent) {
        for (int i = 0; i < block.count; i++)
            bins[i] = batch.is_absent[i] ? outside : bins[i];
    }
    WITH_WIDTH(out.width, copy_answers, search->answers, bins, block.count,
               column_from(out, block.begin).data);
}

static int64_t most_bins(const LookupProblem *problem) {
    const int64_t keys = min_i64(problem->keys.along.count, INT32_MAX);
    const int64_t spare = min_i64(keys * BINS_PER_ITEM, MOST_SPARE_BINS);
    return min_i64(spare + min_i64(problem->x.along.count, INT32_MAX) * 2 * BINS_PER_ITEM,
                   clamp_i64(keys * BINS_PER_KEY, CACHED_BINS, UINT32_MAX));
}

/* A NaT has the greatest key, and must not be found. */
static bool fits_bins(const LookupProblem *problem, KeyRange range) {
    return range.high - range.low < (uint64_t)most_bins(problem) &&
           !(problem->keys.element.kind == KIND_TIME && range.high == UINT64_MAX);
}

tsf_status tsf_look_up_in_bins(Call *call, const LookupProblem *problem, bool *is_done) {
    View view;
    const Keys keys = keys_to_fill(call, problem, &view);
    const Element element = view.element;
    if (is_float(element) || keys.count == 0 || keys.count > INT32_MAX)
        return TSF_OK;
    if (keys.count > FEW_KEYS && !fits_bins(problem, tsf_keys_sampled_range(&keys)))
        return TSF_OK;
    const KeyRange range = tsf_keys_range(call, &keys);
    if (!fits_bins(problem, range))
        return TSF_OK;
    Search search;
    search.low = range.low;
    search.bins = (uint32_t)(range.high - range.low + 1);
    TRY_TAKE(call, search.answers, (int64_t)search.bins + 1, sizeof(int32_t));
    int32_t *answers = search.answers;
    const int32_t absent = problem->positions ? -1 : problem->invert;
    tsf_fill_column(call, (Column){(char *)answers, sizeof *answers}, 0, search.bins,
                    index_fill(absent, sizeof *answers));
    /* Backwards, so that the first of equal keys is written last. */
    uint32_t bins[BLOCK];
    for (int64_t begin = (keys.count - 1) / BLOCK * BLOCK; begin >= 0; begin -= BLOCK) {
        const int count = block_length(begin, keys.count);
        tsf_keys_bins(&keys, begin, count, search.low, search.bins, bins);
        for (int i = count - 1; i >= 0; i--)
            answers[bins[i]] = problem->positions ? (int32_t)(begin + i) : !absent;
    }
    answers[search.bins] = absent;
    *is_done = true;
    return search_with(call, problem, &search, LIGHT_ITEM_GRAIN, search_bins);
}

static void search_table(void *job, Step block) {
    Search *search = job;
    if (search->gave_up)
        return;
    SmallTable table = search->table;
    KeyBatch batch;
    View view;
    uint64_t hashes[BLOCK];
    int64_t firsts[BLOCK];
    tsf_reader_read(&search->reader, block, &batch);
    const Keys x = keys_of_batch(search, &batch, &view);
    tsf_keys_read_hashed(&x, 0, block.count, hashes);
    if (!tsf_table_find(&table, hashes, block.count, firsts)) {
        search->gave_up = true;
        return;
    }
    if (batch.has_absent) {
        for (int i = 0; i < block.count; i++)
            firsts[i] |= -(int64_t)batch.is_absent[i];
    }
    write_answers(search->kernels, search->problem, block, firsts);
}

static int64_t table_limit(const LookupProblem *problem) {
    return clamp_i64(problem->x.along.count / ITEMS_PER_KEY, FEW_KEYS, MAX_TABLE_KEYS);
}

tsf_status tsf_look_up_in_table(Call *call, const LookupProblem *problem, bool *is_done) {
    View view;
    const Keys keys = keys_to_fill(call, problem, &view);
    const Element element = view.element;
    if (keys.count > table_limit(problem))
        return TSF_OK;
    enum { MOST_ROOM_PER_KEY = 8 };
    /* A miss probes on to an empty slot, so if there is much to look up, an emptier table pays. */
    const int64_t room =
        max_i64(keys.count, min_i64(problem->x.along.count / ITEMS_PER_KEY,
                                    min_i64(MOST_ROOM_PER_KEY * keys.count, FEW_KEYS)));
    SmallTables memory;
    TSF_TRY(tsf_tables_take(call, 1, room, &memory));
    Search search;
    SmallTable *table = &search.table;
    *table = tsf_table_open(memory, 0, room, 0);
    if (!tsf_table_add_keys(table, &keys, 0, keys.count, false, (Column){NULL, 0}))
        return TSF_OK;
    table->spare_probes = min_i64(table->spare_probes, BLOCK); /* each block starts with these */
    const uint64_t nan_hash = mix_key(is_float(element) ? first_nan_key(element) : UINT64_MAX);
    for (uint64_t id = 0; id < table->size && can_be_nan(element); id++)
        table->firsts[id] = table->hashes[id] == nan_hash ? -1 : table->firsts[id];
    atomic_init(&search.gave_up, false);
    TSF_TRY(search_with(call, problem, &search, ITEM_GRAIN, search_table));
    *is_done = !search.gave_up;
    return TSF_OK;
}

int64_t tsf_lookup_tables_scratch(const LookupProblem *problem) {
    const int64_t count = problem->keys.along.count + problem->x.along.count;
    return max_i64(tsf_scratch_size(most_bins(problem) + 1, sizeof(int32_t)),
                   tsf_tables_scratch(1, min_i64(count, table_limit(problem))));
}

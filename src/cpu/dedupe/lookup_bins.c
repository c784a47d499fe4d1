/* Lookups of keys in a narrow range, in an array that the keys index. One thread fills it. */
#include "cpu/dedupe/lookup.h"
#include "cpu/sort/keys.h"

/* Clearing a bin costs under a tenth of what hashing an item does. A table that is neither small
 * nor dense would miss the cache where a hash table does not. */
enum { BINS_PER_ITEM = 4, BINS_PER_KEY = 16, CACHED_BINS = 1 << 16 };

/* The most bins that the keys alone justify. Rather than fill more, far out of the cache, it is
 * faster to index x and look the keys up in it. */
enum { MOST_SPARE_BINS = 1 << 22 };

typedef struct Search {
    const LookupProblem *problem;
    const Kernels *kernels;
    KeyReader reader;
    uint64_t low;
    uint32_t bins;
    int32_t *answers; /* with one more bin, for keys outside the range */
} Search;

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
    view_array(&view, (char *)batch.keys, search->reader.element, batch.count);
    const Keys x = {search->kernels, &view, 0, batch.count, false};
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

/* Two keys mostly show that a range is too wide, which spares a small call the measuring. */
static KeyRange range_of_two(const Keys *keys) {
    uint64_t two[2];
    tsf_keys_read(keys, 0, (int)min_i64(keys->count, 2), two);
    const uint64_t last = two[keys->count > 1];
    return key_range_union((KeyRange){two[0], two[0]}, (KeyRange){last, last});
}

tsf_status tsf_look_up_in_bins(Call *call, const LookupProblem *problem, bool *is_done) {
    View view;
    tsf_view_elements(&view, &problem->keys);
    const Keys keys = keys_of(call, &view, false);
    const Element element = view.element;
    if (is_float(element) || keys.count == 0 || keys.count > INT32_MAX)
        return TSF_OK;
    if (!fits_bins(problem,
                   keys.count > FEW_KEYS ? tsf_keys_sampled_range(&keys) : range_of_two(&keys)))
        return TSF_OK;
    const KeyRange range = tsf_keys_range(call, &keys);
    if (!fits_bins(problem, range))
        return TSF_OK;
    Search search;
    search.problem = problem;
    search.kernels = keys.kernels;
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
    TSF_TRY(tsf_reader_open(call, &problem->x, element, LIGHT_ITEM_GRAIN, &search.reader));
    reader_for_each(call, &search.reader, search_bins, &search);
    return TSF_OK;
}

int64_t tsf_lookup_bins_scratch(const LookupProblem *problem) {
    return tsf_scratch_size(most_bins(problem) + 1, sizeof(int32_t));
}

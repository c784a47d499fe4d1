/* For keys in a narrow range: each worker counts its share of them in a table that the key indexes.
 * A sample suggests the range, and a key outside the bins ends the attempt.
 *
 *   bins   | margin | the sample's range | margin | outside |
 *          low                                    low + bins */
#include "cpu/dedupe/common_ids.h"
#include "cpu/dedupe/strategy.h"
#include "cpu/prefetch.h"
#include "cpu/select/emit.h"

enum {
    /* Below this, sampling costs more than hashing would. */
    MIN_KEYS = 512,
    /* A bin that records a first position costs about as much as sorting one key; a bin that does
     * not, a tenth of that. */
    KEYS_PER_LISTED_BIN = 4,
    /* Counting is quick, so a worker needs more keys than usual. */
    COUNTING_GRAIN = 4 * ITEM_GRAIN,
    /* With more workers than this for each table, the other strategies are faster. */
    MOST_WORKERS_PER_TABLE = 4,
    /* A sampled range up to this wide is doubled, as a margin for keys that the sample missed. */
    DOUBLED_BINS = 1024,
    /* One bin for every so many keys costs almost nothing, while the table stays in the cache. */
    KEYS_PER_FREE_BIN = 128,
    MAX_FREE_BINS = UINT16_MAX,
    /* Larger tables leave even the last cache. */
    MAX_BINS = 1 << 22,
    MIN_BINS = 256,
    /* The workers' tables are emptied after this many keys, so that 32 bits hold their entries. */
    ROUND = 1 << 30
};

typedef struct Counting {
    const Keys *keys;
    uint64_t low;
    int64_t bins;
    bool counted; /* false if only the firsts matter */
    int workers;
    int64_t start;       /* of the round */
    uint32_t *counts;    /* [workers][bins + 1]: the last bin takes keys outside the range */
    uint32_t *firsts;    /* [workers][bins + 1], counted from `start`; null if not needed */
    int64_t *all_counts; /* [bins], as is the next */
    int64_t *all_firsts;
    atomic_bool missed;
} Counting;

static int64_t listed_allowance(int64_t count) {
    return max_i64(count / KEYS_PER_LISTED_BIN, MIN_BINS);
}

/* The most bins when no first positions are recorded: enough for distinct keys with no gaps. */
static int64_t presence_allowance(int64_t count) {
    return max_i64(count + count / 4, MIN_BINS);
}

/* One array of the workers' tables, which may have `allowance` entries between them. */
static int64_t tables_scratch(const Call *call, int64_t allowance) {
    const int64_t tables = call->threads;
    return tsf_scratch_size(min_i64(allowance, tables * MAX_BINS) + tables, sizeof(uint32_t));
}

static int64_t scratch_bound(const Call *call, int64_t count) {
    const int64_t presence_bins = min_i64(presence_allowance(count), MAX_BINS);
    const int64_t presence = tables_scratch(call, 2 * presence_allowance(count)) +
                             tsf_scratch_size(presence_bins, sizeof(int64_t)) +
                             tsf_ranks_scratch(presence_bins);
    const int64_t listed_bins = min_i64(listed_allowance(count), MAX_BINS);
    const int64_t listed = 2 * tables_scratch(call, listed_allowance(count)) +
                           4 * tsf_scratch_size(listed_bins, sizeof(int64_t)) +
                           tsf_scratch_size(listed_bins + 1, sizeof(uint32_t)) +
                           tsf_listing_scratch(call, listed_bins);
    return tsf_bitmap_scratch(presence_bins) + max_i64(presence, listed);
}

/* Centres the bins on the sample, but not past either end of the keys' type. */
static void place_window(Counting *counting, KeyRange sample) {
    const Keys *keys = counting->keys;
    const Element element = keys->view->element;
    const uint64_t last_key = all_ones(is_float(element) ? key_width(keys) : element.width);
    if ((uint64_t)counting->bins > last_key)
        counting->bins = (int64_t)last_key + 1;
    const uint64_t margin = ((uint64_t)counting->bins - 1 - (sample.high - sample.low)) / 2;
    const uint64_t low = sample.low > margin ? sample.low - margin : 0;
    const uint64_t highest_low = last_key - (uint64_t)(counting->bins - 1);
    counting->low = low < highest_low ? low : highest_low;
}

/* False if the range is too wide. */
static bool plan_tables(const Call *call, Counting *counting, bool lists) {
    const Keys *keys = counting->keys;
    const KeyRange sample =
        keys->view->element.width == 1 ? (KeyRange){0, UINT8_MAX} : tsf_keys_sampled_range(keys);
    const int64_t allowance =
        lists ? listed_allowance(keys->count) : presence_allowance(keys->count);
    const int64_t widest = min_i64(allowance, MAX_BINS);
    if (sample.high - sample.low >= (uint64_t)widest)
        return false;
    const int64_t seen = (int64_t)(sample.high - sample.low) + 1;
    const int64_t counters = lists ? allowance : 2 * allowance;
    const int workers = tsf_workers(call, keys->count, COUNTING_GRAIN);
    counting->workers = (int)clamp_i64(counters / (seen + seen / 8), 1, workers);
    if (MOST_WORKERS_PER_TABLE * counting->workers < workers)
        return false;

    const int64_t share = keys->count / counting->workers;
    const int64_t wanted = seen + max_i64(seen / 4, min_i64(seen, DOUBLED_BINS));
    const int64_t free_bins = min_i64(share / KEYS_PER_FREE_BIN, MAX_FREE_BINS);
    const int64_t allowed = min_i64(counters / counting->workers, widest);
    counting->bins = min_i64(max_i64(wanted, free_bins), allowed);
    place_window(counting, sample);
    return true;
}

/* Prefetches the next block's keys, at `upcoming`, while counting. */
static void count_bins(const uint32_t *restrict bins, int count, uint32_t *restrict counts,
                       KeyBlock upcoming) {
    enum { STRIP = 8 };
    int64_t i = 0;
    for (; i + STRIP <= count; i += STRIP) {
        prefetch_past(upcoming.data + i * upcoming.width, (int64_t)BLOCK * upcoming.width);
#pragma GCC unroll 8
        for (int j = 0; j < STRIP; j++)
            counts[bins[i + j]]++;
    }
    for (; i < count; i++)
        counts[bins[i]]++;
}

static void note_firsts(const uint32_t *restrict bins, int count, int64_t position,
                        uint32_t *restrict firsts, KeyBlock upcoming) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++) {
        prefetch_past(upcoming.data + i * upcoming.width, (int64_t)BLOCK * upcoming.width);
        if (TSF_UNLIKELY(firsts[bins[i]] > position + i))
            firsts[bins[i]] = (uint32_t)(position + i);
    }
}

static void count_block(void *job, Step block) {
    Counting *counting = job;
    if (counting->missed)
        return;
    const int64_t size = counting->bins + 1;
    uint64_t buffer[BLOCK];
    uint32_t bins[BLOCK];
    const KeyBlock keys =
        tsf_keys_block(counting->keys, counting->start + block.begin, block.count, buffer);
    counting->keys->kernels->bins(keys, block.count, counting->low, (uint32_t)counting->bins, bins);
    if (counting->firsts) {
        uint32_t *firsts = counting->firsts + block.worker * size;
        note_firsts(bins, block.count, block.begin, firsts, keys);
        if (firsts[size - 1] != UINT32_MAX)
            counting->missed = true;
    }
    if (!counting->counted)
        return;
    uint32_t *counts = counting->counts + block.worker * size;
    const int left = tsf_count_common_ids(counting->keys->kernels, bins, block.count,
                                          (Column){(char *)counts, sizeof *counts});
    count_bins(bins, left, counts, keys);
    if (counts[size - 1] > 0)
        counting->missed = true;
}

/* Sums this round's tables into the first, and adds that to the totals of earlier rounds. */
static void merge_block(void *job, Step block) {
    const Counting *counting = job;
    const int64_t end = block.begin + block.count;
    const int64_t size = counting->bins + 1;
    const int64_t start = counting->start;
    uint32_t *counts = counting->counts;
    uint32_t *firsts = counting->firsts;
    int64_t *restrict all_counts = counting->all_counts;
    for (int table = 1; counting->counted && table < counting->workers; table++) {
        for (int64_t bin = block.begin; bin < end; bin++)
            counts[bin] += counts[table * size + bin];
    }
    for (int worker = 1; firsts && worker < counting->workers; worker++) {
        for (int64_t bin = block.begin; bin < end; bin++)
            firsts[bin] = (uint32_t)min_i64(firsts[bin], firsts[worker * size + bin]);
    }
    for (int64_t bin = block.begin; firsts && bin < end; bin++) {
        if (!counting->counted)
            counts[bin] = firsts[bin] != UINT32_MAX;
        if (start == 0 || all_counts[bin] == 0)
            counting->all_firsts[bin] = start + firsts[bin];
    }
    for (int64_t bin = block.begin; bin < end; bin++)
        all_counts[bin] = (start == 0 ? 0 : all_counts[bin]) + counts[bin];
}

static void count_round(Call *call, Counting *counting) {
    const int64_t size = counting->workers * (counting->bins + 1);
    clear_array(call, counting->counts, counting->counted ? size : 0, sizeof(uint32_t));
    tsf_fill_column(call, (Column){(char *)counting->firsts, sizeof(uint32_t)}, 0, size,
                    (Fill){{UINT32_MAX, 0}});
    tsf_for_each(call, counting->workers, min_i64(counting->keys->count - counting->start, ROUND),
                 BLOCK, count_block, counting);
    if (!counting->missed)
        tsf_for_each(call, tsf_workers(call, size * 8, STREAM_GRAIN), counting->bins, BLOCK,
                     merge_block, counting);
}

/* Lists the bins that are in use, with their first positions. */
static tsf_status list_groups(Call *call, const Counting *counting, const Bitmap *used,
                              Groups *groups) {
    Listing *listing = &groups->listing;
    groups->total = bitmap_total(used);
    *listing = (Listing){.bins = counting->bins + 1, .low = counting->low};
    TRY_TAKE(call, listing->firsts, groups->total, sizeof(int64_t));
    TRY_TAKE(call, listing->counts, groups->total, sizeof(int64_t));
    TRY_TAKE(call, listing->bin_groups, listing->bins, sizeof(uint32_t));
    View view;
    view_array(&view, counting->all_firsts, KEY_ELEMENT, counting->bins);
    tsf_emit_values(call, used, &view, listing->firsts);
    view.data = (char *)counting->all_counts;
    tsf_emit_values(call, used, &view, listing->counts);
    int64_t *used_bins = counting->all_counts;
    tsf_bitmap_list(call, used, used_bins);
    memset(listing->bin_groups, 0, sizeof *listing->bin_groups * (size_t)listing->bins);
    for (int64_t group = 0; group < groups->total; group++)
        listing->bin_groups[used_bins[group]] = (uint32_t)group;
    return tsf_listing_finish(call, groups,
                              groups->request.order == TSF_ORDER_FIRST ? listing->firsts : NULL);
}

static tsf_status group_keys(Call *call, Groups *groups) {
    const Keys *keys = &groups->request.keys;
    const bool lists = !needs_no_firsts(&groups->request);
    Counting counting = {.keys = keys, .counted = !lists || groups->request.wants_counts};
    if ((keys->count < MIN_KEYS && call->tuning->dedupe != DEDUPE_DIRECT) ||
        !plan_tables(call, &counting, lists))
        return TSF_OK;
    const int64_t size = counting.workers * (counting.bins + 1);
    TRY_TAKE(call, counting.counts, size, sizeof(uint32_t));
    TRY_TAKE(call, counting.all_counts, counting.bins, sizeof(int64_t));
    if (lists) {
        TRY_TAKE(call, counting.firsts, size, sizeof(uint32_t));
        TRY_TAKE(call, counting.all_firsts, counting.bins, sizeof(int64_t));
    }
    for (; counting.start < keys->count && !counting.missed; counting.start += ROUND)
        count_round(call, &counting);
    if (counting.missed)
        return TSF_OK;

    View counts;
    Bitmap used;
    view_array(&counts, counting.all_counts, KEY_ELEMENT, counting.bins);
    TSF_TRY(tsf_bitmap_test(call, &counts, IS_NONZERO, &used));
    if (lists)
        return list_groups(call, &counting, &used, groups);
    groups->presence = (Presence){used, counting.low, counting.all_counts};
    return tsf_presence_finish(call, groups);
}

const Strategy tsf_direct_strategy = {group_keys, scratch_bound, NULL};

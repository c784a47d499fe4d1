/* For few distinct keys, or few keys: each worker numbers its stripe of them in a small hash table.
 * Merging the tables in order gives first-occurrence order. A table that fills ends the attempt. */
#include "cpu/dedupe/small_table.h"
#include "cpu/dedupe/strategy.h"

enum {
    /* A table for this many keys about fills a second-level cache, and its ids fit 16 bits. */
    MAX_DISTINCT = 1 << 15,
    /* In first-occurrence order, a lone worker numbers this many keys faster than it partitions. */
    FEW_KEYS = 1 << 17,
    /* Merging the tables is serial. With this many keys for each merged one, it stays a small part
     * of the work, and within twice a worker's share. */
    KEYS_PER_MERGED = 8,
    /* With fewer keys than this for each distinct one, sorting them all beats hashing them and
     * sorting the distinct ones. */
    KEYS_PER_SORTED = 8
};

typedef struct Hashing {
    const GroupRequest *request;
    SmallTables memory;
    int64_t stripe_length;
    Column ids;
    bool may_guess;
    atomic_bool gave_up;
    SmallTable tables[TSF_MAX_THREADS];
} Hashing;

static int most_stripes(const Call *call, int64_t count) {
    return (int)clamp_i64(count / MAX_DISTINCT, 1, call->threads);
}

static int64_t scratch_bound(const Call *call, int64_t count) {
    const int stripes = most_stripes(call, count);
    const int64_t distinct = min_i64(count, min_i64(max_i64(MAX_DISTINCT, count / KEYS_PER_MERGED),
                                                    (int64_t)stripes * MAX_DISTINCT));
    /* A table's size is rounded up, so several small ones can outweigh one large one. */
    const int64_t tables = 4 * tsf_tables_scratch(1, distinct) + stripes * tsf_tables_scratch(1, 1);
    return max_i64(tables, tsf_tables_scratch(1, min_i64(count, FEW_KEYS))) +
           tsf_scratch_size(count, sizeof(uint16_t)) +
           tsf_scratch_size(distinct, sizeof(uint32_t)) + tsf_listing_scratch(call, distinct);
}

/* After one block. If a failed attempt would be much of a sort's time, guesses the outcome: among
 * as many equally common keys as the limit, a block has about BLOCK^2 / (2 limit) repeats. */
static bool looks_full(const Hashing *hashing, const SmallTable *table) {
    return hashing->may_guess && (BLOCK - table->size) * table->limit < (uint64_t)BLOCK * BLOCK / 8;
}

static void hash_stripe(void *job, Step stripe) {
    Hashing *hashing = job;
    const Keys *keys = &hashing->request->keys;
    SmallTable table = tsf_table_open(hashing->memory, (int)stripe.index, hashing->memory.room, 0);
    const int64_t end = min_i64((stripe.index + 1) * hashing->stripe_length, keys->count);
    for (int64_t begin = stripe.index * hashing->stripe_length; begin < end && !hashing->gave_up;
         begin += BLOCK) {
        tsf_table_add_keys(&table, keys, begin, min_i64(begin + BLOCK, end),
                           hashing->request->wants_counts, hashing->ids);
        if (table_is_full(&table) || (begin == 0 && looks_full(hashing, &table)))
            hashing->gave_up = true;
    }
    hashing->tables[stripe.index] = table;
}

/* `ids` maps the ids of `other` to the merged table's. */
static void merge_table(SmallTable *merged, const SmallTable *other, bool counted, uint32_t *ids) {
    const uint64_t known = merged->size;
    tsf_table_add(merged, other->hashes, 0, (int64_t)other->size, ids);
    for (uint64_t id = known; id < merged->size; id++)
        merged->firsts[id] = other->firsts[merged->firsts[id]];
    for (uint64_t old = 0; old < other->size && counted; old++)
        merged->counts[ids[old]] =
            (ids[old] < known ? merged->counts[ids[old]] : 0) + other->counts[old];
}

/* Leaves the merged table in hashing->tables[0]. */
static tsf_status merge_stripes(Call *call, Hashing *hashing, int stripes, Listing *listing) {
    int64_t distinct = 0;
    for (int stripe = 0; stripe < stripes; stripe++) {
        const int64_t size = (int64_t)hashing->tables[stripe].size;
        distinct += size;
        listing->stripe_bins = max_i64(listing->stripe_bins, size);
    }
    listing->bins = stripes * listing->stripe_bins;
    SmallTables memory;
    TSF_TRY(tsf_tables_take(call, 1, distinct, &memory));
    TRY_TAKE(call, listing->bin_groups, listing->bins, sizeof(uint32_t));
    memset(listing->bin_groups, 0, sizeof *listing->bin_groups * (size_t)listing->bins);
    SmallTable merged = tsf_table_open(memory, 0, distinct, 0);
    for (int stripe = 0; stripe < stripes; stripe++)
        merge_table(&merged, &hashing->tables[stripe], hashing->request->wants_counts,
                    listing->bin_groups + stripe * listing->stripe_bins);
    hashing->tables[0] = merged;
    return TSF_OK;
}

/* The most distinct keys that a stripe may have. */
static int64_t distinct_limit(const Call *call, const GroupRequest *request, int stripes) {
    const int64_t count = request->keys.count;
    if (request->order == TSF_ORDER_FIRST && stripes == 1 && count <= FEW_KEYS)
        return count;
    int64_t limit =
        count <= MAX_DISTINCT ? count : count / stripes / max_i64(KEYS_PER_MERGED, stripes / 2);
    if (request->order == TSF_ORDER_SORTED && call->tuning->dedupe != DEDUPE_HASHED)
        limit = min_i64(limit, count / KEYS_PER_SORTED);
    return min_i64(limit, MAX_DISTINCT);
}

static tsf_status group_keys(Call *call, Groups *groups) {
    const GroupRequest *request = &groups->request;
    const int64_t count = request->keys.count;
    Hashing hashing;
    hashing.request = request;
    const bool by_first = request->order == TSF_ORDER_FIRST;
    hashing.stripe_length = divide_up(divide_up(count, most_stripes(call, count)), BLOCK) * BLOCK;
    atomic_init(&hashing.gave_up, false);
    const int stripes = (int)divide_up(count, hashing.stripe_length);
    const int64_t limit = distinct_limit(call, request, stripes);
    if (limit == 0)
        return TSF_OK;
    hashing.may_guess =
        !by_first && limit > BLOCK && limit < MAX_DISTINCT && call->tuning->dedupe != DEDUPE_HASHED;
    TSF_TRY(tsf_tables_take(call, stripes, limit, &hashing.memory));
    /* A lone stripe's ids are the inverse itself. */
    const bool ids_are_final = by_first && stripes == 1;
    hashing.ids = request->inverse;
    if (request->wants_inverse && !ids_are_final)
        TSF_TRY(take_column(call, count, sizeof(uint16_t), &hashing.ids));
    tsf_for_each(call, stripes, stripes, 1, hash_stripe, &hashing);
    if (hashing.gave_up)
        return TSF_OK;

    Listing *listing = &groups->listing;
    *listing = (Listing){.ids = ids_are_final ? NULL : (uint16_t *)hashing.ids.data,
                         .stripe_length = hashing.stripe_length};
    if (stripes > 1)
        TSF_TRY(merge_stripes(call, &hashing, stripes, listing));
    const SmallTable *table = &hashing.tables[0];
    groups->total = (int64_t)table->size;
    listing->firsts = table->firsts;
    listing->counts = table->counts;
    if (by_first)
        return tsf_listing_finish(call, groups, NULL);
    /* The hashes are no longer needed, so their array is reused for the keys. */
    for (int64_t begin = 0; begin < groups->total; begin += BLOCK)
        tsf_keys_take(&request->keys, table->firsts + begin, block_length(begin, groups->total),
                      table->hashes + begin);
    return tsf_listing_finish(call, groups, table->hashes);
}

const Strategy tsf_hashed_strategy = {group_keys, scratch_bound, NULL};

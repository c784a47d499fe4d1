/* Folds terms in the order in which they come, into a tally of every segment, which saves grouping
 * them. Each worker owns some ranges of the segments; or if those are few and the fold is exact,
 * takes some of the terms into a tally of its own.
 *
 * For a sum in blocks, a byte counts the places in each segment's last block. Only a segment that
 * fills a block gets a slot, where its full blocks are counted and their sums are totalled. For
 * other reductions, the byte only tells whether the segment has a term. */
#include "cpu/gather/slices.h"
#include "cpu/segment/fold.h"

enum {
    /* Wider rows are faster grouped: each result is then written once, and grouping costs little
     * beside the rows. */
    WIDEST_ROW_BYTES = 512,
    WIDEST_WINNERS = 16,
    FEW_WORKERS = 3,
    PARTITIONING_WORKERS = 4,
    BUCKETS_PER_WORKER = 8
};

typedef struct Direct {
    Fold *fold;
    Tally all;       /* `kept` is only there if terms may be skipped, and adds to the places */
    uint8_t *places; /* [segments]; null if the fold keeps empty segments */
    uint32_t *slots; /* [segments]: 0 for none */
    int64_t *blocks; /* [slots] */
    double *totals;  /* [slots, columns] */
    atomic_int slots_used;
} Direct;

static int64_t row_bytes(const Fold *fold) {
    return fold->columns * fold->combiner.element.width;
}

/* One for each segment that can fill a block. A scatter's base takes one of the block's places. */
static int64_t slot_count(const Fold *fold) {
    return fold->in_blocks ? 2 + min_i64(fold->segments, fold->terms / (SUM_BLOCK - 1)) : 0;
}

static int first_place(const Fold *fold) {
    return fold->in_blocks && fold->read_base;
}

static int64_t tally_scratch(const Fold *fold, bool is_in_result) {
    return tsf_scratch_size(fold->segments, 1 + 4 * fold->in_blocks) +
           tsf_scratch_size(slot_count(fold), (1 + fold->columns) * 8) +
           (may_skip_terms(fold) ? tsf_scratch_size(fold->segments, sizeof(int64_t)) : 0) +
           (is_in_result ? 0 : tsf_scratch_size(fold->segments, row_bytes(fold))) +
           (fold->has_winners ? tsf_scratch_size(fold->segments, fold->columns * fold->winner_width)
                              : 0);
}

static tsf_status take_tally(Call *call, Direct *direct, bool is_in_result) {
    const Fold *fold = direct->fold;
    const int64_t segments = fold->segments;
    Tally *all = &direct->all;
    if (fold->in_blocks) {
        TRY_TAKE(call, direct->slots, segments, sizeof(uint32_t) + 1);
        TRY_TAKE(call, direct->blocks, slot_count(fold), (1 + fold->columns) * 8);
        direct->places = (uint8_t *)(direct->slots + segments);
        direct->totals = (double *)(direct->blocks + slot_count(fold));
    } else if (!fold->keeps_empty) {
        TRY_TAKE(call, direct->places, segments, 1);
    }
    if (may_skip_terms(fold))
        TRY_TAKE(call, all->kept, segments, sizeof(int64_t));
    if (is_in_result)
        all->terms = fold->result->view.data;
    else
        TRY_TAKE(call, all->terms, segments, row_bytes(fold));
    return fold->has_winners
               ? take_column(call, segments * fold->columns, fold->winner_width, &all->winners)
               : TSF_OK;
}

static void end_block(void *job, int64_t id) {
    Direct *direct = job;
    const Fold *fold = direct->fold;
    const Element element = fold->combiner.element;
    const int columns = direct->all.columns;
    if (!fold->in_blocks) {
        direct->places[id] = 1;
        return;
    }
    int64_t slot = direct->slots[id];
    if (slot == 0) {
        /* Slots run out only if another thread changes the ids. */
        slot = min_i64(++direct->slots_used, slot_count(fold) - 1);
        direct->slots[id] = (uint32_t)slot;
        direct->blocks[slot] = 0;
        for (int c = 0; c < columns; c++)
            direct->totals[slot * columns + c] = EMPTY_TOTAL;
    }
    direct->blocks[slot]++;
    tsf_add_block(fold, direct->all.terms + id * columns * element.width, columns,
                  direct->totals + slot * columns);
}

static int64_t add_batch(void *job, Batch batch) {
    Direct *direct = job;
    return tsf_tally_add_by_id(direct->fold, &direct->all, batch,
                               (Cells){.step = direct->all.columns,
                                       .kept = direct->fold->in_blocks ? direct->all.kept : NULL,
                                       .places = direct->places,
                                       .end_block = end_block,
                                       .owner = direct});
}

static void tally_share(void *job, Share share) {
    Direct *direct = job;
    const Fold *fold = direct->fold;
    const Tally part = tsf_tally_part(fold, &direct->all, share.low, share.high - share.low);
    tsf_tally_start(fold, &part);
    if (direct->places)
        memset(direct->places + share.low, first_place(fold), (size_t)part.segments);
    if (direct->slots)
        memset(direct->slots + share.low, 0, (size_t)part.segments * sizeof *direct->slots);
    if (part.kept)
        memset(part.kept, 0, (size_t)part.segments * sizeof *part.kept);
    tsf_visit_share(fold->kernels, share, add_batch, direct);
}

/* Returns the totals of a segment that has a slot, including its last block. A segment of exactly
 * one full block is not a long sum, so that block's sums go back into the tally. */
static double *last_totals(const Direct *direct, int64_t segment) {
    const Fold *fold = direct->fold;
    const Element element = fold->combiner.element;
    const int64_t slot = direct->slots[segment];
    TSF_ASSUME(direct->totals);
    double *totals = direct->totals + slot * fold->columns;
    char *sums = direct->all.terms + segment * row_bytes(fold);
    tsf_add_block(fold, sums, direct->all.columns, totals);
    if (direct->blocks[slot] > 1 || direct->places[segment] > 0 || fold->planes == PLANES_MOMENTS)
        return totals;
    for (int64_t c = 0; c < fold->columns; c++)
        store_bits(sums + c * element.width, element.width,
                   long_sum_bits(TSF_REDUCE_ADD, element, totals[c], SUM_BLOCK));
    return NULL;
}

/* Lists the long sums of a window, and adds their full blocks to its `kept`. */
static int list_long_sums(const Direct *direct, const Tally *window, LongSum *longs) {
    const Kernels *kernels = direct->fold->kernels;
    const uint32_t *slots = direct->slots + window->first;
    uint64_t bits[WINDOW_SEGMENTS / 64];
    uint16_t slotted[WINDOW_SEGMENTS + POSITION_SLACK];
    const int found =
        kernels->test((const char *)slots, sizeof *slots, (int)window->segments, &IS_NONZERO, bits);
    kernels->positions(bits, (int)divide_up(window->segments, 64), found, slotted);
    int count = 0;
    for (int i = 0; i < found; i++) {
        window->kept[slotted[i]] += direct->blocks[slots[slotted[i]]] * SUM_BLOCK;
        longs[count] = (LongSum){slotted[i], last_totals(direct, window->first + slotted[i])};
        count += longs[count].totals != NULL;
    }
    return count;
}

static void finish_window(void *job, Step step) {
    const Direct *direct = job;
    const Fold *fold = direct->fold;
    const uint8_t *places = direct->places;
    const int base_places = first_place(fold);
    Tally window = tsf_tally_part(fold, &direct->all, step.begin, step.count);
    int64_t kept[WINDOW_SEGMENTS];
    LongSum longs[WINDOW_SEGMENTS];
    for (int i = 0; places && i < step.count; i++)
        kept[i] = places[step.begin + i] - base_places;
    for (int i = 0; places && window.kept && i < step.count; i++)
        kept[i] += window.kept[i];
    window.kept = places ? kept : NULL;
    tsf_tally_finish(fold, &window, longs,
                     places && direct->slots ? list_long_sums(direct, &window, longs) : 0);
}

/* Whether each worker should have a tally of its own. Merging those must cost little. */
static bool splits_terms(const Fold *fold, int workers) {
    enum { TERMS_PER_MERGE = 32 };
    return workers > 1 && is_exact(fold) && !fold->read_base &&
           fold->segments * (workers - 1) <= fold->terms / TERMS_PER_MERGE &&
           tally_scratch(fold, false) <=
               (fold->scratch - tsf_scratch_size(workers, sizeof(Direct))) / workers;
}

typedef struct Splitting {
    IdSource *ids;
    Direct *parts;
    int workers;
} Splitting;

static void tally_part(void *job, Step part) {
    const Splitting *splitting = job;
    IdSource *ids = splitting->ids;
    const int64_t length = divide_up(ids->count, splitting->workers);
    tally_share(&splitting->parts[part.index],
                (Share){ids, part.index * length, min_i64((part.index + 1) * length, ids->count), 0,
                        ids->limit, NULL});
}

static tsf_status tally_by_parts(Call *call, Direct *direct, IdSource *ids, int workers) {
    Splitting splitting = {ids, NULL, workers};
    TRY_TAKE(call, splitting.parts, workers, sizeof(Direct));
    for (int i = 0; i < workers; i++) {
        splitting.parts[i] = (Direct){direct->fold, direct->all, .places = direct->places};
        if (i > 0)
            TSF_TRY(take_tally(call, &splitting.parts[i], false));
    }
    tsf_for_each(call, workers, workers, 1, tally_part, &splitting);
    for (int i = 1; i < workers; i++) {
        tsf_tally_merge(direct->fold, &splitting.parts[i].all, &direct->all);
        for (int64_t id = 0; id < ids->limit; id++)
            direct->places[id] |= splitting.parts[i].places[id];
    }
    return TSF_OK;
}

bool tsf_prefers_direct(const Call *call, const Fold *fold, const IdSource *ids) {
    const FoldStrategy forced = call->tuning->fold;
    if (forced == FOLD_GROUPED || fold->columns > TALLY_COLUMNS || fold->segments >> MAX_ID_BITS ||
        slot_count(fold) > INT32_MAX ||
        tally_scratch(fold, tallies_in_result(fold)) > fold->scratch)
        return false;
    if (forced == FOLD_DIRECT || row_bytes(fold) < CACHE_LINE_BYTES)
        return true;
    /* A tally that is mostly left empty would be written twice, and far apart. */
    const bool is_near = fold->segments * row_bytes(fold) <= NEAR_BYTES;
    if (row_bytes(fold) > WIDEST_ROW_BYTES * (is_near ? plane_count(fold->planes) : 1) ||
        fold->segments > fold->terms || (fold->has_winners && fold->columns > WIDEST_WINNERS))
        return false;
    /* Ranges cannot split a hub. And a worker that skips others' rows, where those lie in order,
     * still has them fetched by the hardware. A scatter, which has no result here, would have to
     * sort instead. */
    const int workers = tsf_fold_workers(call, fold, fold->terms);
    return !fold->result || workers == 1 || splits_terms(fold, workers) ||
           ((fold->rows->has_indices || row_bytes(fold) < 2 * CACHE_LINE_BYTES) &&
            !tsf_crowding(ids, 1).has_hub);
}

/* With many workers and narrow terms, partitioning the ids is cheaper than each worker scanning
 * them all. */
static bool partitions(const Call *call, const Fold *fold, int workers) {
    return workers > PARTITIONING_WORKERS + row_bytes(fold) / 4 && fold->terms > 0 &&
           tally_scratch(fold, tallies_in_result(fold)) +
                   tsf_partition_ids_scratch(call, fold->terms) <=
               fold->scratch;
}

/* Every range's worker streams all the ids, and all of any short rows that lie in order. That takes
 * about as long as one worker takes to add them. */
static int range_count(const Call *call, const Fold *fold, const IdSource *ids, int workers) {
    const int64_t bytes = fold->segments * row_bytes(fold);
    const bool is_streamed =
        ids->in_place && !fold->rows->has_indices && row_bytes(fold) <= CACHE_LINE_BYTES;
    if (is_streamed && workers <= FEW_WORKERS && !call->tuning->eager_threads)
        return 1;
    return tsf_range_count(call, workers, row_bytes(fold), bytes);
}

tsf_status tsf_fold_directly(Call *call, Fold *fold, IdSource *ids,
                             tsf_status (*check)(Call *call, const Fold *fold)) {
    const int workers = tsf_fold_workers(call, fold, fold->terms + fold->segments);
    const int columns = (int)fold->columns;
    Direct direct = {fold, .all = {.segments = fold->segments, .columns = columns}};
    TSF_TRY(take_tally(call, &direct, tallies_in_result(fold)));
    if (splits_terms(fold, workers)) {
        TSF_TRY(tally_by_parts(call, &direct, ids, workers));
    } else if (partitions(call, fold, workers)) {
        IdBuckets buckets;
        ids->rows = NULL; /* the scratch has no room for them */
        TSF_TRY(tsf_partition_ids(call, ids, (int64_t)workers * BUCKETS_PER_WORKER, &buckets));
        tsf_share_buckets(call, workers, &buckets, tally_share, &direct);
    } else {
        tsf_share_ranges(call, ids, range_count(call, fold, ids, workers), fold->segments / 4 + 1,
                         tally_share, &direct);
    }
    if (fold->has_dropped || ids->met_outside)
        TSF_TRY(check(call, fold));
    tsf_for_each(call, tsf_workers(call, fold->segments * (columns + 4), LIGHT_ITEM_GRAIN),
                 fold->segments, (int)window_segments(columns), finish_window, &direct);
    return TSF_OK;
}

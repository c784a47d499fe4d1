/* Folds terms that are grouped by segment, a window of segments at a time. Workers take stretches
 * of about equal cost. A hub, which is a segment too long for that to be fair, is then shared among
 * all of them: by blocks, or by columns if it has too few or must be serial. */
#include "cpu/gather/slices.h"
#include "cpu/segment/fold.h"

enum {
    /* Each worker's room for the results of a hub's blocks. */
    HUB_ROOM_BYTES = 1 << 17,
    /* A min, a max or integers may be cut anywhere, and longer blocks leave less to merge. */
    EXACT_BLOCK = 16 * SUM_BLOCK
};

typedef struct Grouped {
    Fold *fold;
    GroupedTerms groups;
    int64_t cost; /* of all the segments: one for each, and one for each term */
    int64_t stretches;
    int64_t hub_length; /* a longer segment is a hub */
    int64_t hub;        /* the one that is being shared */
} Grouped;

static int64_t offset_of(const Grouped *grouped, int64_t segment) {
    return column_get(grouped->groups.offsets, segment);
}

static int64_t length_of(const Grouped *grouped, int64_t segment) {
    return offset_of(grouped, segment + 1) - offset_of(grouped, segment);
}

/* The first segment that starts at or past a cost. */
static int64_t segment_from(const Grouped *grouped, int64_t cost) {
    int64_t low = 0;
    for (int64_t high = grouped->fold->segments; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (offset_of(grouped, middle) - offset_of(grouped, 0) + middle >= cost)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* How many of columns [column, end) go in one tally: whole heads, or part of one. */
static int slab_columns(const Fold *fold, int64_t column, int64_t end) {
    const int64_t head = fold->head_columns;
    const int64_t most = min_i64(end - column, TALLY_COLUMNS);
    return (int)(column % head != 0 || head > most ? min_i64(head - column % head, most)
                                                   : most / head * head);
}

/* Folds places [bounds[i], bounds[i + 1]) into segment i of the tally. The first `based` segments
 * start from their bases. */
static void fold_runs(const Grouped *grouped, Tally *tally, const int64_t *bounds, int64_t based) {
    const int64_t segments = tally->segments;
    const int64_t end = bounds[segments];
    Fold *fold = grouped->fold;
    const Column order = grouped->groups.order;
    const int64_t mask = (int64_t)low_bits(grouped->groups.number_bits);
    const int64_t limit = tsf_batch_limit(fold, tally, order.data);
    int64_t numbers[ITEM_BATCH];
    TSF_ASSUME(segments > 0);
    for (int64_t i = 0; tally->kept && i < segments; i++)
        tally->kept[i] = bounds[i + 1] - bounds[i];
    /* The kernel initialises the segments that have no base, if it has any term to fold. */
    const Tally started = tsf_tally_part(fold, tally, 0, bounds[0] == end ? segments : based);
    if (started.segments > 0)
        tsf_tally_start(fold, &started);
    tally->are_empty_zero = started.segments == 0 && !may_skip_terms(fold);
    /* What does not fit of a batch's last run is resumed in the next batch. */
    for (int64_t begin = bounds[0], first = 0; begin < end; begin += limit) {
        const int64_t stop = min_i64(begin + limit, end);
        for (int64_t i = 0; order.data && i < stop - begin; i++)
            numbers[i] = column_get(order, begin + i) & mask;
        int64_t last = stop == end ? segments - 1 : first;
        while (last + 1 < segments && bounds[last + 1] < stop)
            last++;
        const Tally part = tsf_tally_part(fold, tally, first, last + 1 - first);
        (void)tsf_tally_add(fold, &part,
                            (Batch){begin, stop - begin, .numbers = order.data ? numbers : NULL},
                            (Cells){.step = part.columns,
                                    .kept = part.kept,
                                    .bounds = bounds + first,
                                    .runs = part.segments,
                                    .resumed = max_i64(based - first, bounds[first] < begin)});
        first = last;
    }
}

/* One long segment, of which `blocks` holds the results of some blocks at a time. */
typedef struct LongSegment {
    const Grouped *grouped;
    Tally blocks;
    int64_t block_length;
    int64_t begin; /* of those blocks; one before the segment's first term if it has a base */
} LongSegment;

static void fold_blocks(void *job, Step step) {
    const LongSegment *segment = job;
    const Grouped *grouped = segment->grouped;
    const int64_t begin = offset_of(grouped, segment->blocks.first);
    const int64_t end = offset_of(grouped, segment->blocks.first + 1);
    const int64_t start = segment->begin + step.begin * segment->block_length;
    Tally part = tsf_tally_part(grouped->fold, &segment->blocks, step.begin, step.count);
    int64_t bounds[WINDOW_SEGMENTS + 1];
    TSF_ASSUME(step.count > 0 && part.segments == step.count);
    for (int64_t i = 0; i <= step.count; i++)
        bounds[i] = clamp_i64(start + i * segment->block_length, begin, end);
    fold_runs(grouped, &part, bounds, start < begin);
}

/* Folds some columns of a segment by blocks, as many at a time as `blocks` has segments. One worker
 * needs no `call`. */
static void fold_long(Call *call, int workers, const Grouped *grouped, Tally blocks) {
    const Fold *fold = grouped->fold;
    const int64_t end = offset_of(grouped, blocks.first + 1);
    LongSegment segment = {grouped, blocks, fold->in_blocks ? SUM_BLOCK : EXACT_BLOCK,
                           offset_of(grouped, blocks.first) - (fold->read_base != NULL)};
    int64_t terms[TALLY_COLUMNS];
    int64_t winners[TALLY_COLUMNS];
    int64_t kept = 0;
    double totals[TALLY_COLUMNS];
    Tally merged = tsf_tally_part(fold, &blocks, 0, 1);
    merged.terms = (char *)terms;
    merged.winners.data = fold->has_winners ? (char *)winners : NULL;
    merged.kept = &kept;
    merged.are_empty_zero = false;
    tsf_tally_start(fold, &merged);
    for (int c = 0; c < blocks.columns; c++)
        totals[c] = EMPTY_TOTAL;
    for (; segment.begin < end; segment.begin += blocks.segments * segment.block_length) {
        const int64_t count =
            min_i64(blocks.segments, divide_up(end - segment.begin, segment.block_length));
        const int64_t share = workers == 1 ? count : divide_up(count, (int64_t)workers * 4);
        tsf_for_each(call, workers, count, (int)min_i64(share, WINDOW_SEGMENTS), fold_blocks,
                     &segment);
        for (int64_t i = 0; i < count; i++) {
            const Tally block = tsf_tally_part(fold, &blocks, i, 1);
            kept += *block.kept;
            if (fold->in_blocks)
                tsf_add_block(fold, block.terms, block.columns, totals);
            else if (*block.kept > 0)
                tsf_tally_merge(fold, &block, &merged);
        }
    }
    tsf_tally_finish(fold, &merged, &(LongSum){0, totals}, fold->in_blocks);
}

/* Lists the bounds of up to `most` segments, and returns how many come before the first that is
 * longer than `longest`. */
TSF_INLINE int64_t list_bounds(int width, const Grouped *grouped, int64_t first, int64_t most,
                               int64_t longest, int64_t *restrict bounds) {
    const Column offsets = {grouped->groups.offsets.data, width};
    int64_t count = 0;
    bounds[0] = column_get(offsets, first);
#pragma GCC unroll 4
    for (; count < most; count++) {
        bounds[count + 1] = column_get(offsets, first + count + 1);
        if (bounds[count + 1] - bounds[count] > longest)
            break;
    }
    return count;
}

/* Folds a window's columns up to `end`, a slab at a time. A window of no segments stands for the
 * one long segment that it starts at. A window that has no `kept` needs no finishing. */
static void fold_window(const Grouped *grouped, Tally window, const int64_t *bounds, int64_t end) {
    const Fold *fold = grouped->fold;
    for (; window.column < end; window.column += window.columns) {
        window.columns = slab_columns(fold, window.column, end);
        Tally slab = window;
        if (window.segments == 0) {
            slab.segments = window_segments(slab.columns);
            fold_long(NULL, 1, grouped, slab);
            continue;
        }
        fold_runs(grouped, &slab, bounds, fold->read_base ? slab.segments : 0);
        if (slab.kept)
            tsf_tally_finish(fold, &slab, NULL, 0);
    }
}

/* Columns [column, column_end) of segments [first, end), but for those longer than `longest`. */
static void fold_segments(const Grouped *grouped, int64_t first, int64_t end, int64_t column,
                          int64_t column_end, int64_t longest) {
    const Fold *fold = grouped->fold;
    const int columns = (int)min_i64(column_end - column, TALLY_COLUMNS);
    const bool is_in_result = tallies_in_result(fold) && columns == fold->columns;
    const int64_t most = is_in_result && !fold->has_winners
                             ? WINDOW_SEGMENTS / divide_up(columns, 64)
                             : window_segments(columns);
    /* Whether the kernel leaves nothing to finish, so that terms need not be counted. */
    const bool is_final = is_in_result && fold->fills_zero && fold->reduce != TSF_REDUCE_MEAN &&
                          !fold->has_winners && !may_skip_terms(fold);
    const int64_t one_run =
        fold->in_blocks ? min_i64(SUM_BLOCK - (fold->read_base != NULL), longest) : longest;
    _Alignas(CACHE_LINE_BYTES) char terms[BLOCK * sizeof(uint64_t)];
    int64_t winners[BLOCK];
    int64_t kept[WINDOW_SEGMENTS];
    int64_t bounds[WINDOW_SEGMENTS + 1];
    for (int64_t count = 0; first < end; first += max_i64(count, 1)) {
        count = WITH_INDEX_WIDTH(grouped->groups.offsets.width, list_bounds, grouped, first,
                                 min_i64(end - first, most), one_run, bounds);
        if (count == 0 && length_of(grouped, first) > longest)
            continue;
        const Tally window = {first,
                              count,
                              column,
                              0,
                              is_in_result && count > 0
                                  ? fold->result->view.data + first * columns * fold->element.width
                                  : terms,
                              {fold->has_winners ? (char *)winners : NULL, fold->winner_width},
                              .kept =
                                  is_final && count > 0 && bounds[count] > bounds[0] ? NULL : kept};
        fold_window(grouped, window, bounds, column_end);
    }
}

static void fold_stretch(void *job, Step stretch) {
    const Grouped *grouped = job;
    const int64_t length = divide_up(grouped->cost, grouped->stretches);
    fold_segments(grouped, segment_from(grouped, stretch.index * length),
                  segment_from(grouped, (stretch.index + 1) * length), 0, grouped->fold->columns,
                  grouped->hub_length);
}

static void fold_hub_columns(void *job, Task columns) {
    const Grouped *grouped = job;
    fold_segments(grouped, grouped->hub, grouped->hub + 1, columns.begin, columns.end, INT64_MAX);
}

/* A block's result takes 8 bytes for its count, and up to 16 for each column. */
int64_t tsf_hub_scratch(const Call *call, int64_t terms, int64_t columns) {
    const int64_t block_bytes = 8 + 16 * min_i64(columns, TALLY_COLUMNS);
    return min_i64(min_i64(terms / SUM_BLOCK + 1, INT32_MAX) * block_bytes,
                   (int64_t)call->threads * HUB_ROOM_BYTES);
}

static void fold_hub(Call *call, int workers, Grouped *grouped) {
    const Fold *fold = grouped->fold;
    const int64_t blocks =
        length_of(grouped, grouped->hub) / (fold->in_blocks ? SUM_BLOCK : EXACT_BLOCK);
    const int64_t line = CACHE_LINE_BYTES / fold->element.width;
    if (!(fold->in_blocks || is_exact(fold)) ||
        blocks < clamp_i64(divide_up(fold->columns, line), 2, workers) ||
        fold->columns >= (int64_t)workers * TALLY_COLUMNS) {
        tsf_parallel(call, workers, fold->columns,
                     divide_up(divide_up(fold->columns, workers), line) * line, fold_hub_columns,
                     grouped);
        return;
    }
    Tally room = {grouped->hub, .kept = (int64_t *)grouped->groups.hub_room};
    for (; room.column < fold->columns; room.column += room.columns) {
        room.columns = slab_columns(fold, room.column, fold->columns);
        const int64_t winner_bytes = fold->has_winners ? (int64_t)room.columns * 8 : 0;
        room.segments = tsf_hub_scratch(call, fold->terms, fold->columns) /
                        (8 + winner_bytes + (int64_t)room.columns * fold->combiner.element.width);
        room.winners =
            (Column){winner_bytes ? (char *)(room.kept + room.segments) : NULL, fold->winner_width};
        room.terms = (char *)room.kept + room.segments * (8 + winner_bytes);
        fold_long(call, workers, grouped, room);
    }
}

void tsf_fold_grouped(Call *call, Fold *fold, GroupedTerms groups) {
    enum { STRETCHES_PER_WORKER = 16 };
    if (fold->segments == 0 || fold->columns == 0)
        return;
    Grouped grouped = {fold, groups, .stretches = 1, .hub_length = INT64_MAX};
    grouped.cost = offset_of(&grouped, fold->segments) - offset_of(&grouped, 0) + fold->segments;
    const int workers = tsf_fold_workers(call, fold, grouped.cost);
    if (workers > 1) {
        grouped.stretches = (int64_t)workers * STRETCHES_PER_WORKER;
        /* Each hub wakes the workers again, so a small job can afford few. */
        const int64_t wakes =
            grouped.cost / max_i64(STREAM_GRAIN / fold->element.width / fold->columns, 1);
        grouped.hub_length =
            divide_up(grouped.cost, clamp_i64(INT64_C(1) << bit_length((uint64_t)wakes) / 2, 3,
                                              (int64_t)2 * workers));
    }
    tsf_for_each(call, workers, grouped.stretches, 1, fold_stretch, &grouped);
    /* Every hub spans a multiple of hub_length in cost, so looking at those multiples finds them
     * all. */
    for (int64_t cost = 0, done = -1; workers > 1 && cost < grouped.cost;
         cost += grouped.hub_length) {
        grouped.hub = segment_from(&grouped, cost + 1) - 1;
        if (grouped.hub > done && length_of(&grouped, grouped.hub) > grouped.hub_length)
            fold_hub(call, workers, &grouped);
        done = grouped.hub;
    }
}

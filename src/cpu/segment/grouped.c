/* Folds terms that are grouped by segment, a window of segments at a time. Workers take stretches
 * of about equal cost, and also split the columns if one segment is too long for that to be fair.
 */
#include "cpu/segment/fold.h"

typedef struct Grouped {
    const Fold *fold;
    GroupedTerms groups;
    int64_t cost;  /* of all the segments: one for each, and one for each term */
    int64_t block; /* columns in a tally: whole heads, or part of one */
    int64_t blocks_per_head;
    int64_t stretches;
    int64_t shares; /* of the blocks */
} Grouped;

static int64_t cost_before(const Grouped *grouped, int64_t segment) {
    return column_get(grouped->groups.offsets, segment) - column_get(grouped->groups.offsets, 0) +
           segment;
}

/* The first segment that starts at or past a cost. */
static int64_t segment_from(const Grouped *grouped, int64_t cost) {
    int64_t low = 0;
    for (int64_t high = grouped->fold->segments; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (cost_before(grouped, middle) >= cost)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_window(const Grouped *grouped, const Tally *window, int limit) {
    const Column offsets = grouped->groups.offsets;
    const int64_t end = column_get(offsets, window->first + window->segments);
    const Column order = grouped->groups.order;
    const int64_t mask = (int64_t)low_bits(grouped->groups.number_bits);
    int64_t segment = 0;
    TermBatch batch;
    for (int64_t begin = column_get(offsets, window->first); begin < end; begin += limit) {
        const int count = (int)min_i64(end - begin, limit);
        int runs = 0;
        for (int64_t done = 0; done < count; segment++) {
            const int64_t stop =
                min_i64(column_get(offsets, window->first + segment + 1) - begin, count);
            batch.segments[runs] = segment;
            batch.ends[runs] = (int32_t)stop;
            runs += stop > done;
            done = stop;
        }
        segment--;
        batch.count = count;
        batch.runs = runs;
        batch.has_runs = true;
        batch.is_listed = order.data != NULL;
        batch.first = begin;
        for (int i = 0; order.data && i < count; i++)
            batch.numbers[i] = column_get(order, begin + i) & mask;
        (void)tsf_tally_add(grouped->fold, window, &batch);
    }
}

static int64_t block_start(const Grouped *grouped, int64_t block) {
    const Fold *fold = grouped->fold;
    const int64_t start = grouped->blocks_per_head == 1
                              ? block * grouped->block
                              : block / grouped->blocks_per_head * fold->head_columns +
                                    block % grouped->blocks_per_head * grouped->block;
    return min_i64(start, fold->columns);
}

static int64_t block_count(const Grouped *grouped) {
    const Fold *fold = grouped->fold;
    return grouped->blocks_per_head == 1
               ? divide_up(fold->columns, grouped->block)
               : fold->columns / fold->head_columns * grouped->blocks_per_head;
}

static void fold_piece(void *job, Step piece) {
    const Grouped *grouped = job;
    const Fold *fold = grouped->fold;
    const int64_t stretch = piece.index / grouped->shares;
    const int64_t length = divide_up(grouped->cost, grouped->stretches);
    const int64_t end = segment_from(grouped, (stretch + 1) * length);
    const int64_t share = divide_up(block_count(grouped), grouped->shares);
    const int64_t first_block = piece.index % grouped->shares * share;
    const int64_t end_block = min_i64(first_block + share, block_count(grouped));
    const bool is_in_result = tallies_in_result(fold) && grouped->block >= fold->columns;
    const int64_t most = is_in_result && !fold->has_winners
                             ? window_segments(1) / divide_up(fold->columns, 16)
                             : window_segments((int)grouped->block);
    _Alignas(CACHE_LINE_BYTES) char terms[BLOCK * sizeof(uint64_t)];
    int64_t winners[BLOCK];
    int64_t counts[WINDOW_SEGMENTS];
    Tally window = {.winners = {fold->has_winners ? (char *)winners : NULL, fold->winner_width},
                    .counts = {(char *)counts, fold->count_width}};
    for (window.first = segment_from(grouped, stretch * length); window.first < end;
         window.first += most) {
        window.segments = min_i64(end - window.first, most);
        window.terms = is_in_result ? fold->result->view.data +
                                          window.first * fold->columns * fold->element.width
                                    : terms;
        for (int64_t block = first_block; block < end_block; block++) {
            window.column = block_start(grouped, block);
            window.columns = (int)(block_start(grouped, block + 1) - window.column);
            tsf_tally_start(fold, &window);
            add_window(grouped, &window, tsf_batch_limit(fold, &window));
            tsf_tally_finish(fold, &window);
        }
    }
}

/* How many workers the longest segment deserves. Any such segment holds one of the samples. */
static int64_t workers_for_longest(const Grouped *grouped, int workers) {
    int64_t longest = 0;
    for (int64_t i = 0; i < workers; i++) {
        const int64_t next = segment_from(grouped, grouped->cost / workers * i + 1);
        longest = max_i64(longest, cost_before(grouped, next) - cost_before(grouped, next - 1));
    }
    const int64_t fair = divide_up(grouped->cost, workers);
    return clamp_i64((longest + fair / 2) / fair, 1, workers);
}

void tsf_fold_grouped(Call *call, const Fold *fold, GroupedTerms groups) {
    enum { STRETCHES_PER_WORKER = 16 };
    if (fold->segments == 0 || fold->columns == 0)
        return;
    const int workers = tsf_fold_workers(call, fold);
    Grouped grouped = {fold, groups, .stretches = 1, .shares = 1};
    grouped.cost = cost_before(&grouped, fold->segments);
    if (workers > 1) {
        grouped.stretches = (int64_t)workers * STRETCHES_PER_WORKER;
        grouped.shares = workers_for_longest(&grouped, workers);
    }
    const int64_t line = CACHE_LINE_BYTES / fold->element.width;
    const int64_t widest =
        min_i64(divide_up(divide_up(fold->columns, grouped.shares), line) * line, TALLY_COLUMNS);
    grouped.blocks_per_head = divide_up(fold->head_columns, widest);
    grouped.block = grouped.blocks_per_head > 1
                        ? widest
                        : min_i64(widest / fold->head_columns * fold->head_columns, fold->columns);
    grouped.shares = min_i64(grouped.shares, block_count(&grouped));
    tsf_for_each(call, workers, grouped.stretches * grouped.shares, 1, fold_piece, &grouped);
}

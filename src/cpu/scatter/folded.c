/* For reductions that need more than the target's own cell: means, and sums and products of 16-bit
 * floats. The updates are folded as segment_reduce's terms are. If the target is small compared
 * with the updates, each slice of the target is a segment. Otherwise the tuples are sorted by
 * offset, and each run is a segment, so that time and memory grow with the updates and not the
 * target. */
#include "cpu/scatter/apply.h"
#include "cpu/sort/keys.h"

typedef struct Folding {
    Scatter *scatter;
    int64_t *ids; /* of the tuples, if they are sorted */
    Order order;
    int64_t *starts; /* of the runs */
} Folding;

int64_t tsf_scatter_folded_scratch(const Call *call, const Addressing *at) {
    return tsf_scratch_size(at->tuples, sizeof(int64_t)) + tsf_order_scratch(call, at->tuples + 1) +
           tsf_scratch_size(tsf_hub_scratch(call, at->tuples, at->slice.count), 1);
}

static int64_t id_of_segment(const Folding *folding, int64_t segment) {
    const Order *order = &folding->order;
    if (!folding->ids)
        return segment;
    return order->has_whole_keys
               ? (int64_t)(order->base + order_digit(order, folding->starts[segment]))
               : folding->ids[order_position(order, folding->starts[segment])];
}

static void read_base(const Fold *fold, const Tally *window, char *elements) {
    const Folding *folding = fold->owner;
    const Scatter *scatter = folding->scatter;
    const int width = fold->element.width;
    if (!folding->ids) {
        memcpy(elements, slice_of(scatter, window->first),
               (size_t)(window->segments * scatter->slice_bytes));
        return;
    }
    int64_t ids[WINDOW_SEGMENTS];
    for (int64_t i = 0; i < window->segments; i++)
        ids[i] = id_of_segment(folding, window->first + i);
    tsf_copy_rows((RowList){slice_of(scatter, 0), ids, scatter->unit * width},
                  (int)window->segments, &scatter->problem->at.slice, width, window->column,
                  window->columns, elements);
}

/* Writes the segments that had terms. A strided slice goes a column at a time. */
static void write_touched(const Fold *fold, Window window) {
    const Folding *folding = fold->owner;
    const Scatter *scatter = folding->scatter;
    const Layout *slice = &scatter->problem->at.slice;
    const Tally *tally = window.tally;
    const int width = fold->element.width;
    const int count = (int)tally->segments - window.empty_count;
    uint64_t bits[WINDOW_SEGMENTS / 64];
    uint16_t touched[WINDOW_SEGMENTS + POSITION_SLACK];
    int64_t picks[WINDOW_SEGMENTS];
    int64_t ids[WINDOW_SEGMENTS];
    for (int done = 0; done < tally->segments; done += 64)
        bits[done / 64] = ~window.empty[done / 64] & low_bits((int)tally->segments - done);
    fold->kernels->positions(bits, (int)divide_up(tally->segments, 64), count, touched);
    for (int i = 0; i < count; i++) {
        picks[i] = touched[i];
        ids[i] = id_of_segment(folding, tally->first + touched[i]);
    }
    const int64_t length = layout_is_contiguous(slice) ? tally->columns : 1;
    for (int64_t c = 0; c < tally->columns; c += length) {
        const RowList rows = {window.elements + c * width, picks, (int64_t)tally->columns * width};
        char *cells = slice_of(scatter, 0) + layout_offset(slice, tally->column + c) * width;
        (void)fold->kernels->fold(
            (Combiner){OPERATION_OVERWRITE, fold->element},
            &(Terms){rows, TRUSTED, count, .length = length},
            &(Cells){cells, scatter->unit, ids, TRUSTED, .reach = folding->ids ? count : 0});
    }
}

/* Writes 16-bit floats whether they had terms or not. One that had none has been widened and
 * rounded back, which changes only a NaN's payload. A NaN base gives a NaN, so the base stays. */
static void write_all(const Fold *fold, Window window) {
    const Folding *folding = fold->owner;
    const int infinity = (int)infinity_bits(fold->element);
    char *restrict cells = slice_of(folding->scatter, window.tally->first);
    for (int64_t i = 0, count = window.tally->segments * fold->columns; i < count; i++) {
        const uint16_t base = (uint16_t)load_bits(cells + 2 * i, 2);
        const uint16_t result = (uint16_t)load_bits(window.elements + 2 * i, 2);
        store_bits(cells + 2 * i, 2,
                   (int16_t)(base & INT16_MAX) > (int16_t)infinity ? base : result);
    }
}

static tsf_status check_indices(Call *call, const Fold *fold) {
    const Folding *folding = fold->owner;
    return tsf_check_indices(call, &folding->scatter->problem->at);
}

static void read_block(void *job, Step block) {
    const Folding *folding = job;
    IdSource *source = &folding->scatter->ids;
    if (source->read(source, block.begin, block.count, folding->ids + block.begin))
        source->met_outside = true;
}

static tsf_status fold_by_run(Call *call, Folding *folding) {
    Scatter *scatter = folding->scatter;
    const int64_t tuples = scatter->ids.count;
    const Order *order = &folding->order;
    TRY_TAKE(call, folding->ids, tuples, sizeof(int64_t));
    tsf_for_each(call, tsf_workers(call, tuples, ITEM_GRAIN), tuples, ITEM_BATCH, read_block,
                 folding);
    if (scatter->ids.met_outside)
        TSF_TRY(check_indices(call, &scatter->fold));
    TSF_TRY(tsf_order_array(call, folding->ids, tuples, &folding->order));
    const int64_t runs = bitmap_total(&order->run_starts);
    TRY_TAKE(call, folding->starts, runs + 1, sizeof(int64_t));
    tsf_bitmap_list(call, &order->run_starts, folding->starts);
    char *hub_room = NULL;
    TRY_TAKE(call, hub_room, tsf_hub_scratch(call, tuples, scatter->fold.columns), 1);
    folding->starts[runs] = tuples;
    scatter->fold.segments = runs - (id_of_segment(folding, runs - 1) == scatter->ids.limit);
    TSF_TRY(tsf_scatter_open(call, scatter));
    tsf_scatter_start(call, scatter);
    tsf_fold_grouped(call, &scatter->fold,
                     (GroupedTerms){{(char *)folding->starts, sizeof(int64_t)},
                                    {order->words, order->width},
                                    order->position_bits,
                                    hub_room});
    return TSF_OK;
}

tsf_status tsf_scatter_folded(Call *call, Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    Folding folding = {.scatter = scatter};
    Fold *fold = &scatter->fold;
    fold->in_blocks = problem->reduce == TSF_REDUCE_MEAN;
    fold->scratch = tsf_scatter_folded_scratch(call, &problem->at);
    fold->owner = &folding;
    fold->read_base = problem->include_base ? read_base : NULL;
    fold->write = write_touched;
    const bool is_direct = scatter->is_tiled && tsf_prefers_direct(call, fold, &scatter->ids);
    call->tuning->last_fold = is_direct ? FOLD_DIRECT : FOLD_GROUPED;
    if (!is_direct)
        return fold_by_run(call, &folding);
    /* In place, other threads may be using the cells that no update touches. */
    fold->keeps_empty =
        problem->result && problem->include_base && !fold->in_blocks && fold->element.width == 2;
    if (fold->keeps_empty)
        fold->write = write_all;
    TSF_TRY(tsf_scatter_open(call, scatter));
    tsf_scatter_start(call, scatter);
    return tsf_fold_directly(call, fold, &scatter->ids, check_indices);
}

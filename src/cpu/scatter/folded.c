/* For reductions that need more than the target's own cell: means, and sums and products of 16-bit
 * floats. The updates are folded as segment_reduce's terms are. If the target is small compared
 * with the updates, each slice of the target is a segment. Otherwise the tuples are sorted by
 * offset, and each run is a segment, so that time and memory grow with the updates and not the
 * target. */
#include "cpu/gather/rows.h"
#include "cpu/prefetch.h"
#include "cpu/scatter/apply.h"
#include "cpu/segment/fold.h"
#include "cpu/sort/keys.h"

typedef struct Folding {
    Scatter *scatter;
    Fold fold;
    Addressing by_slice; /* with offsets in slices, if not sorted */
    int64_t *distances;  /* if sorted, of each tuple from the lowest offset; `span` if skipped */
    Order order;
    int64_t *starts; /* of the runs */
} Folding;

int64_t tsf_scatter_folded_scratch(const Call *call, const Addressing *at) {
    return tsf_scratch_size(at->tuples, sizeof(int64_t)) + tsf_order_scratch(call, at->tuples + 1) +
           tsf_scratch_size(tsf_hub_scratch(call, at->tuples, at->slice.count), 1);
}

static int64_t run_distance(const Folding *folding, int64_t run) {
    const Order *order = &folding->order;
    return order->has_whole_keys ? (int64_t)(order->base + order_digit(order, folding->starts[run]))
                                 : folding->distances[order_position(order, folding->starts[run])];
}

/* Between some of a window's segments and their slices in the target. */
typedef struct Exchange {
    char *elements;
    bool writes;
    int count;
    uint16_t segments[WINDOW_SEGMENTS + POSITION_SLACK];
} Exchange;

TSF_INLINE void exchange_bytes(int64_t bytes, bool writes, char *cells, char *elements) {
    memcpy(writes ? cells : elements, writes ? elements : cells, (size_t)bytes);
}

TSF_INLINE void exchange_slices(int width, const Folding *folding, const Tally *window,
                                const Exchange *exchange) {
    const ScatterProblem *problem = folding->scatter->problem;
    const Layout *slice = &problem->at.slice;
    const int64_t bytes = (int64_t)window->columns * width;
    if (!folding->distances && exchange->count == window->segments) {
        exchange_bytes(exchange->count * bytes, exchange->writes,
                       folding->scatter->target + problem->lowest * width + window->first * bytes,
                       exchange->elements);
        return;
    }
    int64_t columns[TALLY_COLUMNS];
    char *slices[WINDOW_SEGMENTS];
    tsf_list_offsets(slice, window->column, window->columns, columns);
    for (int i = 0; i < exchange->count; i++) {
        const int64_t segment = window->first + exchange->segments[i];
        const int64_t distance =
            folding->distances ? run_distance(folding, segment) : segment * slice->count;
        slices[i] = folding->scatter->target + (problem->lowest + distance) * width;
    }
    for (int i = 0; i < exchange->count; i++) {
        char *elements = exchange->elements + exchange->segments[i] * bytes;
        __builtin_prefetch(slices[min_i64(i + rows_ahead(bytes), exchange->count - 1)] +
                           columns[0] * width);
        if (bytes > VECTOR_BYTES && layout_is_contiguous(slice)) {
            exchange_bytes(bytes, exchange->writes, slices[i] + columns[0] * width, elements);
            continue;
        }
        for (int64_t c = 0; c < window->columns; c++)
            exchange_bytes(width, exchange->writes, slices[i] + columns[c] * width,
                           elements + c * width);
    }
}

static void exchange_any(const Folding *folding, const Tally *window, const Exchange *exchange) {
    WITH_WIDTH(folding->fold.element.width, exchange_slices, folding, window, exchange);
}

static void read_base(const Fold *fold, const Tally *window, char *elements) {
    Exchange exchange;
    exchange.elements = elements;
    exchange.writes = false;
    for (exchange.count = 0; exchange.count < window->segments; exchange.count++)
        exchange.segments[exchange.count] = (uint16_t)exchange.count;
    exchange_any(fold->owner, window, &exchange);
}

static void write_touched(const Fold *fold, Window window) {
    const int segments = (int)window.tally->segments;
    uint64_t touched[WINDOW_SEGMENTS / 64];
    for (int done = 0; done < segments; done += 64)
        touched[done / 64] = ~window.empty[done / 64] & low_bits(segments - done);
    Exchange exchange;
    exchange.elements = (char *)window.elements;
    exchange.writes = true;
    exchange.count = segments - window.empty_count;
    fold->kernels->positions(touched, (segments + 63) / 64, exchange.count, exchange.segments);
    exchange_any(fold->owner, window.tally, &exchange);
}

static bool read_ids(const IdSource *source, int64_t begin, int count, int64_t *ids) {
    const Folding *folding = source->owner;
    return tsf_tuple_distances(folding->fold.kernels, &folding->by_slice, begin, count,
                               folding->scatter->problem->lowest / folding->fold.columns,
                               folding->fold.segments, ids);
}

static tsf_status check_indices(Call *call, const Fold *fold) {
    const Folding *folding = fold->owner;
    return tsf_check_indices(call, &folding->scatter->problem->at);
}

static tsf_status fold_by_slice(Call *call, Folding *folding) {
    const ScatterProblem *problem = folding->scatter->problem;
    Addressing *at = &folding->by_slice;
    *at = problem->at;
    for (int d = 0; d < at->depth; d++)
        at->step[d] /= at->slice.count;
    for (int axis = 0; axis < at->origin.rank; axis++)
        at->origin.stride[axis] /= at->slice.count;
    TSF_TRY(tsf_scatter_open(call, folding->scatter));
    tsf_scatter_start(call, folding->scatter);
    const int64_t segments = folding->fold.segments;
    const IdSource ids = {read_ids, folding, at->tuples, segments,
                          at->step[0] == 1 && at->limit[0] == segments ? tsf_indices_in_place(at)
                                                                       : NULL};
    return tsf_fold_directly(call, &folding->fold, &ids, check_indices);
}

static void measure_block(void *job, Step block) {
    const Folding *folding = job;
    const ScatterProblem *problem = folding->scatter->problem;
    if (tsf_tuple_distances(folding->fold.kernels, &problem->at, block.begin, block.count,
                            problem->lowest, problem->span, folding->distances + block.begin))
        folding->scatter->met_bad_index = true;
}

static tsf_status fold_by_run(Call *call, Folding *folding) {
    const ScatterProblem *problem = folding->scatter->problem;
    const int64_t tuples = problem->at.tuples;
    const Order *order = &folding->order;
    TRY_TAKE(call, folding->distances, tuples, sizeof(int64_t));
    tsf_for_each(call, tsf_workers(call, tuples, ITEM_GRAIN), tuples, TUPLE_BLOCK, measure_block,
                 folding);
    if (folding->scatter->met_bad_index)
        TSF_TRY(tsf_check_indices(call, &problem->at));
    TSF_TRY(tsf_order_array(call, folding->distances, tuples, &folding->order));
    const int64_t runs = bitmap_total(&order->run_starts);
    TRY_TAKE(call, folding->starts, runs + 1, sizeof(int64_t));
    tsf_bitmap_list(call, &order->run_starts, folding->starts);
    char *hub_room = NULL;
    TRY_TAKE(call, hub_room, tsf_hub_scratch(call, tuples, folding->fold.columns), 1);
    folding->starts[runs] = tuples;
    folding->fold.segments = runs - (run_distance(folding, runs - 1) == problem->span);
    TSF_TRY(tsf_scatter_open(call, folding->scatter));
    tsf_scatter_start(call, folding->scatter);
    tsf_fold_grouped(call, &folding->fold,
                     (GroupedTerms){{(char *)folding->starts, sizeof(int64_t)},
                                    {order->words, order->width},
                                    order->position_bits,
                                    hub_room});
    return TSF_OK;
}

tsf_status tsf_scatter_folded(Call *call, Scatter *scatter) {
    const ScatterProblem *problem = scatter->problem;
    const int64_t tuples = problem->at.tuples;
    PickedRows rows = {.has_indices = false};
    tsf_cut_into_rows(&problem->updates, problem->at.slice.count, &rows.matrix);
    Folding folding = {.scatter = scatter};
    folding.fold =
        (Fold){.rows = &rows,
               .terms = tuples,
               .segments = problem->span / problem->at.slice.count,
               .reduce = problem->reduce,
               .in_blocks = problem->reduce == TSF_REDUCE_MEAN,
               .skips = problem->at.skip,
               .keeps_empty = problem->target == TSF_TARGET_ZEROS && problem->include_base &&
                              problem->reduce != TSF_REDUCE_MEAN,
               .scratch = tsf_scatter_folded_scratch(call, &problem->at),
               .owner = &folding,
               .read_base = problem->include_base ? read_base : NULL,
               .write = write_touched};
    tsf_fold_prepare(call, &folding.fold);
    const bool is_direct =
        tsf_scatter_tiles_target(problem) && tsf_prefers_direct(call, &folding.fold);
    call->tuning->last_fold = is_direct ? FOLD_DIRECT : FOLD_GROUPED;
    return is_direct ? fold_by_slice(call, &folding) : fold_by_run(call, &folding);
}

/* A variance by segment. It has the runs, pieces and terms of any other segment_reduce, but a
 * thread's state is Moments, for one column. */
#ifndef TSF_CUDA_SEGMENT_MOMENTS_CUH
#define TSF_CUDA_SEGMENT_MOMENTS_CUH

#include "core/moments.h"
#include "cuda/segment/job.cuh"

namespace tsf {

using Observed = AnyTerms<OPERATION_ADD>;

template <class Index>
ON_DEVICE Moments observe_places(const SegmentFold<Index> *fold, Index begin, Index end,
                                 Index column) {
    Moments moments = {};
    for (Index next = begin; next < end; next += BATCH) {
        Index tuples[BATCH];
        load_tuples<BATCH>(&fold->plan, next, 1, end, tuples);
        Update<Observed> updates[BATCH];
        load_updates(Observed{}, fold, tuples, column, updates);
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const double term =
                plus_block(fold->element, EMPTY_TOTAL, term_in(fold, &updates[i], 0));
            const bool is_live = ((Index)i < end - next) & updates[i].is_kept;
            moments = observed(moments, term, is_live & (!fold->skips_nan | (term == term)));
            if (!updates[i].is_kept)
                note_dropped_term(fold);
        }
    }
    return moments;
}

template <class Index>
ON_DEVICE void store_spread(const SegmentFold<Index> *fold, Run<Index> run, Index column,
                            Spread spread) {
    const double value = spread_value(fold->reduce, spread, fold->job.correction);
    Partial<Index> totals = {};
    totals.kept = spread.count > 0;
    store_run(fold, run, column,
              {{converted({KIND_FLOAT, 8}, double_to_bits(value), fold->element)}}, &totals);
}

/* As fold_runs, with a slot of `pieces` for each piece and column. */
template <class Index>
static __global__ void observe_runs(BY_VALUE SegmentFold<Index> fold, Moments *pieces) {
    const Index windows = fold.partials.window_count;
    const Index count = (windows + count_runs(&fold)) * fold.columns;
    for (auto i = (Index)thread_index(); i < count; i += (Index)thread_count()) {
        const Division<Index> item = divide(i, &fold.packs);
        const Index column = item.remainder;
        const Stretch<Index> own = stretch_at(&fold, item.quotient, column == 0);
        if (own.run.cell == ~Index{0})
            continue;
        const Moments moments = observe_places(&fold, own.begin, own.end, column);
        if (own.slot == ~Index{0})
            store_spread(&fold, own.run, column, plus_moments({}, moments));
        else
            pieces[own.slot * fold.columns + column] = moments;
    }
}

/* The threads of a long run's first window merge its pieces, in order. */
template <class Index>
static __global__ void join_moments(BY_VALUE SegmentFold<Index> fold, const Moments *pieces) {
    const Index count = fold.partials.window_count * fold.columns;
    for (auto i = (Index)thread_index(); i < count; i += (Index)thread_count()) {
        const Division<Index> item = divide(i, &fold.packs);
        const Window<Index> window = fold.partials.windows[item.quotient];
        if (window.run.end == 0 || window.run.begin / SUM_BLOCK != item.quotient)
            continue;
        const Moments *column = pieces + item.remainder;
        const Index end = item.quotient + count_pieces(&fold, window.run) - 1;
        Spread total = plus_moments({}, column[window.head_slot * fold.columns]);
#pragma unroll 4
        for (Index slot = item.quotient; slot < end; slot++)
            total = plus_moments(total, column[slot * fold.columns]);
        store_spread(&fold, window.run, item.remainder, total);
    }
}

template <class Index> static void launch_moments(Gpu *gpu, SegmentFold<Index> fold) {
    const int64_t windows = fold.plan.tuples / SUM_BLOCK;
    const int64_t slots = windows + min_i64(windows, fold.job.segments);
    Moments *pieces = take<Moments>(gpu, saturating_product(slots, fold.columns));
    fold.partials.window_count = (Index)windows;
    fold.partials.windows = take<Window<Index>>(gpu, windows);
    fold.operation = OPERATION_ADD;
    fold.packs = divider_for<Index>(fold.columns);
    launch_spread(gpu, observe_runs<Index>,
                  saturating_product(windows + fold.job.segments, fold.columns), fold, pieces);
    launch(gpu, join_moments<Index>, saturating_product(windows, fold.columns), fold, pieces);
}

} // namespace tsf

#endif

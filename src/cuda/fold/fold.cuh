/* Folds each run of a plan into its cell, in input order. A thread takes one pack of columns, of a
 * short run or of a piece of a long one. totals.cuh says what a job must supply. */
#ifndef TSF_CUDA_FOLD_FOLD_CUH
#define TSF_CUDA_FOLD_FOLD_CUH

#include "cuda/fold/chains.cuh"
#include "cuda/fold/pieces.cuh"

namespace tsf {

/* Whether a fold can count its threads and its partial results in 32 bits. */
static inline bool is_fold_typed(int64_t runs, int64_t places, int64_t columns) {
    return saturating_product(runs + places / SUM_BLOCK, columns) <= MOST_TYPED;
}

/* The part of a run that the run's own threads fold. If that part is empty, the run is marked as
 * skipped. */
template <class Index, class Job>
ON_DEVICE Stretch<Index> start_of(const Folding<Index, Job> *fold, Index number) {
    Run<Index> run = run_at(fold, number);
    if (fold->long_runs == LONG_RUNS_SPLIT && count_pieces(fold, run) > 1)
        return {run, run.begin, start_of_piece(fold, run, Index{1}), head_slot(fold, run, number)};
    if (fold->long_runs == LONG_RUNS_CHAINED && run.end - run.begin >= LONG_RUN)
        run.cell = ~Index{0};
    return {run, run.begin, run.end, ~Index{0}};
}

/* A launch numbers its stretches with the windows' pieces first, and then the runs' starts. */
template <class Index, class Job>
ON_DEVICE Stretch<Index> stretch_at(const Folding<Index, Job> *fold, Index number,
                                    bool records_it) {
    const Index windows = fold->partials.window_count;
    return number < windows ? piece_in_window(fold, number, records_it)
                            : start_of(fold, (Index)(number - windows));
}

/* Given to __launch_bounds__, this lets the compiler spend registers on keeping a thread's loads in
 * flight. */
constexpr int FOLD_BLOCKS_PER_MULTIPROCESSOR = 3;

/* The long runs come first, since they take longest. */
template <class Terms, class Index, class Job>
static __global__ void __launch_bounds__(BLOCK, FOLD_BLOCKS_PER_MULTIPROCESSOR)
    fold_runs(BY_VALUE Folding<Index, Job> fold) {
    if constexpr (Job::HAS_CHAINS && !Terms::PICKS_A_TERM) {
        if (fold.long_runs == LONG_RUNS_CHAINED)
            fold_chains<Terms>(&fold);
    }
    const Index windows = fold.partials.window_count;
    const Index count = (windows + count_runs(&fold)) * fold.packs.divisor;
    for (auto i = (Index)thread_index(); i < count; i += (Index)thread_count()) {
        const Division<Index> item = divide(i, &fold.packs);
        const auto column = (Index)(item.remainder * Terms::COLUMNS);
        Stretch<Index> own = stretch_at(&fold, item.quotient, column == 0);
        if (own.run.cell == ~Index{0})
            continue;
        Totals<Terms, Index> totals = empty_totals<Terms>(&fold);
        if (own.begin == own.run.begin && own.begin < own.end)
            own.begin = open_run(&fold, own.run, column, &totals);
        fold_places(&fold, own.begin, own.end, column, &totals);
        if (own.slot == ~Index{0})
            close_run(&fold, own.run, column, &totals);
        else
            store_partial(&fold, own.slot, column, &totals);
    }
}

template <class Index, class Job>
static void launch_join(Gpu *gpu, const Folding<Index, Job> &fold) {
    const int64_t windows = fold.partials.window_count;
    const int64_t column_sets = divide_up(fold.columns, WARP);
    /* Most tasks are idle, and the kernel's registers limit it to a quarter of the device's
     * threads. An odd number of blocks keeps evenly spaced runs from falling to the same warps. */
    const int64_t blocks = min_i64(windows * column_sets / WARP, gpu->resident_blocks / 4 - 1) | 1;
    launch_blocks(gpu, join_pieces<Index, Job>, windows > 0 ? blocks : 0, BLOCK, fold,
                  divider_for<Index>(column_sets));
}

/* The plan has at most `most_runs` runs, and take_partials must have been called. Closes the index
 * check, because the same wait tells the host whether there are any pieces to join. */
template <class Terms, class Index, class Job>
static void launch_fold(Gpu *gpu, IndexCheck *check, Folding<Index, Job> fold, int64_t most_runs) {
    /* A block takes few columns of a chain, so that one run spreads over many blocks. Eight floats
     * still fill a 32-byte memory sector. */
    constexpr int MOST_PART_PACKS = Terms::COLUMNS > 1 ? 2 : 8;
    const int64_t packs = fold.columns / Terms::COLUMNS;
    fold.operation = operation_for(fold.reduce);
    fold.packs = divider_for<Index>(packs);
    fold.part_packs = 1 << bit_length((uint64_t)min_i64(packs, MOST_PART_PACKS) - 1);
    const int64_t parts = divide_up(packs, fold.part_packs);
    fold.parts = divider_for<Index>(parts);
    const int64_t most_chains =
        fold.long_runs == LONG_RUNS_CHAINED ? min_i64(fold.plan.tuples / LONG_RUN, most_runs) : 0;
    const int64_t windows = fold.partials.window_count;
    const bool asks = check->is_open;
    fold.partials.in_use = asks ? readback_address(gpu, &Readback::has_pieces) : nullptr;
    const int64_t threads = (windows + most_runs) * packs;
    if (most_chains > 0)
        launch(gpu, fold_runs<Terms, Index, Job>, max_i64(threads, most_chains * parts * BLOCK),
               fold);
    else
        launch_spread(gpu, fold_runs<Terms, Index, Job>, threads, fold);
    if (asks && !close_index_check(gpu, check).has_pieces)
        return;
    launch_join(gpu, fold);
}

} // namespace tsf

#endif

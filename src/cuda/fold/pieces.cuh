/* Splits a long run into pieces of SUM_BLOCK places, which threads fold side by side. A second
 * launch joins their partial results: by the rule for long sums, or exactly if they are not float
 * sums.
 *
 * No list of pieces is made. The plan's places are cut into windows of the same size. A run's first
 * piece, its head, goes to the run's own threads. Each later piece goes to a window whose last
 * place the run covers, and takes that window's slot. The heads' slots follow the windows'.
 *
 *   windows   |    0    |    1    |    2    |    3    |
 *   a run          [  head   |    a    |  b ]
 *   slots          a         b                                                                   */
#ifndef TSF_CUDA_FOLD_PIECES_CUH
#define TSF_CUDA_FOLD_PIECES_CUH

#include "cuda/fold/totals.cuh"

namespace tsf {

template <class Index> struct Window {
    Run<Index> run; /* empty if the window has no piece */
    Index head_slot;
};

/* Some places of a run that one thread folds. */
template <class Index> struct Stretch {
    Run<Index> run;
    Index begin;
    Index end;
    Index slot; /* all ones if the stretch is the whole run */
};

TSF_SHARED int partial_width(Element element) {
    return element.width == 8 ? 8 : 4;
}

/* Allocates the partial results of a fold that splits its long runs. The plan has at most
 * `most_runs` runs. */
template <class Index, class Job>
static void take_partials(Gpu *gpu, Folding<Index, Job> *fold, int64_t most_runs,
                          bool has_winners) {
    const int64_t windows = fold->long_runs == LONG_RUNS_SPLIT ? fold->plan.tuples / SUM_BLOCK : 0;
    const int64_t slots = windows + min_i64(windows, most_runs);
    const int64_t count = saturating_product(slots, fold->columns);
    fold->partials = {(Index)windows,
                      take<Window<Index>>(gpu, windows),
                      (char *)take_bytes(gpu, count, partial_width(fold->element)),
                      has_winners ? take<Index>(gpu, count) : nullptr,
                      take<Index>(gpu, fold->skips_nan ? count : slots),
                      nullptr};
}

template <class Index, class Job>
ON_DEVICE Index count_pieces(const Folding<Index, Job> *fold, Run<Index> run) {
    return (run.end - run.begin + fold->base_places + SUM_BLOCK - 1) / SUM_BLOCK;
}

template <class Index, class Job>
ON_DEVICE Index start_of_piece(const Folding<Index, Job> *fold, Run<Index> run, Index piece) {
    return run.begin + piece * SUM_BLOCK - fold->base_places;
}

/* The slot of a long run's first piece. The run's number and its first window both rise from one
 * long run to the next, so the lesser of the two is distinct for each. */
template <class Index, class Job>
ON_DEVICE Index head_slot(const Folding<Index, Job> *fold, Run<Index> run, Index number) {
    return fold->partials.window_count + min(number, (Index)(run.begin / SUM_BLOCK));
}

/* The piece that a window folds. The piece's run is empty if the window has no piece. */
template <class Index, class Job>
ON_DEVICE Stretch<Index> piece_in_window(const Folding<Index, Job> *fold, Index window,
                                         bool records_it) {
    const Index last = window * SUM_BLOCK + (SUM_BLOCK - 1);
    const Index number = bisect<Index>(1, count_runs(fold),
                                       [&](Index run) { return start_of_run(fold, run) <= last; }) -
                         1;
    Run<Index> run = run_at(fold, number);
    const Index piece = window - run.begin / SUM_BLOCK + 1;
    const bool has_piece = run.cell != ~Index{0} && run.begin <= last && last < run.end &&
                           piece < count_pieces(fold, run);
    if (!has_piece)
        run = {~Index{0}, 0, 0};
    if (records_it)
        fold->partials.windows[window] = {run, head_slot(fold, run, number)};
    if (records_it && has_piece && piece == 1 && fold->partials.in_use)
        *fold->partials.in_use = 1;
    const Index begin = start_of_piece(fold, run, piece);
    return {run, begin, min((Index)(begin + SUM_BLOCK), run.end), window};
}

template <class Terms, class Index, class Job>
ON_DEVICE void store_partial(const Folding<Index, Job> *fold, Index slot, Index column,
                             const Totals<Terms, Index> *totals) {
    const Partials<Index> *partials = &fold->partials;
    const Index first = slot * fold->columns + column;
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++) {
        if (partial_width(Terms::element(fold->element)) == 8)
            ((uint64_t *)partials->terms)[first + c] = totals->terms[c];
        else
            ((uint32_t *)partials->terms)[first + c] = (uint32_t)totals->terms[c];
        if (picks_a_term(Terms::operation(fold->operation)) && partials->winners)
            partials->winners[first + c] = totals->winners[c];
    }
    if (!Terms::IS_TYPED && fold->skips_nan)
        partials->kept[first] = totals->kept;
    else if (column == 0)
        partials->kept[slot] = totals->kept;
}

/* The lanes of a warp that join one column of a run. The more pieces, the more lanes. */
template <class Index> struct Joining {
    Window<Index> window;
    Index pieces;
    Index column;
    int lanes;
    int own;       /* this lane's index among those lanes */
    int first;     /* the first of those lanes, in the warp */
    int lane_step; /* the distance from one of them to the next */
};

template <class Index> using Partial = Totals<AnyTerms<ANY_OPERATION>, Index>;

/* A piece number past the run's end loads the last piece. */
template <class Index, class Job>
ON_DEVICE Partial<Index> load_partial(const Folding<Index, Job> *fold, const Joining<Index> *team,
                                      Index piece) {
    const Partials<Index> *partials = &fold->partials;
    const Index slot =
        piece == 0 ? team->window.head_slot
                   : team->window.run.begin / SUM_BLOCK + min(piece, (Index)(team->pieces - 1)) - 1;
    const Index at = slot * fold->columns + team->column;
    const uint64_t term = partial_width(fold->element) == 8 ? ((uint64_t *)partials->terms)[at]
                                                            : ((uint32_t *)partials->terms)[at];
    return {{term},
            {partials->winners ? partials->winners[at] : 0},
            partials->kept[fold->skips_nan ? at : slot]};
}

template <class Index, class Value>
ON_DEVICE Value from_lane(const Joining<Index> *team, int lane, Value value) {
    return __shfl_sync(ALL_LANES, value, team->first + lane * team->lane_step);
}

/* Adds the lanes' doubles in order. A team that is a whole warp gets an unrolled loop, since this
 * loop sets the time of the longest runs. */
template <class Index>
ON_DEVICE double plus_lanes(const Joining<Index> *team, double total, uint64_t bits) {
    if (team->lanes == WARP) {
#pragma unroll
        for (int lane = 0; lane < WARP; lane++)
            total += double_from_bits(__shfl_sync(ALL_LANES, bits, lane));
        return total;
    }
#pragma unroll 1
    for (int lane = 0; lane < team->lanes; lane++)
        total += double_from_bits(from_lane(team, lane, bits));
    return total;
}

/* The lanes load neighbouring pieces, and each adds them all in order. */
template <class Index, class Job>
ON_DEVICE double join_sums(const Folding<Index, Job> *fold, const Joining<Index> *team,
                           Index *kept) {
    double total = EMPTY_TOTAL;
    Index own_kept = 0;
    Partial<Index> next[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++)
        next[k] = load_partial(fold, team, (Index)k * team->lanes + team->own);
    for (Index first = 0; first < team->pieces; first += BATCH * team->lanes) {
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (first + k * team->lanes >= team->pieces)
                break;
            const Index piece = first + team->own + k * team->lanes;
            const double sum = plus_block(fold->element, EMPTY_TOTAL, next[k].terms[0]);
            const uint64_t bits = double_to_bits(piece < team->pieces ? sum : EMPTY_TOTAL);
            own_kept += piece < team->pieces ? next[k].kept : 0;
            next[k] = load_partial(fold, team, (Index)(piece + BATCH * team->lanes));
            total = plus_lanes(team, total, bits);
        }
    }
    for (int distance = 1; distance < team->lanes; distance *= 2)
        own_kept += from_lane(team, team->own ^ distance, own_kept);
    *kept = own_kept;
    return total;
}

template <class Index, class Job>
ON_DEVICE void join_partial(const Folding<Index, Job> *fold, Partial<Index> *totals,
                            Partial<Index> later) {
    add_term(fold, totals, 0, later.terms[0], later.winners[0], later.kept > 0);
    totals->kept += later.kept;
}

/* Each lane joins a share of the pieces, and then neighbouring lanes are joined. The first lane
 * gets the whole result. */
template <class Index, class Job>
ON_DEVICE Partial<Index> join_exactly(const Folding<Index, Job> *fold, const Joining<Index> *team) {
    constexpr int IN_FLIGHT = 2 * BATCH;
    const Index share = (team->pieces + team->lanes - 1) / team->lanes;
    const Index end = min((Index)((team->own + 1) * share), team->pieces);
    Partial<Index> totals = empty_totals<AnyTerms<ANY_OPERATION>>(fold);
    for (Index first = team->own * share; first < end; first += IN_FLIGHT) {
        Partial<Index> partials[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            partials[i] = load_partial(fold, team, (Index)(first + i));
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            if (first + i < end)
                join_partial(fold, &totals, partials[i]);
        }
    }
#pragma unroll 1
    for (int distance = 1; distance < team->lanes; distance *= 2) {
        const int other = team->own ^ distance;
        join_partial(fold, &totals,
                     {{from_lane(team, other, totals.terms[0])},
                      {from_lane(team, other, totals.winners[0])},
                      from_lane(team, other, totals.kept)});
    }
    return totals;
}

/* There is a task for each window and each set of WARP columns. So for one set of columns a run has
 * a task for each piece after its first, and up to WARP of those tasks divide the columns. */
template <class Index> struct JoinTask {
    Window<Index> window;
    Index first_column;
    int lanes; /* for each column; zero if the task is idle */
};

template <class Index, class Job>
ON_DEVICE JoinTask<Index> join_task(const Folding<Index, Job> *fold, Division<Index> number) {
    const Window<Index> window = fold->partials.windows[number.quotient];
    if (window.run.end == 0)
        return {};
    const Index later_pieces = count_pieces(fold, window.run) - 1;
    const int lane_bits = WARP - 1 - __clz((int)min(later_pieces, Index{WARP}));
    const Index rank = number.quotient - window.run.begin / SUM_BLOCK;
    const Index first_column = number.remainder * WARP + rank * (WARP >> lane_bits);
    const bool is_idle = rank >> lane_bits > 0 || first_column >= fold->columns;
    return {window, first_column, is_idle ? 0 : 1 << lane_bits};
}

template <class Index, class Job>
ON_DEVICE void join_columns(const Folding<Index, Job> *fold, JoinTask<Index> task) {
    const Run<Index> run = task.window.run;
    const int columns = WARP / task.lanes;
    const Index column = task.first_column + lane_index() % columns;
    const Joining<Index> team = {
        task.window, count_pieces(fold, run), min(column, (Index)(fold->columns - 1)),
        task.lanes,  lane_index() / columns,  lane_index() % columns,
        columns};
    const bool stores = team.own == 0 && column < fold->columns;
    if (fold->operation == OPERATION_ADD && is_float(fold->element)) {
        Partial<Index> totals = {};
        const double total = join_sums(fold, &team, &totals.kept);
        if (stores)
            store_run(fold, run, column,
                      {{long_sum_bits(fold->reduce, fold->element, total, totals.kept)}}, &totals);
    } else {
        const Partial<Index> totals = join_exactly(fold, &team);
        if (stores)
            close_run(fold, run, column, &totals);
    }
}

/* Most tasks are idle, so each lane inspects one task, and the whole warp then does the busy ones.
 * A warp's tasks lie far apart, so that one run's tasks go to different warps. */
template <class Index, class Job>
static __global__ void join_pieces(BY_VALUE Folding<Index, Job> fold, Divider<Index> column_sets) {
    const int64_t count = int64_t{fold.partials.window_count} * column_sets.divisor;
    const int64_t warps = thread_count() / WARP;
    for (int64_t first = thread_index() / WARP; first < count; first += thread_count()) {
        const auto task_of = [&](int lane) {
            return join_task(&fold, divide((Index)(first + lane * warps), &column_sets));
        };
        const bool is_busy =
            first + lane_index() * warps < count && task_of(lane_index()).lanes > 0;
        for (uint32_t busy = __ballot_sync(ALL_LANES, is_busy); busy != 0; busy &= busy - 1)
            join_columns(&fold, task_of(__ffs((int)busy) - 1));
    }
}

} // namespace tsf

#endif

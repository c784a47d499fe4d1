/* What a fold is given, and the loop in which one thread folds some places of a run.
 *
 * A job says where the terms come from and where the results go, by overloads that take its
 * Folding, some after a Terms:
 *
 *   count_runs, start_of_run, run_at   give the runs, in the order of their starts
 *   open_run            adds what precedes a run's updates, and gives the first place still to fold
 *   load_updates        starts the loads for some tuples
 *   term_in             gives one column of such an update
 *   note_dropped_term   hears that an update was not kept
 *   store_run           stores a pack of results                                                 */
#ifndef TSF_CUDA_FOLD_TOTALS_CUH
#define TSF_CUDA_FOLD_TOTALS_CUH

#include "cuda/fold/terms.cuh"
#include "cuda/scatter/plan.cuh"

namespace tsf {

template <class Index> struct Run {
    Index cell; /* all ones for the run of skipped tuples */
    Index begin;
    Index end;
};

/* How to fold a run of about LONG_RUN places or more. */
enum LongRuns {
    LONG_RUNS_WHOLE,   /* like a short one */
    LONG_RUNS_CHAINED, /* strictly in order, with a block to feed it: see chains.cuh */
    LONG_RUNS_SPLIT    /* in pieces: see pieces.cuh */
};

template <class Index> struct Window;

/* The pieces' results, each in a slot. */
template <class Index> struct Partials {
    Index window_count; /* zero unless long runs are split */
    Window<Index> *windows;
    char *terms;      /* [slots, columns], of partial_width */
    Index *winners;   /* [slots, columns]; null unless they are wanted */
    Index *kept;      /* [slots]; or if NaNs are skipped, [slots, columns] */
    unsigned *in_use; /* null, or it is set if any run is split */
};

template <class Index, class Job> struct Folding {
    Plan<Index> plan;
    Job job;
    tsf_reduce reduce;
    bool skips_nan;  /* only for terms that are not typed */
    Element element; /* of the data */
    Element reduced; /* the same, unless weights make it wider */
    Index columns;
    Index base_places; /* 1 if a base is each run's first term, and otherwise 0 */
    LongRuns long_runs;
    Partials<Index> partials;
    /* launch_fold sets the rest. */
    Operation operation;
    Divider<Index> packs; /* in a row */
    int part_packs;       /* that one block takes of a chain; it divides BLOCK */
    Divider<Index> parts;
};

template <class Terms> struct Update {
    typename Terms::Pack pack;
    typename Terms::Term weight;
    bool is_kept;
};

/* What a thread has folded. The compiler drops whatever a job does not read. */
template <class Terms, class Index> struct Totals {
    typename Terms::Term terms[Terms::COLUMNS];
    Index winners[Terms::COLUMNS]; /* the place that a min or a max took, if any term is kept */
    Index kept;
};

/* The tuples at sorted places begin, begin + step, and so on. Those from `end` repeat the last. */
template <int COUNT, class Index>
ON_DEVICE void load_tuples(const Plan<Index> *plan, Index begin, int step, Index end,
                           Index *tuples) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        tuples[i] = min((Index)(begin + i * step), (Index)(end - 1));
    if (!plan->order)
        return;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        tuples[i] = plan->order[tuples[i]];
}

template <class Terms, class Fold> ON_DEVICE uint64_t as_term(const Fold *fold, uint64_t bits) {
    return term_of(Terms::operation(fold->operation), Terms::element(fold->reduced), bits);
}

template <class Fold> ON_DEVICE bool is_nan_term(const Fold *fold, uint64_t term) {
    const Element element =
        widens(fold->operation, fold->reduced) ? weighted_element(fold->reduced) : fold->reduced;
    return (term & (sign_bit(element.width) - 1)) > infinity_bits(element);
}

template <class Terms, class Index, class Job>
ON_DEVICE Totals<Terms, Index> empty_totals(const Folding<Index, Job> *fold) {
    const uint64_t identity =
        identity_bits(Terms::operation(fold->operation), Terms::element(fold->reduced));
    Totals<Terms, Index> totals = {};
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++)
        totals.terms[c] = as_term<Terms>(fold, identity);
    return totals;
}

/* In a min or max, the first kept term wins even if it equals the identity. The caller updates
 * `totals->kept`. */
template <class Terms, class Fold, class Index>
ON_DEVICE void add_term(const Fold *fold, Totals<Terms, Index> *totals, int c, uint64_t term,
                        Index place, bool is_live) {
    const Operation operation = Terms::operation(fold->operation);
    const Element element = Terms::element(fold->reduced);
    const uint64_t earlier = totals->terms[c];
    if (picks_a_term(operation)) {
        const bool wins = is_live & ((totals->kept == 0) |
                                     prevails(operation == OPERATION_MIN, element, earlier, term));
        totals->winners[c] = wins ? place : totals->winners[c];
        totals->terms[c] = wins ? term : earlier;
    } else {
        totals->terms[c] = is_live ? combine_terms(operation, element, earlier, term) : earlier;
    }
}

template <class Terms, class Index, class Job>
ON_DEVICE void fold_places(const Folding<Index, Job> *fold, Index begin, Index end, Index column,
                           Totals<Terms, Index> *totals) {
    /* Loads that a thread starts before it uses the first. */
    constexpr int IN_FLIGHT = Terms::IS_TYPED ? 8 : BATCH;
    const Index kept_before = totals->kept;
    Index nans = 0;
    for (Index next = begin; next < end; next += IN_FLIGHT) {
        Index tuples[IN_FLIGHT];
        load_tuples<IN_FLIGHT>(&fold->plan, next, 1, end, tuples);
        Update<Terms> updates[IN_FLIGHT];
        load_updates(Terms{}, fold, tuples, column, updates);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const Index place = next + i;
            bool is_live = ((Index)i < end - next) & updates[i].is_kept;
            if (!Terms::IS_TYPED && fold->skips_nan && is_live) {
                is_live = !is_nan_term(fold, term_in(fold, &updates[i], 0));
                nans += !is_live;
            }
#pragma unroll
            for (int c = 0; c < Terms::COLUMNS; c++)
                add_term(fold, totals, c, term_in(fold, &updates[i], c), place, is_live);
            totals->kept += is_live;
        }
    }
    if (column == 0 && totals->kept - kept_before + nans != end - begin)
        note_dropped_term(fold);
}

/* Rounds and stores the totals of a whole run, unless the rule for long sums applies to it. */
template <class Terms, class Index, class Job>
ON_DEVICE void close_run(const Folding<Index, Job> *fold, Run<Index> run, Index column,
                         const Totals<Terms, Index> *totals) {
    const Operation operation = Terms::operation(fold->operation);
    const Element element = Terms::element(fold->element);
    const bool divides = operation == OPERATION_ADD && fold->reduce == TSF_REDUCE_MEAN;
    /* Weighted terms round as products do. */
    const bool is_wider = Terms::element(fold->reduced).width > element.width;
    typename Terms::Pack pack;
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++) {
        const uint64_t term =
            divides ? mean_of(element, totals->terms[c], totals->kept) : totals->terms[c];
        pack.at[c] = bits_of(is_wider ? OPERATION_MUL : operation, element, term);
    }
    store_run(fold, run, column, pack, totals);
}

} // namespace tsf

#endif

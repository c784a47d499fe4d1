/* Scatter with a reduction in input order: the choice of a plan, and its job for the fold. */
#include "cuda/scatter/fold.cuh"
#include "cuda/scatter/scatter.cuh"

namespace tsf {

struct TypedAddresses {
    Rows target;
    Rows updates;
};

ON_DEVICE char *target_address(const TypedAddresses *addresses, uint32_t cell, uint32_t column) {
    return element_address(&addresses->target, cell, column);
}

ON_DEVICE const char *update_address(const TypedAddresses *addresses, uint32_t tuple,
                                     uint32_t column) {
    return element_address(&addresses->updates, tuple, column);
}

/* Addresses is a struct with overloads of those two. */
template <class Addresses> struct Scattering {
    static constexpr bool DROPS_TERMS = false;
    Addresses addresses;
    bool include_base;
    bool is_base_zero; /* so that it need not be read */
};

template <class Index, class Addresses> using ScatterFold = Folding<Index, Scattering<Addresses>>;

template <class Index, class Addresses>
ON_DEVICE Index count_runs(const ScatterFold<Index, Addresses> *fold) {
    return (Index)*fold->plan.run_count;
}

template <class Index, class Addresses>
ON_DEVICE Run<Index> run_at(const ScatterFold<Index, Addresses> *fold, Index number) {
    const Plan<Index> *plan = &fold->plan;
    const Index begin = plan->starts[number];
    const Index end = number + 1 < *plan->run_count ? plan->starts[number + 1] : plan->tuples;
    return {plan->cells[begin], begin, end};
}

/* The old values, or else the first update. */
template <class Terms, class Index, class Addresses>
ON_DEVICE typename Terms::Pack load_first(const ScatterFold<Index, Addresses> *fold, Run<Index> run,
                                          Index column) {
    const Scattering<Addresses> *job = &fold->job;
    if (job->include_base && job->is_base_zero)
        return {};
    if (job->include_base)
        return Terms::load(target_address(&job->addresses, run.cell, column), fold->element);
    const Index tuple = fold->plan.order ? fold->plan.order[run.begin] : run.begin;
    return Terms::load(update_address(&job->addresses, tuple, column), fold->element);
}

template <class Terms, class Index, class Addresses>
ON_DEVICE Index open_run(Terms, const ScatterFold<Index, Addresses> *fold, Run<Index> run,
                         Index column, Totals<Terms, Index> *totals) {
    const typename Terms::Pack pack = load_first<Terms>(fold, run, column);
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++)
        totals->terms[c] = as_term<Terms>(fold, pack.at[c]);
    return run.begin + !fold->job.include_base;
}

template <class Terms, class Index, class Addresses, int COUNT>
ON_DEVICE void load_updates(Terms, const ScatterFold<Index, Addresses> *fold,
                            const Index (&tuples)[COUNT], Index column, Update<Terms> *updates) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const char *address = update_address(&fold->job.addresses, tuples[i], column);
        updates[i] = {Terms::load(address, fold->element), 0, true};
    }
}

template <class Terms, class Index, class Addresses>
ON_DEVICE uint64_t term_in(const ScatterFold<Index, Addresses> *fold, const Update<Terms> *update,
                           int c) {
    return as_term<Terms>(fold, update->pack.at[c]);
}

template <class Terms, class Index, class Addresses>
ON_DEVICE void close_run(const ScatterFold<Index, Addresses> *fold, Run<Index> run, Index column,
                         const Totals<Terms, Index> *totals) {
    const Index count = run.end - run.begin + fold->job.include_base;
    typename Terms::Pack pack;
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++)
        pack.at[c] = finish_term<Terms>(fold, totals->terms[c], count);
    Terms::store(target_address(&fold->job.addresses, run.cell, column), fold->element, pack);
}

template <class Terms, class Index, class Addresses>
static void fold_cells(Gpu *gpu, const ScatterProblem *problem, const Plan<Index> &plan,
                       const Addresses &addresses, int64_t most_runs) {
    ScatterFold<Index, Addresses> fold = {};
    fold.plan = plan;
    fold.job = {addresses, problem->include_base, problem->target == TSF_TARGET_ZEROS};
    fold.reduce = problem->reduce;
    fold.element = fold.reduced = problem->updates.element;
    launch_fold<Terms>(gpu, fold, problem->at.slice.count, most_runs);
}

static Access access_of(const Scatter *job) {
    const int width = job->problem->updates.element.width;
    if (!is_aligned(job->target_rows.data, width) || !is_aligned(job->update_rows.data, width))
        return ACCESS_BYTES;
    return job->pack_bytes == VECTOR_BYTES ? ACCESS_VECTORS : ACCESS_ELEMENTS;
}

static Plan<uint32_t> plan_typed(Gpu *gpu, Scatter *job, Rows *updates) {
    const bool carries =
        row_bytes_of(job) == sizeof(uint32_t) && job->pack_bytes == sizeof(uint32_t);
    Plan<uint32_t> plan = sort_typed(gpu, &job->check, &job->cells, carries ? updates : nullptr);
    list_runs(gpu, &plan);
    return plan;
}

static bool reduce_typed(Gpu *gpu, Scatter *job, bool in_block) {
    const ScatterProblem *problem = job->problem;
    TypedAddresses addresses = {job->target_rows, job->update_rows};
    const Plan<uint32_t> plan = in_block ? plan_in_block(gpu, &job->check, &job->cells, true)
                                         : plan_typed(gpu, job, &addresses.updates);
    if (!start_target(gpu, job))
        return true;
    /* One run is for the skipped tuples. */
    const int64_t most_runs = min_i64(plan.tuples, job->cells.count + 1);
    with_terms(
        operation_for(problem->reduce), problem->updates.element, access_of(job),
        [&](auto terms) { fold_cells<decltype(terms)>(gpu, problem, plan, addresses, most_runs); });
    return true;
}

static void reduce_generic(Gpu *gpu, Scatter *job) {
    const GenericScatter generic = start_generic(gpu, job);
    Plan<int64_t> plan = sort_generic(gpu, &generic.places, generic.lowest, job->problem->span);
    list_runs(gpu, &plan);
    if (start_target(gpu, job))
        fold_cells<AnyTerms<ANY_OPERATION>>(gpu, job->problem, plan, generic, plan.tuples);
}

void reduce_cells(Gpu *gpu, Scatter *job) {
    const int64_t tuples = job->cells.tuples.count;
    const bool is_typed = job->has_rows && job->problem->updates.layout.count <= MOST_TYPED;
    if (!try_path(gpu, is_typed && fits_one_block(gpu, tuples),
                  [&] { return reduce_typed(gpu, job, true); }) &&
        !try_path(gpu, is_typed, [&] { return reduce_typed(gpu, job, false); }))
        reduce_generic(gpu, job);
}

} // namespace tsf

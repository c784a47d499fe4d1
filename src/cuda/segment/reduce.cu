/* segment_reduce: a plan from the ids or the offsets, and then the fold. */
#include <limits>

#include "cuda/offsets.cuh"
#include "cuda/segment/call.cuh"
#include "cuda/segment/groups.cuh"
#include "cuda/segment/moments.cuh"

namespace tsf {

static bool make_typed_sources(SegmentCall *call) {
    const SegmentReduceProblem *problem = call->problem;
    return make_typed_picks(&call->typed.picks, &problem->rows) &&
           is_fold_typed(problem->segments, problem->terms, call->columns) &&
           (problem->heads == 0 ||
            rows_of_view(&call->typed.weights, &problem->weights, problem->heads));
}

static int result_width(const SegmentReduceProblem *problem) {
    return problem->reduce == TSF_REDUCE_COUNT ? problem->fill_width : term_element(problem).width;
}

static Fill fills_of(const SegmentReduceProblem *problem) {
    const int width = result_width(problem);
    Fill fills = {};
    memcpy(&fills.word[0], &problem->fill, (size_t)width);
    memcpy(&fills.word[1], (const char *)&problem->fill + problem->fill_width - width,
           (size_t)width);
    return fills;
}

/* A float product rounds at each term, in order. */
static bool splits_long_runs(const SegmentReduceProblem *problem) {
    return problem->reduce != TSF_REDUCE_MUL || !is_float(term_element(problem));
}

/* Sets up the whole fold except `job.sources`. */
template <class Index>
static SegmentFold<Index> folding_of(Gpu *gpu, SegmentCall *call, const Plan<Index> &plan) {
    const SegmentReduceProblem *problem = call->problem;
    const Element element = term_element(problem);
    const bool has_weights = problem->heads > 0;
    SegmentFold<Index> fold = {};
    fold.plan = plan;
    fold.job = {{},
                (Index)problem->segments,
                (Index)(problem->must_end ? plan.tuples : 0),
                !problem->rows.has_indices && !has_weights,
                has_weights,
                !has_weights || problem->weights.element.width == weighted_element(element).width,
                divider_for<Index>(call->head_columns),
                fills_of(problem),
                call->result,
                output_of(problem->positions),
                take_alarm(gpu, &call->check, 1),
                nullptr,
                problem->rows.matrix.element,
                result_width(problem),
                problem->correction};
    fold.skips_nan = problem->skips_nan;
    fold.reduce = problem->reduce;
    fold.element = element;
    fold.reduced = has_weights ? weighted_element(element) : element;
    fold.columns = (Index)call->columns;
    fold.long_runs = splits_long_runs(problem) ? LONG_RUNS_SPLIT : LONG_RUNS_WHOLE;
    if (!is_spread(problem->reduce))
        take_partials(gpu, &fold, problem->segments, problem->positions != nullptr);
    return fold;
}

/* A plan without starts leaves the fold to read and check the offsets. */
static void fold_segments(Gpu *gpu, SegmentCall *call, const Plan<uint32_t> &plan) {
    SegmentFold<uint32_t> fold = folding_of(gpu, call, plan);
    fold.job.sources = call->typed;
    if (plan.starts)
        fold.job.sources.starts = {
            {(char *)plan.starts, sizeof *plan.starts, 0}, false, plan.tuples};
    else
        fold.job.offset_alarm = take_alarm(gpu, &call->check);
    if (is_spread(fold.reduce))
        return launch_moments(gpu, fold);
    with_terms(operation_for(fold.reduce), fold.element, access_of(call), [&](auto terms) {
        launch_fold<decltype(terms)>(gpu, &call->check, fold, call->problem->segments);
    });
}

static void fold_segments(Gpu *gpu, SegmentCall *call, const Plan<int64_t> &plan) {
    const SegmentReduceProblem *problem = call->problem;
    SegmentFold<int64_t> fold = folding_of(gpu, call, plan);
    fold.job.sources = {generic_picks(&problem->rows),
                        problem->heads > 0 ? problem->weights : View{}, problem->heads};
    if (is_spread(fold.reduce))
        return launch_moments(gpu, fold);
    launch_fold<AnyTerms<ANY_OPERATION>>(gpu, &call->check, fold, problem->segments);
}

template <class Index> static bool reduce_by_offsets(Gpu *gpu, SegmentCall *call) {
    const SegmentReduceProblem *problem = call->problem;
    Plan<Index> plan = {};
    plan.tuples =
        (Index)min_i64(problem->terms, std::numeric_limits<std::make_signed_t<Index>>::max());
    /* Offsets need no mending if bad ones fail the call, and if long runs are split, which bounds
     * the work for any offsets. */
    const bool needs_no_mending =
        sizeof(Index) == sizeof(uint32_t) && call->check.is_open && splits_long_runs(problem) &&
        make_typed_list(&call->typed.starts, &problem->grouping, problem->terms);
    if (!needs_no_mending) {
        plan.starts = take<Index>(gpu, problem->segments + 1);
        mend_offsets(gpu, {problem->grouping, problem->terms, output_to(plan.starts), nullptr,
                           take_alarm(gpu, &call->check), problem->must_end});
    }
    fold_segments(gpu, call, plan);
    return true;
}

template <class Index> static void reduce_by_ids(Gpu *gpu, SegmentCall *call, Plan<Index> plan) {
    plan.starts = take<Index>(gpu, call->problem->segments + 1);
    bound_runs(gpu, plan, call->problem->segments, output_to(plan.starts), {});
    fold_segments(gpu, call, plan);
}

/* Rows of four bytes are sorted along with their ids, if the fold needs no index, weight or
 * position. Null otherwise. */
static Rows *carried_rows(SegmentCall *call) {
    const SegmentReduceProblem *problem = call->problem;
    Rows *matrix = &call->typed.picks.matrix;
    const int width = problem->rows.matrix.element.width;
    const bool is_plain = !problem->rows.has_indices && problem->heads == 0 && !problem->positions;
    const bool are_words =
        call->columns == 1 && width == sizeof(uint32_t) && is_aligned(matrix->data, width);
    return is_plain && are_words ? matrix : nullptr;
}

static void reduce_segments(Gpu *gpu, SegmentCall *call) {
    const bool is_typed = make_typed_sources(call);
    if (call->problem->has_ids && is_typed && !gpu->is_bounding && sum_atomically(gpu, call))
        return;
    if (call->problem->has_ids)
        with_sorted_ids(gpu, &call->check, is_typed, carried_rows(call),
                        [&](const auto &plan) { reduce_by_ids(gpu, call, plan); });
    else if (!try_path(gpu, is_typed, [&] { return reduce_by_offsets<uint32_t>(gpu, call); }))
        reduce_by_offsets<int64_t>(gpu, call);
}

void solve_segment_reduce(Gpu *gpu, const SegmentReduceProblem *problem) {
    const Addressing grouping = addressing_of_list(
        &problem->grouping, problem->has_ids ? problem->segments : problem->terms + 1,
        problem->skip);
    const Addressing indices = addressing_of(&problem->rows, problem->skip);
    SegmentCall call = {};
    call.problem = problem;
    call.check = open_index_check(gpu, &grouping, &indices, !problem->has_ids, problem->must_end);
    call.columns = problem->rows.matrix.inner.count;
    call.head_columns = call.columns / max_i64(problem->heads, 1);
    call.result = output_of(problem->result).data;
    if (problem->segments > 0 && call.columns > 0)
        reduce_segments(gpu, &call);
    close_index_check(gpu, &call.check);
}

} // namespace tsf

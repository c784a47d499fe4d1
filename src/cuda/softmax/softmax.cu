/* segment_softmax and its gradient: a plan from the ids or the offsets, and then the passes. */
#include "cuda/offsets.cuh"
#include "cuda/segment/groups.cuh"
#include "cuda/softmax/passes.cuh"

namespace tsf {

struct SoftmaxCall {
    const SoftmaxProblem *problem;
    IndexCheck check;
    char *result;
    GenericOperands generic;
    TypedOperands typed;
};

static bool make_typed_operands(SoftmaxCall *call) {
    const SoftmaxProblem *problem = call->problem;
    const int64_t terms = problem->x.along.count;
    const int64_t columns = problem->x.inner.count;
    const uintptr_t addresses =
        (uintptr_t)problem->x.data | (uintptr_t)problem->gradient.data | (uintptr_t)call->result;
    return addresses % problem->x.element.width == 0 && terms <= MOST_TYPED - SUM_BLOCK &&
           is_fold_typed(problem->segments, terms, columns) &&
           rows_of_view(&call->typed.x, &call->generic.x, columns) &&
           rows_of_view(&call->typed.gradient, &call->generic.gradient, columns) &&
           make_typed_list(&call->typed.order, problem->has_order ? &problem->order : nullptr,
                           terms - 1);
}

template <class Index> using PassKernel = void (*)(SoftmaxFold<Index>, SoftmaxPass);

template <Kind KIND, class Bits, class Real> static PassKernel<uint32_t> typed_kernel() {
    return normalise_runs<TypedTerms<OPERATION_ADD, KIND, Bits, 1>, Real, uint32_t>;
}

/* Each of these two sets the fold's operands. */
static PassKernel<uint32_t> choose_kernel(const SoftmaxCall *call, SoftmaxFold<uint32_t> *fold) {
    const Element element = fold->job.element;
    fold->job.operands = call->typed;
    if (element.kind == KIND_BFLOAT)
        return typed_kernel<KIND_BFLOAT, uint16_t, float>();
    if (element.width == 2)
        return typed_kernel<KIND_FLOAT, uint16_t, float>();
    return element.width == 4 ? typed_kernel<KIND_FLOAT, uint32_t, float>()
                              : typed_kernel<KIND_FLOAT, uint64_t, double>();
}

static PassKernel<int64_t> choose_kernel(const SoftmaxCall *call, SoftmaxFold<int64_t> *fold) {
    fold->job.operands = call->generic;
    return fold->element.width == 8 ? normalise_runs<AnyTerms<OPERATION_ADD>, double, int64_t>
                                    : normalise_runs<AnyTerms<OPERATION_ADD>, float, int64_t>;
}

template <class Index> static void normalise(Gpu *gpu, SoftmaxCall *call, const Plan<Index> &plan) {
    const SoftmaxProblem *problem = call->problem;
    const int64_t columns = problem->x.inner.count;
    SoftmaxFold<Index> fold = {};
    fold.plan = plan;
    fold.job.kind = problem->kind;
    fold.job.element = problem->x.element;
    fold.job.segments = (Index)problem->segments;
    fold.job.result = call->result;
    fold.job.order_alarm = take_alarm(gpu, &call->check, 1);
    fold.element = fold.reduced = weighted_element(problem->x.element);
    fold.columns = (Index)columns;
    fold.packs = divider_for<Index>(columns);
    fold.long_runs = LONG_RUNS_SPLIT;
    take_partials(gpu, &fold, problem->segments, false);
    const int64_t windows = fold.partials.window_count;
    for (char **rows : {&fold.job.tops, &fold.job.totals})
        *rows = (char *)take_bytes(gpu, saturating_product(windows, columns), fold.element.width);
    const PassKernel<Index> kernel = choose_kernel(call, &fold);
    if (!problem->has_ids || problem->skip)
        launch_one_wave(gpu, fill_dropped<Index>, saturating_product(plan.tuples, columns), fold,
                        problem->has_order);
    if (problem->segments == 0)
        return;

    /* The wait for the index check also tells the host whether any run is long. */
    const bool asks = call->check.is_open;
    const int64_t threads = saturating_product(windows + problem->segments, columns);
    fold.partials.in_use = asks ? readback_address(gpu, &Readback::has_pieces) : nullptr;
    launch_spread(gpu, kernel, threads, fold, first_pass(problem->kind));
    if (windows == 0 || (asks && !close_index_check(gpu, &call->check).has_pieces))
        return;
    for (int pass = first_pass(problem->kind); pass < PASS_RESULTS; pass++) {
        fold.reduce = pass == PASS_TOPS ? TSF_REDUCE_MAX : TSF_REDUCE_ADD;
        fold.operation = operation_for(fold.reduce);
        launch_join(gpu, fold);
        launch_spread(gpu, kernel, threads, fold, (SoftmaxPass)(pass + 1));
    }
}

template <class Index> static bool normalise_by_offsets(Gpu *gpu, SoftmaxCall *call) {
    const SoftmaxProblem *problem = call->problem;
    const int64_t terms = problem->x.along.count;
    Plan<Index> plan = {};
    plan.tuples = sizeof(Index) == 8 ? (Index)terms : typed_count(terms);
    plan.starts = take<Index>(gpu, problem->segments + 1);
    mend_offsets(gpu, {problem->grouping, terms, output_to(plan.starts), nullptr,
                       take_alarm(gpu, &call->check), problem->must_end});
    normalise(gpu, call, plan);
    return true;
}

template <class Index> static void normalise_by_ids(Gpu *gpu, SoftmaxCall *call, Plan<Index> plan) {
    plan.starts = take<Index>(gpu, call->problem->segments + 1);
    bound_runs(gpu, plan, call->problem->segments, output_to(plan.starts), {});
    normalise(gpu, call, plan);
}

static void normalise_segments(Gpu *gpu, SoftmaxCall *call) {
    const SoftmaxProblem *problem = call->problem;
    tsf_view_elements(&call->generic.x, &problem->x);
    tsf_view_elements(&call->generic.gradient, &problem->gradient);
    call->generic.has_order = problem->has_order;
    if (problem->has_order)
        call->generic.order = problem->order;
    const bool is_typed = make_typed_operands(call);
    if (problem->has_ids)
        with_sorted_ids(gpu, &call->check, is_typed, nullptr,
                        [&](const auto &plan) { normalise_by_ids(gpu, call, plan); });
    else if (!try_path(gpu, is_typed, [&] { return normalise_by_offsets<uint32_t>(gpu, call); }))
        normalise_by_offsets<int64_t>(gpu, call);
}

void solve_softmax(Gpu *gpu, const SoftmaxProblem *problem) {
    const int64_t terms = problem->x.along.count;
    const Addressing grouping = addressing_of_list(
        &problem->grouping, problem->has_ids ? problem->segments : terms + 1, problem->skip);
    const Addressing order =
        addressing_of_list(problem->has_order ? &problem->order : nullptr, terms, problem->skip);
    SoftmaxCall call = {};
    call.problem = problem;
    call.check = open_index_check(gpu, &grouping, &order, !problem->has_ids, problem->must_end);
    call.result = output_of(problem->result).data;
    if (terms > 0 && problem->x.inner.count > 0)
        normalise_segments(gpu, &call);
    close_index_check(gpu, &call.check);
}

} // namespace tsf

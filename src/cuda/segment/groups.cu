#include "cuda/segment/groups.cuh"

#include <type_traits>

namespace tsf {

/* By bisection, so that a long stretch of empty groups costs no thread more than another. */
template <class Index> ON_DEVICE Index start_of_group(const Plan<Index> *plan, Index group) {
    using Unsigned = std::make_unsigned_t<Index>;
    return bisect<Index>(0, plan->tuples,
                         [&](Index at) { return (Unsigned)plan->cells[at] < (Unsigned)group; });
}

template <class Index>
static __global__ void bound_groups(BY_VALUE Plan<Index> plan, Index bound_count, Output bounds,
                                    Index listed, Output order) {
    for (auto group = (Index)thread_index(); group < bound_count; group += (Index)thread_count()) {
        const Index start = start_of_group(&plan, group);
        store_number(bounds, group, start);
        if (plan.tuples - start >= LONG_RUN && plan.cells[start + LONG_RUN - 1] == group)
            plan.long_runs[atomicAdd(plan.long_run_count, 1U)] = group;
    }
    for (auto place = (Index)thread_index(); place < listed; place += (Index)thread_count()) {
        const int64_t tuple = plan.order ? plan.order[place] : place;
        store_number(order, place, plan.cells[place] == ~Index{0} ? -1 : tuple);
    }
}

template <class Index>
void describe_sorted_ids(Gpu *gpu, const Plan<Index> &plan, int64_t groups, Output bounds,
                         Output order) {
    const int64_t bound_count = bounds.data ? groups + 1 : 0;
    const Index listed = order.data ? plan.tuples : 0;
    launch(gpu, bound_groups<Index>, max_i64(bound_count, listed), plan, (Index)bound_count, bounds,
           listed, order);
}

template void describe_sorted_ids(Gpu *, const Plan<uint32_t> &, int64_t, Output, Output);
template void describe_sorted_ids(Gpu *, const Plan<int64_t> &, int64_t, Output, Output);

void solve_group(Gpu *gpu, const GroupProblem *problem) {
    const Addressing ids = addressing_of_list(&problem->ids, problem->groups, problem->skip);
    IndexCheck check = open_index_check(gpu, &ids);
    with_sorted_ids(gpu, &check, true, nullptr, [&](const auto &plan) {
        describe_sorted_ids(gpu, plan, problem->groups, output_of(problem->offsets),
                            output_of(problem->order));
    });
    close_index_check(gpu, &check);
}

} // namespace tsf

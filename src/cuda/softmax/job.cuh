/* A softmax as a job for the fold's pieces. Run g is segment g. The fold joins the pieces of a long
 * run, and leaves the joined row at the window in which the run starts. */
#ifndef TSF_CUDA_SOFTMAX_JOB_CUH
#define TSF_CUDA_SOFTMAX_JOB_CUH

#include "core/softmax.h"
#include "cuda/fold/fold.cuh"
#include "cuda/segment/picks.cuh"

namespace tsf {

struct TypedOperands {
    Rows x;
    Rows gradient;
    TypedList order;
};

struct GenericOperands {
    View x; /* [terms, columns], like `gradient` */
    View gradient;
    bool has_order;
    View order;
};

template <class Index> struct Normalising {
    std::conditional_t<sizeof(Index) == 8, GenericOperands, TypedOperands> operands;
    SoftmaxKind kind;
    Element element; /* of the operands and the result; the fold's is that of the terms */
    Index segments;
    char *result;
    char *tops; /* [windows, columns], like `totals` */
    char *totals;
    unsigned *order_alarm;
};

template <class Index> using SoftmaxFold = Folding<Index, Normalising<Index>>;

template <class Index> ON_DEVICE Index count_runs(const SoftmaxFold<Index> *fold) {
    return fold->job.segments;
}

template <class Index> ON_DEVICE Index start_of_run(const SoftmaxFold<Index> *fold, Index number) {
    return fold->plan.starts[number];
}

template <class Index> ON_DEVICE Run<Index> run_at(const SoftmaxFold<Index> *fold, Index number) {
    const Index begin = fold->plan.starts[number];
    const Index end = fold->plan.starts[number + 1];
    return {begin < end ? number : ~Index{0}, begin, end};
}

/* Where a long run's top or total lies in `rows`. */
template <class Index>
ON_DEVICE char *joined_address(const SoftmaxFold<Index> *fold, char *rows, Run<Index> run,
                               Index column) {
    return rows + ((int64_t)(run.begin / SUM_BLOCK) * fold->columns + column) * fold->element.width;
}

template <class Terms, class Index>
ON_DEVICE void store_run(const SoftmaxFold<Index> *fold, Run<Index> run, Index column,
                         typename Terms::Pack pack, const Totals<Terms, Index> *) {
    char *rows = fold->operation == OPERATION_MAX ? fold->job.tops : fold->job.totals;
    Terms::store(joined_address(fold, rows, run, column), fold->element, pack);
}

/* A term that is not kept comes out as one that can be read. */
template <int COUNT>
ON_DEVICE void find_terms(const SoftmaxFold<uint32_t> *fold, const uint32_t *places,
                          uint32_t *terms, bool *is_kept) {
    load_listed<COUNT>(&fold->job.operands.order, places, terms, is_kept);
}

template <int COUNT>
ON_DEVICE void find_terms(const SoftmaxFold<int64_t> *fold, const int64_t *places, int64_t *terms,
                          bool *is_kept) {
    const GenericOperands *operands = &fold->job.operands;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const int64_t term =
            operands->has_order ? load_index(&operands->order, places[i]) : places[i];
        is_kept[i] = checked_index(term, fold->plan.tuples, false) >= 0;
        terms[i] = is_kept[i] ? term : 0;
    }
}

ON_DEVICE const char *operand_address(const Rows *operand, uint32_t, uint32_t term,
                                      uint32_t column) {
    return element_address(operand, term, column);
}

ON_DEVICE const char *operand_address(const View *operand, int64_t columns, int64_t term,
                                      int64_t column) {
    return address_of(operand, term * columns + column);
}

} // namespace tsf

#endif

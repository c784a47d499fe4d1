/* What the ways to do segment_reduce share. */
#ifndef TSF_CUDA_SEGMENT_CALL_CUH
#define TSF_CUDA_SEGMENT_CALL_CUH

#include "cuda/segment/job.cuh"

namespace tsf {

struct SegmentCall {
    const SegmentReduceProblem *problem;
    IndexCheck check;
    int64_t columns;
    int64_t head_columns;
    char *result;
    TypedSources typed;
};

static inline Access access_of(const SegmentCall *call) {
    const SegmentReduceProblem *problem = call->problem;
    const int width = problem->rows.matrix.element.width;
    const bool can_weigh =
        problem->heads == 0 || (operation_for(problem->reduce) == OPERATION_ADD &&
                                is_aligned(problem->weights.data, problem->weights.element.width));
    const bool is_plain =
        problem->converted.width == 0 && !problem->skips_nan && problem->reduce != TSF_REDUCE_COUNT;
    if (!is_plain || !can_weigh || !is_aligned(call->result, width))
        return ACCESS_BYTES;
    const Access access = access_to(&call->typed.picks.matrix, call->head_columns, width);
    return access == ACCESS_VECTORS && !is_aligned(call->result, VECTOR_BYTES) ? ACCESS_ELEMENTS
                                                                               : access;
}

/* For a typed call with ids. Returns false, having done nothing, if the order of the terms matters,
 * or atomics cannot do it or would be slower. */
bool sum_atomically(Gpu *gpu, SegmentCall *call);

} // namespace tsf

#endif

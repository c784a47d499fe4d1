/* A segment sum by ids that needs no order, and so no sort. */
#include "cuda/scatter/atomic.cuh"

#include "cuda/segment/call.cuh"

namespace tsf {

template <class Pack> struct SegmentSum {
    TypedSources sources;
    Divider<uint32_t> head_packs;
    Rows result;
    unsigned *index_alarm;
};

template <class Pack> struct Summand {
    bool is_kept;
    Pack pack;
};

template <class Number> ON_DEVICE Number weighted(Number term, const char *weight) {
    return term * __ldg((const Number *)weight);
}

ON_DEVICE float4 weighted(float4 term, const char *weight) {
    const float factor = __ldg((const float *)weight);
    return {term.x * factor, term.y * factor, term.z * factor, term.w * factor};
}

template <class Pack> ON_DEVICE Summand<Pack> load_piece(const SegmentSum<Pack> *job, Piece piece) {
    const TypedSources *sources = &job->sources;
    uint32_t row = 0;
    bool is_kept = false;
    pick_rows<1>(&sources->picks, &piece.tuple, &row, &is_kept);
    const Pack pack = __ldg(pack_address<Pack>(&sources->picks.matrix, row, piece.pack));
    const uint32_t head = divide(piece.pack, &job->head_packs).quotient;
    return {is_kept, sources->weights.data
                         ? weighted(pack, weight_address(sources, piece.tuple, head))
                         : pack};
}

template <class Pack>
ON_DEVICE void finish_piece(const SegmentSum<Pack> *job, Piece piece, Summand<Pack> summand) {
    if (!summand.is_kept && job->index_alarm)
        *job->index_alarm = 1;
    if (summand.is_kept && piece.cell != NONE)
        add_to(pack_address<Pack>(&job->result, piece.cell, piece.pack), summand.pack);
}

bool sum_atomically(Gpu *gpu, SegmentCall *call) {
    const SegmentReduceProblem *problem = call->problem;
    const Element element = problem->rows.matrix.element;
    const Cells cells = cells_of(&call->check);
    const int64_t row_bytes = call->columns * element.width;
    const Access access = access_of(call);
    Rows result;
    if (problem->reduce != TSF_REDUCE_ADD || !has_atomic_sum(element, problem->any_order) ||
        !is_zero_fill(problem->fill) || !problem->result || !cells.are_typed ||
        access == ACCESS_BYTES || call->typed.picks.matrix.column_step != (uint32_t)element.width ||
        (problem->heads > 0 && problem->weights.element.width != element.width) ||
        problem->terms * call->columns > MOST_TYPED ||
        !make_rows(&result, call->result, element.width, call->columns, 1) ||
        is_folding_quicker(gpu, &cells, row_bytes))
        return false;
    set_bytes(gpu, call->result, 0, problem->segments, row_bytes);
    with_atomic_pack(gpu, element, access == ACCESS_VECTORS, [&](auto pack) {
        const auto pack_columns = (int64_t)sizeof pack / element.width;
        for_each_piece(gpu, &call->check, &cells, call->columns / pack_columns,
                       SegmentSum<decltype(pack)>{
                           call->typed, divider_for<uint32_t>(call->head_columns / pack_columns),
                           result, take_alarm(gpu, &call->check, 1)});
    });
    return true;
}

} // namespace tsf

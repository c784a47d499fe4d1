/* segment_reduce as a job for the fold. Run g of its plan is segment g, even if that is empty, and
 * ends where the next starts. */
#ifndef TSF_CUDA_SEGMENT_JOB_CUH
#define TSF_CUDA_SEGMENT_JOB_CUH

#include "core/cast.h"
#include "cuda/fold/fold.cuh"
#include "cuda/segment/picks.cuh"

namespace tsf {

struct TypedSources {
    TypedPicks picks;
    Rows weights;
    TypedList starts; /* the plan's, or the caller's own offsets, which nothing has checked */
};

struct GenericSources {
    GenericPicks picks;
    View weights;
    int64_t heads;
};

ON_DEVICE const char *weight_address(const TypedSources *sources, uint32_t term, uint32_t head) {
    return element_address(&sources->weights, term, head);
}

ON_DEVICE const char *weight_address(const GenericSources *sources, int64_t term, int64_t head) {
    return address_of(&sources->weights, term * sources->heads + head);
}

template <class Index> struct Segmenting {
    static constexpr bool HAS_CHAINS = false;
    std::conditional_t<sizeof(Index) == 8, GenericSources, TypedSources> sources;
    Index segments;
    Index least_end; /* of the last segment */
    bool is_plain;   /* it has neither indices nor weights */
    bool has_weights;
    bool has_wide_weights; /* the weights have the terms' type, not 16 bits; true without weights */
    Divider<Index> head_columns;
    Fill fills;   /* a word for the even columns, and one for the odd */
    char *result; /* may be null */
    Output positions;
    unsigned *index_alarm;
    unsigned *offset_alarm;
    /* These are only for terms that are not typed. */
    Element source; /* of the rows, which are converted to the fold's element */
    int result_width;
    double correction;
};

template <class Index> using SegmentFold = Folding<Index, Segmenting<Index>>;

template <class Index> ON_DEVICE Index count_runs(const SegmentFold<Index> *fold) {
    return fold->job.segments;
}

ON_DEVICE int64_t start_of_run(const SegmentFold<int64_t> *fold, int64_t number) {
    return fold->plan.starts[number];
}

ON_DEVICE Run<int64_t> run_at(const SegmentFold<int64_t> *fold, int64_t number) {
    return {number, fold->plan.starts[number], fold->plan.starts[number + 1]};
}

ON_DEVICE uint32_t start_of_run(const SegmentFold<uint32_t> *fold, uint32_t number) {
    uint32_t start = 0;
    bool is_valid = false;
    load_listed<1>(&fold->job.sources.starts, &number, &start, &is_valid);
    return start;
}

ON_DEVICE Run<uint32_t> run_at(const SegmentFold<uint32_t> *fold, uint32_t number) {
    const uint32_t numbers[] = {number, number + 1};
    uint32_t bounds[2];
    bool is_valid[2];
    load_listed<2>(&fold->job.sources.starts, numbers, bounds, is_valid);
    const bool ends_early = (number + 1 == fold->job.segments) & (bounds[1] < fold->job.least_end);
    if (ends_early && fold->job.offset_alarm)
        *fold->job.offset_alarm = 1;
    if (is_valid[0] & is_valid[1] & (bounds[0] <= bounds[1]))
        return {number, bounds[0], bounds[1]};
    /* Even mended offsets may decrease, if another stream changed them meanwhile. */
    if (fold->job.offset_alarm)
        *fold->job.offset_alarm = 1;
    return {NONE, 0, 0};
}

template <class Terms, class Index>
ON_DEVICE Index open_run(const SegmentFold<Index> *, Run<Index> run, Index,
                         Totals<Terms, Index> *) {
    return run.begin;
}

/* A typed sum always multiplies, if only by one. A typed min or max is given no weights. */
template <class Terms, class Index> ON_DEVICE bool multiplies(const SegmentFold<Index> *fold) {
    return Terms::IS_TYPED ? Terms::operation(fold->operation) == OPERATION_ADD
                           : fold->job.has_weights;
}

template <class Terms, class Index>
ON_DEVICE Element weight_element(const SegmentFold<Index> *fold) {
    const Element element = Terms::element(fold->element);
    return fold->job.has_wide_weights ? weighted_element(element) : element;
}

template <class Terms, class Index>
ON_DEVICE typename Terms::Term load_weight(const SegmentFold<Index> *fold, Index term, Index head) {
    using Term = typename Terms::Term;
    const Element element = Terms::element(fold->element);
    const char *address = weight_address(&fold->job.sources, term, head);
    if (!multiplies<Terms>(fold) || !fold->job.has_weights)
        return (Term)identity_bits(OPERATION_MUL, weighted_element(element));
    if (!Terms::IS_TYPED)
        return (Term)load_bits(address, weight_element<Terms>(fold).width);
    return element.width > 2 || fold->job.has_wide_weights ? __ldg((const Term *)address)
                                                           : __ldg((const uint16_t *)address);
}

template <class Terms, class Index, int COUNT>
ON_DEVICE void load_updates(Terms, const SegmentFold<Index> *fold, const Index (&tuples)[COUNT],
                            Index column, Update<Terms> *updates) {
    const auto *picks = &fold->job.sources.picks;
    /* A separate loop for plain terms, since this loop sets the time of a few long segments. */
    if (Terms::IS_TYPED && fold->job.is_plain) {
        const uint64_t one =
            identity_bits(OPERATION_MUL, weighted_element(Terms::element(fold->element)));
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            updates[i] = {load_picked<Terms>(picks, fold->element, tuples[i], column, true),
                          (typename Terms::Term)one, true};
        return;
    }
    const Index head = divide(column, &fold->job.head_columns).quotient;
    Index rows[COUNT];
    bool is_kept[COUNT];
    pick_rows<COUNT>(picks, tuples, rows, is_kept);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        updates[i].weight = load_weight<Terms>(fold, tuples[i], head);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        updates[i].pack = load_picked<Terms>(picks, fold->job.source, rows[i], column, is_kept[i]);
        updates[i].is_kept = is_kept[i];
    }
}

template <class Terms, class Index>
ON_DEVICE uint64_t term_in(const SegmentFold<Index> *fold, const Update<Terms> *update, int c) {
    const Element element = Terms::element(fold->element);
    const Element source = fold->job.source;
    const bool converts = !Terms::IS_TYPED && !same_element(source, element);
    const uint64_t bits =
        converts ? converted(source, update->pack.at[c], element) : update->pack.at[c];
    if (!multiplies<Terms>(fold))
        return as_term<Terms>(fold, bits);
    const uint64_t weight = fold->job.has_wide_weights
                                ? update->weight
                                : term_of(OPERATION_MUL, element, update->weight);
    return weighted_term(element, bits, weighted_element(element), weight);
}

template <class Index> ON_DEVICE void note_dropped_term(const SegmentFold<Index> *fold) {
    if (fold->job.index_alarm)
        *fold->job.index_alarm = 1;
}

template <class Terms, class Index>
ON_DEVICE void store_winners(const SegmentFold<Index> *fold, int64_t first,
                             const Totals<Terms, Index> *totals) {
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++) {
        const Index place = totals->winners[c];
        int64_t term = -1;
        if (totals->kept > 0)
            term = fold->plan.order ? fold->plan.order[place] : place;
        store_number(fold->job.positions, first + c, term);
    }
}

template <class Terms, class Index>
ON_DEVICE void store_run(const SegmentFold<Index> *fold, Run<Index> run, Index column,
                         typename Terms::Pack pack, const Totals<Terms, Index> *totals) {
    const Segmenting<Index> *job = &fold->job;
    const Operation operation = Terms::operation(fold->operation);
    const auto first = (int64_t)((uint64_t)run.cell * fold->columns + column);
#pragma unroll
    for (int c = 0; c < Terms::COLUMNS; c++) {
        const bool is_odd = (Terms::COLUMNS > 1 ? c : column) % 2;
        const uint64_t fill = is_odd ? job->fills.word[1] : job->fills.word[0];
        if (!Terms::IS_TYPED && fold->reduce == TSF_REDUCE_COUNT)
            pack.at[c] = totals->kept;
        pack.at[c] = totals->kept > 0 ? pack.at[c] : fill;
    }
    const Element stored = Terms::element({fold->element.kind, job->result_width});
    if (job->result)
        Terms::store(job->result + first * stored.width, stored, pack);
    if (picks_a_term(operation) && job->positions.data)
        store_winners(fold, first, totals);
}

} // namespace tsf

#endif

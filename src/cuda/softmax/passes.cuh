/* The passes of core/softmax.h. A thread takes one column of a short run, and does all three; or of
 * one piece of a long run, and does one in each launch. */
#ifndef TSF_CUDA_SOFTMAX_PASSES_CUH
#define TSF_CUDA_SOFTMAX_PASSES_CUH

#include "cuda/softmax/job.cuh"

namespace tsf {

template <class Real> ON_DEVICE Real real_of(Element element, uint64_t bits) {
    return sizeof(Real) == 8 ? (Real)double_from_bits(bits) : (Real)float_of(element, bits);
}

template <class Real> ON_DEVICE uint64_t bits_for(Element element, Real value) {
    return sizeof(Real) == 8 ? double_to_bits(value)
                             : bits_of(OPERATION_ADD, element, float_to_bits((float)value));
}

/* Calls visit(term, x, gradient) for each place of a stretch that is kept, in order. */
template <class Terms, class Real, class Index, class Visit>
ON_DEVICE void visit_terms(const SoftmaxFold<Index> *fold, const Stretch<Index> *own, Index column,
                           Visit visit) {
    /* Loads that a thread starts before it uses the first. */
    constexpr int IN_FLIGHT = Terms::IS_TYPED ? BATCH : 1;
    const Normalising<Index> *job = &fold->job;
    const Element element = Terms::element(job->element);
    const auto load = [&](const auto *operand, Index term) {
        return Terms::load(operand_address(operand, fold->columns, term, column), element).at[0];
    };
    for (Index next = own->begin; next < own->end; next += IN_FLIGHT) {
        Index places[IN_FLIGHT];
        Index terms[IN_FLIGHT];
        bool is_kept[IN_FLIGHT];
        uint64_t x[IN_FLIGHT];
        uint64_t gradient[IN_FLIGHT];
        load_tuples<IN_FLIGHT>(&fold->plan, next, 1, own->end, places);
        find_terms<IN_FLIGHT>(fold, places, terms, is_kept);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            x[i] = load(&job->operands.x, terms[i]);
            gradient[i] =
                has_two_operands(job->kind) ? load(&job->operands.gradient, terms[i]) : x[i];
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            if (!is_kept[i] && job->order_alarm)
                *job->order_alarm = 1;
            if (is_kept[i] && (Index)i < own->end - next)
                visit(terms[i], real_of<Real>(element, x[i]), real_of<Real>(element, gradient[i]));
        }
    }
}

/* Calls core/softmax.h's function for the type Real. */
#define FORMULA(name, ...)                                                                         \
    (sizeof(Real) == 8 ? (Real)name##_f64(__VA_ARGS__) : (Real)name##_f32(__VA_ARGS__))

template <class Terms, class Real, class Index>
ON_DEVICE void take_passes(const SoftmaxFold<Index> *fold, SoftmaxPass pass,
                           const Stretch<Index> *own, Index column) {
    const Normalising<Index> *job = &fold->job;
    const SoftmaxKind kind = job->kind;
    const Element element = Terms::element(job->element);
    const bool is_whole = own->slot == ~Index{0};
    Real top = FORMULA(first_top, );
    Real total = 0;
    if (!is_gradient(kind) && (is_whole || pass == PASS_TOPS))
        visit_terms<Terms, Real>(fold, own, column,
                                 [&](Index, Real x, Real) { top = FORMULA(raised_top, top, x); });
    else if (!is_gradient(kind))
        top = *(const Real *)joined_address(fold, job->tops, own->run, column);

    if (is_whole || pass == PASS_SUMS)
        visit_terms<Terms, Real>(fold, own, column, [&](Index, Real x, Real gradient) {
            total += FORMULA(addend, kind, x, gradient, top);
        });
    else if (pass == PASS_RESULTS)
        total = *(const Real *)joined_address(fold, job->totals, own->run, column);

    if (!is_whole && pass != PASS_RESULTS) {
        const Partial<Index> partial = {
            {bits_for(fold->element, pass == PASS_TOPS ? top : total)}, {}, 1};
        store_partial(fold, own->slot, column, &partial);
        return;
    }
    const Real settled = FORMULA(settled_total, kind, total);
    visit_terms<Terms, Real>(fold, own, column, [&](Index term, Real x, Real gradient) {
        const Real addend = kind == SOFTMAX_PLAIN ? FORMULA(addend, SOFTMAX_PLAIN, x, x, top) : 0;
        typename Terms::Pack pack;
        pack.at[0] = bits_for(element, FORMULA(finished, kind, x, gradient, addend, top, settled));
        Terms::store(job->result + ((int64_t)term * fold->columns + column) * element.width,
                     element, pack);
    });
}

#undef FORMULA

/* The first launch does the short runs too. */
template <class Terms, class Real, class Index>
static __global__ void __launch_bounds__(BLOCK)
    normalise_runs(BY_VALUE SoftmaxFold<Index> fold, SoftmaxPass pass) {
    const bool is_first = pass == first_pass(fold.job.kind);
    const Index windows = fold.partials.window_count;
    const Index count = (windows + count_runs(&fold)) * fold.columns;
    for (auto i = (Index)thread_index(); i < count; i += (Index)thread_count()) {
        const Division<Index> item = divide(i, &fold.packs);
        const Stretch<Index> own =
            stretch_at(&fold, item.quotient, is_first && item.remainder == 0);
        if (own.run.cell != ~Index{0} && (is_first || own.slot != ~Index{0}))
            take_passes<Terms, Real>(&fold, pass, &own, item.remainder);
    }
}

/* Gives the terms that may be in no segment their result: all of them if `may_miss_any`, or if some
 * are in no run of a plan that has an order. */
template <class Index>
static __global__ void fill_dropped(BY_VALUE SoftmaxFold<Index> fold, bool may_miss_any) {
    const Normalising<Index> *job = &fold.job;
    const int64_t count = (int64_t)fold.plan.tuples * fold.columns;
    const int64_t end = (int64_t)fold.plan.starts[job->segments] * fold.columns;
    const int64_t begin = may_miss_any || (fold.plan.order && end < count)
                              ? end
                              : (int64_t)fold.plan.starts[0] * fold.columns;
    for (int64_t i = thread_index(); i < count - (end - begin); i += thread_count())
        store_bits(job->result + (i < begin ? i : i + end - begin) * job->element.width,
                   job->element.width, dropped_result(job->kind, job->element));
}

} // namespace tsf

#endif

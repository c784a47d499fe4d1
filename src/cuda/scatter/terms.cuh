/* The arithmetic of reductions. A term is an element's bits, widened to the type it is reduced in.
 * The intrinsics round to nearest even and are never fused. */
#ifndef TSF_CUDA_SCATTER_TERMS_CUH
#define TSF_CUDA_SCATTER_TERMS_CUH

#include "core/half.h"
#include "cuda/device.cuh"

namespace tsf {

enum Operation {
    ADD_FLOAT,
    MUL_FLOAT,
    ADD_DOUBLE,
    MUL_DOUBLE,
    ADD_INTEGER,
    MUL_INTEGER,
    LEAST,
    MOST
};

static inline Operation operation_for(tsf_reduce reduce, Element element) {
    const bool is_product = reduce == TSF_REDUCE_MUL;
    if (reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX)
        return reduce == TSF_REDUCE_MIN ? LEAST : MOST;
    if (element.kind == KIND_BOOL)
        return is_product ? LEAST : MOST;
    if (is_integer(element))
        return is_product ? MUL_INTEGER : ADD_INTEGER;
    if (element.width == 8)
        return is_product ? MUL_DOUBLE : ADD_DOUBLE;
    return is_product ? MUL_FLOAT : ADD_FLOAT;
}

ON_DEVICE float as_float(uint64_t term) {
    return __uint_as_float((uint32_t)term);
}

ON_DEVICE double as_double(uint64_t term) {
    return __longlong_as_double((long long)term);
}

ON_DEVICE uint64_t as_term(float number) {
    return __float_as_uint(number);
}

ON_DEVICE uint64_t as_term(double number) {
    return (uint64_t)__double_as_longlong(number);
}

ON_DEVICE bool widens(Operation operation, Element element) {
    return (operation == ADD_FLOAT || operation == MUL_FLOAT) && element.width == 2;
}

ON_DEVICE uint64_t term_of(Operation operation, Element element, uint64_t bits) {
    if (widens(operation, element))
        return as_term(half_to_float(element.kind, (uint16_t)bits));
    return (operation == LEAST || operation == MOST) && element.kind == KIND_BOOL ? bits != 0
                                                                                  : bits;
}

ON_DEVICE uint64_t bits_of(Operation operation, Element element, uint64_t term) {
    return widens(operation, element) ? float_to_half(element.kind, as_float(term)) : term;
}

ON_DEVICE uint64_t extreme(Operation operation, Element element, uint64_t earlier, uint64_t later) {
    const uint64_t earlier_key = element_key(element, earlier);
    const uint64_t later_key = element_key(element, later);
    const uint64_t nan = all_ones(element.width);
    if (is_float(element) && (earlier_key == nan || later_key == nan))
        return earlier_key == nan ? earlier : later;
    return (operation == LEAST ? later_key < earlier_key : later_key > earlier_key) ? later
                                                                                    : earlier;
}

ON_DEVICE uint64_t combine(Operation operation, Element element, uint64_t earlier, uint64_t later) {
    switch (operation) {
    case ADD_FLOAT:
        return as_term(__fadd_rn(as_float(earlier), as_float(later)));
    case MUL_FLOAT:
        return as_term(__fmul_rn(as_float(earlier), as_float(later)));
    case ADD_DOUBLE:
        return as_term(__dadd_rn(as_double(earlier), as_double(later)));
    case MUL_DOUBLE:
        return as_term(__dmul_rn(as_double(earlier), as_double(later)));
    case ADD_INTEGER:
        return earlier + later;
    case MUL_INTEGER:
        return earlier * later;
    default:
        return extreme(operation, element, earlier, later);
    }
}

ON_DEVICE uint64_t mean_of(Operation operation, uint64_t sum, int64_t terms) {
    return operation == ADD_DOUBLE ? as_term(__ddiv_rn(as_double(sum), (double)terms))
                                   : as_term(__fdiv_rn(as_float(sum), (float)terms));
}

} // namespace tsf

#endif

/* What each reduction means, for every device.
 *
 *   element --term_of--> term --combine_terms, in order--> term [--mean_of--] --bits_of--> element
 *
 * A term is an element's bits in the type that it is reduced in: float for sums and products of
 * 16-bit floats, 0 or 1 for a bool, and otherwise the element itself. Each function folds to a few
 * instructions if its operation and element are constants. No switch here has a default, so the
 * compiler names each place that a new reduction must reach. */
#ifndef TSF_CORE_REDUCTION_H
#define TSF_CORE_REDUCTION_H

#include "core/half.h"

typedef enum Operation {
    OPERATION_OVERWRITE,
    OPERATION_ADD,
    OPERATION_MUL,
    OPERATION_MIN,
    OPERATION_MAX,
    OPERATION_UNKNOWN /* operators refuse it, so no back end meets it */
} Operation;

/* A mean adds, and then takes mean_of the sum. A count and a variance go through a sum's blocks. */
TSF_SHARED Operation operation_for(tsf_reduce reduce) {
    switch (reduce) {
    case TSF_REDUCE_NONE:
        return OPERATION_OVERWRITE;
    case TSF_REDUCE_ADD:
    case TSF_REDUCE_MEAN:
    case TSF_REDUCE_COUNT:
    case TSF_REDUCE_VAR:
    case TSF_REDUCE_STD:
        return OPERATION_ADD;
    case TSF_REDUCE_MUL:
        return OPERATION_MUL;
    case TSF_REDUCE_MIN:
        return OPERATION_MIN;
    case TSF_REDUCE_MAX:
        return OPERATION_MAX;
    }
    return OPERATION_UNKNOWN;
}

/* Whether terms are wider than elements, so that a cell cannot hold a partial result. */
TSF_SHARED bool widens(Operation operation, Element element) {
    return (operation == OPERATION_ADD || operation == OPERATION_MUL) && is_float(element) &&
           element.width == 2;
}

TSF_SHARED int term_width(Operation operation, Element element) {
    return widens(operation, element) ? 4 : element.width;
}

TSF_SHARED uint64_t term_of(Operation operation, Element element, uint64_t bits) {
    if (widens(operation, element))
        return float_to_bits(half_to_float(element.kind, (uint16_t)bits));
    return element.kind == KIND_BOOL && operation != OPERATION_OVERWRITE ? bits != 0 : bits;
}

/* Only the element's own bytes count: an integer sum or product may have carried past them. */
TSF_SHARED uint64_t bits_of(Operation operation, Element element, uint64_t term) {
    if (widens(operation, element))
        return float_to_half(element.kind, float_from_bits((uint32_t)term));
    return term;
}

TSF_SHARED uint64_t sum_or_product(bool is_sum, Element element, uint64_t earlier, uint64_t later) {
    if (element.kind == KIND_BOOL)
        return is_sum ? earlier | later : earlier & later;
    if (element.kind == KIND_TIME && (earlier == NAT_BITS || later == NAT_BITS))
        return NAT_BITS;
    if (!is_float(element))
        return is_sum ? earlier + later : earlier * later;
    if (element.width == 8) {
        const double a = double_from_bits(earlier);
        const double b = double_from_bits(later);
        return double_to_bits(is_sum ? a + b : a * b);
    }
    const float a = float_from_bits((uint32_t)earlier);
    const float b = float_from_bits((uint32_t)later);
    return float_to_bits(is_sum ? a + b : a * b);
}

/* An element times its weight, as a term. A 16-bit float's product is a float whatever the
 * operation, so it is reduced in the type that weighted_element gives, and rounds once with
 * float_to_half. */
TSF_SHARED Element weighted_element(Element element) {
    const Element single = {KIND_FLOAT, 4};
    return is_float(element) && element.width == 2 ? single : element;
}

TSF_SHARED uint64_t weighted_term(Element element, uint64_t bits, Element weight_element,
                                  uint64_t weight) {
    const uint64_t product = sum_or_product(false, element, term_of(OPERATION_MUL, element, bits),
                                            term_of(OPERATION_MUL, weight_element, weight));
    return product & all_ones(weighted_element(element).width);
}

/* Whether `later` is the new minimum or maximum. The earlier term wins a tie, and the first NaN
 * wins outright. Written with & so that a loop of these has no branch, and vectorises. */
TSF_SHARED bool prevails(bool is_min, Element element, uint64_t earlier, uint64_t later) {
    if (element.kind == KIND_TIME && is_min)
        return (int64_t)later < (int64_t)earlier;
    if (!is_float(element)) {
        const uint64_t a = element_key(element, earlier);
        const uint64_t b = element_key(element, later);
        return is_min ? b < a : b > a;
    }
    if (element.width == 8) {
        const double a = double_from_bits(earlier);
        const double b = double_from_bits(later);
        return (a == a) & ((is_min ? b >= a : b <= a) == 0);
    }
    if (element.width == 2) {
        const int infinity = (int)infinity_bits(element);
        const int a = (int)(earlier & INT16_MAX);
        const int b = (int)(later & INT16_MAX);
        const int rise = ((int16_t)later < 0 ? -b : b) - ((int16_t)earlier < 0 ? -a : a);
        return (a <= infinity) & ((b > infinity) | (is_min ? rise < 0 : rise > 0));
    }
    const float a = float_from_bits((uint32_t)earlier);
    const float b = float_from_bits((uint32_t)later);
    return (a == a) & ((is_min ? b >= a : b <= a) == 0);
}

TSF_SHARED uint64_t combine_terms(Operation operation, Element element, uint64_t earlier,
                                  uint64_t later) {
    switch (operation) {
    case OPERATION_ADD:
    case OPERATION_MUL:
        return sum_or_product(operation == OPERATION_ADD, element, earlier, later);
    case OPERATION_MIN:
    case OPERATION_MAX:
        return prevails(operation == OPERATION_MIN, element, earlier, later) ? later : earlier;
    case OPERATION_OVERWRITE:
        return later;
    case OPERATION_UNKNOWN:
        break;
    }
    return earlier;
}

/* Of floats only. */
TSF_SHARED uint64_t mean_of(Element element, uint64_t sum, int64_t count) {
    if (element.width == 8)
        return double_to_bits(double_from_bits(sum) / (double)count);
    return float_to_bits(float_from_bits((uint32_t)sum) / (float)count);
}

/* Long sums. Where a problem asks for it, a float sum with more than SUM_BLOCK terms is cut into
 * blocks of that many, counted from its first. A skipped term keeps its place.
 *
 *   terms --combine_terms--> block's sum --plus_block, in order--> total --long_sum_bits--> element
 *
 * A block's sum starts from identity_bits and the total from EMPTY_TOTAL. Both are -0.0, so a block
 * with no kept term changes nothing. */
enum { SUM_BLOCK = 256 };

#define EMPTY_TOTAL (-0.0)

/* `element` is the data's or the terms': a block's sum is a double only for 8-byte floats. */
TSF_SHARED double plus_block(Element element, double total, uint64_t block_sum) {
    return total + (element.width == 8 ? double_from_bits(block_sum)
                                       : (double)float_from_bits((uint32_t)block_sum));
}

/* `element` is the result's, and `kept` the number of terms that were not skipped. */
TSF_SHARED uint64_t long_sum_bits(tsf_reduce reduce, Element element, double total, int64_t kept) {
    const double value = reduce == TSF_REDUCE_MEAN ? total / (double)kept : total;
    if (element.width == 2)
        return double_to_half(element.kind, value);
    return element.width == 8 ? double_to_bits(value) : float_to_bits((float)value);
}

/* The operation's identity element: combining it with a term gives that term. */
TSF_SHARED uint64_t identity_bits(Operation operation, Element element) {
    const uint64_t sign = sign_bit(element.width);
    const bool is_time = element.kind == KIND_TIME;
    const uint64_t least = element.kind == KIND_SIGNED || is_time ? sign : 0;
    const uint64_t infinity = infinity_bits(element);
    switch (operation) {
    case OPERATION_ADD:
        return is_float(element) ? sign : 0;
    case OPERATION_MUL:
        /* The exponent of one is that of infinity without its highest bit. */
        return is_float(element) ? infinity & ~(sign >> 1) : 1;
    case OPERATION_MIN:
        /* Every true byte ties with 1, and the identity wins a tie, so it must be 1 itself. */
        if (element.kind == KIND_BOOL)
            return 1;
        return is_float(element) ? infinity : all_ones(element.width) ^ least;
    case OPERATION_MAX:
        return is_float(element) ? sign | infinity : least + is_time;
    case OPERATION_OVERWRITE:
    case OPERATION_UNKNOWN:
        break;
    }
    return 0;
}

#endif

/* What a softmax problem computes, and in which passes. core/softmax.h has the meanings. */
#ifndef TSF_CORE_SOFTMAX_KINDS_H
#define TSF_CORE_SOFTMAX_KINDS_H

#include "core/base.h"

typedef enum SoftmaxKind {
    SOFTMAX_PLAIN,
    SOFTMAX_LOG,
    /* For these two, x is the softmax's result. */
    SOFTMAX_GRADIENT,
    SOFTMAX_LOG_GRADIENT,
    /* Each term gets the total of the gradient, and x is the gradient too. */
    SOFTMAX_GRADIENT_SUMS
} SoftmaxKind;

TSF_SHARED bool is_gradient(SoftmaxKind kind) {
    return kind >= SOFTMAX_GRADIENT;
}

TSF_SHARED bool has_two_operands(SoftmaxKind kind) {
    return kind == SOFTMAX_GRADIENT || kind == SOFTMAX_LOG_GRADIENT;
}

typedef enum SoftmaxPass { PASS_TOPS, PASS_SUMS, PASS_RESULTS } SoftmaxPass;

TSF_SHARED SoftmaxPass first_pass(SoftmaxKind kind) {
    return is_gradient(kind) ? PASS_SUMS : PASS_TOPS;
}

#endif

/* Only a call of several chunks merges the work of several threads, and the conformance suite draws
 * few of those. These are all that large, and each runs under every strategy. */
#include "cpu_support.h"

enum { TWO_CHUNKS = 1 << 17, LARGEST_COUNT = 220000 };

static int strategies_of(Operator op) {
    if (is_in_family(op, DEDUPE_FAMILY))
        return DEDUPE_STRATEGY_COUNT;
    if (is_in_family(op, SCATTER_FAMILY))
        return SCATTER_STRATEGY_COUNT;
    if (op == OP_SEGMENT_REDUCE)
        return FOLD_STRATEGY_COUNT;
    return op == OP_TOP_K ? TOP_K_STRATEGY_COUNT : 1;
}

static void check_every_strategy(tsf_context *context, const Case *call, Choices *choices) {
    Tuning *tuning = tsf_context_tuning(context);
    Case repeatable = *call;
    if (is_in_place(call))
        repeatable.settings.target = TSF_TARGET_COPY;
    Trial trial;
    trial_start(&trial, &repeatable, NEWLY_MADE, choices);
    for (int strategy = 0; strategy < strategies_of(call->op); strategy++) {
        CHECK_OK(context, tsf_context_set_threads(context, choose_between(choices, 2, 5)));
        tuning->dedupe = (DedupeStrategy)(strategy % DEDUPE_STRATEGY_COUNT);
        tuning->scatter = (ScatterStrategy)(strategy % SCATTER_STRATEGY_COUNT);
        tuning->top_k = (TopKStrategy)(strategy % TOP_K_STRATEGY_COUNT);
        if (call->op == OP_SEGMENT_REDUCE)
            tuning->fold = (FoldStrategy)strategy;
        trial_check(&trial, context, invoke(context, &trial.arguments));
        for (int i = 0; i < MAX_OUTPUTS; i++)
            tsf_tensor_free(context, &trial.outputs[i].made);
    }
    trial_end(&trial, context);
}

static void check_large(Family family, int64_t cases) {
    for_each_large_case((Series){family, cases, LARGEST_COUNT}, TWO_CHUNKS, check_every_strategy);
}

TEST(chunks_select) {
    check_large(SELECT_FAMILY, 45);
}

TEST(chunks_dedupe) {
    check_large(DEDUPE_FAMILY, 80);
}

TEST(chunks_scatter) {
    check_large(SCATTER_FAMILY, 40);
}

TEST(chunks_segment) {
    check_large(SEGMENT_FAMILY, 40);
}

TEST(chunks_softmax) {
    check_large(SOFTMAX_FAMILY, 20);
}

TEST(chunks_sort) {
    check_large(SORT_FAMILY, 40);
}

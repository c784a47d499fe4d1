/* Only a call of several chunks merges the work of several threads, and the conformance suite draws
 * few of those. These are all that large, and each runs under every strategy. */
#include "cpu_support.h"
#include "harness/key_table.h"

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

/* Each insert takes several rounds on all the threads, and its later rounds meet the keys of its
 * earlier ones. A table with a capacity fills up on the way. */
TEST(chunks_key_table) {
    enum { ITEMS = 160000, DISTINCT = 90000 };
    for (int variant = 0; variant < 4; variant++) {
        const int64_t columns = 1 + variant % 2;
        Array x = new_array(INT64, (Shape){2, {ITEMS, columns}});
        for (int64_t i = 0; i < x.count; i++)
            set_bits(&x, i, scramble((uint64_t)(i / columns)) % DISTINCT << 32);
        const Array first = items_between(&x, true, 0, 100);
        tsf_context *context = create_context_with_threads(2 + variant / 2);
        ModelTable model = {.options.rows = 1};
        if (variant >= 2)
            model.options.capacity = tsf_some(DISTINCT * 2 / 3);
        CHECK_OK(context, model_create(context, &model, &first, NULL));
        CHECK_OK(context, model_insert(context, &model, &x, NULL, NULL));
        CHECK_OK(context, model_look_up(context, &model, &x, NULL));
        model_check_keys(context, &model, NULL);
        tsf_key_table_destroy(context, model.table);
        tsf_context_destroy(context);
    }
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

/* Rows that lie scattered over more than the cache holds are prefetched. */
TEST(chunks_softmax_of_far_rows) {
    enum { TERMS = 28000, COLUMNS = 19, SEGMENTS = 3000 };
    Array x = new_array(FLOAT64, (Shape){2, {TERMS, COLUMNS}});
    Array ids = new_array(INT32, vector_shape(TERMS));
    for (int64_t i = 0; i < x.count; i++)
        set_number(&x, i, scramble((uint64_t)i) % 8);
    for (int64_t i = 0; i < TERMS; i++)
        set_number(&ids, i, scramble((uint64_t)i) % SEGMENTS);
    tsf_context *context = create_context_with_threads(2);
    check_plainly(context,
                  &(Case){OP_SEGMENT_SOFTMAX, {x, ids}, {.num_segments = tsf_some(SEGMENTS)}});
    tsf_context_destroy(context);
}

TEST(chunks_sort) {
    check_large(SORT_FAMILY, 40);
}

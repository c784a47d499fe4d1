/* The stated limits on scratch memory. These ask the workspace query, which workspace.c shows to be
 * an upper bound. */
#include "cpu_support.h"

enum {
    MANY = 1 << 26,
    THREADS = 2,
    OVERHEAD = 1 << 20 /* for tables and buffers whose size does not follow the input's */
};

static void check_limit(Operator op, Settings settings, const tsf_tensor *const inputs[MAX_INPUTS],
                        int64_t limit) {
    tsf_context *context = create_context_with_threads(THREADS);
    const Options options = options_for(op, &settings, inputs);
    Arguments arguments = arguments_for(op, &settings);
    arguments.options = &options;
    for (int i = 0; i < MAX_INPUTS; i++)
        arguments.inputs[i] = inputs[i];
    tsf_tensor results[MAX_OUTPUTS];
    const int wanted = settings.reduce == TSF_REDUCE_VAR ? 1 : MAX_OUTPUTS;
    for (int i = 0; i < wanted && settings.target != TSF_TARGET_IN_PLACE; i++)
        arguments.outputs[i] = tsf_output_new(&results[i]);

    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    CHECK_OK(context, invoke(context, &arguments));
    const size_t bytes = tsf_context_end_workspace_query(context);
    if (bytes > (size_t)(limit + OVERHEAD))
        FAIL("%s may need %zu bytes, but its limit is %zu", operator_facts[op].name, bytes,
             (size_t)limit);
    tsf_context_destroy(context);
}

TEST(scratch_is_audited_without_a_workspace) {
    tsf_context *context = create_context_with_threads(THREADS);
    const Case call = threaded_case();
    check_plainly(context, &call);
    CHECK(audited_scratch_bytes() > call.inputs[0].count / 8);
    tsf_context_destroy(context);
}

TEST(scratch_for_selecting_is_a_bit_for_each_element) {
    tsf_tensor x = TENSOR(NULL, FLOAT32, 1 << 13, MANY >> 13);
    const tsf_tensor condition = TENSOR(NULL, BOOL, MANY);
    int64_t transposed[] = {1, 1 << 13};
    const Settings defaults = {0};
    for (int strided = 0; strided < 2; strided++) {
        x.strides = strided ? transposed : NULL;
        for (Operator op = OP_NONZERO; op <= OP_MASKED_SELECT; op++)
            check_limit(op, defaults, INPUTS(op == OP_COMPRESS ? &condition : &x, &x), MANY / 8);
    }
}

TEST(scratch_for_deduping_is_32_bytes_for_each_element) {
    const int64_t limit = INT64_C(32) * MANY;
    const tsf_tensor x = TENSOR(NULL, INT64, MANY);
    for (tsf_order order = TSF_ORDER_SORTED; order <= TSF_ORDER_CONSECUTIVE; order++) {
        check_limit(OP_UNIQUE, (Settings){.order = order}, INPUTS(&x), limit);
        check_limit(OP_UNIQUE, (Settings){.order = order}, INPUTS(&x, &TENSOR(NULL, BOOL, MANY)),
                    limit);
        check_limit(OP_UNIQUE, (Settings){.axis = tsf_some(0), .order = order},
                    INPUTS(&TENSOR(NULL, INT64, MANY / 2, 2)), limit);
    }
    const Settings defaults = {0};
    check_limit(OP_UNIQUE_WITH_PAD, defaults, INPUTS(&x), limit);
    check_limit(OP_UNIQUE_WITH_PAD, defaults, INPUTS(&TENSOR(NULL, INT64, 2, MANY / 2)), limit);
    check_limit(OP_UNIQUE_SEGMENTS, defaults, INPUTS(&x, &TENSOR(NULL, INT64, 1000)), limit);
    check_limit(OP_SET_SIZE, (Settings){.shape = {2, {1000, MANY}}},
                INPUTS(&TENSOR(NULL, INT64, MANY, 2), &x), limit);
}

TEST(scratch_for_lookups_and_unordered_sets_is_34_bytes_for_each_element) {
    const int64_t limit = INT64_C(34) * MANY;
    const tsf_tensor half = TENSOR(NULL, INT64, MANY / 2);
    check_limit(OP_INDEX_OF, (Settings){0}, INPUTS(&half, &half), limit);
    check_limit(OP_ISIN, (Settings){0}, INPUTS(&half, &half), limit);
    check_limit(OP_SET_SIZE, (Settings){.any_order = true, .shape = {2, {1000, MANY}}},
                INPUTS(&TENSOR(NULL, INT64, MANY, 2), &TENSOR(NULL, INT64, MANY)), limit);
}

TEST(scratch_for_set_size_follows_the_entries) {
    for (int any_order = 0; any_order < 2; any_order++)
        check_limit(OP_SET_SIZE,
                    (Settings){.any_order = any_order, .shape = {3, {MANY, 100, MANY}}},
                    INPUTS(&TENSOR(NULL, INT64, 100, 3), &TENSOR(NULL, INT64, 100)), 0);
}

TEST(scratch_in_place_follows_the_updates) {
    for (int i = INTEGER_TYPES + 1; i < NUMERIC_TYPES; i++) {
        const tsf_dtype type = element_types[i].type;
        Settings settings = {.target = TSF_TARGET_IN_PLACE};
        for (; settings.reduce <= TSF_REDUCE_MEAN; settings.reduce++) {
            settings.include_base = tsf_some(settings.reduce % 2);
            check_limit(OP_SCATTER, settings,
                        INPUTS(&TENSOR(NULL, type, MANY, 16), &TENSOR(NULL, INT64, 100),
                               &TENSOR(NULL, type, 100, 16)),
                        0);
        }
    }
}

TEST(scratch_for_top_k_follows_k_and_the_elements) {
    const tsf_tensor x = TENSOR(NULL, FLOAT32, MANY);
    for (int64_t k = 1; k <= MANY; k *= 4) {
        const int64_t by_k = k * 256 * THREADS, by_elements = INT64_C(67) * MANY;
        check_limit(OP_TOP_K, (Settings){.k = k}, INPUTS(&x),
                    by_k < by_elements ? by_k : by_elements);
    }
}

TEST(scratch_for_gathering_does_not_copy_the_data) {
    tsf_tensor data = TENSOR(NULL, FLOAT32, MANY, 16);
    data.strides = (int64_t[]){1, MANY};
    check_limit(OP_GATHER, (Settings){0}, INPUTS(&data, &TENSOR(NULL, INT32, 100)), 0);
}

TEST(scratch_for_a_softmax_is_the_offsets_and_a_row_for_each_block) {
    const int64_t segments = MANY / 1000;
    const tsf_tensor x = TENSOR(NULL, FLOAT32, MANY, 8);
    const tsf_tensor list = TENSOR(NULL, INT64, MANY);
    const tsf_tensor offsets = TENSOR(NULL, INT64, segments + 1);
    const int64_t limit = 8 * segments + MANY / 256 * 32;
    const Settings settings = {.num_segments = tsf_some(segments)};
    check_limit(OP_SEGMENT_SOFTMAX, settings, INPUTS(&x, NULL, &offsets, &list), limit);
    check_limit(OP_SOFTMAX_GRADIENT, settings, INPUTS(&x, NULL, &offsets, &list, &x), limit);
    check_limit(OP_SEGMENT_SOFTMAX, settings, INPUTS(&x, &list), limit + INT64_C(32) * MANY);
}

/* Each row is 4 KiB, so a copy of the terms would be far past these limits. */
TEST(scratch_for_segments_holds_indices_and_no_terms) {
    const int64_t terms = MANY / 16;
    const tsf_tensor data = TENSOR(NULL, FLOAT32, terms, 1024);
    const tsf_tensor list = TENSOR(NULL, INT64, terms);
    const tsf_tensor weights = TENSOR(NULL, FLOAT32, terms);
    const Settings settings = {.num_segments = tsf_some(terms - 1), .reduce = TSF_REDUCE_MAX};
    check_limit(OP_SEGMENT_REDUCE, settings, INPUTS(&data, NULL, &list, &list, &weights),
                16 * terms);
    check_limit(OP_SEGMENT_REDUCE, settings, INPUTS(&data, &list, NULL, &list, &weights),
                48 * terms);
    const Settings variance = {
        .num_segments = settings.num_segments, .reduce = TSF_REDUCE_VAR, .dtype = FLOAT64};
    check_limit(OP_SEGMENT_REDUCE, variance, INPUTS(&data, NULL, &list), 16 * terms);
    check_limit(OP_SEGMENT_REDUCE, variance, INPUTS(&data, &list), 48 * terms);
    check_limit(OP_GATHER_DOT, (Settings){0}, INPUTS(&data, &list, &data, &list), 0);
    check_limit(OP_GROUP_BY, settings, INPUTS(&list), 48 * terms);
}

/* Option structs from older and newer headers. */
#include <string.h>

#include "cpu_support.h"

enum { ADDED_BYTES = 24 };

/* A copy of exactly `bytes`, so that a sanitizer sees a read past it. */
static uint8_t *resized_options(const Options *options, size_t bytes) {
    uint8_t *copy = test_memory((int64_t)bytes, 1);
    memcpy(copy, options, (size_t)lesser((int64_t)bytes, (int64_t)options->struct_size));
    memcpy(copy, &bytes, sizeof bytes);
    return copy;
}

static void check_older(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, ANY_DELIVERY, choices);
    size_t bytes = trial.options.struct_size;
    while (bytes > 2 * sizeof(size_t) && ((const uint8_t *)&trial.options)[bytes - 1] == 0)
        bytes--;
    trial.arguments.options = resized_options(&trial.options, (bytes + 7) / 8 * 8);
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
}

TEST(interface_older_options_get_defaults) {
    for_each_case((Series){EVERY_OPERATOR, 400, 40}, check_older);
}

static void check_newer(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, ANY_DELIVERY, choices);
    uint8_t *newer = resized_options(&trial.options, trial.options.struct_size + ADDED_BYTES);
    uint8_t *added = newer + trial.options.struct_size + choose_below(choices, ADDED_BYTES);
    trial.arguments.options = newer;
    *added = 1;
    CHECK_STATUS(context, invoke(context, &trial.arguments), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "options");
    trial_check_refused(&trial, context);
    *added = 0;
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
}

TEST(interface_newer_options_must_leave_unknown_fields_zero) {
    for_each_case((Series){EVERY_OPERATOR, 400, 40}, check_newer);
}

static void check_impossible_size(tsf_context *context, const Case *call, Choices *choices) {
    static const size_t sizes[] = {0, sizeof(size_t) - 1, sizeof(void *), 1 << 20, SIZE_MAX};
    Trial trial;
    trial_start(&trial, call, ANY_DELIVERY, choices);
    trial.options.struct_size = CHOOSE_FROM(choices, sizes);
    trial.arguments.options = &trial.options;
    CHECK_STATUS(context, invoke(context, &trial.arguments), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "struct_size");
    trial_check_refused(&trial, context);
    trial_end(&trial, context);
}

TEST(interface_options_of_an_impossible_size) {
    for_each_case((Series){EVERY_OPERATOR, 200, 40}, check_impossible_size);
}

TEST(interface_context_options_of_other_ages) {
    struct {
        tsf_context_options known;
        int64_t unknown;
    } newer = {{.struct_size = sizeof newer, .kept_scratch = tsf_some(-1)}, 0};
    tsf_context *context = NULL;

    newer.known.struct_size = offsetof(tsf_context_options, kept_scratch);
    CHECK_OK(NULL, tsf_context_create(&newer.known, &context));
    tsf_context_destroy(context);

    newer.known = (tsf_context_options){.struct_size = sizeof newer};
    CHECK_OK(NULL, tsf_context_create(&newer.known, &context));
    tsf_context_destroy(context);

    newer.unknown = 1;
    CHECK_STATUS(NULL, tsf_context_create(&newer.known, &context), TSF_ERROR_VALUE);
}

TEST(interface_reserved_options_must_be_zero) {
    tsf_context *context = create_context_with_threads(1);
    const tsf_tensor x = TENSOR(NULL, INT32, 0);
    const tsf_isin_options options = {.struct_size = sizeof options, .reserved = 1};
    tsf_tensor found;
    CHECK_STATUS(context, tsf_isin(context, &x, &x, &options, tsf_output_new(&found)),
                 TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "reserved");
    const tsf_output none = tsf_output_none();
    const tsf_cond_take_options test = {.struct_size = sizeof test, .reserved = 1};
    CHECK_STATUS(context, tsf_cond_take(context, &x, &x, &test, none, none, none), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "reserved");
    tsf_context_destroy(context);
}

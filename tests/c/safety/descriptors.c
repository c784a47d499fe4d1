/* Descriptors that no real tensor has. */
#include "cpu_support.h"

typedef enum Harm {
    NEGATIVE_RANK,
    EXCESSIVE_RANK,
    NULL_SHAPE,
    NEGATIVE_EXTENT,
    OVERFLOWING_COUNT,
    UNKNOWN_TYPE,
    UNKNOWN_DEVICE,
    /* The rest concern memory, so they need a tensor that has some. */
    OVERFLOWING_STRIDE,
    NULL_DATA,
    WRAPPING_OFFSET,
    HARM_COUNT
} Harm;

/* Returns the status that the harm calls for. */
static tsf_status do_harm(Placed *placed, Harm harm, Choices *choices) {
    static const tsf_dtype unknown_types[] = {{200, 32, 1},
                                              {TSF_TYPE_INT, 0, 1},
                                              {TSF_TYPE_TIME, 32, 1},
                                              {TSF_TYPE_UINT, 4, 1},
                                              {TSF_TYPE_INT, 32, 0},
                                              {TSF_TYPE_TEXT, 16, 3},
                                              {TSF_TYPE_OPAQUE, 255, UINT16_MAX}};
    static const int64_t far[] = {INT64_MIN, INT64_MAX, INT64_MAX / 2 + 1};
    tsf_tensor *tensor = &placed->tensor;
    switch (harm) {
    case NEGATIVE_RANK:
        tensor->ndim = choose_one_in(choices, 2) ? -1 : INT32_MIN;
        break;
    case EXCESSIVE_RANK:
        tensor->ndim = choose_one_in(choices, 2) ? TSF_MAX_RANK + 1 : INT32_MAX;
        break;
    case NULL_SHAPE:
        tensor->ndim = 1;
        tensor->shape = NULL;
        break;
    case NEGATIVE_EXTENT:
        tensor->ndim = (int)greater(tensor->ndim, 1);
        tensor->shape[tensor->ndim - 1] = choose_one_in(choices, 2) ? -1 : INT64_MIN;
        break;
    case OVERFLOWING_COUNT:
        tensor->ndim = 2;
        tensor->shape[0] = tensor->shape[1] = INT64_C(1) << 32;
        break;
    case UNKNOWN_TYPE:
        tensor->dtype = CHOOSE_FROM(choices, unknown_types);
        return TSF_ERROR_TYPE;
    case UNKNOWN_DEVICE:
        tensor->device.device_type = choose_one_in(choices, 2) ? 0 : 99;
        return TSF_ERROR_DEVICE;
    case OVERFLOWING_STRIDE:
        tensor->strides = placed->strides;
        for (int axis = 0; axis < tensor->ndim; axis++)
            placed->strides[axis] = CHOOSE_FROM(choices, far);
        break;
    case NULL_DATA:
        tensor->data = NULL;
        break;
    default:
        tensor->byte_offset = UINT64_MAX - (uintptr_t)tensor->data;
    }
    return TSF_ERROR_VALUE;
}

static Placed *choose_argument(Trial *trial, Choices *choices) {
    for (;;) {
        const int i = choose_between(choices, 0, MAX_INPUTS + MAX_OUTPUTS - 1);
        if (i < MAX_INPUTS && trial->inputs[i].image)
            return &trial->inputs[i];
        if (i >= MAX_INPUTS && trial->outputs[i - MAX_INPUTS].delivery == INTO_BUFFER)
            return &trial->outputs[i - MAX_INPUTS].placed;
    }
}

static void check_harmed(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, choices);
    Placed *victim = choose_argument(&trial, choices);
    const bool has_memory =
        shape_count(&victim->shape, 0, victim->shape.rank) > 1 &&
        !(victim == &trial.inputs[0] && call->settings.target == TSF_TARGET_ZEROS);
    const Harm harm = (Harm)choose_below(choices, has_memory ? HARM_COUNT : OVERFLOWING_STRIDE);
    const tsf_status expected = do_harm(victim, harm, choices);

    const tsf_status status = invoke(context, &trial.arguments);
    /* A strange device is also a mixture of devices, unless it is the first to be seen. */
    if (harm != UNKNOWN_DEVICE || status != TSF_ERROR_VALUE)
        CHECK_STATUS(context, status, expected);
    trial_check_refused(&trial, context);
    trial_end(&trial, context);
}

TEST(descriptors_that_are_malformed) {
    for_each_case((Series){EVERY_OPERATOR, 4000, 40}, check_harmed);
}

static void check_null_input(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, ANY_DELIVERY, choices);
    const int input = choose_between(choices, 0, MAX_INPUTS - 1);
    const bool is_option =
        call->op == OP_UNIQUE || call->op == OP_UNIQUE_WITH_PAD || call->op == OP_SEGMENT_REDUCE ||
        is_in_family(call->op, SOFTMAX_FAMILY) || (call->op == OP_GATHER_DOT && input != 2);
    trial.arguments.inputs[call->inputs[input].bytes && !is_option ? input : 0] = NULL;
    CHECK_STATUS(context, invoke(context, &trial.arguments), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "null");
    trial_check_refused(&trial, context);
    trial_end(&trial, context);
}

TEST(descriptors_that_are_null) {
    for_each_case((Series){EVERY_OPERATOR, 300, 40}, check_null_input);
}

TEST(descriptors_that_were_left_zero) {
    tsf_context *context = create_context_with_threads(1);
    int64_t zero = 0;
    tsf_tensor x = TENSOR(&zero, INT64, 1);
    tsf_tensor made;
    CHECK_STATUS(context,
                 tsf_set_size(context, &TENSOR(&zero, INT64, 1, 1), &x, NULL, 1, NULL,
                              tsf_output_new(&made)),
                 TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "shape is null");
    x.device = (tsf_device){0};
    CHECK_STATUS(context, tsf_count_nonzero(context, &x, NULL, tsf_output_new(&made)),
                 TSF_ERROR_DEVICE);
    CHECK_CONTAINS(tsf_context_message(context), "TSF_DEVICE_CPU");
    tsf_context_destroy(context);
}

TEST(descriptors_of_numbers_with_odd_widths_are_only_moved) {
    static const tsf_dtype types[] = {
        {TSF_TYPE_INT, 24, 1}, {TSF_TYPE_UINT, 56, 1}, {TSF_TYPE_FLOAT, 48, 1}};
    tsf_context *context = create_context_with_threads(1);
    int64_t zero = 0;
    char bytes[] = "abcdefgh";
    const tsf_tensor index = TENSOR(&zero, INT64, 1);
    const tsf_output none = tsf_output_none();
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const tsf_tensor x = TENSOR(bytes, types[i], 1);
        const tsf_segment_reduce_options sum = {.struct_size = sizeof sum,
                                                .ids = &index,
                                                .num_segments = tsf_some(1),
                                                .dtype = types[i]};
        tsf_tensor made;
        CHECK_STATUS(context, tsf_count_nonzero(context, &x, NULL, tsf_output_new(&made)),
                     TSF_ERROR_TYPE);
        CHECK_STATUS(context, tsf_gather(context, &index, &x, NULL, tsf_output_new(&made)),
                     TSF_ERROR_TYPE);
        CHECK_STATUS(context,
                     tsf_segment_reduce(context, &index, &sum, tsf_output_new(&made), none),
                     TSF_ERROR_TYPE);
        char copy[sizeof bytes] = {0};
        CHECK_STATUS(
            context,
            tsf_gather(context, &x, &index, NULL, tsf_output_into(&TENSOR(copy, types[i], 1))),
            TSF_OK);
        CHECK(strlen(copy) == types[i].bits / 8U && strncmp(copy, bytes, strlen(copy)) == 0);
    }
    tsf_context_destroy(context);
}

static bool has_elements(const Placed *placed) {
    return placed->tensor.data && shape_count(&placed->shape, 0, placed->shape.rank) > 0;
}

/* Moves something that is written to onto the first element of another argument. */
static void check_overlap(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, choices);
    Receiver *output = &trial.outputs[choose_below(choices, output_count(call->op))];
    Placed *written = is_in_place(call) ? &trial.inputs[0] : &output->placed;
    const Placed *other = choose_argument(&trial, choices);
    const bool is_ignored = other == &trial.inputs[0] && call->settings.target == TSF_TARGET_ZEROS;
    if (output->delivery != FROM_CALLBACK && written != other && has_elements(written) &&
        has_elements(other) && !is_ignored) {
        written->tensor.data = other->tensor.data;
        written->tensor.byte_offset = other->tensor.byte_offset;
        CHECK_STATUS(context, invoke(context, &trial.arguments), TSF_ERROR_VALUE);
        CHECK_CONTAINS(tsf_context_message(context), "overlaps");
        trial_check_refused(&trial, context);
    }
    trial_end(&trial, context);
}

TEST(descriptors_that_overlap) {
    for_each_case((Series){EVERY_OPERATOR, 2000, 200}, check_overlap);
}

static tsf_status scatter_into_view(int64_t *memory, int64_t *strides, int64_t *updates) {
    tsf_context *context = create_context_with_threads(1);
    const tsf_scatter_options options = {.struct_size = sizeof options,
                                         .target = TSF_TARGET_IN_PLACE};
    tsf_tensor base = TENSOR(memory, INT64, 3, 2);
    base.strides = strides;
    int64_t tuple[] = {2, 1};
    const tsf_status status =
        tsf_scatter_nd(context, &base, &TENSOR(tuple, INT64, 1, 2), &TENSOR(updates, INT64, 1),
                       &options, tsf_output_none());
    tsf_context_destroy(context);
    return status;
}

TEST(descriptors_of_a_base_that_overlaps_itself) {
    int64_t memory[12] = {0};
    int64_t update = 7;
    CHECK_EQUAL(scatter_into_view(memory, (int64_t[]){0, 1}, &update), TSF_ERROR_VALUE);
    CHECK_EQUAL(scatter_into_view(memory, (int64_t[]){1, 1}, &update), TSF_ERROR_VALUE);
    CHECK_EQUAL(scatter_into_view(memory + 4, (int64_t[]){2, -4}, &update), TSF_ERROR_VALUE);
    for (size_t i = 0; i < COUNT_OF(memory); i++)
        CHECK_EQUAL(memory[i], 0);

    /* Updates may lie between the base's elements. */
    memory[1] = update;
    CHECK_EQUAL(scatter_into_view(memory, (int64_t[]){4, 2}, memory + 1), TSF_OK);
    CHECK_EQUAL(memory[10], update);
}

static int64_t choose_extreme(Choices *choices) {
    const int64_t power = (int64_t)(UINT64_C(1) << choose_between(choices, 0, 63));
    const int64_t values[] = {0,          1,        -1, power, power | (power - (power > 0)),
                              power / -2, INT64_MAX};
    return CHOOSE_FROM(choices, values);
}

static void stretch_descriptors(Trial *trial, Choices *choices) {
    const Shape *sample = &choose_argument(trial, choices)->shape;
    const int64_t replaced = sample->extent[choose_below(choices, sample->rank)];
    const int64_t extent = choose_extreme(choices);
    for (int i = 0; i < MAX_INPUTS; i++) {
        Placed *input = &trial->inputs[i];
        for (int axis = 0; axis < input->shape.rank; axis++) {
            if (input->shape.extent[axis] == replaced)
                input->shape.extent[axis] = extent;
            if (choose_one_in(choices, 10))
                input->strides[axis] = choose_one_in(choices, 2) ? 0 : choose_extreme(choices);
        }
    }
    Shape *shape = &trial->arguments.shape;
    shape->extent[choose_below(choices, shape->rank)] = choose_extreme(choices);
}

/* A query reads no data, so it can be given any numbers at all. UBSan sees what overflows. */
static void check_extremes(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, FROM_CALLBACK, choices);
    do
        stretch_descriptors(&trial, choices);
    while (choose_one_in(choices, 2));
    Settings settings = call->settings;
    if (choose_one_in(choices, 4))
        settings.size = tsf_some(choose_extreme(choices));
    if (choose_one_in(choices, 8))
        settings.axis = tsf_some(choose_extreme(choices));
    if (choose_one_in(choices, 8))
        settings.batch_dims = (int)choose_extreme(choices);
    if (choose_one_in(choices, 4))
        settings.num_segments = tsf_some(trial.arguments.number = choose_extreme(choices));
    trial.options = options_for(call->op, &settings, trial.arguments.inputs);
    trial.arguments.options = &trial.options;

    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    const tsf_status status = invoke(context, &trial.arguments);
    CHECK(tsf_context_end_workspace_query(context) <= INT64_MAX);
    if (status != TSF_OK) {
        CHECK(status == TSF_ERROR_VALUE || status == TSF_ERROR_MEMORY);
        trial_check_refused(&trial, context);
    }
    trial_end(&trial, context);
}

TEST(descriptors_with_extreme_numbers) {
    for_each_case((Series){EVERY_OPERATOR, 10000, 12}, check_extremes);
}

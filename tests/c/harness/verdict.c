/* Compares what a call did with what the reference expects. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "device.h"
#include "harness/trial.h"

static _Thread_local const char *failure_note;

static void print_layout(const Placed *placed) {
    fprintf(stderr, "%zu bytes into its block, strides", placed->origin);
    for (int axis = 0; axis < placed->shape.rank; axis++)
        fprintf(stderr, " %" PRId64, placed->strides[axis]);
    fputc('\n', stderr);
}

static void print_trial(const void *subject) {
    static const char *const deliveries[] = {"unwanted", "buffer", "callback", "new"};
    const Trial *trial = subject;
    if (failure_note)
        fprintf(stderr, "%s\n", failure_note);
    if (!trial)
        return;
    print_case(&trial->call);
    for (int i = 0; i < MAX_INPUTS; i++) {
        if (!trial->inputs[i].image)
            continue;
        fprintf(stderr, "  input %d: ", i);
        print_layout(&trial->inputs[i]);
    }
    for (int i = 0; i < output_count(trial->call.op); i++) {
        fprintf(stderr, "  output %d (%s): ", i, deliveries[trial->outputs[i].delivery]);
        print_array(stderr, &trial->expected.outputs[i]);
    }
}

void explain_with_trial(const Trial *trial) {
    explain_failures(print_trial, trial);
}

void set_failure_note(const char *note) {
    failure_note = note;
    explain_with_trial(NULL);
}

static bool forms_equal(const Array *a, const Array *b) {
    return types_equal(a->type, b->type) && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.extent, b->shape.extent, (size_t)a->shape.rank * sizeof(int64_t)) == 0;
}

static void print_both(const Array *actual, const Array *expected) {
    fputs("actual:   ", stderr);
    print_array(stderr, actual);
    fputs("expected: ", stderr);
    print_array(stderr, expected);
}

void check_arrays_equal(const Array *actual, const Array *expected, const bool *computed) {
    if (!forms_equal(actual, expected)) {
        print_both(actual, expected);
        FAIL("the type or the shape is wrong");
    }
    if (memcmp(actual->bytes, expected->bytes, bytes_of(actual)) == 0)
        return;
    const Array a = parts_of(actual);
    const Array b = parts_of(expected);
    for (int64_t i = 0; i < a.count; i++) {
        const int64_t element = i / part_count(actual->type);
        if (bits_at(&a, i) == bits_at(&b, i))
            continue;
        if (computed && computed[element] && isnan(number_at(&a, i)) && isnan(number_at(&b, i)))
            continue;
        print_both(actual, expected);
        FAIL("element %" PRId64 " has the bits 0x%" PRIx64 ", not 0x%" PRIx64, element,
             bits_at(&a, i), bits_at(&b, i));
    }
}

static Array received(const Receiver *receiver) {
    if (receiver->delivery == FROM_CALLBACK)
        CHECK_EQUAL(receiver->requests, 1);
    if (receiver->delivery != NEWLY_MADE)
        return read_placed(&receiver->placed);
    const tsf_tensor *made = &receiver->made;
    const Array array = new_array(made->dtype, shape_of_tensor(made));
    CHECK_EQUAL(made->device.device_type, test_device()->device.device_type);
    if (array.count)
        test_device()->copy_out(array.bytes, (const uint8_t *)made->data + made->byte_offset,
                                bytes_of(&array));
    return array;
}

static void check_results(const Trial *trial) {
    const Outcome *expected = &trial->expected;
    for (int i = is_in_place(&trial->call); i < MAX_INPUTS; i++)
        CHECK(is_untouched(&trial->inputs[i]));
    if (is_in_place(&trial->call)) {
        const Array target = read_placed(&trial->inputs[0]);
        check_arrays_equal(&target, &expected->outputs[0], expected->computed);
    }
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        if (trial->outputs[i].delivery == UNWANTED)
            continue;
        const Array actual = received(&trial->outputs[i]);
        check_arrays_equal(&actual, &expected->outputs[i], i == 0 ? expected->computed : NULL);
    }
}

/* A fault in the data may be found while the outputs are being written. */
static void check_failed(Trial *trial, const tsf_context *context, bool may_have_written) {
    CHECK_CONTAINS(tsf_context_message(context), operator_facts[trial->call.op].name);
    for (int i = 0; i < MAX_INPUTS; i++)
        CHECK(is_untouched(&trial->inputs[i]));
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        if (may_have_written && trial->outputs[i].placed.image)
            (void)read_placed(&trial->outputs[i].placed); /* which checks its margins */
        else
            CHECK(is_untouched(&trial->outputs[i].placed));
        CHECK(!trial->outputs[i].made.data && !trial->outputs[i].made.shape);
    }
}

void trial_check_refused(Trial *trial, const tsf_context *context) {
    check_failed(trial, context, false);
}

/* The message names the argument, the value, and where in the argument that stands. */
static void check_fault_message(const Trial *trial, const char *message) {
    static const char *const kinds[] = {"", "out of ", "out of order", "repeated", "ends before"};
    const tsf_status_record *error = &trial->expected.error;
    const Array *input = &trial->call.inputs[trial->expected.faulty_input];
    CHECK_CONTAINS(message, operator_facts[trial->call.op].inputs[trial->expected.faulty_input]);
    CHECK_CONTAINS(message, kinds[error->fault]);

    char text[64];
    if (trial->call.op != OP_COMPRESS) {
        snprintf(text, sizeof text, " %.0Lf",
                 number_from_bits(input->type, (uint64_t)error->value));
        CHECK_CONTAINS(message, text);
    }
    const int rank = trial->call.settings.shape.rank;
    if (trial->call.op == OP_SET_SIZE)
        snprintf(text, sizeof text, "[%" PRId64 ", %" PRId64 "]", error->position / rank,
                 error->position % rank);
    else
        snprintf(text, sizeof text, "position %" PRId64 ",", error->position);
    CHECK_CONTAINS(message, text);
}

void trial_check(Trial *trial, tsf_context *context, tsf_status status) {
    CHECK_STATUS(context, status, (tsf_status)trial->expected.error.status);
    if (status == TSF_OK) {
        CHECK(tsf_context_message(context)[0] == '\0');
        check_results(trial);
    } else {
        check_failed(trial, context, true);
        check_fault_message(trial, tsf_context_message(context));
    }
}

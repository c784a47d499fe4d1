/* Prints a case that has failed. */
#include <inttypes.h>

#include "harness/operators.h"

static void print_number(const char *name, bool is_set, Number value) {
    if (is_set)
        fprintf(stderr, " %s=%.20Lg", name, value);
}

static void print_nonzero(const char *name, Number value) {
    print_number(name, value != 0, value);
}

static void print_scalar(const char *name, tsf_scalar scalar) {
    if (scalar.kind == TSF_SCALAR_BYTES)
        fprintf(stderr, " %s=0x%" PRIx64, name, scalar.as.unsigned_value);
    else if (scalar.kind == TSF_SCALAR_ADDRESS)
        fprintf(stderr, " %s=(an address)", name);
    else
        print_number(name, scalar.kind != TSF_SCALAR_UNSET, number_from_scalar(INT64, scalar));
}

void print_case(const Case *call) {
    const OperatorFacts *facts = &operator_facts[call->op];
    const Settings *settings = &call->settings;
    fputs(facts->name, stderr);
    print_number("size", settings->size.is_set, settings->size.value);
    print_number("axis", settings->axis.is_set, settings->axis.value);
    print_number("include_base", settings->include_base.is_set, settings->include_base.value);
    print_number("num_segments", settings->num_segments.is_set, settings->num_segments.value);
    print_number("k", call->op == OP_TOP_K, settings->k);
    print_scalar("fill", settings->fill);
    print_scalar("value", settings->value);
    print_nonzero("eps", settings->eps);
    print_nonzero("index_bits", settings->index_dtype.bits);
    print_nonzero("dtype_code", settings->dtype.code);
    print_nonzero("dtype_bits", settings->dtype.bits);
    print_nonzero("batch_dims", settings->batch_dims);
    print_nonzero("unsummed_dims", settings->unsummed_dims);
    print_nonzero("log", settings->log);
    print_nonzero("mode", settings->mode);
    print_nonzero("order", settings->order);
    print_nonzero("target", settings->target);
    print_nonzero("reduce", settings->reduce);
    print_nonzero("out_of_range", settings->out_of_range);
    print_nonzero("wrap_negative", settings->wrap_negative);
    print_nonzero("distinct_nan", settings->distinct_nan);
    print_nonzero("skip_nan", settings->skip_nan);
    print_nonzero("correction_in_halves", (int64_t)(2 * settings->correction));
    print_nonzero("any_order", settings->any_order);
    print_nonzero("rows", settings->rows);
    print_nonzero("invert", settings->invert);
    print_nonzero("smallest", settings->smallest);
    print_nonzero("right", settings->right);
    print_nonzero("broadcast", settings->broadcast);
    print_nonzero("flatten", settings->flatten);
    print_nonzero("keepdims", settings->keepdims);
    print_nonzero("has_axes", settings->has_axes);
    for (int i = 0; i < settings->axes.rank; i++)
        print_number("axis", true, settings->axes.extent[i]);
    for (int axis = 0; axis < settings->shape.rank; axis++)
        print_number("extent", true, settings->shape.extent[axis]);
    fputc('\n', stderr);
    for (int i = 0; i < MAX_INPUTS; i++) {
        if (!call->inputs[i].bytes)
            continue;
        fprintf(stderr, "  %s: ", facts->inputs[i]);
        print_array(stderr, &call->inputs[i]);
    }
}

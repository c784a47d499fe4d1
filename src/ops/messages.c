/* The parts of error messages that several operators share. */
#include <stdio.h>

#include "ops/arguments.h"

Text tsf_shape_text(const int64_t *dims, int rank) {
    enum { ROOM_FOR_ONE_MORE = sizeof ", -9223372036854775808, ...)" };
    Text shape = {"("};
    size_t length = 1;
    int axis = 0;
    for (; axis < rank && length + ROOM_FOR_ONE_MORE <= sizeof shape.text; axis++)
        length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64,
                                   axis > 0 ? ", " : "", dims[axis]);
    const char *ending = rank == 1 ? ",)" : ")";
    (void)snprintf(shape.text + length, sizeof shape.text - length, "%s",
                   axis < rank ? ", ...)" : ending);
    return shape;
}

Text tsf_fault_value_text(const Call *call, const Input *input) {
    Text value;
    if (input->view.element.kind == KIND_UNSIGNED)
        (void)snprintf(value.text, sizeof value.text, "%" PRIu64, (uint64_t)call->fault.value);
    else
        (void)snprintf(value.text, sizeof value.text, "%" PRId64, call->fault.value);
    return value;
}

void tsf_explain_index(Call *call, const Input *indices, int64_t length, const char *things) {
    tsf_call_explain(call,
                     "%s has %s at position %" PRId64 ", which is out of range for %" PRId64 " %s",
                     indices->name, tsf_fault_value_text(call, indices).text, call->fault.position,
                     length, things);
}

void tsf_explain_offset(Call *call, const Input *offsets, int64_t length, const char *things) {
    if (call->fault.kind == TSF_FAULT_OUT_OF_RANGE)
        tsf_explain_index(call, offsets, length, things);
    else if (call->fault.kind == TSF_FAULT_ENDS_EARLY)
        tsf_call_explain(
            call,
            "offsets has %s at position %" PRId64 ", and so ends before the %" PRId64
            " %s do: append the last segment's end, or to leave the rest out, give num_segments",
            tsf_fault_value_text(call, offsets).text, call->fault.position, length, things);
    else
        tsf_call_explain(call,
                         "offsets has %s at position %" PRId64
                         ", which is out of order: offsets must not fall",
                         tsf_fault_value_text(call, offsets).text, call->fault.position);
}

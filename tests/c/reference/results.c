#include "reference/reference.h"

tsf_dtype index_type_of(const Settings *settings) {
    return settings->index_dtype.bits ? settings->index_dtype : INT64;
}

Array index_array(const Settings *settings, Shape shape, int64_t fill) {
    const tsf_scalar scalar = {.kind = TSF_SCALAR_SIGNED, .as.signed_value = fill};
    return filled_array(index_type_of(settings), shape, scalar);
}

int64_t output_length(const Settings *settings, int64_t found) {
    return settings->size.is_set ? settings->size.value : found;
}

Outcome faulty(tsf_fault fault, int input, int64_t position, int64_t value) {
    const tsf_status status = fault == TSF_FAULT_OUT_OF_RANGE ? TSF_ERROR_INDEX : TSF_ERROR_VALUE;
    return (Outcome){.error = {status, fault, position, value}, .faulty_input = input};
}

Array take_slices(const Array *x, const Settings *settings, const int64_t *positions, int64_t count,
                  tsf_scalar fill) {
    const Split from = split_at(&x->shape, settings->axis);
    Split to = from;
    to.along = output_length(settings, count);
    Shape shape = settings->axis.is_set ? x->shape : vector_shape(0);
    shape.extent[to.axis] = to.along;

    Array result = filled_array(x->type, shape, fill);
    for (int64_t outer = 0; outer < to.outer; outer++)
        for (int64_t i = 0; i < lesser(count, to.along); i++)
            for (int64_t inner = 0; inner < to.inner; inner++)
                copy_element(&result, split_position(to, outer, i, inner), x,
                             split_position(from, outer, positions[i], inner));
    return result;
}

#include "operators.h"

enum { RETURNS_POSITIONS = 1 };

static tsf_status run_sort(Invocation *call, const Options *given) {
    const tsf_sort_options options = {.struct_size = sizeof options,
                                      .axis = given->axis,
                                      .descending = given->descending,
                                      .index_dtype = given->index_dtype};
    const tsf_tensor *x = tensor_of(call, ARG_X);
    if (call->callable->function->variant == RETURNS_POSITIONS)
        return tsf_sort(call->context, x, &options, tsf_output_none(), index_output(call, 0));
    const tsf_output positions = index_output_if(call->tracked, call, 1);
    call->results[1].is_private = true;
    return tsf_sort(call->context, x, &options, data_output(call, 0), positions);
}

static tsf_status run_searchsorted(Invocation *call, const Options *given) {
    const tsf_searchsorted_options options = {
        .struct_size = sizeof options, .right = given->side, .index_dtype = given->index_dtype};
    return tsf_searchsorted(call->context, tensor_of(call, ARG_X1), tensor_of(call, ARG_X2),
                            &options, index_output(call, 0));
}

const Function SORT_FUNCTIONS[] = {
    {run_sort, 0, RETURNS_DATA,
     "sort(x, /, *, axis=-1, descending=False)" END_SIGNATURE
     "Return the real numbers or times of `x` in order along `axis`.\n\n"
     "The sort is stable: equal elements, such as 0.0 and -0.0, keep their order.\n"
     "NaNs come last in either direction."},
    {run_sort, RETURNS_POSITIONS, 0,
     "argsort(x, /, *, axis=-1, descending=False, index_dtype=None)" END_SIGNATURE
     "Return the positions along `axis` from which `sort` takes its elements.\n\n"
     "Ties go to the earlier position, and NaNs come last, in either direction."},
    {run_searchsorted, 0, INDEXES_DATA,
     "searchsorted(x1, x2, /, *, side='left', index_dtype=None)" END_SIGNATURE
     "Return, for each element of `x2`, how many elements of `x1` are less.\n\n"
     "With side='right', equal ones count too. `x1` is 1-D, and in the order that\n"
     "`sort` gives. The two may differ in type, and are compared exactly."},
    {0},
};

#include "operators.h"

/* The private functions take lists that an earlier call has checked, and so never wait for a GPU.
 */
enum { PUBLIC_SOFTMAX, PLANNED_SOFTMAX, SOFTMAX_GRADIENT };

static tsf_status run_softmax(Invocation *call, const Options *given) {
    const int variant = call->callable->function->variant;
    const tsf_segment_softmax_options options = {
        .struct_size = sizeof options,
        .ids = tensor_of(call, ARG_IDS),
        .offsets = tensor_of(call, ARG_OFFSETS),
        .order = tensor_of(call, ARG_INDICES),
        .num_segments = given->num_segments,
        .log = given->log,
        .out_of_range = variant == PUBLIC_SOFTMAX ? given->out_of_range : TSF_OUT_OF_RANGE_SKIP};
    const tsf_tensor *x = tensor_of(call, ARG_X);
    return variant == SOFTMAX_GRADIENT
               ? tsf_segment_softmax_gradient(call->context, x, tensor_of(call, ARG_VALUES),
                                              &options, data_output(call, 0))
               : tsf_segment_softmax(call->context, x, &options, data_output(call, 0));
}

const Function SOFTMAX_FUNCTIONS[] = {
    {run_softmax, PUBLIC_SOFTMAX, RETURNS_DATA,
     "segment_softmax(x, ids=None, num_segments=None, *, offsets=None, plan=None, log=False, "
     "out_of_range='error')" END_SIGNATURE
     "Return the softmax of each column of `x` within each segment, in x's shape.\n\n"
     "Give `ids`, `offsets` or `plan`, as for `segment_reduce`. With `log`, return the\n"
     "logarithm. It does not overflow. A term of -inf gets 0, or -inf with `log`, even if\n"
     "its whole segment is -inf; so does a term that is in no segment. `out_of_range` is\n"
     "'error' or 'skip'."},
    {run_softmax, PLANNED_SOFTMAX, RETURNS_DATA,
     "planned_softmax(x, offsets, indices=None, *, log=False)" END_SIGNATURE
     "Return `segment_softmax` for the offsets and the order that `group_by` gave.\n\n"
     "`indices` is that order. Whatever is out of range is skipped."},
    {run_softmax, SOFTMAX_GRADIENT, RETURNS_DATA,
     "softmax_gradient(x, values=None, ids=None, num_segments=None, offsets=None, indices=None, "
     "log=False)" END_SIGNATURE
     "Return the gradient of a softmax's argument, from its `values` and their gradient `x`.\n\n"
     "Without `values`, give each term the sum of its segment's `x`."},
    {0},
};

/* Quicker ways to the offsets of the commonest tuples, which are single indices. */
#include "cpu/scatter/apply.h"
#include "cpu/segment/lists.h"

const int64_t *tsf_indices_in_place(const Addressing *at) {
    return at->depth == 1 && at->origin.rank == 1 && at->origin.stride[0] == 0
               ? list_in_place(&at->indices)
               : NULL;
}

bool tsf_scatter_offsets(const Kernels *kernels, const Addressing *at, int64_t begin, int count,
                         int64_t *out) {
    (void)kernels;
    return tsf_tuple_offsets(at, begin, count, out);
}

bool tsf_tuple_distances(const Kernels *kernels, const Addressing *at, int64_t begin, int count,
                         int64_t lowest, int64_t skipped, int64_t *out) {
    const bool any_skipped = tsf_scatter_offsets(kernels, at, begin, count, out);
    for (int i = 0; (any_skipped || lowest != 0) && i < count; i++)
        out[i] = out[i] == SKIPPED ? skipped : out[i] - lowest;
    return any_skipped;
}

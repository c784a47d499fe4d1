#include "cpu/cpu.h"

/* No default allocator: core/ has the host's, since that also allocates the context. */
const Backend tsf_cpu_backend = {
    .select = tsf_cpu_select,
    .unique = tsf_cpu_unique,
    .unique_padded = tsf_cpu_unique_padded,
    .unique_segments = tsf_cpu_unique_segments,
    .set_size = tsf_cpu_set_size,
    .lookup = tsf_cpu_lookup,
    .scatter = tsf_cpu_scatter,
    .gather = tsf_cpu_gather,
    .group = tsf_cpu_group,
    .segment_reduce = tsf_cpu_segment_reduce,
    .softmax = tsf_cpu_softmax,
    .dot = tsf_cpu_dot,
    .top_k = tsf_cpu_top_k,
    .search = tsf_cpu_search,
    .cast = tsf_cpu_cast,
    .compare = tsf_cpu_compare,
    .table_insert = tsf_cpu_table_insert,
    .table_lookup = tsf_cpu_table_lookup,
    .table_read = tsf_cpu_table_read,
};

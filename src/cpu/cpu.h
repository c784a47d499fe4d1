/* The CPU back end's entry points, and what its families share. */
#ifndef TSF_CPU_CPU_H
#define TSF_CPU_CPU_H

#include "core/backend.h"
#include "core/parallel.h"
#include "cpu/kernels.h"

/* Waking a thread takes tens of microseconds, so a worker should get at least that much work. */
enum {
    STREAM_GRAIN = 1 << 19,           /* bytes, if they are only read or written in order */
    ITEM_GRAIN = 1 << 15,             /* items, if each takes a few nanoseconds */
    LIGHT_ITEM_GRAIN = 2 * ITEM_GRAIN /* items, if each takes about one */
};

/* Points `pointer` at a piece of scratch, or returns the failure. */
#define TRY_TAKE(call, pointer, count, item_bytes)                                                 \
    do {                                                                                           \
        (pointer) = tsf_scratch_take(call, count, item_bytes);                                     \
        if (!(pointer))                                                                            \
            return TSF_ERROR_MEMORY;                                                               \
    } while (0)

tsf_status tsf_cpu_select(Call *call, const SelectProblem *problem);
tsf_status tsf_cpu_unique(Call *call, const UniqueProblem *problem);
tsf_status tsf_cpu_unique_padded(Call *call, const PaddedProblem *problem);
tsf_status tsf_cpu_unique_segments(Call *call, const SegmentsProblem *problem);
tsf_status tsf_cpu_set_size(Call *call, const SetSizeProblem *problem);
tsf_status tsf_cpu_lookup(Call *call, const LookupProblem *problem);
tsf_status tsf_cpu_scatter(Call *call, const ScatterProblem *problem);
tsf_status tsf_cpu_gather(Call *call, const GatherProblem *problem);
tsf_status tsf_cpu_group(Call *call, const GroupProblem *problem);
tsf_status tsf_cpu_segment_reduce(Call *call, const SegmentReduceProblem *problem);
tsf_status tsf_cpu_softmax(Call *call, const SoftmaxProblem *problem);
tsf_status tsf_cpu_dot(Call *call, const DotProblem *problem);
tsf_status tsf_cpu_top_k(Call *call, const TopKProblem *problem);
tsf_status tsf_cpu_search(Call *call, const SearchProblem *problem);
tsf_status tsf_cpu_cast(Call *call, const CastProblem *problem);
tsf_status tsf_cpu_compare(Call *call, const CompareProblem *problem);
tsf_status tsf_cpu_table_insert(Call *call, const TableInsertProblem *problem);
tsf_status tsf_cpu_table_lookup(Call *call, const TableLookupProblem *problem);
tsf_status tsf_cpu_table_read(Call *call, const TableReadProblem *problem);

/* How many of the items from `begin` to `end` go in the next block. */
static inline int block_length(int64_t begin, int64_t end) {
    return (int)min_i64(end - begin, BLOCK);
}

/* Atomic minimum, for workers that each find a position when only the first is wanted. */
static inline void keep_least(atomic_int_least64_t *least, int64_t found) {
    int64_t known = atomic_load_explicit(least, memory_order_relaxed);
    while (found < known && !atomic_compare_exchange_weak(least, &known, found))
        continue;
}

#endif

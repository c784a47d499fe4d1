/* Reporting a bad index. Nearly every call has none, so the kernel that reads the indices anyway
 * only sets a flag, the alarm. A separate pass finds the first bad index, and runs only if the
 * alarm is set. With a status record the host cannot wait for the alarm, so the pass always runs,
 * before the other kernels. */
#ifndef TSF_CUDA_SCATTER_INDEX_CHECK_CUH
#define TSF_CUDA_SCATTER_INDEX_CHECK_CUH

#include "cuda/outcome.cuh"

namespace tsf {

struct IndexCheck {
    const Addressing *at;
    const Addressing *second; /* null, or a second argument, whose faults rank after the first's */
    /* The first argument holds offsets, which must not decrease. Only the part of the second
     * argument that they span is checked. */
    bool has_offsets;
    bool must_end;           /* the last offset must be the greatest allowed */
    bool is_open;            /* the host has yet to learn the outcome */
    bool is_watched[2];      /* a queued kernel raises the alarm for that argument */
    const Word *first_fault; /* null, or a fault word; a fault there skips every tuple */
};

IndexCheck open_index_check(Gpu *gpu, const Addressing *at, const Addressing *second = nullptr,
                            bool has_offsets = false, bool must_end = false);

/* A 1-D list of indices below `limit`, each of which is its own cell. A null one is empty. */
Addressing addressing_of_list(const View *list, int64_t limit, bool skip);

/* The alarm for a kernel that is about to be queued, and that reads every index of an argument.
 * Null if the kernel need not check. */
unsigned *take_alarm(Gpu *gpu, IndexCheck *check, int argument = 0);

/* If the check is open, waits for the device, and fails the call if an index is bad. Returns the
 * Readback, for its other fields. */
Readback close_index_check(Gpu *gpu, IndexCheck *check);

/* Negative if out of range. */
ON_DEVICE int64_t checked_index(int64_t index, int64_t limit, bool wrap_negative) {
    const int64_t wrapped = wrap_negative && index < 0 ? index + limit : index;
    return wrapped < limit ? wrapped : -1;
}

ON_DEVICE bool has_faulted(const Word *first_fault) {
    return first_fault && *first_fault != NO_FAULT;
}

} // namespace tsf

#endif

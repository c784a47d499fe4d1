/* What a call may have to report: the length of its results, and the first fault in the data. */
#ifndef TSF_CUDA_OUTCOME_CUH
#define TSF_CUDA_OUTCOME_CUH

#include "cuda/readback.cuh"

namespace tsf {

/* On the device a fault is one word that holds, from the top, the argument, the position and the
 * kind. The least word is then the first fault. */
constexpr Word NO_FAULT = ~Word{0};
constexpr int FAULT_KIND_BITS = 3;
constexpr int FAULT_ARGUMENT_BIT = 63;

constexpr const char *GIVE_SIZE = "give `size`";

struct Faults {
    Word *first;              /* in device memory */
    const View *arguments[2]; /* what the positions refer to; null if a position is its own value */
    const char *remedy;       /* how a caller can avoid the wait for faults */
    int64_t dropped_repeats;  /* as in Addressing */
};

Faults watch_for_faults(Gpu *gpu, const View *argument, const char *remedy);

ON_DEVICE void note_fault(Word *first, int64_t position, tsf_fault kind, int argument = 0) {
    const Word fault =
        (Word)argument << FAULT_ARGUMENT_BIT | (Word)position << FAULT_KIND_BITS | kind;
    if (fault < peek(first))
        atomicMin(first, fault);
}

/* Fails the call if a fault was noted. If there is a status record, fills the record instead and
 * does not wait, and the call goes on: later kernels must be safe on faulty data. */
void report_faults(Gpu *gpu, const Faults *faults);

/* Where the kernel that finds the results' length should also put it. Null if nobody will wait. */
int64_t *length_address(Gpu *gpu);

/* The length of the outputs: `capacity` if it is fixed, else what was put at length_address, which
 * is at most `most`. Waits only if an output needs it, and gives `most` otherwise. The same wait
 * serves to report `faults`, which may be null. */
int64_t settle_length(Gpu *gpu, int64_t capacity, int64_t most, const Faults *faults);

} // namespace tsf

#endif

/* What the host may have to learn from the device: a length, and the first fault in the data. */
#ifndef TSF_CUDA_OUTCOME_CUH
#define TSF_CUDA_OUTCOME_CUH

#include "cuda/gpu.cuh"

namespace tsf {

constexpr Word NO_FAULT = ~Word{0};
constexpr int FAULT_KIND_BITS = 2;

/* In device memory. */
struct Outcome {
    Word first_fault; /* the position, above the kind, so that the least is the first */
    int64_t value;
    int64_t length;
};

struct Faults {
    Outcome *outcome;
    const View *argument; /* what the positions refer to; null if a position is its own value */
    const char *remedy;   /* how a caller can avoid waiting for them */
};

Faults watch_for_faults(Gpu *gpu, const View *argument, const char *remedy);

ON_DEVICE void note_fault(Outcome *outcome, int64_t position, tsf_fault kind) {
    const Word fault = (Word)position << FAULT_KIND_BITS | kind;
    if (fault < peek(&outcome->first_fault))
        atomicMin(&outcome->first_fault, fault);
}

/* Fails the call if a fault was noted. With a status record it fills that instead, does not wait,
 * and the call goes on: later kernels must be safe on faulty data. */
void report_faults(Gpu *gpu, const Faults *faults);

/* The length of the outputs: `capacity` if it is fixed, else `*found`, which is in device memory
 * and at most `most`. Waits only if an output needs it, and gives `most` otherwise. The same wait
 * serves to report `faults`, which may be null. */
int64_t settle_length(Gpu *gpu, int64_t capacity, const int64_t *found, int64_t most,
                      const Faults *faults);

} // namespace tsf

#endif

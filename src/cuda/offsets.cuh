/* Turns offsets that nobody has checked into bounds that are safe to use: each is clamped to [0,
 * limit], and then raised to the one before. The first offset that this changes is the fault. */
#ifndef TSF_CUDA_OFFSETS_CUH
#define TSF_CUDA_OFFSETS_CUH

#include "cuda/outcome.cuh"

namespace tsf {

/* `first_fault` and `alarm` may be null. */
struct Mending {
    View offsets; /* at least one */
    int64_t limit;
    Output bounds;
    Word *first_fault;
    unsigned *alarm;
    bool must_end; /* the alarm is raised too if the last offset is below the limit */
};

void mend_offsets(Gpu *gpu, const Mending &job);

} // namespace tsf

#endif

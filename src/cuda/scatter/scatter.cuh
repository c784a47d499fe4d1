/* The scatter engine. Each cell of the target has one owner, which applies its updates in order. */
#ifndef TSF_CUDA_SCATTER_SCATTER_CUH
#define TSF_CUDA_SCATTER_SCATTER_CUH

#include "cuda/scatter/places.cuh"

namespace tsf {

struct Scattering {
    Places places;
    View updates;
    int64_t lowest; /* of the target's offsets */
    char *target;   /* set by start_target */
};

/* Gives the target its starting values. Engines call this once they hold all their
 * scratch, so that running out of memory changes nothing. Returns is_live. */
bool start_target(Gpu *gpu, const ScatterProblem *problem, Scattering *job);

/* A cell is a slice of the target, named by its offset above the lowest, or -1 if skipped. */
ON_DEVICE int64_t cell_of(const Scattering *job, int64_t slot) {
    const int64_t offset = locate(&job->places, slot);
    return offset == SKIPPED ? -1 : offset - job->lowest;
}

ON_DEVICE char *target_address(const Scattering *job, int64_t cell, int64_t column) {
    const int64_t offset = job->lowest + cell + layout_offset(&job->places.slice, column);
    return job->target + offset * job->updates.element.width;
}

ON_DEVICE const char *update_address(const Scattering *job, int64_t slot, int64_t column) {
    return address_of(&job->updates, slot * job->places.slice.count + column);
}

void overwrite_cells(Gpu *gpu, const ScatterProblem *problem, Scattering *job);
void reduce_cells(Gpu *gpu, const ScatterProblem *problem, Scattering *job);

} // namespace tsf

#endif

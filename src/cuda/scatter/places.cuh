/* From indices to checked offsets, for the generic kernels of scatter and gather. */
#ifndef TSF_CUDA_SCATTER_PLACES_CUH
#define TSF_CUDA_SCATTER_PLACES_CUH

#include "cuda/scatter/index_check.cuh"

namespace tsf {

/* The part of an Addressing that kernels need. */
struct Places {
    View indices;
    int64_t tuples;
    int depth;
    bool wrap_negative;
    int64_t limit[TSF_MAX_RANK];
    int64_t step[TSF_MAX_RANK];
    Layout origin;
    Layout slice;
    const Word *first_fault;
};

static inline Places places_of(const IndexCheck *check) {
    const Addressing *at = check->at;
    Places places = {at->indices, at->tuples, at->depth, at->wrap_negative, {},
                     {},          at->origin, at->slice, check->first_fault};
    memcpy(places.limit, at->limit, sizeof(int64_t) * (size_t)at->depth);
    memcpy(places.step, at->step, sizeof(int64_t) * (size_t)at->depth);
    return places;
}

constexpr int64_t SKIPPED = INT64_MIN;

/* The offset of a tuple's slice, or SKIPPED. */
ON_DEVICE int64_t locate(const Places *places, int64_t tuple) {
    if (has_faulted(places->first_fault))
        return SKIPPED;
    int64_t offset = layout_offset(&places->origin, tuple);
    for (int axis = 0; axis < places->depth; axis++) {
        const int64_t index =
            checked_index(load_index(&places->indices, tuple * places->depth + axis),
                          places->limit[axis], places->wrap_negative);
        if (index < 0)
            return SKIPPED;
        offset += index * places->step[axis];
    }
    return offset;
}

/* A cell is named by its offset above the lowest, or -1 if skipped. */
ON_DEVICE int64_t cell_at(const Places *places, int64_t lowest, int64_t tuple) {
    const int64_t offset = locate(places, tuple);
    return offset == SKIPPED ? -1 : offset - lowest;
}

} // namespace tsf

#endif

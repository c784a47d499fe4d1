/* From indices to checked offsets, for scatter and gather. */
#ifndef TSF_CUDA_SCATTER_PLACES_CUH
#define TSF_CUDA_SCATTER_PLACES_CUH

#include "cuda/outcome.cuh"

namespace tsf {

/* The part of an Addressing that kernels need. */
struct Places {
    View indices;
    int64_t slots;
    int depth;
    bool wrap_negative;
    int64_t limit[TSF_MAX_RANK];
    int64_t step[TSF_MAX_RANK];
    Layout origin;
    Layout slice;
    const Outcome *outcome; /* null, or a fault in it makes every slot skipped */
};

/* Reports the first index that is out of range, unless such indices are to be skipped. */
Places check_places(Gpu *gpu, const Addressing *at);

/* Negative if out of range. */
ON_DEVICE int64_t checked_index(int64_t index, int64_t limit, bool wrap_negative) {
    const int64_t wrapped = wrap_negative && index < 0 ? index + limit : index;
    return wrapped < limit ? wrapped : -1;
}

constexpr int64_t SKIPPED = INT64_MIN;

/* The offset of a slot's slice, or SKIPPED. */
ON_DEVICE int64_t locate(const Places *places, int64_t slot) {
    if (places->outcome && places->outcome->first_fault != NO_FAULT)
        return SKIPPED;
    int64_t offset = layout_offset(&places->origin, slot);
    for (int axis = 0; axis < places->depth; axis++) {
        const int64_t index =
            checked_index(load_index(&places->indices, slot * places->depth + axis),
                          places->limit[axis], places->wrap_negative);
        if (index < 0)
            return SKIPPED;
        offset += index * places->step[axis];
    }
    return offset;
}

} // namespace tsf

#endif

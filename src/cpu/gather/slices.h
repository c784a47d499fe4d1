/* Finding slices from their indices, and copying them out. */
#ifndef TSF_CPU_GATHER_SLICES_H
#define TSF_CPU_GATHER_SLICES_H

#include <stdlib.h>

#include "cpu/gather/rows.h"

/* In place of the offset of a tuple whose index is out of range. */
#define SKIPPED INT64_MIN

enum {
    TUPLE_BLOCK = 1024,
    /* A tensor this small stays near the core, and prefetching from it would only add work. */
    NEAR_BYTES = 1 << 20,
    /* A tensor this large does not fit the last-level cache. */
    DISTANT_BYTES = 32 << 20,
    /* Finding a slice costs about as much as moving this many more bytes. */
    TUPLE_COST_BYTES = 16
};

/* Where `count` indices lie contiguously, as int32 or int64: in the view itself, or else in
 * `buffer`, which holds a block of them. */
Column tsf_view_indices(const View *indices, int64_t begin, int64_t count, int64_t *buffer);

/* Works out the offsets of up to a block of tuples. Returns whether any is SKIPPED. */
bool tsf_tuple_offsets(const Addressing *at, int64_t begin, int count, int64_t *offsets);

/* Reports the first index out of range, unless those are to be skipped. This costs a pass over the
 * indices, so where a half-written result does no harm, call it only after meeting a bad index. */
tsf_status tsf_check_indices(Call *call, const Addressing *at);

/* Between the slices of a tensor and an array of them. */
typedef struct FusedMove {
    const Addressing *at;
    char *tensor;
    char *slices;
    int width;
    bool scatters;
} FusedMove;

/* tsf_can_fuse says whether tsf_move_fused can do a problem. tsf_move_fused moves tuples [begin,
 * end), and returns false if it stopped at a bad index. */
bool tsf_can_fuse(const Addressing *at, int width);
bool tsf_move_fused(const FusedMove *move, int64_t begin, int64_t end);

/* Writes [outer, capacity, inner] to the result, from its element `start` on: the items at the
 * first `count` positions, then `fill`. */
void tsf_take_slices(Call *call, const Slices *items, Column positions, int64_t count,
                     int64_t capacity, Fill fill, const Result *result, int64_t start);

/* Whether all the memory that the first index can address fits the caches near the core. */
static inline bool reaches_only_near(const Addressing *at, int width) {
    return at->depth > 0 && at->limit[0] * llabs(at->step[0]) * width <= NEAR_BYTES;
}

static inline bool slice_fits_register(const Layout *slice, int width) {
    return layout_is_contiguous(slice) && fits_register(slice->count * width);
}

static inline int slice_workers(const Call *call, int64_t bytes, int64_t tuples) {
    return tsf_workers(call, bytes + min_i64(tuples, INT32_MAX) * TUPLE_COST_BYTES, STREAM_GRAIN);
}

static inline int tuple_block_length(int64_t begin, int64_t end) {
    return (int)min_i64(end - begin, TUPLE_BLOCK);
}

#endif

/* A softmax goes through its terms in tiles: some places, by some columns. The kernels work on a
 * tile where it lies if they can, and otherwise on a copy in the worker's buffers. */
#ifndef TSF_CPU_SOFTMAX_TILES_H
#define TSF_CPU_SOFTMAX_TILES_H

#include "cpu/kernels/softmax/kernels.h"
#include "cpu/strided.h"

enum {
    /* A tile has at most BLOCK places, and this many bytes of terms. */
    TILE_BYTES = 1 << 16,
    /* So a tile can hold a block of rows of this many bytes. */
    SLAB_BYTES = TILE_BYTES / SUM_BLOCK
};

enum { X_BUFFER, GRADIENT_BUFFER, RESULT_BUFFER, BUFFER_COUNT };

typedef struct Softmax {
    const SoftmaxProblem *problem;
    const Kernels *kernels;
    Element term; /* float or double */
    int64_t terms;
    int64_t columns;
    const int64_t *offsets; /* valid, and safe from other threads */
    const View *order;      /* each place's term, unchecked; null if the places are the terms */
    View own_order;         /* the order, if it was made from ids */
    bool is_plain;          /* the kernels can take the operands and the result as they are */
    bool is_far;            /* the operands are contiguous, but large and read out of order */
    int64_t buffer_bytes;
    char *buffers; /* BUFFER_COUNT for each worker */
    atomic_bool has_dropped;
} Softmax;

typedef struct TileRange {
    int64_t begin;
    int64_t end;
    int64_t column;
    int64_t columns;
} TileRange;

typedef struct SoftmaxTile {
    Softmax *softmax;
    int worker;
    /* Results before this place may be overwritten, since they are written later. For that reason
     * too, a row's columns must be taken from the last to the first. */
    int64_t limit;

    /* Set by tsf_tile_open. */
    TileRange range;
    SoftmaxRows rows;
    bool is_copy;
    bool has_dropped;
    int64_t
        terms[BLOCK + PICKS_AHEAD]; /* of each place; the number of terms for one that is dropped */
} SoftmaxTile;

/* Leaves the long list of terms uninitialised. */
static inline void start_tile(SoftmaxTile *tile, Softmax *softmax, int worker, int64_t limit) {
    tile->softmax = softmax;
    tile->worker = worker;
    tile->limit = limit;
    tile->range = (TileRange){0};
}

/* The size of each buffer. */
int64_t tsf_tile_buffer_bytes(int64_t terms, int64_t row_bytes);

void tsf_tile_open(SoftmaxTile *tile, TileRange range);

/* Puts what a kernel has written into the result. */
void tsf_tile_store(const SoftmaxTile *tile);

/* These write the results of a segment of over SUM_BLOCK places: on the tile's worker, or on
 * several. `block_rows` has a row of up to a slab for each block, and SOFTMAX_SLACK. */
void tsf_softmax_long(SoftmaxTile *tile, int64_t begin, int64_t end);
void tsf_softmax_hub(Call *call, int workers, Softmax *softmax, int64_t begin, int64_t end,
                     char *block_rows);

/* direct.c solves a whole problem by ids, if the first of these says so. The second raises a
 * workspace query to what that takes for this shape or any smaller. */
bool tsf_softmax_is_direct(const Call *call, const Softmax *softmax);
void tsf_softmax_query_direct(Call *call, const Softmax *softmax);
tsf_status tsf_softmax_directly(Call *call, const Softmax *softmax);

#endif

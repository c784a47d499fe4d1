/* What the scatter strategies share. Each gives every cell of the target to one worker, which
 * applies that cell's updates in their given order, so all give the same bits. */
#ifndef TSF_CPU_SCATTER_APPLY_H
#define TSF_CPU_SCATTER_APPLY_H

#include "cpu/gather/slices.h"
#include "cpu/segment/fold.h"

/* A tuple's id is its distance from the target's lowest offset, in units. If the target is a row of
 * whole slices with no gaps, then it is tiled, and the unit is a slice. Otherwise it is an element.
 */
typedef struct Scatter {
    const ScatterProblem *problem;
    bool is_tiled;
    int64_t unit;
    Addressing by_unit;
    IdSource ids;
    PickedRows updates;
    Fold fold; /* whose terms are the updates, and whose segments are the ids */
    int64_t slice_bytes;
    int workers;  /* how many the updates are worth */
    char *target; /* once tsf_scatter_open has run */
} Scatter;

/* Obtains the result. In place, nothing may fail after this, or the base would be half written. */
tsf_status tsf_scatter_open(Call *call, Scatter *scatter);

/* Initialises a new result from the base or zeros: elements [begin, end), or in parallel, all. */
void tsf_scatter_start_range(const Scatter *scatter, int64_t begin, int64_t end);
void tsf_scatter_start(Call *call, const Scatter *scatter);

/* The number of workers for a strategy that initialises the result as it goes. */
int tsf_scatter_starting_workers(const Call *call, const Scatter *scatter);

/* Applies columns [begin, end) of a share's updates. */
void tsf_scatter_share(Scatter *scatter, Share share, int64_t begin, int64_t end);

static inline char *slice_of(const Scatter *scatter, int64_t id) {
    return scatter->target +
           (scatter->problem->lowest + id * scatter->unit) * scatter->fold.element.width;
}

/* Tuples that differ in a dimension that no index addresses cannot address the same cell. */
static inline bool splits_by_origin(const Scatter *scatter) {
    const Layout *origin = &scatter->problem->at.origin;
    return origin->stride[0] != 0 && origin->shape[0] >= scatter->workers;
}

/* For a scatter whose result is open. */
void tsf_scatter_in_order(Call *call, Scatter *scatter);

/* Checks the indices and opens the result itself. */
tsf_status tsf_scatter_folded(Call *call, Scatter *scatter);
int64_t tsf_scatter_folded_scratch(const Call *call, const Addressing *at);

#endif

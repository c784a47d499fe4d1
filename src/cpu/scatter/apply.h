/* What the scatter strategies share. Each gives every cell of the target to one worker, which
 * applies that cell's updates in their given order, so all give the same bits. */
#ifndef TSF_CPU_SCATTER_APPLY_H
#define TSF_CPU_SCATTER_APPLY_H

#include "cpu/gather/slices.h"
#include "cpu/partition.h"
#include "cpu/prefetch.h"
#include "cpu/segment/ranges.h"

/* A slice of up to this many bytes is worth copying along with its offset. */
enum { NARROW_BYTES = MAX_PAYLOAD_BYTES };

typedef struct Scatter {
    const ScatterProblem *problem;
    const Kernels *kernels;
    Combiner combiner;
    int64_t slice_bytes;
    int workers;  /* how many the updates are worth */
    bool resets;  /* touched cells start from the identity, and not from their old values */
    char *target; /* once tsf_scatter_open has run */
    atomic_bool met_bad_index; /* if set, tsf_check_indices must run to report it */
} Scatter;

/* Up to TUPLE_BLOCK tuples, none skipped, and the columns of their slices to work on. */
typedef struct Batch {
    const int64_t *offsets;
    const char *values;    /* their whole slices, end to end; */
    const int64_t *tuples; /* or, if that is null, their numbers */
    int count;
    int64_t column_begin;
    int64_t column_end;
} Batch;

/* Obtains the result. In place, nothing may fail after this, or the base would be half written. */
tsf_status tsf_scatter_open(Call *call, Scatter *scatter);

/* Initialises a new result from the base or zeros: elements [begin, end), or in parallel, all. */
void tsf_scatter_start_range(const Scatter *scatter, int64_t begin, int64_t end);
void tsf_scatter_start(Call *call, const Scatter *scatter);

/* The number of workers for a strategy that initialises the result as it goes. */
int tsf_scatter_starting_workers(const Call *call, const Scatter *scatter);

/* Whether the target is a row of whole slices, with no gaps. */
bool tsf_scatter_tiles_target(const ScatterProblem *problem);

/* As tsf_tuple_offsets and tsf_check_indices, but quicker on single indices. */
bool tsf_scatter_offsets(const Kernels *kernels, const Addressing *at, int64_t begin, int count,
                         int64_t *out);

/* The indices, unchecked, if each alone gives its tuple's offset and the kernels can read them; or
 * null. */
const int64_t *tsf_indices_in_place(const Addressing *at);

/* The offsets as distances from `lowest`, and with `skipped` for SKIPPED. */
bool tsf_tuple_distances(const Kernels *kernels, const Addressing *at, int64_t begin, int count,
                         int64_t lowest, int64_t skipped, int64_t *out);

typedef void (*BatchFn)(const Scatter *scatter, const Batch *batch);
void tsf_scatter_reset(const Scatter *scatter, const Batch *batch);
void tsf_scatter_apply(const Scatter *scatter, const Batch *batch);

static inline bool is_settled(const Scatter *scatter) {
    return scatter->problem->updates.layout.count / SETTLING_TERMS >= scatter->problem->span;
}

static inline bool has_distant_updates(const Scatter *scatter) {
    return is_past_cache(scatter->problem->at.tuples * scatter->slice_bytes);
}

/* Whether updates of `length` elements are quicker in registers, if they come in runs. */
static inline bool gains_from_runs(const Scatter *scatter, int64_t length) {
    const Combiner combiner = scatter->combiner;
    return is_float(combiner.element) && combiner.operation != OPERATION_OVERWRITE &&
           (length > 1 || !compares(combiner.operation));
}

/* Tuples that differ in a dimension that no index addresses cannot address the same cell. */
static inline bool splits_by_origin(const Scatter *scatter) {
    const Layout *origin = &scatter->problem->at.origin;
    return origin->stride[0] != 0 && origin->shape[0] >= scatter->workers;
}

static inline int range_count_of(const Call *call, const Scatter *scatter) {
    return tsf_range_count(call, scatter->workers, scatter->slice_bytes,
                           scatter->problem->span * scatter->combiner.element.width);
}

/* The strategies. None writes to a base in place before it has checked every index. */
tsf_status tsf_scatter_in_order(Call *call, Scatter *scatter, bool by_range);
tsf_status tsf_scatter_partitioned(Call *call, Scatter *scatter);
tsf_status tsf_scatter_folded(Call *call, Scatter *scatter);

bool tsf_scatter_can_partition(const Scatter *scatter);

enum { CROWDING_SAMPLES = 64 };

/* From a sample of evenly spread tuples: the most that land in one bucket, and how many land where
 * the tuple before did. */
typedef struct Crowding {
    int in_bucket;
    int repeats;
} Crowding;

Crowding tsf_scatter_crowding(const Scatter *scatter);

int64_t tsf_scatter_partitioned_scratch(const Call *call, int64_t tuples);
int64_t tsf_scatter_folded_scratch(const Call *call, const Addressing *at);

#endif

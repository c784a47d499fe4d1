/* Reducing terms by segment. Most scatters use only terms.c, with their target as the tally.
 *
 *   grouped.c or direct.c   choose the terms, and a tally for them
 *   terms.c                 hands the terms to the kernel, where they lie if it can
 *   tally.c                 turns the tally into elements, which the fold's owner writes */
#ifndef TSF_CPU_SEGMENT_FOLD_H
#define TSF_CPU_SEGMENT_FOLD_H

#include "cpu/segment/lists.h"
#include "cpu/segment/ranges.h"

enum {
    /* The most columns in a tally. */
    TALLY_COLUMNS = 512,
    /* A tally is finished in windows of at most this many segments, and a block of elements. */
    WINDOW_SEGMENTS = 512
};

/* The results so far for some columns of some segments. */
typedef struct Tally {
    int64_t first;
    int64_t segments;
    int64_t column;
    int columns;
    char *terms;         /* [segments, columns] */
    Column winners;      /* the same, if positions are wanted */
    int64_t *kept;       /* [segments]: how many terms each has, without a base; optional */
    bool are_empty_zero; /* its empty segments hold 0, and not the identity */
} Tally;

/* A finished window. */
typedef struct Window {
    const Tally *tally;
    const char *elements;  /* [segments, columns] */
    const uint64_t *empty; /* a bit for each segment that had no terms */
    int empty_count;
} Window;

/* See planes.h. */
typedef enum Planes { PLANES_ONE, PLANES_FLAGGED, PLANES_LIMBS, PLANES_MOMENTS } Planes;

static inline int plane_count(Planes planes) {
    return planes == PLANES_ONE ? 1 : planes == PLANES_FLAGGED ? 2 : 4;
}

typedef struct Fold {
    const PickedRows *rows;
    Element element; /* of the terms, to which the rows' are converted */
    const View *weights;
    int64_t heads; /* 0 without weights */
    int64_t terms; /* an upper bound on the terms' numbers */
    int64_t segments;
    tsf_reduce reduce;
    bool in_blocks; /* a float sum follows the rule for long sums */
    bool skips;     /* a term that is dropped for its index is no error */
    bool has_winners;
    Planes planes;
    bool skips_nan; /* this and the next two are only for a fold with planes */
    double correction;
    Fill fill;
    bool fills_zero;      /* an empty segment is to hold 0 */
    bool keeps_empty;     /* an empty segment needs no fill, so terms need not be counted */
    int64_t scratch;      /* the most that the direct way may take */
    const Result *result; /* if not null, [segments, columns], which may serve as a tally */

    const void *owner;
    /* Optional. Copies out each segment's first term, for a window. */
    void (*read_base)(const struct Fold *fold, const Tally *window, char *elements);
    void (*write)(const struct Fold *fold, Window window);

    /* Set by tsf_fold_prepare. */
    const Kernels *kernels;
    Combiner combiner; /* of the tally */
    int64_t columns;   /* of the tally, with all its planes */
    int64_t head_columns;
    int winner_width;
    bool is_settled;         /* see Cells */
    atomic_bool has_dropped; /* set on meeting a bad index, so the lists need checking */
} Fold;

void tsf_fold_prepare(const Call *call, Fold *fold);

/* How many workers so many terms and segments deserve. */
int tsf_fold_workers(const Call *call, const Fold *fold, int64_t rows);

/* Whether the result can serve as the tally, because terms are as wide as its elements. */
static inline bool tallies_in_result(const Fold *fold) {
    return fold->result && fold->planes == PLANES_ONE &&
           fold->combiner.element.width == fold->element.width;
}

static inline bool may_skip_terms(const Fold *fold) {
    return fold->skips && fold->rows->has_indices;
}

static inline int64_t window_segments(int columns) {
    return min_i64(BLOCK / columns, WINDOW_SEGMENTS);
}

/* Some of a tally's segments, counting from its first. */
Tally tsf_tally_part(const Fold *fold, const Tally *tally, int64_t begin, int64_t count);

/* Gives each segment of a tally of any length its base, or else the identity. */
void tsf_tally_start(const Fold *fold, const Tally *tally);

/* Adds the sums of a block to its segment's totals, and resets the sums. */
void tsf_add_block(const Fold *fold, char *sums, int columns, double *totals);

/* Whether the terms may be cut anywhere, and the parts' tallies merged, with the same bits. */
static inline bool is_exact(const Fold *fold) {
    return !is_float(fold->element) || compares(fold->combiner.operation);
}

/* Merges a tally of later terms into another of the same shape, for a fold that is exact. */
void tsf_tally_merge(const Fold *fold, const Tally *later, const Tally *merged);

/* A segment whose sums are totals of blocks, and its position in a window. */
typedef struct LongSum {
    int64_t segment;
    const double *totals;
} LongSum;

/* Turns a window into elements, and has the owner write them. */
void tsf_tally_finish(const Fold *fold, const Tally *window, const LongSum *longs, int count);

/* The most terms in a batch. With `numbers`, ITEM_BATCH is a limit too. */
int64_t tsf_batch_limit(const Fold *fold, const Tally *tally, bool has_numbers);

/* Folds a batch into a tally. `cells` need only say which terms go to which of its segments, and
 * how far apart those lie. Returns how many terms come before the first bad id. */
int64_t tsf_tally_add(Fold *fold, const Tally *tally, Batch batch, Cells cells);

/* The same for any number of terms, by the batch's ids. */
int64_t tsf_tally_add_by_id(Fold *fold, const Tally *tally, Batch batch, Cells cells);

/* Segment s has the terms listed at [offsets[s], offsets[s + 1]) in `order`, or if `order` has no
 * data, the terms with those numbers. Both arrays must be valid, and safe from changes by other
 * threads. */
typedef struct GroupedTerms {
    Column offsets;
    Column order;
    int number_bits; /* the low bits of an entry of `order` that hold the term's number */
    char *hub_room;  /* tsf_hub_scratch bytes */
} GroupedTerms;

int64_t tsf_hub_scratch(const Call *call, int64_t terms, int64_t columns);
void tsf_fold_grouped(Call *call, Fold *fold, GroupedTerms groups);

/* Takes the terms as they come, into one tally of every segment. If an id or index was bad, calls
 * `check` before writing anything, other than a result that serves as the tally. */
tsf_status tsf_fold_directly(Call *call, Fold *fold, IdSource *ids,
                             tsf_status (*check)(Call *call, const Fold *fold));

/* Whether tsf_fold_directly is faster than grouping, and fits the fold's scratch. */
bool tsf_prefers_direct(const Call *call, const Fold *fold, const IdSource *ids);

#endif

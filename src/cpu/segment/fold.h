/* Reducing terms by segment, for segment_reduce and for the scatters whose cells cannot hold a
 * partial result. Each segment's columns belong to one worker, which takes its terms in order.
 *
 *   start --> add a batch of terms, again and again --> finish
 *
 * A Tally holds what is known in between. */
#ifndef TSF_CPU_SEGMENT_FOLD_H
#define TSF_CPU_SEGMENT_FOLD_H

#include "cpu/segment/lists.h"
#include "cpu/segment/ranges.h"

enum {
    TERM_BATCH = 512,
    /* The most columns in a tally. */
    TALLY_COLUMNS = 512,
    /* A tally is started and finished in windows of at most this many segments, and a block of
     * elements. */
    WINDOW_SEGMENTS = 512
};

/* The results so far for some columns of some segments. */
typedef struct Tally {
    int64_t first;
    int64_t segments;
    int64_t column;
    int columns;
    char *terms;    /* [segments, columns] */
    Column winners; /* the same, if positions are wanted */
    /* [segments]: for a mean, its number of terms; otherwise a byte, 0 if it is to be left out */
    Column counts;
} Tally;

/* A finished window. */
typedef struct Window {
    const Tally *tally;
    const char *elements;  /* [segments, columns] */
    const uint64_t *empty; /* a bit for each segment that had no terms */
    int empty_count;
} Window;

typedef struct Fold {
    const PickedRows *rows;
    const View *weights;
    int64_t heads; /* 0 without weights */
    int64_t terms; /* above every term's number */
    int64_t segments;
    tsf_reduce reduce;
    bool has_winners;
    bool keeps_empty;     /* a segment with no terms comes out right as it is, so none is counted */
    int64_t scratch;      /* the most that it may take */
    const Result *result; /* if not null, [segments, columns], which may serve as a tally */

    const void *owner;
    /* Optional. Copies out each segment's first term, for a window. */
    void (*read_base)(const struct Fold *fold, const Tally *window, char *elements);
    void (*write)(const struct Fold *fold, Window window);

    /* Set by tsf_fold_prepare. */
    const Kernels *kernels;
    Element element;
    Combiner combiner; /* of terms */
    int64_t columns;
    int64_t head_columns;
    bool is_near; /* the rows stay in the cache, or are read in order */
    int count_width;
    int winner_width;
} Fold;

/* Terms for one tally, in runs that share a segment as Terms has them. */
typedef struct TermBatch {
    int count;
    int runs;
    bool has_runs;
    bool is_listed; /* in `numbers`, and not from `first` on */
    int64_t first;
    int64_t numbers[TERM_BATCH];
    int64_t segments[TERM_BATCH]; /* for each run, counting from the tally's first */
    int32_t ends[TERM_BATCH];
} TermBatch;

void tsf_fold_prepare(const Call *call, Fold *fold);

/* How many workers the terms and the result deserve. */
int tsf_fold_workers(const Call *call, const Fold *fold);

/* Whether the result can hold the terms of whole rows. */
static inline bool tallies_in_result(const Fold *fold) {
    return fold->result && fold->combiner.element.width == fold->element.width;
}

static inline int64_t window_segments(int columns) {
    return min_i64(BLOCK / columns, WINDOW_SEGMENTS);
}

/* Some of a tally's segments, counting from its first. */
Tally tsf_tally_part(const Fold *fold, const Tally *tally, int64_t begin, int64_t count);

/* Each of these two takes a tally of any length. */
void tsf_tally_start(const Fold *fold, const Tally *tally);
void tsf_tally_finish(const Fold *fold, const Tally *tally);

/* The most terms in a batch; and adding one, which it spoils. That returns whether it dropped a
 * term whose index is out of range. */
int tsf_batch_limit(const Fold *fold, const Tally *tally);
bool tsf_tally_add(const Fold *fold, const Tally *tally, TermBatch *batch);

/* Segment s has the terms at places [offsets[s], offsets[s + 1]) of `order`, or if that has no
 * data, the terms of those numbers. Both must be sound, and out of other threads' reach. */
typedef struct GroupedTerms {
    Column offsets;
    Column order;
    int number_bits; /* of an entry in the order, the rest being ignored */
} GroupedTerms;

void tsf_fold_grouped(Call *call, const Fold *fold, GroupedTerms groups);

/* Takes the terms as they come, into one tally of every segment. Only if tallies_in_result does it
 * write before tsf_finish_directly, so that otherwise the lists need checking only if it `dropped`
 * a term. */
tsf_status tsf_tally_directly(Call *call, const Fold *fold, const IdSource *ids, Tally *tally,
                              bool *dropped);
void tsf_finish_directly(Call *call, const Fold *fold, const Tally *tally);

/* Whether that is the better way, and fits the fold's scratch. */
bool tsf_prefers_direct(const Call *call, const Fold *fold);

#endif

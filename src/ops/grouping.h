/* Which segment each term belongs to: by ids, or by offsets. */
#ifndef TSF_OPS_GROUPING_H
#define TSF_OPS_GROUPING_H

#include "ops/arguments.h"

typedef struct Grouping {
    const Input *list; /* the ids or the offsets */
    bool has_ids;
    bool must_end; /* the offsets must reach the end of the terms, unless faults are skipped */
    int term_rank; /* how many of `numbered`'s leading dimensions number the terms */
    int64_t terms;
    int64_t segments;
} Grouping;

/* `numbered` has rank 1 or more. Exactly one of `ids` and `offsets` must be given. */
tsf_status tsf_read_grouping(Call *call, const tsf_tensor *ids, const tsf_tensor *offsets,
                             tsf_optional num_segments, const Input *numbered, Grouping *grouping);

/* Writes the message for the call's fault in the ids or the offsets. */
void tsf_explain_grouping(Call *call, const Grouping *grouping);

#endif

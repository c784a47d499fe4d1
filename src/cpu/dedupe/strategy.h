/* The ways to group keys. None wins everywhere: docs/architecture.md says what each suits. */
#ifndef TSF_CPU_DEDUPE_STRATEGY_H
#define TSF_CPU_DEDUPE_STRATEGY_H

#include "cpu/dedupe/groups.h"

typedef struct Strategy {
    /* Gives up quickly on data that does not suit it, by leaving `emit` null. */
    tsf_status (*group)(Call *call, Groups *groups);
    int64_t (*scratch)(const Call *call, int64_t count); /* the most that `group` takes */
    int64_t (*most_survivors)(int64_t count); /* only if it leaves keys to the later strategies */
} Strategy;

extern const Strategy tsf_direct_strategy, tsf_hashed_strategy, tsf_ranked_strategy,
    tsf_thinned_strategy, tsf_partitioned_strategy, tsf_sorted_strategy;

/* Groups runs of equal keys, within the scratch of the sorted strategy. */
tsf_status tsf_group_consecutive(Call *call, Groups *groups);

#endif

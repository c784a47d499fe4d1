#include "cpu/dedupe/engine.h"

#include "cpu/dedupe/strategy.h"

static const Strategy *const STRATEGIES[DEDUPE_STRATEGY_COUNT] = {
    [DEDUPE_DIRECT] = &tsf_direct_strategy,           [DEDUPE_HASHED] = &tsf_hashed_strategy,
    [DEDUPE_RANKED] = &tsf_ranked_strategy,           [DEDUPE_THINNED] = &tsf_thinned_strategy,
    [DEDUPE_PARTITIONED] = &tsf_partitioned_strategy, [DEDUPE_SORTED] = &tsf_sorted_strategy};

/* The scratch bound of group_from, which tries the strategies in the same order. */
static int64_t scratch_from(const Call *call, DedupeStrategy first, int64_t count, bool may_thin) {
    int64_t most = 0;
    for (DedupeStrategy name = first; name < DEDUPE_STRATEGY_COUNT; name++) {
        const Strategy *strategy = STRATEGIES[name];
        int64_t bytes = may_thin || !strategy->most_survivors ? strategy->scratch(call, count) : 0;
        if (bytes > 0 && strategy->most_survivors)
            bytes += scratch_from(call, name + 1, strategy->most_survivors(count), false);
        most = max_i64(most, bytes);
    }
    return most;
}

static tsf_status group_from(Call *call, DedupeStrategy first, Groups *groups) {
    const ScratchMark mark = tsf_scratch_mark(call);
    const DedupeStrategy last =
        groups->request.order == TSF_ORDER_FIRST ? DEDUPE_PARTITIONED : DEDUPE_SORTED;
    for (DedupeStrategy name = first; !groups->emit; name++) {
        TSF_ASSUME(name <= last);
        if (name != last && !may_try(call->tuning, name))
            continue;
        tsf_scratch_restore(call, mark);
        TSF_TRY(STRATEGIES[name]->group(call, groups));
        if (groups->survivors) {
            TSF_TRY(group_from(call, name + 1, groups->survivors));
            groups->total = groups->survivors->total;
        }
        call->tuning->last_dedupe = name;
    }
    return TSF_OK;
}

int64_t tsf_group_scratch(const Call *call, int64_t count, bool may_thin) {
    return scratch_from(call, DEDUPE_DIRECT, count, may_thin);
}

tsf_status tsf_group(Call *call, const GroupRequest *request, Groups *groups) {
    *groups = (Groups){.request = *request};
    if (request->order == TSF_ORDER_CONSECUTIVE || request->keys.count == 0)
        return tsf_group_consecutive(call, groups);
    return group_from(call, DEDUPE_DIRECT, groups);
}

tsf_status tsf_group_into(Call *call, Keys keys, const GroupSink *sink, int64_t *total) {
    const GroupRequest request = {keys,
                                  TSF_ORDER_FIRST,
                                  .wants_index = sink->index.data,
                                  .wants_counts = sink->counts.data,
                                  .wants_inverse = sink->inverse.data,
                                  .inverse = sink->inverse};
    const ScratchMark mark = tsf_scratch_mark(call);
    Groups groups;
    TSF_TRY(tsf_group(call, &request, &groups));
    groups_write(call, &groups, sink);
    *total = groups.total;
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

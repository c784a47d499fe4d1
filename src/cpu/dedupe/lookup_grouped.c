/* Lookups with two long sides. An index of either would miss the cache at every step, so the keys
 * and then the items are grouped as one array, which the engine partitions. */
#include "cpu/dedupe/engine.h"
#include "cpu/dedupe/lookup.h"

enum {
    /* The index of so many keys takes 8 MiB. */
    LONG_SIDE = 1 << 19,
    /* Beyond this, the longer side is not worth copying. */
    MOST_IMBALANCE = 4
};

typedef struct Joining {
    const LookupProblem *problem;
    const Kernels *kernels;
    View side; /* the one being copied, to `place` */
    char *place;
    Firsts firsts;
} Joining;

/* The most that are grouped, for sides of up to these lengths. Tests force it on any. */
static int64_t most_grouped(const Call *call, const LookupProblem *problem) {
    const int64_t keys = problem->keys.along.count;
    const int64_t items = problem->x.along.count;
    if (!problem->x.is_flat || problem->x.element.kind == KIND_TIME ||
        !same_element(problem->x.element, problem->keys.element))
        return 0;
    if (call->tuning->dedupe == DEDUPE_PARTITIONED)
        return keys + items;
    const int64_t shorter = min_i64(keys, items);
    return shorter < LONG_SIDE ? 0 : min_i64(keys + items, (MOST_IMBALANCE + 1) * shorter);
}

bool tsf_can_group_lookup(const Call *call, const LookupProblem *problem) {
    return most_grouped(call, problem) == problem->keys.along.count + problem->x.along.count;
}

int64_t tsf_lookup_groups_scratch(const Call *call, const LookupProblem *problem) {
    const int64_t count = most_grouped(call, problem);
    return count == 0 ? 0
                      : tsf_scratch_size(count, problem->x.element.width) +
                            tsf_firsts_scratch(count) + tsf_group_scratch(call, count, false);
}

static void copy_range(void *job, Task task) {
    const Joining *joining = job;
    const View *side = &joining->side;
    tsf_copy_strided(side->data, side->element.width, &side->layout, task.begin,
                     task.end - task.begin, joining->place + task.begin * side->element.width);
}

static void append(Call *call, Joining *joining, const Slices *side) {
    const int64_t bytes = side->along.count * side->element.width;
    tsf_view_elements(&joining->side, side);
    tsf_parallel(call, tsf_workers(call, bytes, STREAM_GRAIN), side->along.count, BLOCK, copy_range,
                 joining);
    joining->place += bytes;
}

static void answer_block(void *job, Step block) {
    const Joining *joining = job;
    const int64_t start = joining->problem->keys.along.count + block.begin;
    int64_t firsts[BLOCK] = {0};
    for (int i = 0; i < block.count; i++)
        firsts[i] = first_of(&joining->firsts, start + i);
    write_answers(joining->kernels, joining->problem, block, firsts);
}

tsf_status tsf_look_up_by_grouping(Call *call, const LookupProblem *problem) {
    const Element element = problem->x.element;
    const int64_t items = problem->x.along.count;
    const int64_t count = problem->keys.along.count + items;
    Joining joining = {.problem = problem, .kernels = kernels_of(call)};
    TRY_TAKE(call, joining.place, count, element.width);
    View both;
    view_array(&both, joining.place, element, count);
    append(call, &joining, &problem->keys);
    append(call, &joining, &problem->x);
    TSF_TRY(tsf_find_firsts(call, keys_of(call, &both, true), &joining.firsts));
    tsf_for_each(call, tsf_workers(call, items, ITEM_GRAIN), items, BLOCK, answer_block, &joining);
    return TSF_OK;
}

/* For any keys in sorted or consecutive order: brings equal ones side by side with a sort, or takes
 * them as they lie. */
#include "cpu/dedupe/strategy.h"

static tsf_status group_keys(Call *call, Groups *groups) {
    const GroupRequest *request = &groups->request;
    if (request->wants_index || request->wants_inverse)
        TSF_TRY(tsf_keys_order(call, &request->keys, &groups->runs));
    else
        TSF_TRY(tsf_keys_order_alone(call, &request->keys, &groups->runs));
    return tsf_runs_finish(groups);
}

const Strategy tsf_sorted_strategy = {group_keys, tsf_order_scratch, NULL};

static void find_changes(void *job, Step block) {
    const Groups *groups = job;
    const Keys *keys = &groups->request.keys;
    uint64_t *starts = groups->runs.run_starts.words + block.begin / 64;
    uint64_t buffer[BLOCK];
    KeyBlock read = tsf_keys_block(keys, max_i64(block.begin - 1, 0), 1, buffer);
    const uint64_t previous = load_bits(read.data, read.width);
    read = tsf_keys_block(keys, block.begin, block.count, buffer);
    (void)tsf_mark_changes(keys->kernels, read.data, read.width, block.count, previous, 0, starts);
    starts[0] |= block.begin == 0;
}

tsf_status tsf_group_consecutive(Call *call, Groups *groups) {
    const Keys *keys = &groups->request.keys;
    groups->runs = (Order){0};
    TSF_TRY(tsf_bitmap_take(call, keys->count, &groups->runs.run_starts));
    tsf_for_each(call, tsf_workers(call, keys->count * key_width(keys), STREAM_GRAIN), keys->count,
                 BLOCK, find_changes, groups);
    tsf_bitmap_count(call, &groups->runs.run_starts);
    return tsf_runs_finish(groups);
}

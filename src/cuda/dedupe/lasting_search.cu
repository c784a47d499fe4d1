/* The calls that leave a lasting table as it is: searching it, and reading its keys. */
#include "cuda/dedupe/lasting_table.cuh"
#include "cuda/mailbox.cuh"

namespace tsf {

PositionTable positions_in(const tsf_key_table *table) {
    const KeyIndex *index = &table->index;
    const View keys = {
        index->keys,
        index->element,
        {2, table->room * index->parts, {table->room, index->parts}, {index->parts, 1}}};
    PositionTable positions = {{{}, nullptr, false, true, nullptr},
                               (Word *)index->entries,
                               index->slots,
                               index->id_bits,
                               index->seed};
    tsf_slices_of(&positions.items.slices, &keys, 0, 1);
    return positions;
}

ON_DEVICE bool is_left_out(const TableSearch *search, int64_t item) {
    return search->where.data && load_element(&search->where, item) == 0;
}

/* `entry` is what the slot holds. */
template <class Key>
ON_DEVICE int64_t find_id(const KeyIndex *index, Key key, uint64_t hash, int64_t slot, Word entry) {
    const int width = sizeof(Key) == 8 ? 8 : index->element.width;
    while (entry != EMPTY) {
        const Word id = entry ^ hash << index->id_bits;
        if (id >> index->id_bits == 0 &&
            element_key({index->element.kind, width}, load_bits(index->keys + id * width, width)) ==
                key)
            return (int64_t)id;
        slot = slot + 1 < index->slots ? slot + 1 : 0;
        entry = __ldg((const Word *)&index->entries[slot]);
    }
    return ABSENT;
}

template <class Key, bool IS_MIXED>
static __global__ void find_ids(BY_VALUE KeyIndex index, BY_VALUE Keys sought,
                                BY_VALUE TableSearch search) {
    const Batch<uint32_t> batch = own_batch(sought.count);
    Key keys[BATCH];
    bool is_absent[BATCH];
    load_sought<IS_MIXED>(&sought, index.element, batch.items[0], keys, is_absent);
    uint64_t hashes[BATCH];
    int64_t slots[BATCH];
    Word entries[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        is_absent[k] = is_absent[k] || !batch.is_live[k] || is_left_out(&search, batch.items[k]);
        hashes[k] = hash_element(index.seed, keys[k], 0);
        slots[k] = (int64_t)high_product(hashes[k], index.slots);
        entries[k] = is_absent[k] || index.slots == 0
                         ? EMPTY
                         : __ldg((const Word *)&index.entries[slots[k]]);
    }
    int64_t ids[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        ids[k] = find_id(&index, keys[k], hashes[k], slots[k], entries[k]);
        if (search.is_missing && batch.is_live[k])
            search.is_missing[batch.items[k]] = ids[k] == ABSENT && !is_absent[k];
    }
    store_batch(search.ids, &batch, ids);
}

void search_typed(Gpu *gpu, const KeyIndex *index, Keys x, const TableSearch *search) {
    with_key_type(index->element, [&](auto key) {
        using Key = decltype(key);
        launch_batches(
            gpu, is_mixed(x.element, index->element) ? find_ids<Key, true> : find_ids<Key, false>,
            x.count, *index, x, *search);
    });
}

template <int LANES>
static __global__ void find_item_ids(BY_VALUE PositionTable table, BY_VALUE Slices sought,
                                     Output ids, int64_t *segments) {
    for (int64_t item = thread_index() / LANES; item < sought.along.count;
         item += thread_count() / LANES) {
        const bool is_wanted = team_votes<LANES>(!segments || segments[item] != LEFT_OUT) != 0;
        const Finding found =
            is_wanted ? find_item<LANES>(&table, &sought, item) : Finding{ABSENT, false};
        if (team_lane<LANES>() != 0)
            continue;
        store_number(ids, item, found.holder);
        if (segments && (found.holder != ABSENT || !found.could_match))
            segments[item] = LEFT_OUT;
    }
}

void search_generic(Gpu *gpu, const tsf_key_table *table, const Slices *x, const Result *ids,
                    int64_t *segments) {
    const int lanes = team_size(x);
    launch(gpu, lanes == 1 ? find_item_ids<1> : find_item_ids<WARP>,
           saturating_product(x->along.count, lanes), positions_in(table), *x, output_of(ids),
           segments);
}

void solve_table_lookup(Gpu *gpu, const TableLookupProblem *problem) {
    const View x = elements_of(&problem->x);
    if (!suits_typed(&problem->x, &x))
        return search_generic(gpu, problem->table, &problem->x, problem->ids, nullptr);
    const TableSearch search = {output_of(problem->ids), {}, nullptr};
    search_typed(gpu, &problem->table->index, keys_of(&x), &search);
}

void solve_table_read(Gpu *gpu, const TableReadProblem *problem) {
    const tsf_key_table *table = problem->table;
    int64_t length = problem->capacity;
    if (length == OPEN_LENGTH) {
        mail_number(gpu, (const int64_t *)table->memory, mail_address(gpu, &Mail::length));
        length = await_mail(gpu, "read the table outside the graph").length;
    }
    if (!obtain_results(gpu, length))
        return;
    if (problem->size) {
        *problem->size = length;
        return;
    }
    const int64_t bytes = key_bytes(&table->index);
    const int64_t copied = min_i64(length, table->room);
    copy_bytes(gpu, problem->keys->view.data, table->index.keys, copied * bytes);
    if (length > copied && bytes > 0)
        set_bytes(gpu, problem->keys->view.data + copied * bytes, 0, length - copied, bytes);
}

} // namespace tsf

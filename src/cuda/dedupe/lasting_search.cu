/* The calls that leave a lasting table as it is: searching it, and reading its keys. */
#include "cuda/dedupe/keys.cuh"
#include "cuda/dedupe/lasting_table.cuh"
#include "cuda/readback.cuh"

namespace tsf {

template <class Equals> struct IdSearch {
    const KeyAndId *slots;
    Word key;
    Word significant;
    Equals equals;

    __device__ Elements<KeyAndId, BUCKET_IDS> read(int64_t bucket) const {
        return read_bucket<BUCKET_IDS>(slots, bucket);
    }
    __device__ bool resembles(KeyAndId slot) const {
        return ((slot.key ^ key) & significant) == 0;
    }
    __device__ bool holds(KeyAndId slot) const {
        return equals(slot.id);
    }
    __device__ KeyAndId claim(int64_t) const {
        return {0, EMPTY};
    }
};

/* The id in the slot that has this key and for which equals(id) is true; or ABSENT. */
template <class Equals> ON_DEVICE int64_t find_id(const KeyIndex *index, Word key, Equals equals) {
    const auto probed = probe_index(
        index, key, IdSearch<Equals>{slots_of(index), key, significant_bits(index, key), equals});
    return probed.is_found ? (int64_t)probed.held.id : ABSENT;
}

ON_DEVICE void note_size(const tsf_key_table *table, const Missing *missing) {
    if (missing->known && thread_index() == 0)
        *missing->known = table->memory ? *(const int64_t *)table->memory : 0;
}

/* Single elements of the keys' own type, none of which is left out. */
static __global__ void find_typed_ids(BY_VALUE tsf_key_table table, BY_VALUE Keys x, Output ids,
                                      BY_VALUE Missing missing) {
    note_size(&table, &missing);
    const Batch<uint32_t> batch = own_batch(x.count);
    Word keys[BATCH];
    load_values(&x, batch.items, keys);
    int64_t found[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        found[k] = find_id(&table.index, keys[k], [](Word) { return true; });
        if (missing.is_missing && batch.is_live[k])
            missing.is_missing[batch.items[k]] =
                found[k] == ABSENT && !is_nan_key(x.element, element_key(x.element, keys[k]));
    }
    store_batch(ids, &batch, found);
}

template <int LANES>
static __global__ void find_ids(BY_VALUE tsf_key_table table, BY_VALUE Slices x, Output ids,
                                BY_VALUE Missing missing) {
    note_size(&table, &missing);
    const KeyIndex *index = &table.index;
    const Element element = index->element;
    for (int64_t i = thread_index() / LANES; i < x.along.count; i += thread_count() / LANES) {
        const SoughtItem item = sought_item(&x, i, element);
        const auto equals = [&](Word id) {
            return !keeps_rows(index) || equals_sought<LANES>(item, [&](int64_t part) {
                const char *row = index->keys + id * key_bytes(index);
                return element_key(element, load_bits(row + part * element.width, element.width));
            });
        };
        Word key = 0;
        const bool is_wanted = !missing.where.data || load_element(&missing.where, i) != 0;
        const bool is_sought = slot_key<LANES>(index, item, &key) && team_votes<LANES>(is_wanted);
        const int64_t id = is_sought ? find_id(index, key, equals) : ABSENT;
        if (team_lane<LANES>() != 0)
            continue;
        store_number(ids, i, id);
        if (missing.is_missing)
            missing.is_missing[i] = is_sought && id == ABSENT;
    }
}

void search_table(Gpu *gpu, const tsf_key_table *table, const Slices *x, const Result *ids,
                  const Missing &missing) {
    const View elements = elements_of(x);
    /* For few items, one item for each thread is faster than one batch for each thread. */
    if (item_length(x) == 1 && has_keys(&elements) && is_large(gpu, x->along.count) &&
        same_element(x->element, table->index.element) && !missing.where.data)
        return launch_batches(gpu, find_typed_ids, keys_of(&elements).count, *table,
                              keys_of(&elements), output_of(ids), missing);
    const int lanes = team_size(x);
    launch(gpu, lanes == 1 ? find_ids<1> : find_ids<WARP>,
           max_i64(saturating_product(x->along.count, lanes), missing.known != nullptr), *table, *x,
           output_of(ids), missing);
}

void solve_table_lookup(Gpu *gpu, const TableLookupProblem *problem) {
    search_table(gpu, problem->table, &problem->x, problem->ids, {});
}

static __global__ void list_keys(BY_VALUE KeyIndex index, int64_t length, Output keys) {
    for (int64_t i = thread_index(); i < index.slots; i += thread_count()) {
        const KeyAndId slot = slots_of(&index)[i];
        if (slot.id < (Word)length)
            store_number(keys, (int64_t)slot.id, (int64_t)slot.key);
    }
}

void solve_table_read(Gpu *gpu, const TableReadProblem *problem) {
    const tsf_key_table *table = problem->table;
    int64_t length = problem->capacity;
    if (length == OPEN_LENGTH) {
        copy_to_readback(gpu, (const int64_t *)table->memory,
                         readback_address(gpu, &Readback::length));
        length = await_readback(gpu, "read the table outside the graph").length;
    }
    if (!obtain_results(gpu, length))
        return;
    if (problem->size) {
        *problem->size = length;
        return;
    }
    const KeyIndex *index = &table->index;
    const Output keys = output_of(problem->keys);
    if (problem->capacity != OPEN_LENGTH)
        set_bytes(gpu, keys.data, 0, length * key_bytes(index), 1);
    if (keeps_rows(index))
        copy_bytes(gpu, keys.data, index->keys, min_i64(length, table->room) * key_bytes(index));
    else
        launch(gpu, list_keys, index->slots, *index, length, keys);
}

} // namespace tsf

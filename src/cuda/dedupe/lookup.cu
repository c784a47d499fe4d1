/* index_of and isin: the keys go into a table, which each item then searches. */
#include "cuda/dedupe/links.cuh"
#include "cuda/dedupe/slot_table.cuh"
#include "cuda/dedupe/sought.cuh"

namespace tsf {

/* A search for an absent key runs on to a free slot, and a warp waits for its longest search. So
 * the table is emptier than for a dedupe, and emptier still while it is small. */
static TableShape shape_for_lookup(const Keys *keys) {
    constexpr int64_t SMALL_SLOTS = 1 << 17;
    constexpr int64_t SMALL_SLOTS_PER_KEY = 8;
    const int64_t count = keys->count;
    const int64_t wanted =
        max_i64(count * 5 / 2, min_i64(count * SMALL_SLOTS_PER_KEY, SMALL_SLOTS));
    const auto slots = (uint32_t)min_i64(wanted, shape_for_any(MOST_TYPED).slots);
    const Word range = all_ones(keys->element.width);
    return range < SMALL_SLOTS ? TableShape{0, (uint32_t)range + 1, 0, true} : hashed_shape(slots);
}

struct Answers {
    Output positions;
    uint8_t *found; /* null if and only if the positions are wanted */
    bool invert;
};

/* A batch from `first` on, as keys of `element`. */
template <bool IS_MIXED, class Key>
ON_DEVICE void load_sought(const Keys *sought, Element element, uint32_t first, Key keys[BATCH],
                           bool is_absent[BATCH]) {
    if (!IS_MIXED) {
        load_keys(sought, first, BLOCK, keys);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            is_absent[k] = is_nan_key(element, keys[k]);
        return;
    }
    Word values[BATCH];
    load_values(sought, batch_from(first, BLOCK, sought->count).items, values);
    if (sizeof(Key) == 8)
        element.width = 8;
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        uint64_t bits = 0;
        is_absent[k] = !exact_cast(sought->element, values[k], element, &bits);
        keys[k] = (Key)element_key(element, bits);
    }
}

template <class Key, bool IS_MIXED>
static __global__ void find_keys(BY_VALUE SlotTable<Key> table, Element element,
                                 BY_VALUE Keys sought, Answers answers) {
    const Batch<uint32_t> batch = own_batch(sought.count);
    Key keys[BATCH];
    bool is_absent[BATCH];
    load_sought<IS_MIXED>(&sought, element, batch.items[0], keys, is_absent);
    uint32_t firsts[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        const bool is_hashed = !table.shape.is_direct && keys[k] != EMPTY_KEY<Key>;
        uint32_t slot = (uint32_t)keys[k];
        if (!table.shape.is_direct) {
            const auto probed = probe_for_key<false>(&table, &table.shape, keys[k]);
            slot = probed.is_found || !is_hashed ? probed.slot : NONE;
        }
        /* The search has already shown whether the key is present, unless its slot stores no
         * key. */
        const bool reads_first = slot != NONE && (!is_hashed || !answers.found);
        firsts[k] = reads_first ? __ldg(&table.firsts[slot]) : slot;
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        firsts[k] = is_absent[k] ? NONE : firsts[k];
        if (answers.found && batch.is_live[k])
            answers.found[batch.items[k]] = (firsts[k] != NONE) != answers.invert;
    }
    store_positions(answers.positions, &batch, firsts);
}

template <class Key>
static bool look_up_typed(Gpu *gpu, const LookupProblem *problem, const View *x, const View *keys) {
    const Members members = {keys_of(keys), nullptr, nullptr};
    const SlotTable<Key> table = take_table<Key>(
        gpu, shape_for_lookup(&members.keys), problem->positions ? FIRST_MEMBER : NO_MEMBER, false);
    fill_table(gpu, &table, &members, nullptr);
    launch_batches(
        gpu, same_element(x->element, keys->element) ? find_keys<Key, false> : find_keys<Key, true>,
        keys_of(x).count, table, keys->element, keys_of(x),
        Answers{output_of(problem->positions), (uint8_t *)output_of(problem->found).data,
                problem->invert});
    return true;
}

/* The holder of an equal key, or ABSENT. */
template <int LANES> ON_DEVICE int64_t find_item(const PositionTable *table, SoughtItem item) {
    const Slices *keys = &table->items.slices;
    Word hash = 0;
    if (!hash_sought<LANES>(item, table->seed, &hash))
        return ABSENT;
    return find_holder<LANES>(table, hash, ABSENT, [&](int64_t holder) {
        const int64_t start = layout_offset(&keys->along, holder);
        return equals_sought<LANES>(item, [&](int64_t part) { return key_at(keys, start, part); });
    });
}

template <int LANES>
static __global__ void find_items(BY_VALUE PositionTable table, const Word *links,
                                  BY_VALUE Slices sought, Output positions, Output found,
                                  bool invert) {
    const int64_t count = sought.along.count;
    for (int64_t item = thread_index() / LANES; item < count; item += thread_count() / LANES) {
        const int64_t holder =
            find_item<LANES>(&table, sought_item(&sought, item, table.items.slices.element));
        if (team_lane<LANES>() != 0)
            continue;
        if (positions.data)
            store_number(positions, item, holder == ABSENT ? -1 : (int64_t)links[holder]);
        store_number(found, item, (holder != ABSENT) != invert);
    }
}

static void look_up_generic(Gpu *gpu, const LookupProblem *problem) {
    /* Keys with a NaN stay out of the table, so nothing finds them. */
    const Items keys = {problem->keys, nullptr, false, true, nullptr};
    Word *links = take_links(gpu, problem->keys.along.count);
    const PositionTable table = take_position_table(gpu, &keys);
    insert_and_link(gpu, &table, links);
    const int lanes = team_size(&problem->x);
    launch(gpu, lanes == 1 ? find_items<1> : find_items<WARP>,
           saturating_product(problem->x.along.count, lanes), table, links, problem->x,
           output_of(problem->positions), output_of(problem->found), problem->invert);
}

void solve_lookup(Gpu *gpu, const LookupProblem *problem) {
    const View x = elements_of(&problem->x);
    View keys = elements_of(&problem->keys);
    const bool is_typed = item_length(&problem->x) == 1 && has_keys(&x) && has_keys(&keys);
    /* A workspace query plans the typed path for rows too. That path takes only keys of one
     * element, so its scratch is sized for one element for each key. */
    keys.layout.count = problem->keys.along.count;
    const auto typed = [&](auto key) {
        return look_up_typed<decltype(key)>(gpu, problem, &x, &keys);
    };
    if (!try_path(gpu, is_typed, [&] { return with_key_type(keys.element, typed); }))
        look_up_generic(gpu, problem);
}

} // namespace tsf

/* The hash table behind dedupe and lookup. It holds positions, not keys, so it serves items of any
 * width and reserves no key value. An entry is written once, by compare-and-swap, and no thread
 * waits for another. Keys cannot be crafted to collide, because each call draws a secret seed. */
#include <errno.h>
#include <sys/random.h>

#include "cuda/dedupe/links.cuh"

namespace tsf {

constexpr Word EMPTY = ~Word{0};
constexpr int64_t ABSENT = -1;

struct Table {
    Items items;
    Word *links;
    Word *entries; /* a holder's position, under as much of its hash as fits */
    int64_t size;
    int position_bits;
    HashSeed seed;
};

enum Probe { FIND, FIND_OR_INSERT };

/* The holder of the group that equals `item` of `sought`. If there is none: ABSENT, or `item`
 * itself once inserted. */
template <int LANES>
ON_DEVICE int64_t probe(const Table *table, Probe purpose, const Items *sought, int64_t item,
                        uint64_t hash) {
    const Word tag = hash << table->position_bits;
    auto slot = (int64_t)__umul64hi(hash, table->size);
    /* The table can fill up only if the input changes under the call. */
    for (int64_t probes = 0; probes < table->size; probes++) {
        Word entry = EMPTY;
        if (team_lane<LANES>() == 0) {
            entry = peek(&table->entries[slot]);
            if (entry == EMPTY && purpose == FIND_OR_INSERT)
                entry = atomicCAS(&table->entries[slot], EMPTY, tag | (Word)item);
        }
        entry = team_leaders<LANES>(entry);
        if (entry == EMPTY)
            break;
        const auto holder = (int64_t)(entry & low_bits(table->position_bits));
        if ((entry ^ (Word)holder) == tag &&
            segment_of(&table->items, holder) == segment_of(sought, item) &&
            compare_items<LANES>(&table->items.slices, holder, &sought->slices, item) == 0)
            return holder;
        slot = slot + 1 < table->size ? slot + 1 : 0;
    }
    return purpose == FIND_OR_INSERT ? item : ABSENT;
}

template <int LANES> static __global__ void insert_items(BY_VALUE Table table) {
    const Items *items = &table.items;
    const int64_t count = items->slices.along.count;
    for (int64_t item = thread_index() / LANES; item < count; item += thread_count() / LANES) {
        if (segment_of(items, item) == LEFT_OUT)
            continue;
        const Digest digest = digest_item<LANES>(items, item, table.seed);
        const int64_t holder = digest.has_nan && items->distinct_nan
                                   ? item
                                   : probe<LANES>(&table, FIND_OR_INSERT, items, item, digest.hash);
        if (team_lane<LANES>() != 0)
            continue;
        if (item != holder)
            table.links[item] = (Word)holder;
        if (item == holder || (item < holder && (Word)item < peek(&table.links[holder])))
            atomicMin(&table.links[holder], (Word)item);
    }
}

/* How many distinct keys the items can have. */
static int64_t most_keys(const Items *items) {
    const Slices *slices = &items->slices;
    const int64_t bytes = saturating_product(item_length(slices), slices->element.width);
    if (items->segments_vary || bytes >= 8)
        return slices->along.count;
    return min_i64(slices->along.count, INT64_C(1) << (8 * bytes));
}

int64_t most_groups(const Items *items) {
    const bool nans_add = items->distinct_nan && is_float(items->slices.element);
    return nans_add ? items->slices.along.count : most_keys(items);
}

static HashSeed draw_seed(Gpu *gpu) {
    HashSeed seed = {};
    if (is_live(gpu) && getentropy(&seed, sizeof seed) != 0)
        gpu->status =
            TSF_FAIL(gpu->call, TSF_ERROR_DEVICE, "could not seed the hash: %s", strerror(errno));
    return {seed.offset | 1, seed.multiplier | 1};
}

static Word *take_links(Gpu *gpu, const Items *items) {
    static_assert(NO_LINK == ~Word{0});
    return take_filled<Word>(gpu, items->slices.along.count, 0xff);
}

static Table build_table(Gpu *gpu, const Items *items, Word *links) {
    const int64_t count = items->slices.along.count;
    const int64_t keys = min_i64(most_keys(items), INT64_MAX / 2);
    const int64_t size = keys + keys / 2 + 1;
    Word *entries = take_filled<Word>(gpu, size, 0xff);
    const Table table = {*items, links, entries, size, bit_length((uint64_t)count), draw_seed(gpu)};
    /* A block for every few items: blocks tend to start in order, so holders are mostly first
     * members, and sit close together. */
    const int lanes = team_size(&items->slices);
    launch_blocks(gpu, lanes == 1 ? insert_items<1> : insert_items<WARP>,
                  divide_up(count, BLOCK / lanes), table);
    return table;
}

Word *link_equal_items(Gpu *gpu, const Items *items) {
    Word *links = take_links(gpu, items);
    const Checkpoint start = checkpoint(gpu);
    build_table(gpu, items, links);
    give_back(gpu, start);
    return links;
}

template <int LANES>
static __global__ void find_items(BY_VALUE Table table, BY_VALUE Items sought, Output positions,
                                  Output found, bool invert) {
    const int64_t count = sought.slices.along.count;
    for (int64_t item = thread_index() / LANES; item < count; item += thread_count() / LANES) {
        const Digest digest = digest_item<LANES>(&sought, item, table.seed);
        const int64_t holder = probe<LANES>(&table, FIND, &sought, item, digest.hash);
        if (team_lane<LANES>() != 0)
            continue;
        if (positions.data)
            store_number(positions, item, holder == ABSENT ? -1 : (int64_t)table.links[holder]);
        store_number(found, item, (holder != ABSENT) != invert);
    }
}

void solve_lookup(Gpu *gpu, const LookupProblem *problem) {
    /* Keys with a NaN stay out of the table, so nothing finds them. */
    const Items keys = {problem->keys, nullptr, false, true};
    const Items sought = {problem->x, nullptr, false, true};
    const Table table = build_table(gpu, &keys, take_links(gpu, &keys));
    if (!is_live(gpu))
        return;
    const int lanes = team_size(&problem->x);
    launch(gpu, lanes == 1 ? find_items<1> : find_items<WARP>,
           saturating_product(problem->x.along.count, lanes), table, sought,
           output_of(problem->positions), output_of(problem->found), problem->invert);
}

} // namespace tsf

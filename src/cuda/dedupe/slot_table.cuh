/* The typed table behind dedupe, lookup and overwriting. Each distinct key gets a slot:
 *
 *   direct:  slot = key - least            for keys in a narrow range; it stores no keys
 *   hashed:  linear probing from its home  the last slot is for the key that means "empty"
 *
 * Beside each slot are its first member's position, which is NONE while the slot is free, and its
 * number of members. A key is written once, by compare-and-swap, and no thread waits for another.
 */
#ifndef TSF_CUDA_DEDUPE_SLOT_TABLE_CUH
#define TSF_CUDA_DEDUPE_SLOT_TABLE_CUH

#include "cuda/dedupe/hash.cuh"
#include "cuda/dedupe/survey.cuh"

namespace tsf {

template <class Key> constexpr Key EMPTY_KEY = ~Key{0};

struct TableShape {
    Word least;
    uint32_t slots;
    uint32_t most_probes;
    bool is_direct;
};

/* A hashed table that holds any `count` keys, at most two thirds full. */
TSF_SHARED TableShape shape_for_any(uint32_t count) {
    const uint32_t slots = count + count / 2 + 2;
    return {0, slots, slots, false};
}

/* The table for `count` keys, which is no larger than shape_for_any. */
TSF_SHARED TableShape shape_for(Survey survey, uint32_t count) {
    /* A direct slot is a third of the size, and needs neither probing nor sorting. */
    constexpr int64_t DIRECT_SLOTS_PER_HASHED = 4;
    /* Far past any search in a half-full table. It bounds the time if the estimate was wrong. */
    constexpr uint32_t MOST_PROBES = 1024;
    const TableShape largest = shape_for_any(count);
    /* A warp waits for its longest search, so a table that stays in the cache is kept emptier. */
    constexpr int64_t CACHED_SLOTS = 1 << 19;
    const int64_t hashed = clamp_i64(CACHED_SLOTS, 2 * survey.distinct, 4 * survey.distinct) + 2;
    const Word range = survey.greatest - survey.least;
    if (range < (Word)min_i64(DIRECT_SLOTS_PER_HASHED * hashed, largest.slots))
        return {survey.least, (uint32_t)range + 1, 0, true};
    return hashed < largest.slots ? TableShape{0, (uint32_t)hashed, MOST_PROBES, false} : largest;
}

template <class Key> struct SlotTable {
    TableShape shape;   /* the arrays' size; in use unless the device has chosen another */
    TableShape *chosen; /* null, or in device memory */
    HashSeed seed;
    Key *keys;
    uint32_t *firsts;
    uint32_t *sizes;   /* null if they are not wanted */
    bool needs_firsts; /* if not, `firsts` may hold any member */
};

template <class Key>
static SlotTable<Key> take_table(Gpu *gpu, TableShape shape, bool needs_firsts, bool needs_sizes) {
    return {shape,
            nullptr,
            draw_seed(gpu),
            shape.is_direct ? nullptr : take<Key>(gpu, shape.slots),
            take<uint32_t>(gpu, shape.slots),
            needs_sizes ? take<uint32_t>(gpu, shape.slots) : nullptr,
            needs_firsts};
}

template <class Key> ON_DEVICE TableShape shape_of(const SlotTable<Key> *table) {
    return table->chosen ? *table->chosen : table->shape;
}

ON_DEVICE uint32_t next_slot(uint32_t slot, uint32_t hashed_slots) {
    return slot + 1 < hashed_slots ? slot + 1 : 0;
}

/* NONE if the key is outside the range. */
template <class Key> ON_DEVICE uint32_t direct_slot(const TableShape *shape, Key key) {
    const Key offset = key - (Key)shape->least;
    return offset < shape->slots ? (uint32_t)offset : NONE;
}

struct Members {
    Keys keys;
    const uint8_t *where; /* null, or zero for each key to leave out */
    uint32_t *slots;      /* null, or it gets each key's slot, or NONE */
};

/* Sets `*is_full`, which may be null, if a table that was sized by an estimate had no room. */
template <class Key>
void fill_table(Gpu *gpu, const SlotTable<Key> *table, const Members *members, unsigned *is_full);

/* For a call that cannot wait for a survey. The table must be shape_for_any, and the device chooses
 * how much of it to use. */
template <class Key>
void survey_and_fill_table(Gpu *gpu, SlotTable<Key> *table, const Members *members);

} // namespace tsf

#endif

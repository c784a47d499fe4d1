/* A small hash table that numbers hashes by first occurrence, and reserves no value. It takes a new
 * hash with no branch, so in the cache it fills about twice as fast as the buckets that lookups
 * use. Past the cache it would miss twice for each hash, and the buckets once.
 *
 *   slots, by the hash's high bits   | - | 1 | - | 0 | 2 | - |
 *   hashes, firsts, counts, by id    | 0 | 1 | 2 | the hash being tried | */
#ifndef TSF_CPU_DEDUPE_SMALL_TABLE_H
#define TSF_CPU_DEDUPE_SMALL_TABLE_H

#include "cpu/sort/keys.h"

typedef struct SmallTable {
    char *slots; /* ids, or all ones if empty */
    int slot_width;
    uint64_t *hashes; /* this and the next two are by id */
    int64_t *firsts;
    int64_t *counts;

    uint64_t size;
    uint64_t limit;
    int shift;
    uint64_t slot_mask;
    HashSeed seed;
    bool is_settled; /* the last block had few new hashes */
} SmallTable;

/* The memory of several tables, one for each worker, and the fresh seed that they share. */
typedef struct SmallTables {
    int64_t room;
    char *memory;
    HashSeed seed;
} SmallTables;

/* How many ids a table may hand out: its limit is checked only between steps. */
static inline int64_t id_room(int64_t limit) {
    return limit + BLOCK + 1;
}

/* A table that is not full has free slots for so many more hashes. */
static inline int table_step(const SmallTable *table) {
    return (int)min_i64(2 * (int64_t)table->limit, BLOCK);
}

static inline bool table_is_full(const SmallTable *table) {
    return table->size > table->limit;
}

int64_t tsf_tables_scratch(int tables, int64_t room);
tsf_status tsf_tables_take(Call *call, int count, int64_t room, SmallTables *tables);

/* Table number `index`, emptied to take up to `limit` hashes, whose highest `shared_bits` are all
 * the same. */
SmallTable tsf_table_open(SmallTables tables, int index, int64_t limit, int shared_bits);

/* Returns the hash's id. The caller's loop should work on a local copy of the table.
 *
 * The hash is put where the next id's would go, and an empty slot stands for that id. A new hash
 * then matches just as a known one does, and only a collision takes a branch. */
TSF_INLINE uint64_t table_insert(int slot_width, SmallTable *table, uint64_t hash,
                                 int64_t position) {
    const uint64_t size = table->size;
    table->hashes[size] = hash;
    table->firsts[size] = position;
    for (uint64_t slot = hash >> table->shift;; slot++) {
        char *entry = table->slots + (slot & table->slot_mask) * (uint64_t)slot_width;
        const uint64_t stored = load_bits(entry, slot_width);
        const uint64_t id = stored < size ? stored : size;
        if (!TSF_UNLIKELY(table->hashes[id] != hash)) {
            store_bits(entry, slot_width, id);
            table->size += stored > size;
            return id;
        }
    }
}

#define WITH_SLOT_WIDTH(table, body, ...)                                                          \
    ((table)->slot_width == 2 ? body(2, __VA_ARGS__) : body(4, __VA_ARGS__))

/* Gives each hash its id. Positions count from `begin`. There may be one step of hashes, or as many
 * as the limit has room for. */
void tsf_table_add(SmallTable *table, const uint64_t *hashes, int64_t begin, int64_t count,
                   uint32_t *ids);

/* Hashes and adds keys [begin, end), and if `counted`, keeps each id's count. If `ids` is wanted,
 * it gets each key's id, by position. Stops once the table is full. */
void tsf_table_add_keys(SmallTable *table, const Keys *keys, int64_t begin, int64_t end,
                        bool counted, Column ids);

#endif

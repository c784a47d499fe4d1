/* A table of keys, and its memory. */
#ifndef TSF_CORE_KEY_TABLE_H
#define TSF_CORE_KEY_TABLE_H

#include "core/call.h"
#include "core/hash.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An array of keys, and a hash table of their places in it, which are their ids. Each back end has
 * entries of its own kind: see cpu/kernels/table/buckets.h and cuda/dedupe/lasting_table.cuh. */
typedef struct KeyIndex {
    Element element;
    int64_t parts; /* elements in a key */
    char *keys;
    uint64_t *entries;
    int64_t slots;
    HashSeed seed;
} KeyIndex;

TSF_SHARED int64_t key_bytes(const KeyIndex *index) {
    return index->parts * index->element.width;
}

struct tsf_key_table {
    tsf_allocator host_allocator; /* for this struct */
    tsf_allocator allocator;
    tsf_device device;
    tsf_dtype type;
    bool rows;
    int64_t columns;  /* if `rows` */
    int64_t capacity; /* or OPEN_LENGTH */

    /* `size` is stale for a GPU table with a capacity, whose true size is at the start of
     * `memory`. */
    int64_t size;
    int64_t room;
    char *memory; /* that size, the keys and the entries; null until the first insert */
    KeyIndex index;
    void *blocks; /* which hold a table's strings; each starts with the next one's address */
};

/* Whether the table needs new memory before it can hold `size` keys, or its capacity. */
static inline bool needs_room(const tsf_key_table *table, int64_t size) {
    return !table->memory || (table->capacity == OPEN_LENGTH && size > table->room);
}

/* How many keys the new memory has room for. Room for an 8-byte key takes 24 bytes, so a table that
 * has just grown takes 42 for each key that it holds. */
static inline int64_t room_for(const tsf_key_table *table, int64_t size) {
    enum { LEAST_ROOM = 8 };
    return table->capacity != OPEN_LENGTH ? table->capacity
                                          : max_i64(size + size / 4 * 3, LEAST_ROOM);
}

/* The sizes of the arrays that a back end needs for room_for's keys. */
typedef struct TableLayout {
    int64_t key_bytes; /* for each key in the array of them */
    int64_t slots;
    int64_t slot_bytes;
} TableLayout;

/* Sets the allocators and the device, for a table that is otherwise zero. */
void tsf_key_table_place(const Call *call, tsf_allocator allocator, tsf_key_table *table);

/* Makes `larger` a copy of the table's struct, with new, uninitialised memory of that layout. The
 * back end fills the memory, and then releases whichever of the two tables it does not keep. */
tsf_status tsf_key_table_enlarge(Call *call, const tsf_key_table *table, int64_t size,
                                 TableLayout layout, tsf_key_table *larger);
void tsf_key_table_release(const tsf_context *context, const tsf_key_table *table);

/* Memory for strings, which lasts until the table's blocks are released. Null means failure, and
 * the message is set. */
char *tsf_key_table_add_block(Call *call, tsf_key_table *table, int64_t bytes);
void tsf_key_table_release_blocks(const tsf_key_table *table);

/* Moves a finished table's struct to memory that lasts. */
tsf_status tsf_key_table_keep(Call *call, const tsf_key_table *table, tsf_key_table **kept);

#ifdef __cplusplus
}
#endif

#endif

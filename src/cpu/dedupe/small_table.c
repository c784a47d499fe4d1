#include "cpu/dedupe/small_table.h"

#include "cpu/dedupe/common_ids.h"
#include "cpu/kernels/table/kernels.h"
#include "cpu/prefetch.h"

enum {
    /* This keeps a table at most a third full, or a sixth with 16-bit slots, so nearly every search
     * ends at its first slot, with no mispredicted branch. */
    SLOT_BYTES_PER_KEY = 12,
    NARROW_LIMIT = UINT16_MAX - 2 * BLOCK,
    /* If fewer than one key in this many is new, branching on new keys beats the branch-free
     * insert. */
    SETTLED_RATIO = 8,
    /* Runs of equal keys that are this long on average are quicker to add whole. */
    LEAST_RUN = 8,
    RUN_SAMPLES = 64,
    /* Most runs are filled in one step, whose end is predicted. */
    FILL_STEP = 32
};

static int slot_byte_bits(int64_t limit) {
    return bit_length((uint64_t)(SLOT_BYTES_PER_KEY * max_i64(limit, 1) - 1));
}

static int64_t table_bytes(int64_t room) {
    const int64_t bytes = (INT64_C(1) << slot_byte_bits(room)) + 3 * id_room(room) * 8;
    return divide_up(bytes, CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
}

int64_t tsf_tables_scratch(int tables, int64_t room) {
    return tsf_scratch_size(tables, table_bytes(room));
}

tsf_status tsf_tables_take(Call *call, int count, int64_t room, SmallTables *tables) {
    *tables =
        (SmallTables){room, tsf_scratch_take(call, count, table_bytes(room)), tsf_next_seed()};
    return tables->memory ? TSF_OK : TSF_ERROR_MEMORY;
}

SmallTable tsf_table_open(SmallTables tables, int index, int64_t limit, int shared_bits) {
    const int slot_width = limit <= NARROW_LIMIT ? 2 : 4;
    const int bits = slot_byte_bits(limit) - slot_width / 2;
    const int64_t ids = id_room(limit);
    SmallTable table = {.slot_width = slot_width,
                        .limit = (uint64_t)limit,
                        .shift = 64 - shared_bits - bits,
                        .slot_mask = low_bits(bits),
                        .seed = tables.seed};
    table.hashes = (uint64_t *)(tables.memory + index * table_bytes(tables.room));
    table.firsts = (int64_t *)table.hashes + ids;
    table.counts = table.firsts + ids;
    table.slots = (char *)(table.counts + ids);
    memset(table.slots, 0xff, (size_t)slot_width * (table.slot_mask + 1));
    return table;
}

/* When few hashes are new, the table is read before any insert, since a repeated hash would wait
 * for the insert's stores. */
TSF_INLINE void insert_hashes(int slot_width, bool is_settled, SmallTable *shared,
                              const uint64_t *hashes, int64_t begin, int64_t count,
                              uint32_t *restrict ids) {
    SmallTable table = *shared;
#ifndef TSF_UNSPECIALISED /* clang cannot unroll this loop with a fuzzer's counters in it */
#pragma GCC unroll 4
#endif
    for (int64_t i = 0; i < count; i++) {
        const uint64_t slot = hashes[i] >> table.shift & table.slot_mask;
        const uint64_t id = load_bits(table.slots + slot * (uint64_t)slot_width, slot_width);
        const bool is_known = is_settled && id < table.size && table.hashes[id] == hashes[i];
        ids[i] = (uint32_t)(TSF_UNLIKELY(!is_known)
                                ? table_insert(slot_width, &table, hashes[i], begin + i)
                                : id);
    }
    shared->is_settled = (table.size - shared->size) * SETTLED_RATIO < (uint64_t)count;
    shared->size = table.size;
}

void tsf_table_add(SmallTable *table, const uint64_t *hashes, int64_t begin, int64_t count,
                   uint32_t *ids) {
    if (table->is_settled)
        WITH_SLOT_WIDTH(table, insert_hashes, true, table, hashes, begin, count, ids);
    else
        WITH_SLOT_WIDTH(table, insert_hashes, false, table, hashes, begin, count, ids);
}

/* Up to a block of keys, cut into runs of equal ones. */
typedef struct Runs {
    int count;
    BlockPositions starts; /* and then the end */
    uint64_t keys[BLOCK / LEAST_RUN];
} Runs;

/* False if the runs are too short to gain by. The first few keys mostly show that. */
static bool find_runs(const Kernels *kernels, KeyBlock keys, int count, Runs *runs) {
    uint64_t bits[BLOCK_WORDS];
    if (count < BLOCK || tsf_mark_changes(kernels, keys.data, keys.width, RUN_SAMPLES, 0, 0, bits) >
                             1 + RUN_SAMPLES / LEAST_RUN)
        return false;
    runs->count = tsf_mark_changes(kernels, keys.data, keys.width, count, 0, 0, bits);
    runs->count += !(bits[0] & 1);
    bits[0] |= 1;
    if (runs->count > BLOCK / LEAST_RUN)
        return false;
    kernels->positions(bits, BLOCK_WORDS, runs->count, runs->starts);
    runs->starts[runs->count] = BLOCK;
    kernels->compress(keys.data, keys.width, bits, runs->count, (char *)runs->keys);
    return true;
}

/* Gives each key its run's id. A step may pass the run's end, but not the block's. Prefetches the
 * next block of `keys` and of `out` meanwhile. */
TSF_INLINE void fill_runs(int width, const Runs *runs, const uint32_t *ids, KeyBlock keys,
                          char *restrict out) {
    for (int run = 0; run < runs->count; run++) {
        const uint32_t id = ids[run];
        const int64_t end = runs->starts[run + 1];
        int64_t i = runs->starts[run];
        for (; i < end && i + FILL_STEP <= BLOCK; i += FILL_STEP) {
            prefetch_lines(keys.data + (BLOCK + i) * keys.width, FILL_STEP * sizeof(uint64_t));
            prefetch_lines(out + (BLOCK + i) * width, (int64_t)FILL_STEP * width);
            for (int j = 0; j < FILL_STEP; j++)
                store_bits(out + (i + j) * width, width, id);
        }
        for (; i < end; i++)
            store_bits(out + i * width, width, id);
    }
}

/* Prefetches the block after `keys` meanwhile, so that reading and writing memory overlap. */
TSF_INLINE void store_ids(int width, const uint32_t *restrict ids, int count, KeyBlock keys,
                          char *restrict out) {
    enum { STRIP = 8 };
    int64_t i = 0;
    for (; i + STRIP <= count; i += STRIP) {
        prefetch_past(keys.data + i * keys.width, (int64_t)BLOCK * keys.width);
        for (int j = 0; j < STRIP; j++)
            store_bits(out + (i + j) * width, width, ids[i + j]);
    }
    for (; i < count; i++)
        store_bits(out + i * width, width, ids[i]);
}

static void add_block(SmallTable *table, const Keys *keys, int64_t begin, int count, bool counted,
                      Column out) {
    const Kernels *kernels = keys->kernels;
    const uint64_t known = table->size;
    int64_t *counts = table->counts;
    uint64_t buffer[BLOCK];
    uint64_t hashes[BLOCK];
    uint32_t ids[BLOCK];
    Runs runs;
    const KeyBlock read = tsf_keys_block(keys, begin, count, buffer);
    const bool has_runs = find_runs(kernels, read, count, &runs);
    const KeyBlock block = {has_runs ? (const char *)runs.keys : read.data, read.width, read.flip};
    kernels->table->hash(block, table->seed, has_runs ? runs.count : count, hashes);
    tsf_table_add(table, hashes, begin, has_runs ? runs.count : count, ids);
    if (counted)
        memset(counts + known, 0, sizeof *counts * (table->size - known));
    if (has_runs) {
        for (uint64_t id = known; id < table->size; id++)
            table->firsts[id] = begin + runs.starts[table->firsts[id] - begin];
        for (int run = 0; run < runs.count && counted; run++)
            counts[ids[run]] += runs.starts[run + 1] - runs.starts[run];
        if (out.data)
            WITH_WIDTH(out.width, fill_runs, &runs, ids, read, column_from(out, begin).data);
        return;
    }
    if (out.data)
        WITH_WIDTH(out.width, store_ids, ids, count, read, column_from(out, begin).data);
    if (!counted)
        return;
    const int left =
        tsf_count_common_ids(kernels, ids, count, (Column){(char *)counts, sizeof *counts});
#pragma GCC unroll 4
    for (int i = 0; i < left; i++)
        counts[ids[i]]++;
}

void tsf_table_add_keys(SmallTable *table, const Keys *keys, int64_t begin, int64_t end,
                        bool counted, Column ids) {
    for (const int step = table_step(table); begin < end && !table_is_full(table); begin += step)
        add_block(table, keys, begin, (int)min_i64(end - begin, step), counted, ids);
}

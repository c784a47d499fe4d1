#include "cases.h"
#include "cpu/kernels/table/kernels.h"

static void run_hash(const Kernels *kernels, Trial *trial) {
    const HashSeed seed = {trial->knobs[1] | 1, trial->knobs[2] | 1};
    kernels->table->hash(key_block(trial), seed, trial->count, (uint64_t *)trial->out);
}

/* An empty table in the second half of `out`, which the trial's words may fill to four fifths. */
static HashTable empty_table(Trial *trial) {
    const HashTable table = {(Bucket *)(trial->out + TRIAL_BYTES),
                             (uint64_t)divide_up(trial->count, 4)};
    memset(table.buckets, 0xff, table.length * sizeof(Bucket));
    return table;
}

static const uint64_t *words(const Trial *trial) {
    return (const uint64_t *)trial->x;
}

/* Gives the first `count` words their places as ids, and returns how many reach `stop`. If that is
 * the table's middle, the words are halved, so that no home is past it. */
static int fill(__typeof__(tsf_table_scalar.enter) enter, HashTable table, const Bucket *stop,
                Trial *trial, int count) {
    uint64_t hashes[BLOCK];
    int32_t ids[BLOCK];
    for (int i = 0; i < count; i++) {
        hashes[i] = words(trial)[i] >> (stop < table.buckets + table.length);
        ids[i] = i;
    }
    const int stopped = enter(table, stop, hashes, ids, count);
    memcpy(trial->out, ids, sizeof *ids * (size_t)stopped);
    return stopped;
}

static void run_find(const Kernels *kernels, Trial *trial) {
    const HashTable table = empty_table(trial);
    for (int i = 0; i < trial->count / 8 * 7; i++)
        (void)table_add(table, words(trial)[i], i);
    kernels->table->find(kernels, table, words(trial), trial->count, (int64_t *)trial->out);
}

/* The table's end, or its middle. */
static const Bucket *stop_in(HashTable table, const Trial *trial) {
    return table.buckets + (trial->knobs[0] % 2 ? table.length : table.length / 2);
}

static void run_enter(const Kernels *kernels, Trial *trial) {
    const HashTable table = empty_table(trial);
    trial->returned =
        fill(kernels->table->enter, table, stop_in(table, trial), trial, trial->count);
}

static void run_append(const Kernels *kernels, Trial *trial) {
    const HashTable table = empty_table(trial);
    trial->returned =
        fill(kernels->table->append, table, stop_in(table, trial), trial, trial->count);
}

static void run_store_ids(const Kernels *kernels, Trial *trial) {
    kernels->table->store_ids((const int64_t *)trial->x, trial->count, trial->out + 1,
                              trial->knobs[0] % 2 ? 4 : 8);
}

static void run_mark_found(const Kernels *kernels, Trial *trial) {
    kernels->table->mark_found((const int64_t *)trial->x, trial->count, trial->knobs[0] % 2,
                               trial->out + 1);
}

static const KernelCase CASES[] = {
    {"hash", NUMBERS, false, run_hash},         {"find", WORDS, false, run_find},
    {"enter", WORDS, false, run_enter},         {"append", WORDS, false, run_append},
    {"store_ids", WORDS, false, run_store_ids}, {"mark_found", WORDS, false, run_mark_found},
};

FAMILY_OF_CASES(TABLE_CASES, sizeof(TableKernels));

/* Key tables on the CPU: shared between threads, and given keys that are built to collide. */
#include "core/key_table.h"

#include <pthread.h>
#include <sys/random.h>

#include "cpu/kernels/table/buckets.h"
#include "cpu_support.h"
#include "harness/key_table.h"
#include "safety/known_seed.h"

enum { KEYS = 1 << 15 };

static Array keys_from(uint64_t (*key)(uint64_t ordinal)) {
    Array keys = new_array(INT64, vector_shape(KEYS));
    for (int64_t i = 0; i < KEYS; i++)
        set_bits(&keys, i, key((uint64_t)i));
    return keys;
}

typedef struct Reader {
    const ModelTable *model;
    const Array *x;
} Reader;

static void *look_up_alone(void *argument) {
    const Reader *reader = argument;
    tsf_context *context = create_context_with_threads(2);
    CHECK_OK(context, model_look_up(context, reader->model, reader->x, NULL));
    model_check_keys(context, reader->model, NULL);
    tsf_context_destroy(context);
    test_memory_release(NULL);
    return NULL;
}

TEST(threads_share_a_key_table) {
    const Array x = keys_from(scramble);
    const Array half = items_between(&x, false, 0, KEYS / 2);
    tsf_context *context = create_context_with_threads(4);
    tsf_context_tuning(context)->eager_threads = true;
    ModelTable model = {0};
    CHECK_OK(context, model_create(context, &model, &half, NULL));
    tsf_context_destroy(context);
    Reader reader = {&model, &x};
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, look_up_alone, &reader) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    tsf_key_table_destroy(NULL, model.table);
}

/* The mean number of buckets that a search for an absent key passes. */
static double mean_probes(const KeyIndex *index) {
    int64_t run = 0;
    int64_t total = 0;
    for (int64_t slot = 0; slot < index->slots; slot++) {
        run = ((const Bucket *)index->entries)[slot].ids[STATE] == SPILLED ? run + 1 : 0;
        total += run + 1;
    }
    return (double)total / (double)index->slots;
}

static HashSeed known_seed;

/* Its hash under `known_seed` is the ordinal. Small hashes all have one home. */
static uint64_t colliding_key(uint64_t ordinal) {
    return key_with_hash(known_seed, ordinal);
}

static uint64_t rising_key(uint64_t ordinal) {
    return ordinal;
}

static uint64_t top_bits_key(uint64_t ordinal) {
    return ordinal << 49;
}

static uint64_t mirrored_key(uint64_t ordinal) {
    return ordinal << 32 | ordinal;
}

/* A table that random keys have filled to its capacity gives 2.2. A table's seed is of no use
 * against another. */
TEST(collisions_cannot_be_aimed_at_a_key_table) {
    uint64_t (*const patterns[])(uint64_t) = {rising_key, top_bits_key, mirrored_key,
                                              colliding_key};
    tsf_context *context = create_context_with_threads(2);
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const Array keys = keys_from(patterns[i]);
        ModelTable model = {.options.capacity = tsf_some(KEYS)};
        CHECK_OK(context, model_create(context, &model, &keys, NULL));
        CHECK(mean_probes(&model.table->index) < 3 * 2.2);
        known_seed = model.table->index.seed;
        tsf_key_table_destroy(context, model.table);
    }
    tsf_context_destroy(context);
}

TEST(collisions_cannot_be_aimed_at_a_later_lookup) {
    const HashSeed first = tsf_next_seed();
    const HashSeed second = tsf_next_seed();
    CHECK(first.offset != second.offset && first.multiplier != second.multiplier);
}

static bool forbids_entropy;

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's. */
__typeof__(getentropy) __real_getentropy, __wrap_getentropy;

int __wrap_getentropy(void *buffer, size_t bytes) {
    return forbids_entropy ? -1 : __real_getentropy(buffer, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */

TEST(collisions_stay_rare_where_entropy_is_forbidden) {
    tsf_context *context = create_context_with_threads(1);
    const Array keys = keys_from(top_bits_key);
    ModelTable model = {.options.capacity = tsf_some(KEYS)};
    forbids_entropy = true;
    CHECK_OK(context, model_create(context, &model, &keys, NULL));
    forbids_entropy = false;
    CHECK(mean_probes(&model.table->index) < 3 * 2.2);
    tsf_key_table_destroy(context, model.table);
    tsf_context_destroy(context);
}

/* Even with its own seed known, and so with long runs of full buckets, it stays right. */
TEST(collisions_in_a_key_table_are_told_apart) {
    tsf_context *context = create_context_with_threads(2);
    Array keys = new_array(INT64, vector_shape(400));
    const Array none = items_between(&keys, false, 0, 0);
    ModelTable model = {.options.capacity = tsf_some(1000)};
    CHECK_OK(context, model_create(context, &model, &none, NULL));
    known_seed = model.table->index.seed;
    for (int64_t i = 0; i < keys.count; i++) {
        /* Half start at the last bucket and wrap around. One has the hash of a free slot. */
        set_bits(&keys, i, colliding_key(i % 2 ? (uint64_t)i : UINT64_MAX - (uint64_t)i));
    }
    const Array half = items_between(&keys, false, 100, 303);
    CHECK_OK(context, model_insert(context, &model, &half, NULL, NULL));
    CHECK_OK(context, model_look_up(context, &model, &keys, NULL));
    CHECK_OK(context, model_insert(context, &model, &keys, NULL, NULL));
    tsf_key_table_destroy(context, model.table);
    tsf_context_destroy(context);
}

/* The table grows with more hashes past its end than can wait, and so is filled from its keys. */
TEST(collisions_at_the_end_of_a_growing_key_table) {
    tsf_context *context = create_context_with_threads(3);
    tsf_context_tuning(context)->eager_threads = true;
    Array keys = new_array(INT64, vector_shape(3000));
    const Array none = items_between(&keys, false, 0, 0);
    ModelTable model = {0};
    CHECK_OK(context, model_create(context, &model, &none, NULL));
    known_seed = model.table->index.seed;
    for (int64_t i = 0; i < keys.count; i++)
        set_bits(&keys, i, colliding_key(UINT64_MAX - (uint64_t)i));
    for (int64_t end = 750; end <= keys.count; end += 750) {
        const Array some = items_between(&keys, false, 0, end);
        CHECK_OK(context, model_insert(context, &model, &some, NULL, NULL));
        CHECK_OK(context, model_look_up(context, &model, &keys, NULL));
    }
    tsf_key_table_destroy(context, model.table);
    tsf_context_destroy(context);
}

/* A row's hash is a term for its first word plus hash_key of its last, so the last can make up any
 * sum. Each hash here has several rows, and is one that the rows of another hash move on to. */
TEST(collisions_between_rows_in_a_key_table_are_told_apart) {
    tsf_context *context = create_context_with_threads(2);
    Array keys = new_array(INT64, (Shape){2, {600, 2}});
    const Array none = items_between(&keys, true, 0, 0);
    ModelTable model = {.options.rows = 1};
    CHECK_OK(context, model_create(context, &model, &none, NULL));
    known_seed = model.table->index.seed;
    for (int64_t row = 0; row < keys.count / 2; row++) {
        const uint64_t first = scramble((uint64_t)row) % 400;
        set_bits(&keys, 2 * row, first);
        set_bits(&keys, 2 * row + 1,
                 colliding_key(first % 5 * GOLDEN - hash_element(known_seed, first, 0)));
    }
    const Array half = items_between(&keys, true, 100, 303);
    CHECK_OK(context, model_insert(context, &model, &half, NULL, NULL));
    const KeyIndex *index = &model.table->index;
    const HashTable table = {(Bucket *)index->entries, (uint64_t)index->slots};
    CHECK(table_find(table, 50 * GOLDEN) >= 0);
    CHECK_OK(context, model_look_up(context, &model, &keys, NULL));
    CHECK_OK(context, model_insert(context, &model, &keys, NULL, NULL));
    tsf_key_table_destroy(context, model.table);
    tsf_context_destroy(context);
}

/* The first items are all new and the rest are repeats, so the table grows too far, and shrinks. */
TEST(strategies_keep_a_key_table_within_42_bytes_for_each_key) {
    enum { DISTINCT = 3000 };
    Array keys = new_array(INT64, vector_shape(100000));
    for (int64_t i = 0; i < keys.count; i++)
        set_bits(&keys, i, scramble((uint64_t)i % DISTINCT));
    for (int threads = 1; threads <= 3; threads += 2) {
        tsf_context *context = create_context_with_threads(threads);
        ModelTable model = {0};
        CHECK_OK(context, model_create(context, &model, &keys, NULL));
        const tsf_key_table *table = model.table;
        CHECK(8 * table->room + (table->index.slots - 1) * CACHE_LINE_BYTES <=
              INT64_C(42) * DISTINCT);
        CHECK_OK(context, model_look_up(context, &model, &keys, NULL));
        tsf_key_table_destroy(context, model.table);
        tsf_context_destroy(context);
    }
}

/* Workers fill a lookup's table by ranges of hashes. The keys where two ranges meet wait. */
TEST(threads_fill_a_lookup_table_by_ranges) {
    tsf_context *context = create_context_with_threads(16);
    tsf_context_tuning(context)->eager_threads = true;
    tsf_context_tuning(context)->dedupe = DEDUPE_HASHED;
    for (int64_t count = 3; count < 30000; count += count / 2) {
        Array keys = new_array(INT64, vector_shape(count));
        for (int64_t i = 0; i < count; i++)
            set_bits(&keys, i, scramble(scramble((uint64_t)i) % (uint64_t)count));
        check_plainly(context, &(Case){.op = OP_INDEX_OF, .inputs = {keys, keys}});
    }
    /* One key in fifty lies there. If it has too many repeats to wait, one worker starts again. */
    int64_t same[1100];
    for (int64_t key = 0; key < 400; key++) {
        for (size_t i = 0; i < COUNT_OF(same); i++)
            same[i] = key;
        const tsf_tensor keys = TENSOR(same, INT64, COUNT_OF(same));
        tsf_tensor found;
        CHECK_OK(context, tsf_index_of(context, &keys, &keys, NULL, tsf_output_new(&found)));
        CHECK_EQUAL(((const int64_t *)found.data)[COUNT_OF(same) - 1], 0);
        tsf_tensor_free(context, &found);
    }
    tsf_context_destroy(context);
}

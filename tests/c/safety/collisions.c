/* Keys built to collide in `unique`, under a seed that the tests choose for it. */
#include "cpu/strings/bytes.h"
#include "cpu_support.h"
#include "harness/strings.h"
#include "safety/known_seed.h"
#include "safety/row_sorts.h"

#define UINT64 ((tsf_dtype){TSF_TYPE_UINT, 64, 1})

static const HashSeed KNOWN = {UINT64_C(0xa0761d6478bd642f), UINT64_C(0xd1342543de82ef95)};

static _Thread_local int known_seeds_left;

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the linker's. */
__typeof__(tsf_next_seed) __real_tsf_next_seed, __wrap_tsf_next_seed;

HashSeed __wrap_tsf_next_seed(void) {
    if (known_seeds_left == 0)
        return __real_tsf_next_seed();
    known_seeds_left--;
    return KNOWN;
}

__typeof__(tsf_draw_seed) __real_tsf_draw_seed, __wrap_tsf_draw_seed;

HashSeed __wrap_tsf_draw_seed(void) {
    return known_seeds_left > 0 ? KNOWN : __real_tsf_draw_seed();
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Small hashes all have the same high bits, which pick the bucket and the slot. */
static Array make_keys(Shape shape, bool colliding) {
    Array keys = new_array(UINT64, shape);
    for (int64_t i = 0; i < keys.count; i++) {
        const uint64_t ordinal = (uint64_t)(i - i % 5 / 4);
        set_bits(&keys, i, colliding ? key_with_hash(KNOWN, ordinal) : scramble(ordinal));
    }
    return keys;
}

/* The call's first `known_seeds` seeds are KNOWN, and it must draw them all. */
static DedupeStrategy strategy_that_finishes(const Case *call, int known_seeds,
                                             DedupeStrategy first) {
    tsf_context *context = create_context_with_threads(2);
    tsf_context_tuning(context)->dedupe = first;
    known_seeds_left = known_seeds;
    check_plainly(context, call);
    CHECK_EQUAL(known_seeds_left, 0);
    const DedupeStrategy strategy = tsf_context_tuning(context)->last_dedupe;
    tsf_context_destroy(context);
    return strategy;
}

static Case unique_of_colliding_keys(int64_t count) {
    return (Case){.op = OP_UNIQUE,
                  .inputs = {make_keys(vector_shape(count), true)},
                  .settings = {.order = TSF_ORDER_FIRST}};
}

TEST(collisions_in_one_table_are_told_apart) {
    const Case call = unique_of_colliding_keys(3000);
    CHECK_EQUAL(strategy_that_finishes(&call, 1, DEDUPE_AUTOMATIC), DEDUPE_HASHED);
}

/* The bucket overflows under the known seed, twice, and then a secret seed spreads the keys. */
TEST(collisions_in_one_bucket_draw_another_seed) {
    const Case call = unique_of_colliding_keys(20000);
    CHECK_EQUAL(strategy_that_finishes(&call, 2, DEDUPE_PARTITIONED), DEDUPE_PARTITIONED);
}

TEST(collisions_within_rows_are_told_apart) {
    const Case call = {.op = OP_UNIQUE_WITH_PAD,
                       .inputs = {make_keys((Shape){2, {3, 1000}}, true)}};
    CHECK_EQUAL(strategy_that_finishes(&call, 1, DEDUPE_AUTOMATIC), DEDUPE_AUTOMATIC);
}

static bool sorts_rows(const Case *call) {
    has_sorted_rows = false;
    (void)strategy_that_finishes(call, 0, DEDUPE_AUTOMATIC);
    return has_sorted_rows;
}

/* A wide row's hash is a sum with a term for each word, so two words can trade terms. These rows
 * share their hashes in pairs, and must still be told apart. */
TEST(collisions_between_wide_rows) {
    const uint64_t second_seed = UINT64_C(0xa0761d6478bd642f);
    Case call = {.op = OP_UNIQUE,
                 .inputs = {make_keys((Shape){2, {3000, 2}}, false)},
                 .settings = {.axis = tsf_some(0), .order = TSF_ORDER_FIRST}};
    CHECK(!sorts_rows(&call));
    Array *rows = &call.inputs[0];
    for (int64_t i = 0; i < rows->count; i += 4) {
        set_bits(rows, i + 2, bits_at(rows, i + 1) + second_seed);
        set_bits(rows, i + 3, bits_at(rows, i) - second_seed);
    }
    CHECK(sorts_rows(&call));
}

/* Whoever knows the seed can cancel a string's second word, and its first then counts for nothing.
 */
TEST(collisions_between_strings) {
    enum { COUNT = 600 };
    const tsf_dtype binary = {TSF_TYPE_BINARY, 128, 1};
    uint64_t (*words)[4] = test_memory(COUNT, sizeof *words);
    tsf_string *strings = test_memory(COUNT, sizeof *strings);
    for (uint64_t i = 0; i < COUNT; i++) {
        memcpy(words[i], (uint64_t[]){scramble(i) % 200, KNOWN.multiplier, i % 2, 0},
               sizeof *words);
        strings[i] =
            i % 50 == 49 ? NULL_STRING : (tsf_string){(const char *)words[i], sizeof *words};
    }
    CHECK(!same_string(strings[0], strings[2]));
    uint64_t hashes[3];
    (void)hash_strings(secrets_of(KNOWN), strings, 3, hashes);
    CHECK(hashes[0] == hashes[2]);
    known_seeds_left = INT32_MAX;
    for (uint32_t variant = 0; variant < 40; variant++) {
        tsf_context *context = create_test_context(variant);
        check_strings(context, &TENSOR(strings, binary, COUNT), &TENSOR(strings + 9, binary, 100),
                      &(Choices){variant, .largest_count = COUNT});
        tsf_context_destroy(context);
    }
    known_seeds_left = 0;
}

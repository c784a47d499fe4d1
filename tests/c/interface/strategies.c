/* Which strategy runs, and which of its paths, depends on the data and on the outputs wanted. These
 * give each the input that it is for, at a size that takes several chunks. */
#include <math.h>

#include "cpu_support.h"

enum { MANY = 300000 };
enum { VALUES = 1, INDEX = 2, INVERSE = 4, COUNTS = 8, EVERY_OUTPUT = 31 };

/* Returns the strategy that finished. */
static DedupeStrategy check_unique(Array x, Settings settings, int wanted, DedupeStrategy forced) {
    tsf_context *context = create_context_with_threads(3);
    tsf_context_tuning(context)->dedupe = forced;
    const Case call = {.op = OP_UNIQUE, .inputs = {x}, .settings = settings};
    Trial trial;
    trial_start(&trial, &call, NEWLY_MADE, NULL);
    trial_want_only(&trial, (unsigned)wanted);
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
    const DedupeStrategy finished = tsf_context_tuning(context)->last_dedupe;
    tsf_context_destroy(context);
    return finished;
}

static void check_choice(Array x, tsf_order order, int wanted, DedupeStrategy expected) {
    CHECK_EQUAL(check_unique(x, (Settings){.order = order}, wanted, DEDUPE_AUTOMATIC), expected);
}

static Array uniform(tsf_dtype type, int64_t limit, uint64_t spacing) {
    Array x = new_array(type, vector_shape(MANY));
    for (int64_t i = 0; i < MANY; i++)
        set_bits(&x, i, (scramble((uint64_t)i) % (uint64_t)limit - 100) * spacing);
    return x;
}

/* Two thirds are a hundred common keys, and the rest are distinct. */
static Array skewed(tsf_dtype type) {
    Array x = new_array(type, vector_shape(MANY));
    for (uint64_t i = 0; i < MANY; i++)
        set_bits(&x, (int64_t)i, scramble(scramble(i) % 3 ? scramble(i) % 100 : 100 + i));
    return x;
}

TEST(strategies_suit_their_data) {
    check_choice(uniform(INT32, 1000, 1), TSF_ORDER_SORTED, VALUES | COUNTS, DEDUPE_DIRECT);
    check_choice(uniform(INT64, MANY, 1), TSF_ORDER_SORTED, VALUES | INVERSE | COUNTS,
                 DEDUPE_DIRECT);
    check_choice(uniform(INT32, 1000, 1), TSF_ORDER_FIRST, EVERY_OUTPUT, DEDUPE_DIRECT);
    check_choice(uniform(INT64, 1000, 1 << 20), TSF_ORDER_SORTED, EVERY_OUTPUT, DEDUPE_HASHED);
    check_choice(uniform(INT32, MANY, 30), TSF_ORDER_SORTED, VALUES | INVERSE, DEDUPE_RANKED);
    check_choice(skewed(INT64), TSF_ORDER_FIRST, VALUES | INDEX | INVERSE, DEDUPE_THINNED);
    check_choice(skewed(INT64), TSF_ORDER_FIRST, EVERY_OUTPUT, DEDUPE_PARTITIONED);
    check_choice(uniform(INT64, INT64_MAX, 1), TSF_ORDER_FIRST, INVERSE, DEDUPE_PARTITIONED);
    check_choice(uniform(INT64, INT64_MAX, 1), TSF_ORDER_SORTED, VALUES | COUNTS, DEDUPE_SORTED);
}

/* Past 2^16 groups, and with some of them cut from an inverse that is written early. */
TEST(strategies_number_many_keys_in_a_lone_table) {
    Case call = {.op = OP_UNIQUE,
                 .inputs = {new_array(INT64, vector_shape(120000))},
                 .settings = {.order = TSF_ORDER_FIRST}};
    for (int64_t i = 0; i < call.inputs[0].count; i++)
        set_bits(&call.inputs[0], i, scramble(scramble((uint64_t)i) % 200000));
    tsf_context *context = create_context_with_threads(1);
    check_plainly(context, &call);
    CHECK_EQUAL(tsf_context_tuning(context)->last_dedupe, DEDUPE_HASHED);
    call.settings.size = tsf_some(70000);
    check_plainly(context, &call);
    tsf_context_destroy(context);
}

TEST(strategies_can_each_be_forced) {
    const Array x = uniform(INT32, 1000, 1);
    for (DedupeStrategy forced = DEDUPE_DIRECT; forced < DEDUPE_STRATEGY_COUNT; forced++) {
        const Settings settings = {.order = forced == DEDUPE_PARTITIONED ? TSF_ORDER_FIRST
                                                                         : TSF_ORDER_SORTED};
        CHECK_EQUAL(check_unique(x, settings, VALUES | INVERSE, forced), forced);
    }
}

TEST(strategies_can_each_be_switched_off) {
    const Case call = {.op = OP_UNIQUE,
                       .inputs = {uniform(INT32, 1000, 1)},
                       .settings = {.order = TSF_ORDER_FIRST}};
    tsf_context *context = create_context_with_threads(3);
    Tuning *tuning = tsf_context_tuning(context);
    const DedupeStrategy with_counts[] = {DEDUPE_DIRECT, DEDUPE_HASHED, DEDUPE_PARTITIONED};
    for (size_t i = 0; i + 1 < COUNT_OF(with_counts); i++) {
        tuning->dedupe = tuning->skipped_dedupe = with_counts[i];
        check_plainly(context, &call);
        CHECK_EQUAL(tuning->last_dedupe, with_counts[i + 1]);
    }
    tsf_context_destroy(context);
}

/* Whole blocks in long runs, then one whose runs are long only at first, and a last part. */
TEST(strategies_hash_runs_of_equal_keys) {
    const tsf_dtype types[] = {INT64, INT32, FLOAT32};
    for (size_t which = 0; which < COUNT_OF(types); which++) {
        Array x = new_array(types[which], vector_shape(MANY));
        for (uint64_t i = 0, run = 0; i < MANY; i++) {
            run += scramble(i) % (i % 10240 > 8400 ? 2 : 10 + i / 2048 % 50) == 0;
            set_bits(&x, (int64_t)i, run % 7 ? scramble(scramble(run) % 3000) : 0);
        }
        check_choice(x, TSF_ORDER_FIRST, EVERY_OUTPUT, DEDUPE_HASHED);
        check_choice(x, TSF_ORDER_SORTED, VALUES | COUNTS, DEDUPE_HASHED);
    }
}

/* Random bits hold NaNs of both signs. Zeros of both signs are among the common keys. */
TEST(strategies_keep_first_zeros_and_nans) {
    Array x = skewed(FLOAT32);
    for (int64_t i = 7; i < MANY; i += 50) {
        set_number(&x, i, i % 100 == 7 ? -0.0 : 0.0);
        set_number(&x, i + 1, i % 100 == 7 ? -NAN : NAN);
    }
    for (int distinct_nan = 0; distinct_nan < 2; distinct_nan++) {
        const Settings whole = {.distinct_nan = distinct_nan};
        const Settings cut = {.distinct_nan = distinct_nan, .size = tsf_some(MANY / 6)};
        CHECK_EQUAL(check_unique(x, whole, VALUES | COUNTS, DEDUPE_AUTOMATIC), DEDUPE_SORTED);
        CHECK_EQUAL(check_unique(x, cut, VALUES | INDEX | INVERSE, DEDUPE_AUTOMATIC),
                    DEDUPE_THINNED);
    }
}

/* The middle of the input suggests thinning, and the rest does not bear that out. */
TEST(strategies_survive_a_misleading_sample) {
    Array x = uniform(INT64, INT64_MAX, 1);
    for (int64_t i = MANY / 2 - 5000; i < MANY / 2 + 5000; i++)
        copy_element(&x, i, &x, 0);
    check_choice(x, TSF_ORDER_FIRST, VALUES | INVERSE, DEDUPE_PARTITIONED);
}

/* The sort leaves the far keys at one end, or at both, out of its ranges. */
TEST(strategies_sort_keys_with_far_outliers) {
    for (uint64_t ends = 1; ends <= 3; ends++) {
        Array x = uniform(INT64, 1 << 30, 1);
        for (int64_t i = 0; i < MANY; i += 20) {
            const uint64_t far = scramble((uint64_t)i) >> (1 + i / 20 % 32);
            if (ends & 1)
                set_bits(&x, i, far);
            if (ends & 2)
                set_bits(&x, i + 1, 0 - far);
        }
        check_choice(x, TSF_ORDER_SORTED, VALUES, DEDUPE_SORTED);
        check_choice(x, TSF_ORDER_SORTED, EVERY_OUTPUT, DEDUPE_SORTED);
    }
}

/* The engine would take these one at a time, each on only a worker or two. */
TEST(strategies_share_out_medium_segments) {
    Case call = {.op = OP_UNIQUE_SEGMENTS,
                 .inputs = {new_array(INT64, vector_shape(600000)),
                            parse_array("int64[15] 0 16385 16400 49168 70000 90000 130000 180000 "
                                        "230000 280000 330000 390000 450000 500000 550000")}};
    for (int64_t i = 0; i < call.inputs[0].count; i++)
        set_bits(&call.inputs[0], i, scramble(scramble((uint64_t)i) % 100000));
    tsf_context *context = create_context_with_threads(8);
    check_plainly(context, &call);
    CHECK_EQUAL(tsf_context_tuning(context)->last_dedupe, DEDUPE_AUTOMATIC);
    set_bits(&call.inputs[1], 13, 450001);
    set_bits(&call.inputs[1], 14, 600000);
    check_plainly(context, &call);
    CHECK_EQUAL(tsf_context_tuning(context)->last_dedupe, DEDUPE_PARTITIONED);
    tsf_context_destroy(context);
}

/* Products of the columns' extents on both sides of 2^32 and of 2^64. */
TEST(strategies_pack_rows_up_to_their_limits) {
    static const uint64_t extents[][3] = {{65535, 1, 65537},
                                          {65536, 65536, 1},
                                          {1, 1, UINT32_MAX},
                                          {UINT32_MAX, 1, UINT64_C(1) << 32},
                                          {1 << 16, 1 << 16, UINT64_C(1) << 32}};
    for (size_t which = 0; which < COUNT_OF(extents); which++) {
        Array x = new_array(INT64, (Shape){2, {200, 3}});
        for (uint64_t i = 0; i < (uint64_t)x.count; i++) {
            const uint64_t extent = extents[which][i % 3];
            const uint64_t depths[] = {0, extent - 1, scramble(i) % extent};
            set_bits(&x, (int64_t)i, INT64_MAX - depths[scramble(i) % 3]);
        }
        (void)check_unique(x, (Settings){.axis = tsf_some(0)}, EVERY_OUTPUT, DEDUPE_AUTOMATIC);
    }
}

/* A set and its last coordinate then no longer fit one number. */
TEST(strategies_take_sets_with_vast_last_coordinates) {
    enum { ENTRIES = 5000, SETS = 100 };
    Case call = {.op = OP_SET_SIZE,
                 .inputs = {new_array(INT64, (Shape){2, {ENTRIES, 2}}),
                            new_array(INT32, vector_shape(ENTRIES))},
                 .settings = {.shape = {2, {SETS, INT64_MAX}}}};
    for (int64_t i = 0; i < ENTRIES; i++) {
        set_bits(&call.inputs[0], 2 * i, (uint64_t)(i / (ENTRIES / SETS)));
        set_bits(&call.inputs[0], 2 * i + 1, (uint64_t)(i % (ENTRIES / SETS)) << 57);
        set_bits(&call.inputs[1], i, scramble((uint64_t)i) % 40);
    }
    tsf_context *context = create_context_with_threads(2);
    check_plainly(context, &call);
    copy_element(&call.inputs[0], 4097, &call.inputs[0], 4095);
    check_plainly(context, &call);
    tsf_context_destroy(context);
}

/* Half the keys land in one bucket, which is then split again. */
TEST(strategies_sort_clusters_within_clusters) {
    Array x = new_array(INT64, vector_shape(MANY));
    for (int64_t i = 0; i < MANY; i++) {
        const uint64_t choice = scramble((uint64_t)i);
        set_bits(&x, i, (choice >> 63) << 62 | (choice >> 62 & 1) << 42 | (choice & 0xfffff));
    }
    check_choice(x, TSF_ORDER_SORTED, VALUES | COUNTS, DEDUPE_SORTED);
    check_choice(x, TSF_ORDER_SORTED, EVERY_OUTPUT, DEDUPE_SORTED);
}

/* 32 MiB, from which on the rows bypass the cache. The skipped ones are then written over. */
TEST(strategies_stream_a_large_gather) {
    enum { ROWS = 1000, COLUMNS = 32, TAKEN = 1 << 17 };
    Case call = {.op = OP_GATHER,
                 .inputs = {new_array(INT64, (Shape){2, {ROWS, COLUMNS}}),
                            new_array(INT32, vector_shape(TAKEN))},
                 .settings = {.out_of_range = TSF_OUT_OF_RANGE_SKIP, .fill = tsf_signed(-7)}};
    for (int64_t i = 0; i < call.inputs[0].count; i++)
        set_bits(&call.inputs[0], i, (uint64_t)i);
    for (int64_t i = 0; i < TAKEN; i++)
        set_bits(&call.inputs[1], i, scramble((uint64_t)i) % (ROWS + 1));
    tsf_context *context = create_context_with_threads(2);
    check_plainly(context, &call);
    tsf_context_destroy(context);
}

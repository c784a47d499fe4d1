/* top_k and sort on the CPU, on the inputs that their short cuts are for, or must notice. */
#include <math.h>

#include "cpu_support.h"

/* In one line, ranks `rank` and `rank + 1` differ only in their last bit, and the better is later.
 */
static Array lines_with_close_pair(int64_t length, int64_t rank) {
    enum { LINES = 40 };
    Array x = new_array(FLOAT32, (Shape){2, {LINES, length}});
    for (int64_t i = 0; i < x.count; i++)
        set_number(&x, i, (Number)(length - i % length));
    const int64_t first = (7 * rank + 5) % LINES * length + rank;
    set_bits(&x, first + 1, bits_at(&x, first) + 1);
    return x;
}

TEST(strategies_top_k_tells_close_keys_apart) {
    const int64_t lengths[] = {33, 200};
    tsf_context *context = create_context_with_threads(1);
    tsf_context_tuning(context)->top_k = TOP_K_INSERTED;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (int64_t k = 3; k <= 32; k += k < 9 ? 1 : 23) {
            for (int64_t rank = 0; rank < k; rank++) {
                const Case call = {.op = OP_TOP_K,
                                   .inputs = {lines_with_close_pair(lengths[i], rank)},
                                   .settings = {.k = k}};
                check_plainly(context, &call);
            }
        }
    }
    tsf_context_destroy(context);
}

enum { VALUES = 1, INDICES = 2 };

/* Each output alone takes a path of its own. */
static void check_sort(Array x, int axis, int threads) {
    tsf_context *context = create_context_with_threads(threads);
    tsf_context_tuning(context)->eager_threads = true;
    for (unsigned turn = 0; turn < 4; turn++) {
        const Settings settings = {.axis = tsf_some(axis),
                                   .smallest = turn < 2,
                                   .index_dtype = threads == 1 ? INT64 : INT32};
        Trial trial;
        trial_start(&trial, &(Case){OP_SORT, {x}, settings}, INTO_BUFFER, NULL);
        trial_want_only(&trial, turn % 2 ? INDICES : VALUES);
        trial_check(&trial, context, invoke(context, &trial.arguments));
        trial_end(&trial, context);
    }
    tsf_context_destroy(context);
}

/* Zeros of both signs and NaNs with many payloads, at each length where the method changes. */
TEST(strategies_sort_keeps_signs_and_payloads) {
    const int64_t lengths[] = {33, 64, 65, 128, 129, 256, 257, 70000};
    const tsf_dtype types[] = {FLOAT32, {TSF_TYPE_FLOAT, 64, 1}, {TSF_TYPE_FLOAT, 16, 1}};
    for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(types); i++) {
        const int64_t length = lengths[i / COUNT_OF(types)];
        const int64_t lines = length > 1000 ? 1 : 21;
        const int axis = i % 4 != 0;
        Array x = new_array(types[i % COUNT_OF(types)],
                            (Shape){2, {axis ? lines : length, axis ? length : lines}});
        for (int64_t j = 0; j < x.count; j++) {
            const uint64_t lot = scramble((uint64_t)j);
            const Number magnitude = lot % 50 == 0 ? NAN : (Number)(lot % 97);
            set_number(&x, j, lot >> 63 ? -magnitude : magnitude);
            if (isnan(magnitude))
                set_bits(&x, j, bits_at(&x, j) | (lot >> 20 & 0xff));
        }
        check_sort(x, axis, 1 + (int)(i % 2) * 2);
    }
}

/* Runs of every length tie in the bits that fit beside a position. Some hold only equal keys, and
 * some one lesser key, anywhere in the run. */
TEST(strategies_sort_mends_false_ties) {
    enum { COUNT = 80000 };
    Array x = new_array(INT64, vector_shape(COUNT));
    for (int64_t begin = 0, run = 0; begin < COUNT; run++) {
        const uint64_t lot = scramble((uint64_t)run);
        const int64_t length = lesser(COUNT - begin, 1 + (int64_t)(lot % (run % 64 ? 4 : 3000)));
        for (int64_t i = 0; i < length; i++)
            set_bits(&x, begin + i, (lot | 1) - (run % 3 && i == (int64_t)(lot >> 40) % length));
        begin += length;
    }
    check_sort(x, 0, 1);
    check_sort(x, 0, 3);
}

/* Labels are counted, unless one that no sample finds is negative or large. */
TEST(strategies_sort_counts_only_labels) {
    const Number strays[] = {7, -1, 1e9};
    for (size_t i = 0; i < 2 * COUNT_OF(strays); i++) {
        Array x = new_array(INT32, vector_shape(i % 2 ? 3000 : 140000));
        for (int64_t j = 0; j < x.count; j++)
            set_number(&x, j, (Number)(scramble((uint64_t)j) % 500));
        set_number(&x, 1, strays[i / 2]);
        check_sort(x, 0, 1 + (int)(i % 3));
    }
}

static size_t sort_workspace(tsf_tensor x, int axis, tsf_dtype index_type, unsigned wanted) {
    const tsf_sort_options options = {sizeof options, tsf_some(axis), .index_dtype = index_type};
    tsf_context *context = create_context_with_threads(4);
    tsf_tensor results[2] = {0};
    CHECK_OK(context, tsf_context_begin_workspace_query(context));
    CHECK_OK(context, tsf_sort(context, &x, &options,
                               wanted & VALUES ? tsf_output_new(&results[0]) : tsf_output_none(),
                               wanted & INDICES ? tsf_output_new(&results[1]) : tsf_output_none()));
    const size_t bytes = tsf_context_end_workspace_query(context);
    tsf_context_destroy(context);
    return bytes;
}

TEST(workspace_of_a_sort_is_as_documented) {
    const int64_t count = INT64_C(1) << 30;
    const size_t tenth = (size_t)count / 10;
    CHECK(sort_workspace(TENSOR(NULL, FLOAT32, count), 0, INT64, VALUES) < 41 * tenth);
    CHECK(sort_workspace(TENSOR(NULL, FLOAT32, count), 0, INT64, INDICES) < 81 * tenth);
    CHECK(sort_workspace(TENSOR(NULL, INT64, count), 0, INT64, INDICES) < 102 * tenth);
    CHECK(sort_workspace(TENSOR(NULL, INT64, count), 0, INT32, VALUES | INDICES) < 161 * tenth);
    CHECK(sort_workspace(TENSOR(NULL, INT64, count / 2, 2), 0, INT64, INDICES) < 161 * tenth);
    CHECK(sort_workspace(TENSOR(NULL, INT64, count / 1024, 1024), 1, INT64, INDICES) < 1 << 20);
}

TEST(strategies_searchsorted_stays_in_range_if_unsorted) {
    tsf_context *context = create_context_with_threads(1);
    enum { MOST = 700 };
    uint64_t *numbers = test_memory(MOST, sizeof *numbers);
    int64_t *found = test_memory(MOST, sizeof *found);
    for (int i = 0; i < MOST; i++)
        numbers[i] = i % 9 ? scramble((uint64_t)i) : INT64_MAX;
    for (int64_t length = 0; length < MOST; length += 1 + length / 4) {
        const tsf_searchsorted_options options = {sizeof options, .right = length % 2};
        CHECK_OK(context, tsf_searchsorted(context, &TENSOR(numbers, INT64, length),
                                           &TENSOR(numbers, INT64, MOST), &options,
                                           tsf_output_into(&TENSOR(found, INT64, MOST))));
        for (int i = 0; i < MOST; i++)
            CHECK(found[i] >= 0 && found[i] <= length);
    }
    tsf_context_destroy(context);
}

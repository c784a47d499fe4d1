/* The rule for long sums. Each example pins the reference to a worked value, and the device to the
 * reference. */
#include <math.h>

#include "device.h"
#include "harness/cases.h"

static const tsf_dtype FLOAT16 = {TSF_TYPE_FLOAT, 16, 1};
static const tsf_dtype BFLOAT16 = {TSF_TYPE_BFLOAT, 16, 1};

/* Adding 1 to this float32 changes nothing, but adding 2 does. */
static const double BIG = 0x1p24;

static Number checked_result(const Case *call) {
    /* Each variant of a context may take another way. */
    for (uint32_t variant = 0;
         variant < (call->inputs[1].count + call->inputs[0].count < 2000 ? 8 : 1); variant++) {
        tsf_context *context = create_test_context(variant);
        Choices choices = {.state = variant};
        check_case(context, call, &choices);
        tsf_context_destroy(context);
    }
    const Outcome outcome =
        call->op == OP_SCATTER ? reference_scatter(call) : reference_segment_reduce(call);
    return number_at(&outcome.outputs[0], 0);
}

static Array ones_after(tsf_dtype type, double first, int64_t count) {
    Array terms = filled_array(type, vector_shape(count), tsf_real(1));
    set_number(&terms, 0, first);
    return terms;
}

/* Of one segment, which is given by ids and then by offsets. `picks` may be absent. */
static Number reduced(tsf_reduce reduce, Array data, Array picks) {
    const int64_t terms = picks.bytes ? picks.count : data.count;
    Case by_ids = {.op = OP_SEGMENT_REDUCE,
                   .inputs = {[SEGMENT_DATA] = data, [SEGMENT_INDICES] = picks},
                   .settings = {.reduce = reduce,
                                .num_segments = tsf_some(1),
                                .out_of_range = TSF_OUT_OF_RANGE_SKIP}};
    Case by_offsets = by_ids;
    by_ids.inputs[SEGMENT_IDS] = new_array(INT32, vector_shape(terms));
    by_offsets.inputs[SEGMENT_OFFSETS] = parse_array("int64[2] -3 9999999");
    const Number result = checked_result(&by_ids);
    CHECK(checked_result(&by_offsets) == result);
    return result;
}

static Number sum_of(Array data) {
    return reduced(TSF_REDUCE_ADD, data, (Array){0});
}

static Number scattered(tsf_reduce reduce, double base, Array updates, bool includes_base) {
    return checked_result(&(Case){
        .op = OP_SCATTER,
        .inputs = {ones_after(updates.type, base, 1), new_array(INT32, updates.shape), updates},
        .settings = {.reduce = reduce, .include_base = tsf_some(includes_base)}});
}

TEST(examples_long_sums_start_again_every_256_terms) {
    CHECK(sum_of(ones_after(FLOAT32, BIG, 256)) == BIG);
    CHECK(sum_of(ones_after(FLOAT32, BIG, 258)) == BIG + 2);
    CHECK(sum_of(ones_after(FLOAT32, BIG, 512)) == BIG + 256);
    CHECK(sum_of(ones_after(FLOAT32, BIG, 514)) == BIG + 258);
    CHECK(sum_of(ones_after(FLOAT64, 0x1p53, 514)) == 0x1p53 + 258);
    CHECK(signbit(sum_of(filled_array(FLOAT32, vector_shape(600), tsf_real(-0.0)))));
}

TEST(examples_long_sums_keep_the_places_of_skipped_terms) {
    const Array data = ones_after(FLOAT32, BIG, 2);
    Array picks = ones_after(INT32, 0, 772);
    for (int64_t i = 1; i < 768; i++)
        set_number(&picks, i, i == 255 ? 1 : -1);
    CHECK(reduced(TSF_REDUCE_ADD, data, picks) == BIG + 4);
    CHECK(reduced(TSF_REDUCE_MEAN, data, picks) == (float)((BIG + 4) / 6));
    CHECK(reduced(TSF_REDUCE_MEAN, data, filled_array(INT32, picks.shape, tsf_signed(2))) == 0);
}

/* The total is just past a tie between two 16-bit floats, and as a float32 would be on that tie. */
TEST(examples_long_sums_round_once) {
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int is_bfloat = 0; is_bfloat < 2; is_bfloat++) {
            const double even = is_bfloat ? 256 : 2048;
            Array terms = new_array(is_bfloat ? BFLOAT16 : FLOAT16, vector_shape(512));
            set_number(&terms, 0, sign * even);
            set_number(&terms, 1, sign);
            set_number(&terms, 256, sign * 0x1p-20);
            CHECK(sum_of(terms) == sign * (even + 2));
            CHECK(scattered(TSF_REDUCE_MEAN, 0, terms, false) == sign * (even + 2) / 512);
            CHECK(scattered(TSF_REDUCE_ADD, 0, terms, false) == sign * even);
            set_number(&terms, 256, sign * -0x1p-20);
            set_number(&terms, 1, sign * 3);
            CHECK(sum_of(terms) == sign * (even + 2));
        }
    }
}

/* Just past a tie between 0 and the least bfloat16, the quotient as a float32 is on that tie. */
TEST(examples_a_mean_of_one_full_block_is_not_long) {
    for (int64_t terms = 256; terms <= 257; terms++) {
        Case call = {.op = OP_SEGMENT_REDUCE,
                     .settings = {.reduce = TSF_REDUCE_MEAN, .num_segments = tsf_some(1)}};
        call.inputs[SEGMENT_DATA] = ones_after(BFLOAT16, 1, terms);
        call.inputs[SEGMENT_IDS] = new_array(INT64, vector_shape(terms));
        call.inputs[SEGMENT_WEIGHTS] = new_array(FLOAT32, vector_shape(terms));
        set_number(&call.inputs[SEGMENT_WEIGHTS], 0, (Number)terms * 0x1p-134 + 0x1p-149);
        CHECK(checked_result(&call) == (terms == 256 ? 0 : 0x1p-133));
    }
}

TEST(examples_long_means_of_a_scatter_count_the_base) {
    const Array ones = ones_after(FLOAT32, 1, 511);
    CHECK(scattered(TSF_REDUCE_MEAN, BIG, ones, true) == (BIG + 256) / 512);
    CHECK(scattered(TSF_REDUCE_MEAN, 7, ones_after(FLOAT32, BIG, 512), false) == (BIG + 256) / 512);
    CHECK(scattered(TSF_REDUCE_ADD, BIG, ones, true) == BIG);
}

TEST(examples_many_cells_fill_a_block_with_their_base) {
    const int64_t cells = 600;
    Case call = {.op = OP_SCATTER, .settings = {.reduce = TSF_REDUCE_MEAN}};
    call.inputs[0] = new_array(FLOAT32, vector_shape(cells));
    call.inputs[1] = new_array(INT64, vector_shape(255 * cells));
    call.inputs[2] = new_array(FLOAT32, vector_shape(255 * cells));
    for (int64_t i = 0; i < 255 * cells; i++) {
        for (int input = i < cells ? 0 : 1; input < 3; input++)
            set_number(&call.inputs[input], i, (Number)(1 + i % cells - (input == 1)));
    }
    CHECK(checked_result(&call) == 1);
}

TEST(examples_long_mean_is_accurate) {
    const int64_t count = lesser(1000000, 16 * test_device()->largest_count);
    const Array terms = filled_array(FLOAT32, vector_shape(count), tsf_real(290.1));
    CHECK(fabsl(reduced(TSF_REDUCE_MEAN, terms, (Array){0}) / 290.1 - 1) < 3e-6);
    CHECK(fabsl(scattered(TSF_REDUCE_MEAN, 290.1, terms, true) / 290.1 - 1) < 3e-6);
}

/* A long min is merged from blocks, starting from the identity. */
TEST(examples_long_min_of_true_bools_is_one) {
    Array terms = new_array((tsf_dtype){TSF_TYPE_BOOL, 8, 1}, vector_shape(20000));
    for (int64_t i = 0; i < terms.count; i++)
        set_bits(&terms, i, 255);
    CHECK(reduced(TSF_REDUCE_MIN, terms, (Array){0}) == 1);
    CHECK(scattered(TSF_REDUCE_MIN, 0, terms, false) == 1);
}

static void check_long_case(tsf_context *context, const Case *drawn, Choices *choices) {
    const Case call = choose_long_segments(choices, drawn->op);
    check_case(context, &call, choices);
}

TEST(generated_long_segments) {
    for_each_case((Series){.family = {OP_SEGMENT_REDUCE, OP_SEGMENT_REDUCE}, .cases = 400},
                  check_long_case);
}

TEST(generated_long_scatters) {
    for_each_case((Series){.family = {OP_SCATTER, OP_SCATTER}, .cases = 200}, check_long_case);
}

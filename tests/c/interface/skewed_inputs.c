/* Inputs whose size says little of their work: broadcast ones, keys that are mostly one value, and
 * rows that differ late. */
#include <math.h>
#include <string.h>

#include "cpu_support.h"

enum { ALL_OUTPUTS = 31 };

/* The input `repeated` is constant along each dimension in the set `axes`, and gets stride 0 there.
 */
static void check_repeated(const Case *call, int repeated, unsigned axes, unsigned wanted) {
    tsf_context *context = create_context_with_threads(3);
    const void *mark = test_memory_mark();
    Trial trial;
    trial_start(&trial, call, NEWLY_MADE, NULL);
    Placed *input = &trial.inputs[repeated];
    input->tensor.strides = input->strides;
    for (int axis = 0; axis < input->shape.rank; axis++)
        input->strides[axis] =
            axes >> axis & 1 ? 0 : shape_count(&input->shape, axis + 1, input->shape.rank);
    trial_want_only(&trial, wanted);
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
    test_memory_release(mark);
    tsf_context_destroy(context);
}

/* About one in `rarity` of the stored elements is not zero, and some of those are NaNs. */
static Array repeating(Shape shape, unsigned axes, uint64_t rarity) {
    Shape stored = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        stored.extent[axis] = axes >> axis & 1 ? 1 : shape.extent[axis];
    Array x = new_array(FLOAT32, stored);
    for (int64_t i = 0; i < x.count; i++) {
        const uint64_t draw = scramble((uint64_t)i + axes);
        set_number(&x, i, draw % rarity ? 0 : draw % 7 ? (Number)(draw % 5 + 1) : NAN);
    }
    return broadcast_array(&x, shape);
}

static Array counting(tsf_dtype type, Shape shape) {
    Array x = new_array(type, shape);
    for (int64_t i = 0; i < x.count; i++)
        set_bits(&x, i, scramble((uint64_t)i));
    return x;
}

TEST(strategies_select_from_the_stored_elements) {
    const Shape shape = {4, {17, 13, 19, 16}};
    const Array data = counting((tsf_dtype){TSF_TYPE_OPAQUE, 8, 3}, shape);
    for (unsigned axes = 1; axes < 16; axes++) {
        const Array mask = repeating(shape, axes, axes % 2 ? 2 : 200);
        const Settings sizes[] = {{.size = tsf_some(150)}, {.index_dtype = INT32}};
        const Settings settings = sizes[axes / 2 % 2];
        check_repeated(&(Case){axes % 3 ? OP_NONZERO : OP_ARGWHERE, {mask}, sizes[0]}, 0, axes,
                       ALL_OUTPUTS);
        check_repeated(&(Case){OP_COND_TAKE, {data, mask}, settings}, 1, axes, ALL_OUTPUTS);
        check_repeated(&(Case){OP_MASKED_SELECT, {data, mask}, sizes[1]}, 1, axes, 1);
        check_repeated(&(Case){OP_COUNT_NONZERO, {mask}, {.has_axes = true, .axes = {2, {0, 2}}}},
                       0, axes, 1);
    }
}

/* A row of four bytes moves as one element, whose strides in a cropped image must all be divided.
 */
TEST(strategies_select_pixels_of_a_cropped_image) {
    uint8_t image[2 * 3 * 4];
    uint8_t chosen[2][2] = {{1, 0}, {1, 1}};
    for (size_t i = 0; i < COUNT_OF(image); i++)
        image[i] = (uint8_t)i;
    tsf_tensor cropped = TENSOR(image, UINT8, 2, 2, 4);
    cropped.strides = (int64_t[]){12, 4, 1};
    tsf_context *context = create_context_with_threads(1);
    tsf_tensor values;
    CHECK_OK(context, tsf_masked_select(context, &cropped, &TENSOR(chosen, BOOL, 2, 2, 1), NULL,
                                        tsf_output_new(&values), tsf_output_none()));
    CHECK_EQUAL(values.shape[0], 12);
    CHECK(memcmp(values.data, (uint8_t[]){0, 1, 2, 3, 12, 13, 14, 15, 16, 17, 18, 19}, 12) == 0);
    tsf_tensor_free(context, &values);
    tsf_context_destroy(context);
}

static void check_masked_slices(tsf_context *context, const Case *call, Choices *choices) {
    if (call->op != OP_MASKED_SELECT || call->settings.size.is_set)
        return;
    Trial trial;
    trial_start(&trial, call, NEWLY_MADE, choices);
    trial_want_only(&trial, ~2U);
    trial_check(&trial, context, invoke(context, &trial.arguments));
    trial_end(&trial, context);
}

/* Slices are taken only with no size, total or workspace, which few generated calls have. */
TEST(strategies_select_slices_of_any_layout) {
    for_each_case((Series){SELECT_FAMILY, 20000, 300}, check_masked_slices);
}

TEST(strategies_dedupe_the_stored_elements) {
    enum { ALL_BUT_INVERSE = ALL_OUTPUTS - 4 };
    for (unsigned axes = 1; axes < 8; axes++) {
        const Array x = repeating((Shape){3, {4, 5, 6}}, axes, 2);
        for (int i = 0; i < 12; i++) {
            const Settings settings = {.order = (tsf_order)(i % 3),
                                       .distinct_nan = i / 3 % 2,
                                       .axis = {.is_set = i < 6 ? 0 : TSF_SET, .value = 1}};
            check_repeated(&(Case){OP_UNIQUE, {x}, settings}, 0, axes, ALL_BUT_INVERSE);
        }
    }
}

/* None of these would end if it read every element. */
TEST(strategies_answer_for_one_value_repeated_beyond_any_memory) {
    const int64_t count = INT64_C(1) << 50;
    const tsf_output none = tsf_output_none();
    tsf_context *context = create_context_with_threads(2);
    int64_t value = 7;
    int64_t found[3];
    tsf_tensor x = TENSOR(&value, INT64, count >> 10, 1 << 10);
    x.strides = (int64_t[]){0, 0};
    const tsf_tensor total = {found, x.device, 0, INT64, NULL, NULL, 0};
    CHECK_OK(context, tsf_count_nonzero(context, &x, NULL, tsf_output_into(&total)));
    CHECK_EQUAL(found[0], count);
    CHECK_OK(context, tsf_argwhere(context, &x, NULL,
                                   tsf_output_into(&TENSOR(found + 1, INT64, 1, 2)), none));
    CHECK(found[1] == 0 && found[2] == 0);
    CHECK_OK(context, tsf_unique(context, &x, NULL, tsf_output_into(&TENSOR(found, INT64, 1)), none,
                                 none, tsf_output_into(&TENSOR(found + 1, INT64, 1)), none));
    CHECK(found[0] == 7 && found[1] == count);

    x.dtype = (tsf_dtype){TSF_TYPE_COMPLEX, 64, 1};
    CHECK_OK(context, tsf_count_nonzero(context, &x, NULL, tsf_output_into(&total)));
    CHECK_EQUAL(found[0], count);

    tsf_tensor made;
    tsf_tensor vast = TENSOR(&value, UINT8, count, 1 << 9);
    vast.strides = x.strides;
    CHECK_STATUS(context, tsf_nonzero(context, &vast, NULL, tsf_output_new(&made), none),
                 TSF_ERROR_MEMORY);
    CHECK_CONTAINS(tsf_context_message(context), "too large to address");
    value = 0;
    CHECK_OK(context, tsf_nonzero(context, &x, NULL, tsf_output_new(&made), none));
    CHECK_EQUAL(made.shape[1], 0);
    tsf_tensor_free(context, &made);
    tsf_context_destroy(context);
}

/* Of every 16 keys, `common` are among `kinds` that lie close together, and the rest are distinct.
 */
static Array mostly(tsf_dtype type, uint64_t common, uint64_t kinds) {
    Array x = new_array(type, vector_shape(150000));
    for (int64_t i = 0; i < x.count; i++) {
        const uint64_t draw = scramble((uint64_t)i);
        set_bits(&x, i,
                 draw % 16 < common ? draw / 16 % kinds * 1000
                 : draw % 3         ? draw
                                    : draw >> 50);
    }
    return x;
}

TEST(strategies_sort_around_heavy_keys) {
    enum { VALUES_AND_COUNTS = 9 };
    const Array inputs[] = {mostly(FLOAT32, 10, 1), mostly(INT64, 10, 4), mostly(INT32, 12, 10)};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        check_repeated(&(Case){.op = OP_UNIQUE, .inputs = {inputs[i]}}, 0, 0, VALUES_AND_COUNTS);
}

TEST(strategies_sort_sparse_rows) {
    const tsf_dtype types[] = {BOOL, UINT8, FLOAT32, {TSF_TYPE_COMPLEX, 64, 1}};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        Array x = new_array(types[t], (Shape){2, {120, 700}});
        Array parts = parts_of(&x);
        const int64_t length = parts.count / 120;
        for (int64_t i = 0; i < 240; i++) {
            const Number odd[] = {1, -0.0F, NAN, -2};
            const int64_t column = (int64_t)(scramble((uint64_t)(i % 90)) % (uint64_t)length);
            set_number(&parts, i / 2 * length + column,
                       is_float_type(parts.type) ? odd[i % 7 % 4] : 1);
        }
        for (int distinct = 0; distinct < 2; distinct++)
            check_repeated(&(Case){OP_UNIQUE, {x}, {.axis = tsf_some(0), .distinct_nan = distinct}},
                           0, 0, ALL_OUTPUTS);
    }
}

/* One tie outlasts the first digits, and stays long enough to be sorted by all the workers. */
TEST(strategies_sort_rows_that_differ_late) {
    enum { VALUES = 1 };
    Array x = new_array(INT64, (Shape){2, {90000, 3}});
    for (int64_t i = 0; i < x.count; i++)
        set_bits(&x, i, i % 3 == 2 || i % 101 == 0 ? scramble((uint64_t)i) : 5);
    check_repeated(&(Case){OP_UNIQUE, {x}, {.axis = tsf_some(0)}}, 0, 0, VALUES);
}

/* Key tables, on any device. */
#include "harness/key_table.h"

#include <stdlib.h>

#include "device.h"

TEST(generated_key_table) {
    for_each_case((Series){TABLE_FAMILY, 500, 20000}, check_key_table);
}

/* The device's allocator, which also serves the host. It can refuse one request. */
typedef struct Budget {
    int64_t requests;
    int64_t refused_request;
    int64_t live_blocks;
    size_t last_bytes;
} Budget;

static void *allocate(void *user, size_t bytes, tsf_device device, void *stream) {
    (void)stream;
    Budget *budget = user;
    if (++budget->requests == budget->refused_request)
        return NULL;
    budget->live_blocks++;
    budget->last_bytes = bytes;
    return device.device_type == TSF_DEVICE_CPU ? malloc(bytes) : test_device()->allocate(bytes);
}

static void release(void *user, void *memory, tsf_device device, void *stream) {
    (void)stream;
    ((Budget *)user)->live_blocks--;
    test_device()->synchronize();
    (device.device_type == TSF_DEVICE_CPU ? free : test_device()->release)(memory);
}

/* Every number below `distinct`, scrambled, and then each again. */
static Array repeating_keys(int64_t count, int64_t distinct) {
    Array keys = new_array(INT64, vector_shape(count));
    for (int64_t i = 0; i < count; i++)
        set_bits(&keys, i, scramble((uint64_t)(i % distinct)));
    return keys;
}

/* Refuses the first allocation of each call, then the second, and so on until it succeeds. */
static void check_each_failure(const Array *keys, bool rows) {
    Budget budget = {0};
    const tsf_allocator allocator = {allocate, release, &budget};
    const tsf_context_options options = {.struct_size = sizeof options,
                                         .host_allocator = allocator,
                                         .device_allocator = allocator,
                                         .kept_scratch = tsf_some(0)};
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(&options, &context));
    ModelTable model = {.options.rows = rows};
    const int64_t count = keys->shape.extent[0];
    for (int64_t end = count / 16; end <= count; end *= 4) {
        const Array x = items_between(keys, rows, 0, end);
        const int64_t blocks = budget.live_blocks;
        int64_t request = 1;
        for (;; request++) {
            budget.refused_request = budget.requests + request;
            const tsf_status status = model.table ? model_insert(context, &model, &x, NULL, NULL)
                                                  : model_create(context, &model, &x, NULL);
            CHECK_EQUAL(status == TSF_OK, budget.requests < budget.refused_request);
            budget.refused_request = 0;
            if (status == TSF_OK)
                break;
            CHECK_CONTAINS(tsf_context_message(context), "out of memory");
            CHECK_EQUAL(budget.live_blocks, blocks);
            if (model.table) {
                model_check_keys(context, &model, NULL);
                CHECK_OK(context, model_look_up(context, &model, keys, NULL));
            }
        }
        CHECK(request > 2); /* scratch, and the table's own memory */
    }
    model_check_keys(context, &model, NULL);
    tsf_context_destroy(context);
    tsf_key_table_destroy(NULL, model.table);
    test_device()->synchronize();
    CHECK_EQUAL(budget.live_blocks, 0);
}

TEST(examples_key_table_survives_each_failed_allocation) {
    Array keys = repeating_keys(9600, 9000);
    check_each_failure(&keys, false);
    keys.shape = (Shape){2, {3200, 3}};
    check_each_failure(&keys, true);
}

/* The batches are mostly repeats, for which it must make no room. */
TEST(examples_key_table_takes_48_bytes_a_key_and_seldom_grows) {
    Budget budget = {0};
    tsf_context *context = create_test_context(0);
    ModelTable model = {.options.allocator = {allocate, release, &budget}};
    Array x = repeating_keys(4000, 200);
    CHECK_OK(context, model_create(context, &model, &x, NULL));
    for (int64_t size = 200; size <= 3200; size += 100) {
        x = repeating_keys(4000, size);
        CHECK_OK(context, model_insert(context, &model, &x, NULL, NULL));
        CHECK(budget.live_blocks == 1 && budget.last_bytes <= 48 * (size_t)size);
    }
    CHECK(budget.requests <= 6);
    tsf_key_table_destroy(context, model.table);
    tsf_context_destroy(context);
    CHECK_EQUAL(budget.live_blocks, 0);
}

TEST(examples_key_table_takes_a_type_that_casts_exactly) {
    tsf_context *context = create_test_context(0);
    const Array keys = parse_array("int64[2] 7 -1");
    const Array narrow = parse_array("int8[4] 5 -1 5 -128");
    const Array wide = parse_array("int64[4] 5 -1 5 -128");
    ModelTable model = {0};
    Placed x;
    CHECK_OK(context, model_create(context, &model, &keys, NULL));
    place(&x, &narrow, CONTIGUOUS, NULL);
    CHECK_OK(context,
             tsf_key_table_insert(context, model.table, &x.tensor, NULL, tsf_output_none()));
    (void)model_add(&model, &wide, NULL);
    model_check_keys(context, &model, NULL);
    release_placed(&x);
    tsf_key_table_destroy(context, model.table);
    tsf_context_destroy(context);
}

static void check_refusal(const tsf_context *context, tsf_status status, tsf_status expected,
                          const char *words) {
    CHECK_STATUS(context, status, expected);
    CHECK_CONTAINS(tsf_context_message(context), words);
}

static void release_nothing(void *user, void *memory, tsf_device device, void *stream) {
    (void)user, (void)memory, (void)device, (void)stream;
}

TEST(examples_key_table_refusals) {
    tsf_context *context = create_test_context(0);
    const Array arrays[] = {parse_array("int64[3,2] 1 2 3 4 1 2"), parse_array("uint64[1,2] 5 6"),
                            parse_array("int64[3] 5 6 7"), parse_array("bool[2] 1 1")};
    Placed placed[COUNT_OF(arrays)];
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        place(&placed[i], &arrays[i], CONTIGUOUS, NULL);
    const tsf_tensor *keys = &placed[0].tensor;
    const tsf_tensor *vector = &placed[2].tensor;
    const tsf_output none = tsf_output_none();

    tsf_key_table *table = NULL;
    tsf_key_table_options options = {.struct_size = sizeof options, .rows = 1};
    check_refusal(context, tsf_key_table_create(context, vector, &options, &table), TSF_ERROR_VALUE,
                  "must be 2-D");
    check_refusal(context, tsf_key_table_create(context, keys, NULL, NULL), TSF_ERROR_VALUE,
                  "table is null");
    options.allocator.release = release_nothing;
    check_refusal(context, tsf_key_table_create(context, keys, &options, &table), TSF_ERROR_VALUE,
                  "both its functions");
    options.allocator.release = NULL;
    options.capacity = tsf_some(-1);
    check_refusal(context, tsf_key_table_create(context, keys, &options, &table), TSF_ERROR_VALUE,
                  "must not be negative");
    options.capacity = (tsf_optional){.is_set = 1000};
    check_refusal(context, tsf_key_table_create(context, keys, &options, &table), TSF_ERROR_VALUE,
                  "tsf_some(1000)");
    options.capacity = tsf_some(1);
    check_refusal(context, tsf_key_table_create(context, keys, &options, &table), TSF_ERROR_VALUE,
                  "2 distinct keys, but the capacity is 1");
    options.capacity = tsf_some(INT64_MAX);
    check_refusal(context, tsf_key_table_create(context, keys, &options, &table), TSF_ERROR_MEMORY,
                  "out of memory");
    check_refusal(context, tsf_key_table_insert(context, table, keys, NULL, none), TSF_ERROR_VALUE,
                  "table is null");

    ModelTable model = {.options.rows = true};
    CHECK_OK(context, model_create(context, &model, &arrays[0], NULL));
    table = model.table;
    check_refusal(context, tsf_key_table_insert(context, table, &placed[1].tensor, NULL, none),
                  TSF_ERROR_TYPE, "must have type int64");
    check_refusal(context, tsf_key_table_insert(context, table, vector, NULL, none),
                  TSF_ERROR_VALUE, "must have shape (2,)");
    const tsf_key_table_insert_options masked = {.struct_size = sizeof masked,
                                                 .where = &placed[3].tensor};
    check_refusal(context, tsf_key_table_insert(context, table, keys, &masked, none),
                  TSF_ERROR_VALUE, "where has shape (2,)");
    check_refusal(context, tsf_key_table_lookup(context, table, keys, NULL, none), TSF_ERROR_VALUE,
                  "ids has no buffer");
    check_refusal(context, tsf_key_table_size(context, table, NULL), TSF_ERROR_VALUE,
                  "size is null");
    model_check_keys(context, &model, NULL);
    tsf_key_table_destroy(context, table);
    tsf_key_table_destroy(context, NULL);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        release_placed(&placed[i]);
    tsf_context_destroy(context);
}

#include "harness/strings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "generate/strings.h"
#include "harness/key_table.h"
#include "reference/strings.h"

int64_t *first_refused_request;

typedef struct Column {
    const tsf_tensor *tensor;
    StringList list;
    Array ranks;
} Column;

typedef struct StringCase {
    tsf_context *context;
    Choices *choices;
    Column x;
    Column keys;
    StringList sorted; /* the strings of both */
    Settings settings;
    Array where;
    ModelTable model;
    unsigned wanted; /* a bit for each of unique's outputs */
    tsf_tensor outputs[MAX_OUTPUTS];
} StringCase;

typedef tsf_status (*StringCall)(StringCase *test);

static const tsf_tensor *where_of(StringCase *test, tsf_tensor *tensor) {
    *tensor =
        (tsf_tensor){test->where.bytes, {TSF_DEVICE_CPU, 0}, 1, BOOL, .shape = &test->where.count};
    return test->where.bytes ? tensor : NULL;
}

static tsf_status call_unique(StringCase *test) {
    tsf_tensor where;
    const tsf_unique_options options = {.struct_size = sizeof options,
                                        .order = test->settings.order,
                                        .distinct_nan = test->settings.distinct_nan,
                                        .where = where_of(test, &where),
                                        .size = test->settings.size,
                                        .index_dtype = test->settings.index_dtype};
    tsf_output outputs[MAX_OUTPUTS];
    for (int i = 0; i < MAX_OUTPUTS; i++)
        outputs[i] = test->wanted >> i & 1 ? tsf_output_new(&test->outputs[i]) : tsf_output_none();
    return tsf_unique(test->context, test->x.tensor, &options, outputs[0], outputs[1], outputs[2],
                      outputs[3], outputs[4]);
}

static tsf_status call_index_of(StringCase *test) {
    const tsf_index_of_options options = {sizeof options,
                                          .index_dtype = test->settings.index_dtype};
    return tsf_index_of(test->context, test->x.tensor, test->keys.tensor, &options,
                        tsf_output_new(test->outputs));
}

static tsf_status call_isin(StringCase *test) {
    const tsf_isin_options options = {sizeof options, .invert = test->settings.invert};
    return tsf_isin(test->context, test->x.tensor, test->keys.tensor, &options,
                    tsf_output_new(test->outputs));
}

static tsf_status call_create(StringCase *test) {
    return tsf_key_table_create(test->context, test->keys.tensor, &test->model.options,
                                &test->model.table);
}

static tsf_status call_insert(StringCase *test) {
    tsf_tensor where;
    const tsf_key_table_insert_options options = {sizeof options, where_of(test, &where),
                                                  .index_dtype = test->settings.index_dtype};
    return tsf_key_table_insert(test->context, test->model.table, test->x.tensor, &options,
                                tsf_output_new(test->outputs));
}

static tsf_status call_lookup(StringCase *test) {
    return tsf_key_table_lookup(test->context, test->model.table, test->x.tensor, NULL,
                                tsf_output_new(test->outputs));
}

static tsf_status call_keys(StringCase *test) {
    return tsf_key_table_keys(test->context, test->model.table, tsf_output_new(test->outputs));
}

/* A third of the calls get just the workspace that they ask for. */
static tsf_status make_call(StringCase *test, StringCall call) {
    const tsf_device cpu = {TSF_DEVICE_CPU, 0};
    if (choose_one_in(test->choices, 3)) {
        CHECK_OK(test->context, tsf_context_begin_workspace_query(test->context));
        CHECK_OK(test->context, call(test));
        const size_t bytes = tsf_context_end_workspace_query(test->context);
        void *workspace = test_memory((int64_t)bytes, 1);
        CHECK_OK(test->context, tsf_context_set_workspace(test->context, cpu, workspace, bytes));
    }
    tsf_status status = call(test);
    if (status == TSF_ERROR_MEMORY && first_refused_request) {
        *first_refused_request = 0;
        int64_t size = 0;
        CHECK(!test->model.table || !tsf_key_table_size(test->context, test->model.table, &size));
        CHECK_EQUAL(size, test->model.keys.count);
        status = call(test);
    }
    CHECK_OK(NULL, tsf_context_set_workspace(test->context, cpu, NULL, 0));
    return status;
}

/* Returns whether the call succeeded, as it must unless it reads a bad column. */
static bool succeeds(StringCase *test, StringCall call, const Column *read) {
    const tsf_status status = make_call(test, call);
    CHECK_STATUS(test->context, status,
                 read && read->list.first_bad >= 0 ? TSF_ERROR_VALUE : TSF_OK);
    char position[48];
    (void)snprintf(position, sizeof position, "position %" PRId64 " ",
                   read ? read->list.first_bad : 0);
    if (status != TSF_OK)
        CHECK_CONTAINS(tsf_context_message(test->context), position);
    return status == TSF_OK;
}

static void check_integers(StringCase *test, int output, const Array *expected) {
    tsf_tensor *tensor = &test->outputs[output];
    const Array actual = {tensor->dtype, .bytes = tensor->data};
    CHECK_EQUAL(tensor->ndim ? tensor->shape[0] : 1, expected->count);
    for (int64_t i = 0; i < expected->count; i++)
        CHECK_EQUAL(number_at(&actual, i), number_at(expected, i));
    tsf_tensor_free(test->context, tensor);
}

/* Those from `total` on are padding. */
static void check_values(StringCase *test, const Array *expected, int64_t total) {
    StringList values = list_strings(test->outputs);
    CHECK(values.count == expected->count && values.first_bad < 0);
    for (; values.count > total; values.count--)
        CHECK_EQUAL(values.strings[values.count - 1].length, 0);
    const Array ranks = rank_strings(values, test->sorted);
    CHECK(memcmp(ranks.bytes, expected->bytes, bytes_of(&ranks)) == 0);
    tsf_tensor_free(test->context, test->outputs);
}

static void check_unique(StringCase *test) {
    if (!succeeds(test, call_unique, &test->x))
        return;
    const Outcome expected =
        reference_unique(&(Case){OP_UNIQUE, {test->x.ranks, test->where}, test->settings});
    if (test->wanted & 1)
        check_values(test, expected.outputs, integer_at(&expected.outputs[4], 0));
    for (int i = 1; i < MAX_OUTPUTS; i++) {
        if (test->wanted >> i & 1)
            check_integers(test, i, &expected.outputs[i]);
    }
}

static void check_lookups(StringCase *test) {
    const Column *read = test->keys.list.first_bad >= 0 ? &test->keys : &test->x;
    const Case call = {OP_INDEX_OF, {test->x.ranks, test->keys.ranks}, test->settings};
    const Outcome positions = reference_index_of(&call);
    const Outcome found = reference_isin(&call);
    if (succeeds(test, call_index_of, read))
        check_integers(test, 0, positions.outputs);
    if (succeeds(test, call_isin, read))
        check_integers(test, 0, found.outputs);
}

static void check_table(StringCase *test) {
    ModelTable *model = &test->model;
    ModelTable first = {.keys = new_array(FLOAT32, vector_shape(0))};
    (void)model_add(&first, &test->keys.ranks, NULL);
    model->options.struct_size = sizeof model->options;
    if (choose_one_in(test->choices, 3))
        model->options.capacity = tsf_some(first.keys.count + choose_count(test->choices) / 2);
    if (!succeeds(test, call_create, &test->keys))
        return;
    model->keys = first.keys;
    for (int round = 0; round < 2; round++) {
        const Outcome ids =
            reference_index_of(&(Case){OP_INDEX_OF, .inputs = {test->x.ranks, model->keys}});
        if (succeeds(test, call_lookup, &test->x))
            check_integers(test, 0, ids.outputs);
        if (succeeds(test, call_insert, &test->x)) {
            const Array added =
                model_add(model, &test->x.ranks, test->where.bytes ? &test->where : NULL);
            check_integers(test, 0, &added);
        }
        CHECK(succeeds(test, call_keys, NULL));
        check_values(test, &model->keys, model->keys.count);
        test->where.bytes = NULL;
    }
    tsf_key_table_destroy(test->context, model->table);
}

static void choose_options(StringCase *test) {
    Choices *choices = test->choices;
    const bool is_plain = choose_one_in(choices, 3);
    test->wanted = (unsigned)choose_below(choices, 1 << MAX_OUTPUTS);
    test->settings.order = is_plain ? TSF_ORDER_FIRST : (tsf_order)choose_between(choices, 0, 2);
    test->settings.index_dtype = choose_one_in(choices, 2) ? INT32 : INT64;
    test->settings.invert = choose_one_in(choices, 2);
    test->settings.distinct_nan = !is_plain && choose_one_in(choices, 2);
    if (!is_plain && choose_one_in(choices, 3))
        test->settings.size = tsf_some(choose_count(choices));
    if (!is_plain && choose_one_in(choices, 3))
        test->where = choose_mask(choices, BOOL, vector_shape(test->x.list.count));
}

void check_strings(tsf_context *context, const tsf_tensor *x, const tsf_tensor *keys,
                   Choices *choices) {
    StringCase test = {
        context, choices, {x, .list = list_strings(x)}, .keys = {keys, .list = list_strings(keys)}};
    const int64_t count = test.x.list.count + test.keys.list.count;
    tsf_string *all = test_memory(count, sizeof *all);
    memcpy(all, test.x.list.strings, sizeof *all * (size_t)test.x.list.count);
    memcpy(all + test.x.list.count, test.keys.list.strings,
           sizeof *all * (size_t)test.keys.list.count);
    qsort(all, (size_t)count, sizeof *all, compare_strings);
    test.sorted = (StringList){all, count, -1};
    test.x.ranks = rank_strings(test.x.list, test.sorted);
    test.keys.ranks = rank_strings(test.keys.list, test.sorted);
    choose_options(&test);
    check_unique(&test);
    check_lookups(&test);
    check_table(&test);
}

void check_chosen_strings(tsf_context *context, Choices *choices) {
    const Vocabulary vocabulary = choose_vocabulary(choices);
    const tsf_tensor x = choose_strings(choices, &vocabulary);
    const tsf_tensor keys = choose_strings(choices, &vocabulary);
    check_strings(context, &x, &keys, choices);
}

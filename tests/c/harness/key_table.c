#include "harness/key_table.h"

#include <string.h>

#include "device.h"

static Shape item_shape(const Array *array, bool rows) {
    return shape_part(&array->shape, 0, array->shape.rank - rows);
}

static int64_t item_count(const Array *array, bool rows) {
    return shape_count(&array->shape, 0, array->shape.rank - rows);
}

Array items_between(const Array *array, bool rows, int64_t begin, int64_t end) {
    const int64_t width = rows ? array->shape.extent[array->shape.rank - 1] : 1;
    const Shape shape = vector_shape(end - begin);
    return (Array){array->type, rows ? shape_append(shape, width) : shape, (end - begin) * width,
                   element_at(array, begin * width)};
}

static Array ids_among(const Array *x, const Array *keys, bool rows) {
    const Case call = {.op = OP_INDEX_OF, .inputs = {*x, *keys}, .settings = {.rows = rows}};
    return reference_index_of(&call).outputs[0];
}

static void copy_item(const Array *to, int64_t place, const Array *from, int64_t item, bool rows) {
    const Array source = items_between(from, rows, item, item + 1);
    uint8_t *bytes = items_between(to, rows, place, place + 1).bytes;
    memmove(bytes, source.bytes, bytes_of(&source));
    for (int64_t i = 0; from->type.code == TSF_TYPE_BOOL && i < source.count; i++)
        bytes[i] = bytes[i] != 0;
}

Array model_add(ModelTable *model, const Array *x, const Array *where) {
    const bool rows = model->options.rows;
    const tsf_optional capacity = model->options.capacity;
    const int64_t known = item_count(&model->keys, rows);
    Shape shape = model->keys.shape;
    shape.extent[0] += item_count(x, rows);
    Array all = new_array(x->type, shape);
    memcpy(all.bytes, model->keys.bytes, bytes_of(&model->keys));
    int64_t count = known;
    for (int64_t item = 0; item < item_count(x, rows); item++) {
        if (!where || bits_at(where, item))
            copy_item(&all, count++, x, item, rows);
    }
    all = items_between(&all, rows, 0, count);
    const Array firsts = ids_among(&all, &all, rows);
    int64_t size = known;
    for (int64_t item = known; item < count && !(capacity.is_set && size == capacity.value);
         item++) {
        if (integer_at(&firsts, item) == item)
            copy_item(&all, size++, &all, item, rows);
    }
    model->keys = items_between(&all, rows, 0, size);
    Array ids = ids_among(x, &model->keys, rows);
    for (int64_t item = 0; where && item < ids.count; item++) {
        if (!bits_at(where, item))
            set_number(&ids, item, -1);
    }
    return ids;
}

typedef struct TableCall {
    tsf_context *context;
    ModelTable *creates;
    tsf_key_table *inserts;
    const tsf_key_table *searches;
    Placed x;
    Placed where;
    Placed ids;
} TableCall;

static tsf_status run_call(void *argument) {
    const TableCall *call = argument;
    const tsf_output ids = call->ids.image ? tsf_output_into(&call->ids.tensor) : tsf_output_none();
    const tsf_key_table_insert_options options = {
        .struct_size = sizeof options, .where = call->where.image ? &call->where.tensor : NULL};
    if (call->creates)
        return tsf_key_table_create(call->context, &call->x.tensor, &call->creates->options,
                                    &call->creates->table);
    if (call->inserts)
        return tsf_key_table_insert(call->context, call->inserts, &call->x.tensor, &options, ids);
    return tsf_key_table_lookup(call->context, call->searches, &call->x.tensor, NULL, ids);
}

/* `may_grow` calls may also wait. A third of the calls get just the workspace that they ask for. */
static tsf_status make_call(TableCall *call, const Array *x, bool may_grow, Choices *choices) {
    const TestDevice *device = test_device();
    place(&call->x, x, SHARED, choices);
    void *workspace = NULL;
    if (choices && choose_one_in(choices, 3)) {
        CHECK_OK(call->context, tsf_context_begin_workspace_query(call->context));
        CHECK_OK(call->context, run_call(call));
        const size_t bytes = tsf_context_end_workspace_query(call->context);
        CHECK(!call->creates || !call->creates->table);
        workspace = device->allocate(bytes + 1);
        CHECK_OK(call->context,
                 tsf_context_set_workspace(call->context, device->device, workspace, bytes));
    }
    const TestCall supervised = {run_call, call, call->context, may_grow, may_grow || !workspace};
    const tsf_status status =
        device->supervise && choices ? device->supervise(&supervised) : run_call(call);
    device->synchronize();
    CHECK_OK(NULL, tsf_context_set_workspace(call->context, device->device, NULL, 0));
    if (workspace)
        device->release(workspace);
    CHECK(is_untouched(&call->x));
    release_placed(&call->x);
    return status;
}

static void place_ids(TableCall *call, Shape shape, Choices *choices) {
    place_junk(&call->ids, choices && choose_one_in(choices, 2) ? INT32 : INT64, shape, choices);
}

static void check_ids(const TableCall *call, tsf_status status, const Array *expected) {
    CHECK_OK(call->context, status);
    const Array ids = call->ids.image ? read_placed(&call->ids) : *expected;
    for (int64_t i = 0; i < ids.count; i++)
        CHECK_EQUAL(integer_at(&ids, i), integer_at(expected, i));
}

tsf_status model_create(tsf_context *context, ModelTable *model, const Array *keys,
                        Choices *choices) {
    const bool rows = model->options.rows;
    model->options.struct_size = sizeof model->options;
    TableCall call = {.context = context, .creates = model};
    const tsf_status status = make_call(&call, keys, true, choices);
    CHECK_EQUAL(model->table != NULL, status == TSF_OK);
    if (status == TSF_ERROR_MEMORY)
        return status;
    ModelTable unlimited = {.options.rows = rows, .keys = items_between(keys, rows, 0, 0)};
    (void)model_add(&unlimited, keys, NULL);
    model->keys = unlimited.keys;
    const tsf_optional capacity = model->options.capacity;
    const bool fits = !capacity.is_set || item_count(&model->keys, rows) <= capacity.value;
    CHECK_STATUS(context, status, fits ? TSF_OK : TSF_ERROR_VALUE);
    return status;
}

tsf_status model_insert(tsf_context *context, ModelTable *model, const Array *x, const Array *where,
                        Choices *choices) {
    TableCall call = {.context = context, .inserts = model->table};
    if (where)
        place(&call.where, where, SHARED, choices);
    if (!choices || !choose_one_in(choices, 8))
        place_ids(&call, item_shape(x, model->options.rows), choices);
    const tsf_status status = make_call(&call, x, !model->options.capacity.is_set, choices);
    if (status != TSF_ERROR_MEMORY) {
        const Array expected = model_add(model, x, where);
        check_ids(&call, status, &expected);
    }
    release_placed(&call.where);
    release_placed(&call.ids);
    return status;
}

tsf_status model_look_up(tsf_context *context, const ModelTable *model, const Array *x,
                         Choices *choices) {
    TableCall call = {.context = context, .searches = model->table};
    place_ids(&call, item_shape(x, model->options.rows), choices);
    const tsf_status status = make_call(&call, x, false, choices);
    if (status != TSF_ERROR_MEMORY) {
        const Array expected = ids_among(x, &model->keys, model->options.rows);
        check_ids(&call, status, &expected);
    }
    release_placed(&call.ids);
    return status;
}

void model_check_keys(tsf_context *context, const ModelTable *model, Choices *choices) {
    const Array *keys = &model->keys;
    int64_t size = -1;
    CHECK_OK(context, tsf_key_table_size(context, model->table, &size));
    CHECK_EQUAL(size, keys->shape.extent[0]);

    tsf_tensor made;
    CHECK_OK(context, tsf_key_table_keys(context, model->table, tsf_output_new(&made)));
    test_device()->synchronize();
    CHECK(types_equal(made.dtype, keys->type) && made.ndim == keys->shape.rank);
    Array listed = new_array(keys->type, shape_of_tensor(&made));
    CHECK(listed.shape.extent[0] == size && listed.count == keys->count);
    if (listed.count > 0)
        test_device()->copy_out(listed.bytes, made.data, bytes_of(&listed));
    CHECK(memcmp(listed.bytes, keys->bytes, bytes_of(keys)) == 0);
    tsf_tensor_free(context, &made);
    if (!choices)
        return;

    /* A buffer gets the first keys, and then zeros or NaT. */
    Shape shape = keys->shape;
    shape.extent[0] = choose_below(choices, 3 * size + 20);
    Placed buffer;
    place_junk(&buffer, keys->type, shape, choices);
    CHECK_OK(context, tsf_key_table_keys(context, model->table, tsf_output_into(&buffer.tensor)));
    test_device()->synchronize();
    listed = read_placed(&buffer);
    for (size_t i = 0; i < bytes_of(&listed); i++) {
        const int padding = keys->type.code == TSF_TYPE_TIME && i % 8 == 7 ? 0x80 : 0;
        CHECK_EQUAL(listed.bytes[i], i < bytes_of(keys) ? keys->bytes[i] : padding);
    }
    release_placed(&buffer);
}

static void insert_some(tsf_context *context, ModelTable *model, const Case *call,
                        Choices *choices) {
    const bool rows = call->settings.rows;
    const Array *keys = &call->inputs[1];
    const int64_t end = choose_below(choices, item_count(keys, rows) + 1);
    Array x = items_between(keys, rows, choose_below(choices, end), end);
    if (types_equal(call->inputs[0].type, keys->type) && choose_one_in(choices, 3))
        x = call->inputs[0];
    const Array where = choose_mask(choices, BOOL, item_shape(&x, rows));
    const bool has_where = choose_one_in(choices, 3);
    CHECK_OK(context, model_insert(context, model, &x, has_where ? &where : NULL, choices));
}

void check_key_table(tsf_context *context, const Case *call, Choices *choices) {
    const bool rows = call->settings.rows;
    const Array *keys = &call->inputs[1];
    const int64_t count = item_count(keys, rows);
    ModelTable model = {.options.rows = rows};
    if (choose_one_in(choices, 2))
        model.options.capacity = tsf_some(choose_magnitude(choices, 2 * count + 1) - 1);
    const Array first =
        choose_one_in(choices, 8)
            ? *keys
            : items_between(keys, rows, 0, choose_magnitude(choices, count + 1) - 1);
    const tsf_status status = model_create(context, &model, &first, choices);
    if (status == TSF_ERROR_VALUE)
        return;
    CHECK_OK(context, status);
    for (int inserts = choose_between(choices, 0, 3); inserts > 0; inserts--)
        insert_some(context, &model, call, choices);
    CHECK_OK(context, model_look_up(context, &model, &call->inputs[0], choices));
    model_check_keys(context, &model, choices);
    tsf_key_table_destroy(context, model.table);
}

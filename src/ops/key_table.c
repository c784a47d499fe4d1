/* The table of keys. */
#include "ops/cast.h"
#include "ops/parts.h"
#include "ops/strings.h"

static tsf_status check_table(Call *call, const tsf_key_table *table) {
    return table ? TSF_OK : TSF_FAIL(call, TSF_ERROR_VALUE, "table is null");
}

/* Reads the items to insert or look up, and gives the shape of their ids. */
static tsf_status read_items(Call *call, const tsf_key_table *table, const tsf_tensor *tensor,
                             const Input **x, Strings *strings, Shape *shape) {
    TSF_TRY(check_table(call, table));
    TSF_TRY(tsf_read_compared(call, "x", tensor, x, strings));
    TSF_TRY(tsf_call_place(call, "the table", table->device));
    const Layout *layout = &(*x)->view.layout;
    if (table->rows) {
        TSF_TRY(tsf_check_has_axis(call, *x));
        shape_append(shape_prefix(shape, layout, layout->rank - 1), table->columns);
        TSF_TRY(tsf_check_shape(call, "x", layout, shape));
    }
    shape_prefix(shape, layout, layout->rank - table->rows);
    return TSF_OK;
}

/* An input of the table's type, with no shape or data. */
static Input input_like(const tsf_key_table *table) {
    Input like = {.type = table->type};
    (void)tsf_element_of(table->type, &like.view.element);
    return like;
}

/* Makes the problem's items a copy of `x` in the table's type. */
static tsf_status cast_items(Call *call, const Input *x, int rank, TableInsertProblem *problem) {
    Input cast = input_like(problem->table);
    Layout copied;
    tsf_plan_copy(call, &x->view.layout, &cast.view.layout, &copied);
    tsf_read_items(&problem->x, &cast, 0, rank);
    if (tsf_dry_run_begin(call))
        TSF_TRY(tsf_dry_run_end(call, call->backend->table_insert(call, problem)));
    return tsf_stage_cast(call, x, cast.type, &problem->x.data);
}

/* The largest id that the table can have after so many more keys. */
static int64_t largest_id(const tsf_key_table *table, int64_t more) {
    return (table->capacity == OPEN_LENGTH ? table->size + more : table->capacity) - 1;
}

static tsf_status read_table_options(Call *call, const tsf_key_table_options *given,
                                     tsf_key_table_options *options) {
    TSF_TRY(tsf_read_options(call, options, sizeof *options, given));
    TSF_TRY(tsf_check_reserved(call, options->reserved));
    TSF_TRY(tsf_check_optional(call, "capacity", options->capacity));
    if (options->capacity.is_set && options->capacity.value < 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "capacity is %" PRId64 ", but must not be negative",
                        options->capacity.value);
    if (!options->allocator.allocate != !options->allocator.release)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "the allocator needs both its functions");
    return TSF_OK;
}

static tsf_status solve_insert(Call *call, const TableInsertProblem *problem, const Strings *x) {
    return is_string(problem->table->type) ? tsf_cpu_table_insert_strings(call, problem, x)
                                           : call->backend->table_insert(call, problem);
}

static tsf_status create(Call *call, const tsf_tensor *tensor, const tsf_key_table_options *given,
                         tsf_key_table **made) {
    tsf_key_table_options options;
    const Input *keys = NULL;
    Strings strings;
    if (!made)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "table is null");
    TSF_TRY(read_table_options(call, given, &options));
    TSF_TRY(tsf_read_compared(call, "keys", tensor, &keys, &strings));
    TSF_TRY(tsf_check_no_rows(call, keys, "rows", options.rows != 0));
    const Layout *layout = &keys->view.layout;
    tsf_key_table table = {.type = keys->type,
                           .rows = options.rows != 0,
                           .capacity =
                               options.capacity.is_set ? options.capacity.value : OPEN_LENGTH};
    if (table.rows) {
        TSF_TRY(tsf_check_rank(call, keys, 2));
        table.columns = layout->shape[1];
    }
    TableInsertProblem problem = {.table = &table};
    tsf_read_items(&problem.x, keys, 0, layout->rank - table.rows);
    table.index.element = problem.x.element;
    table.index.parts = problem.x.inner.count;
    tsf_key_table_place(call, options.allocator, &table);
    table.index.seed = tsf_draw_seed();

    tsf_status status = solve_insert(call, &problem, &strings);
    if (status == TSF_OK && !call->is_query)
        status = tsf_key_table_keep(call, &table, made);
    if (status != TSF_OK) {
        tsf_key_table_release(call->context, &table);
        tsf_key_table_release_blocks(&table);
    }
    return status;
}

static tsf_status insert(Call *call, tsf_key_table *table, const tsf_tensor *tensor,
                         const tsf_key_table_insert_options *given, tsf_output ids) {
    tsf_key_table_insert_options options;
    const Input *x = NULL;
    Strings strings;
    TableInsertProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_reserved(call, options.reserved));
    TSF_TRY(read_items(call, table, tensor, &x, &strings, &shape));
    const Input keys = input_like(table);
    const bool is_cast = !same_type(x->type, keys.type);
    if (is_cast)
        TSF_TRY(tsf_check_cast(call, x, &keys));
    tsf_read_items(&problem.x, x, 0, shape.rank);
    problem.table = table;
    TSF_TRY(tsf_read_where(call, options.where, &shape, &problem.has_where, &problem.where));
    TSF_TRY(tsf_add_index_result(call, "ids", ids, largest_id(table, problem.x.along.count), &shape,
                                 &problem.ids));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    if (is_cast)
        TSF_TRY(cast_items(call, x, shape.rank, &problem));
    return solve_insert(call, &problem, &strings);
}

static tsf_status look_up(Call *call, const tsf_key_table *table, const tsf_tensor *tensor,
                          const tsf_key_table_lookup_options *given, tsf_output ids) {
    tsf_key_table_lookup_options options;
    const Input *x = NULL;
    Strings strings;
    TableLookupProblem problem;
    Shape shape;
    TSF_TRY(tsf_read_options(call, &options, sizeof options, given));
    TSF_TRY(tsf_check_reserved(call, options.reserved));
    TSF_TRY(read_items(call, table, tensor, &x, &strings, &shape));
    const Input keys = input_like(table);
    TSF_TRY(check_comparable(call, x, &keys));
    tsf_read_items(&problem.x, x, 0, shape.rank);
    problem.table = table;
    TSF_TRY(tsf_add_index_result(call, "ids", ids, largest_id(table, 0), &shape, &problem.ids));
    TSF_TRY(tsf_check_wanted(call, problem.ids, "ids"));
    TSF_TRY(tsf_settle_results(call, options.index_dtype));
    return is_string(table->type) ? tsf_cpu_table_lookup_strings(call, &problem, &strings)
                                  : call->backend->table_lookup(call, &problem);
}

/* For a call whose only input is the table. */
static tsf_status place_with_table(Call *call, const tsf_key_table *table) {
    TSF_TRY(check_table(call, table));
    call->inputs[0].name = "the table";
    return tsf_call_place(call, "the table", table->device);
}

static tsf_status read_keys(Call *call, const tsf_key_table *table, tsf_output keys) {
    TableReadProblem problem = {.table = table};
    Shape shape;
    TSF_TRY(place_with_table(call, table));
    shape_vector(&shape, OPEN_LENGTH);
    if (table->rows)
        shape_append(&shape, table->columns);
    TSF_TRY(tsf_add_result(call, "keys", keys, table->type, &shape, &problem.keys));
    TSF_TRY(tsf_check_wanted(call, problem.keys, "keys"));
    TSF_TRY(tsf_settle_sized_results(call, (tsf_optional){0}, NO_INDEX_TYPE, &problem.capacity));
    return (is_string(table->type) ? tsf_cpu_table_read_strings
                                   : call->backend->table_read)(call, &problem);
}

static tsf_status read_size(Call *call, const tsf_key_table *table, int64_t *size) {
    TSF_TRY(place_with_table(call, table));
    if (!size)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "size is null");
    return call->backend->table_read(call, &(TableReadProblem){table, size, OPEN_LENGTH, NULL});
}

tsf_status tsf_key_table_create(tsf_context *context, const tsf_tensor *keys,
                                const tsf_key_table_options *options, tsf_key_table **table) {
    Call call;
    if (table)
        *table = NULL;
    TSF_TRY(tsf_call_begin(&call, context, "key_table_create"));
    return tsf_call_end(&call, create(&call, keys, options, table));
}

tsf_status tsf_key_table_insert(tsf_context *context, tsf_key_table *table, const tsf_tensor *x,
                                const tsf_key_table_insert_options *options, tsf_output ids) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "key_table_insert"));
    return tsf_call_end(&call, insert(&call, table, x, options, ids));
}

tsf_status tsf_key_table_lookup(tsf_context *context, const tsf_key_table *table,
                                const tsf_tensor *x, const tsf_key_table_lookup_options *options,
                                tsf_output ids) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "key_table_lookup"));
    return tsf_call_end(&call, look_up(&call, table, x, options, ids));
}

tsf_status tsf_key_table_keys(tsf_context *context, const tsf_key_table *table, tsf_output keys) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "key_table_keys"));
    return tsf_call_end(&call, read_keys(&call, table, keys));
}

tsf_status tsf_key_table_size(tsf_context *context, const tsf_key_table *table, int64_t *size) {
    Call call;
    TSF_TRY(tsf_call_begin(&call, context, "key_table_size"));
    return tsf_call_end(&call, read_size(&call, table, size));
}

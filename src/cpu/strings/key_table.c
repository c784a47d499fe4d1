/* A key table of strings. Its array of keys holds the addresses of records, and each insert adds
 * one block of exactly its new records, so a string never moves.
 *
 * An insert looks its items up, and numbers those that are missing. Only then does it allocate, and
 * only once that has succeeded does it change the table. */
#include "cpu/strings/index.h"

static StringIndex index_of(const tsf_key_table *table) {
    return (StringIndex){{(Bucket *)table->index.entries, (uint64_t)table->index.slots},
                         table->index.seed,
                         .records = (const char **)table->index.keys};
}

tsf_status tsf_cpu_table_lookup_strings(Call *call, const TableLookupProblem *problem,
                                        const Strings *x) {
    TSF_TRY(tsf_scratch_declare(call, tsf_strings_scratch(x) + tsf_find_strings_scratch(call, x)));
    TSF_TRY(tsf_results_obtain(call, 0));
    const StringIndex index = index_of(problem->table);
    StringReader reader;
    Items items;
    TSF_TRY(tsf_strings_open(call, x, &reader, &items));
    return tsf_find_strings(call, &index, &items, (Answers){.out = column_of(problem->ids)});
}

/* Lists the wanted items that have no id, and gives those that are not wanted the id -1. */
static void list_missing(const TableInsertProblem *problem, Column ids, int64_t count,
                         Items *missing) {
    for (int64_t begin = 0; begin < count; begin += BLOCK) {
        char buffer[BLOCK];
        const int length = block_length(begin, count);
        const char *where =
            problem->has_where ? read_view(&problem->where, begin, length, buffer) : NULL;
        for (int64_t i = begin; i < begin + length; i++) {
            column_set(missing->chosen, missing->count, i);
            if (where && !where[i - begin])
                column_set(ids, i, -1);
            else
                missing->count += column_get(ids, i) < 0;
        }
    }
}

/* The new keys of an insert. */
typedef struct Additions {
    Distinct distinct;
    Column ids;    /* for each of those: -1 for a null, or past the capacity */
    int64_t size;  /* of the table with them */
    int64_t bytes; /* of their records */
} Additions;

static tsf_status give_ids(Call *call, const tsf_key_table *table, Additions *added) {
    /* A new table refuses keys that pass its capacity, and its message counts them. */
    const bool is_limited = table->memory && table->capacity != OPEN_LENGTH;
    const int64_t limit = is_limited ? table->capacity : INT64_MAX;
    added->size = table->size;
    for (int64_t group = 0; group < added->distinct.firsts.count; group++) {
        const tsf_string string = added->distinct.strings[group];
        const bool is_added = string.length >= 0 && added->size < limit;
        column_set(added->ids, group, is_added ? added->size++ : -1);
        added->bytes =
            min_i64(added->bytes + (is_added ? record_bytes(string) : 0), MAX_TENSOR_BYTES);
    }
    return tsf_check_string_count(call, added->size);
}

/* A table of strings grows by half, to 36 bytes for each key, so that a key takes under 48 with its
 * record's length and its block's link. room_for adds three quarters, so it is given 6/7 of the
 * size. */
static tsf_status enlarge(Call *call, const tsf_key_table *table, int64_t size,
                          tsf_key_table *larger) {
    size -= table->capacity == OPEN_LENGTH ? size / 7 : 0;
    const TableLayout layout = bucket_layout(table, size, sizeof(char *));
    TSF_TRY(tsf_key_table_enlarge(call, table, size, layout, larger));
    if (table->memory)
        memcpy(larger->index.keys, table->index.keys, sizeof(char *) * (size_t)table->size);
    return TSF_OK;
}

static tsf_status add(Call *call, tsf_key_table *table, const Additions *added) {
    tsf_key_table changed = *table;
    const bool grows = needs_room(table, added->size);
    if (grows)
        TSF_TRY(enlarge(call, table, added->size, &changed));
    char *record = added->bytes > 0 ? tsf_key_table_add_block(call, &changed, added->bytes) : NULL;
    const bool has_failed = added->bytes > 0 && !record;
    if (grows)
        tsf_key_table_release(call->context, has_failed ? &changed : table);
    if (has_failed)
        return TSF_ERROR_MEMORY;

    const StringIndex index = index_of(&changed);
    for (int64_t group = 0; record && changed.size < added->size; group++) {
        if (added->distinct.strings[group].length >= 0) {
            index.records[changed.size++] = record;
            record = write_record(record, added->distinct.strings[group]);
        }
    }
    if (grows || record)
        tsf_enter_strings(call, &index, grows ? 0 : table->size, changed.size);
    *table = changed;
    return TSF_OK;
}

tsf_status tsf_cpu_table_insert_strings(Call *call, const TableInsertProblem *problem,
                                        const Strings *x) {
    const int width = narrow_width(x->count);
    const int64_t adding = 3 * tsf_scratch_size(x->count, width) + tsf_numbering_scratch(call, x);
    TSF_TRY(tsf_scratch_declare(call, tsf_strings_scratch(x) + tsf_scratch_size(x->count, width) +
                                          max_i64(tsf_find_strings_scratch(call, x), adding)));
    TSF_TRY(tsf_results_obtain(call, 0));
    tsf_key_table *table = problem->table;
    const StringIndex index = index_of(table);
    StringReader reader;
    Items items;
    Column ids = column_of(problem->ids);
    TSF_TRY(tsf_strings_open(call, x, &reader, &items));
    if (!ids.data)
        TSF_TRY(take_column(call, x->count, width, &ids));
    if (table->memory)
        TSF_TRY(tsf_find_strings(call, &index, &items, (Answers){.out = ids}));
    else
        tsf_fill_column(call, ids, 0, x->count, index_fill(-1, ids.width));

    Items missing = {.reader = &reader};
    Column groups;
    Additions added = {0};
    TSF_TRY(take_column(call, x->count, width, &missing.chosen));
    list_missing(problem, ids, x->count, &missing);
    TSF_TRY(take_column(call, missing.count, width, &groups));
    TSF_TRY(tsf_number_strings(call, &missing, groups, &added.distinct));
    TSF_TRY(take_column(call, added.distinct.firsts.count, width, &added.ids));
    TSF_TRY(give_ids(call, table, &added));
    TSF_TRY(add(call, table, &added));
    for (int64_t i = 0; i < missing.count; i++)
        column_set(ids, position_of(&missing, i), column_get(added.ids, column_get(groups, i)));
    return TSF_OK;
}

tsf_status tsf_cpu_table_read_strings(Call *call, const TableReadProblem *problem) {
    const tsf_key_table *table = problem->table;
    TSF_TRY(tsf_scratch_declare(call, 0));
    TSF_TRY(tsf_results_obtain(call, table->size));
    const StringIndex index = index_of(table);
    const View *keys = &problem->keys->view;
    for (int64_t id = 0; id < keys->layout.count; id++) {
        const tsf_string key = id < table->size ? read_record(index.records[id]) : (tsf_string){0};
        memcpy(keys->data + id * sizeof key, &key, sizeof key);
    }
    return TSF_OK;
}

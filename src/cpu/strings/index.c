#include "cpu/strings/index.h"

#include <inttypes.h>

#include "cpu/prefetch.h"

TSF_INLINE tsf_string string_with_id(const StringIndex *index, int64_t id) {
    return index->strings ? index->strings[id] : read_record(index->records[id]);
}

tsf_status tsf_check_string_count(Call *call, int64_t count) {
    if (count <= INT32_MAX)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "the keys are %" PRId64 " strings, but the most is %d",
                    count, INT32_MAX);
}

void tsf_enter_strings(Call *call, const StringIndex *index, int64_t begin, int64_t end) {
    const HashTable table = index->table;
    const Words secrets = secrets_of(index->seed);
    if (begin == 0)
        clear_table(call, table);
    for (; begin < end; begin += BLOCK) {
        uint64_t hashes[BLOCK];
        int32_t ids[BLOCK];
        int count = 0;
        for (int64_t id = begin; id < min_i64(begin + BLOCK, end); id++) {
            const tsf_string string = string_with_id(index, id);
            hashes[count] = hash_string(secrets, string, &(uint64_t){0});
            ids[count] = (int32_t)id;
            count += string.length >= 0;
        }
        for (int i = 0; i < count; i++) {
            prefetch_homes(table, hashes, i, count);
            for (uint64_t hash = hashes[i]; !table_add(table, hash, ids[i]).is_new;)
                hash += GOLDEN;
        }
    }
}

/* For a string whose hash belongs to another. Returns its id, or a negative number. */
static int64_t find_further(const StringIndex *index, uint64_t hash, tsf_string string) {
    for (;;) {
        hash += GOLDEN;
        const int64_t id = table_find(index->table, hash);
        if (id < 0 || same_string(string, string_with_id(index, id)))
            return id;
    }
}

typedef struct Search {
    const Kernels *kernels;
    const StringIndex *index;
    const Items *items;
    Answers answers;
} Search;

/* Compares the strings whose hashes were found. */
static void verify(const Search *search, int count, const tsf_string *strings,
                   const uint64_t *hashes, int64_t *ids) {
    const StringIndex index = *search->index;
    uint16_t hits[STRING_BATCH + POSITION_SLACK];
    count = list_passing(search->kernels, ids, count, (RangeTest){.span = INT64_MAX}, hits);
    for (int j = 0; j < count; j++) {
        const int64_t id = ids[hits[j]];
        __builtin_prefetch(index.strings ? index.strings[id].bytes : index.records[id]);
    }
    for (int j = 0; j < count; j++) {
        const uint16_t i = hits[j];
        if (TSF_UNLIKELY(!same_string(strings[i], string_with_id(&index, ids[i]))))
            ids[i] = find_further(&index, hashes[i], strings[i]);
    }
}

static void find_batch(void *job, Step batch) {
    const Search *search = job;
    const TableKernels *kernels = search->kernels->table;
    const Words secrets = secrets_of(search->index->seed);
    tsf_string strings[STRING_BATCH];
    _Alignas(CACHE_LINE_BYTES) uint64_t hashes[STRING_BATCH];
    _Alignas(CACHE_LINE_BYTES) int64_t ids[STRING_BATCH];
    tsf_strings_read(search->items, batch.begin, batch.count, strings);
    const bool is_ascii = hash_strings(secrets, strings, batch.count, hashes);
    kernels->find(search->kernels, search->index->table, hashes, batch.count, ids);
    verify(search, batch.count, strings, hashes, ids);
    for (int i = 0; !is_ascii && search->items->reader->strings->is_text && i < batch.count; i++) {
        if (ids[i] < 0)
            check_text(search->items, batch.begin + i, strings[i]);
    }

    const Answers *answers = &search->answers;
    const Column out = column_from(answers->out, batch.begin);
    for (int i = 0; answers->positions.data && i < batch.count; i++)
        ids[i] = column_get(answers->positions, max_i64(ids[i], 0)) | -(int64_t)(ids[i] < 0);
    if (answers->are_bools)
        kernels->mark_found(ids, batch.count, answers->invert, out.data);
    else
        kernels->store_ids(ids, batch.count, out.data, out.width);
}

int64_t tsf_find_strings_scratch(const Call *call, const Strings *strings) {
    const int64_t groups = tsf_scratch_size(strings->count, narrow_width(strings->count));
    return strings->code.width ? groups + tsf_entry_scratch(call, strings->count) : 0;
}

tsf_status tsf_find_strings(Call *call, const StringIndex *index, const Items *items,
                            Answers answers) {
    const ScratchMark mark = tsf_scratch_mark(call);
    Search search = {kernels_of(call), index, items, answers};
    Items entries;
    Column groups = {NULL, 0};
    if (has_dictionary(items)) {
        TSF_TRY(take_column(call, items->count, narrow_width(items->count), &groups));
        TSF_TRY(tsf_group_by_entry(call, items, groups, &entries));
        TSF_TRY(take_column(call, entries.count, answers.out.width, &search.answers.out));
        search.items = &entries;
    }
    for_each_batch(call, search.items->count, find_batch, &search);
    if (groups.data)
        tsf_spread_groups(call, groups, items->count, search.answers.out, answers.out);
    tsf_scratch_restore(call, mark);
    return tsf_strings_check(call, items->reader);
}

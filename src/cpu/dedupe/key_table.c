/* The key table. An insert goes in rounds: workers look a round's items up and copy those that are
 * missing, one thread numbers the copies in a small table, and workers enter the new keys. Only
 * copies reach the table, so an input that changes during the call cannot harm it. The table keeps
 * its first memory until the insert has succeeded, and goes back to that if it cannot grow. */
#include "cpu/dedupe/key_index.h"
#include "cpu/dedupe/small_table.h"

enum {
    /* A lone worker's round, whose buckets stay in its cache until the new keys are entered. */
    LONE_BATCHES = 2,
    /* Otherwise each worker's share of a round, which has to outweigh two waits for all workers. */
    ROUND_BATCHES = 12,
    MOST_BATCHES = 128,
    /* The most keys that a long insert makes room for in advance, for each that the table has. */
    MOST_FORESEEN = 2
};

#define WITH_KEY_BYTES(bytes, body, ...)                                                           \
    ((bytes) == 8   ? body(8, __VA_ARGS__)                                                         \
     : (bytes) == 4 ? body(4, __VA_ARGS__)                                                         \
                    : body(bytes, __VA_ARGS__))

typedef struct Search {
    IndexView view;
    KeyReader reader;
    Column ids;
} Search;

static void find_batch(const Search *search, Step step, KeyBatch *batch, uint64_t *hashes,
                       int64_t *ids) {
    tsf_index_find(&search->view, batch, hashes, ids);
    if (search->ids.data)
        search->view.kernels->table->store_ids(
            ids, step.count, column_from(search->ids, step.begin).data, search->ids.width);
}

static tsf_status start_search(Call *call, const tsf_key_table *table, const Slices *x,
                               const Result *ids, Search *search) {
    TSF_TRY(tsf_results_obtain(call, 0));
    search->view = tsf_index_view(call, &table->index, table->size, table->room);
    search->ids = column_of(ids);
    return tsf_reader_open(call, x, table->index.element, INDEX_GRAIN, &search->reader);
}

static void look_up_batch(void *job, Step step) {
    const Search *search = job;
    KeyBatch batch;
    _Alignas(CACHE_LINE_BYTES) uint64_t hashes[BLOCK];
    _Alignas(CACHE_LINE_BYTES) int64_t ids[BLOCK];
    tsf_reader_read(&search->reader, step, &batch);
    find_batch(search, step, &batch, hashes, ids);
}

tsf_status tsf_cpu_table_lookup(Call *call, const TableLookupProblem *problem) {
    const Slices *x = &problem->x;
    TSF_TRY(tsf_scratch_declare(call, tsf_reader_scratch(call, x->along.count, x->inner.count)));
    Search search;
    TSF_TRY(start_search(call, problem->table, x, problem->ids, &search));
    reader_for_each(call, &search.reader, look_up_batch, &search);
    return TSF_OK;
}

/* The items of one batch that the table lacks. */
typedef struct Misses {
    int count;
    uint16_t places[BLOCK + POSITION_SLACK];
    uint64_t hashes[BLOCK];
} Misses;

typedef struct Insertion {
    Search search;
    const View *where; /* may be null */
    tsf_key_table *table;
    tsf_key_table before;
    int64_t round_begin;
    Misses *misses; /* for each batch of the round */
    char *keys;     /* the missing keys, from each batch's offset in the round */
    SmallTables numbering;
} Insertion;

TSF_INLINE void copy_misses(int64_t bytes, const KeyBatch *batch, const uint64_t *hashes,
                            Misses *restrict misses, char *restrict keys) {
    for (int j = 0; j < misses->count; j++) {
        misses->hashes[j] = hashes[misses->places[j]];
        memcpy(keys + j * bytes, batch->keys + misses->places[j] * bytes, (size_t)bytes);
    }
}

static void search_batch(void *job, Step step) {
    const Insertion *insertion = job;
    const Search *search = &insertion->search;
    KeyBatch batch;
    _Alignas(CACHE_LINE_BYTES) uint64_t hashes[BLOCK];
    _Alignas(CACHE_LINE_BYTES) int64_t ids[BLOCK];
    const int64_t bytes = key_bytes(&search->view.index);
    char *copies = insertion->keys + step.begin * bytes;
    step.begin += insertion->round_begin;
    tsf_reader_read(&search->reader, step, &batch);
    if (insertion->where) {
        char buffer[BLOCK];
        const char *is_wanted = read_view(insertion->where, step.begin, step.count, buffer);
        for (int i = 0; i < step.count; i++)
            batch.is_absent[i] = !is_wanted[i];
        batch.has_absent = true;
    }
    find_batch(search, step, &batch, hashes, ids);
    Misses *misses = &insertion->misses[step.index];
    for (int i = 0; batch.has_absent && i < step.count; i++)
        ids[i] = batch.is_absent[i] ? 0 : ids[i];
    misses->count = list_passing(search->view.kernels, ids, step.count,
                                 (RangeTest){.span = INT64_MAX, .negate = true}, misses->places);
    WITH_KEY_BYTES(bytes, copy_misses, &batch, hashes, misses, copies);
}

/* Moves the table to memory with the room that suits `size` keys. */
static tsf_status resize(Call *call, Insertion *insertion, int64_t size) {
    tsf_key_table *table = insertion->table;
    const int64_t bytes = key_bytes(&table->index);
    tsf_key_table moved;
    TSF_TRY(tsf_key_table_enlarge(call, table, size, bucket_layout(table, size, bytes), &moved));
    const IndexView view = tsf_index_view(call, &moved.index, moved.size, moved.room);
    if (table->memory)
        memcpy(moved.index.keys, table->index.keys, (size_t)(table->size * bytes));
    tsf_index_move(call, insertion->search.view.table, &view);
    if (table->memory != insertion->before.memory)
        tsf_key_table_release(call->context, table);
    *table = moved;
    insertion->search.view = view;
    return TSF_OK;
}

/* Makes room for `size` keys, and for most of those that the rest of the items would add at the
 * rate so far. `done` items have been seen. */
static tsf_status grow(Call *call, Insertion *insertion, int64_t size, int64_t done) {
    const int64_t known = insertion->before.size;
    const int64_t expected = known + insertion->search.reader.count / done * (size - known);
    return resize(call, insertion, clamp_i64(expected / 4 * 3, size, MOST_FORESEEN * size));
}

TSF_INLINE void send_ids(int width, const Misses *misses, const uint32_t *numbers, int64_t first,
                         int64_t limit, char *restrict out) {
    for (int64_t j = 0, count = misses->count; j < count; j++) {
        const int64_t id = first + numbers[j];
        store_bits(out + (int64_t)misses->places[j] * width, width,
                   (uint64_t)(id < limit ? id : -1));
    }
}

TSF_INLINE void append_keys(int64_t bytes, const char *keys, const int64_t *firsts, int64_t count,
                            char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * bytes, keys + firsts[i] * bytes, (size_t)bytes);
}

/* For keys that their hashes tell apart. */
static tsf_status add_together(Call *call, Insertion *insertion, int64_t batches) {
    tsf_key_table *table = insertion->table;
    Search *search = &insertion->search;
    const int64_t known = table->size;
    const int64_t limit = table->capacity == OPEN_LENGTH ? INT64_MAX : table->capacity;
    int64_t missing = 0;
    for (int64_t batch = 0; batch < batches; batch++)
        missing += insertion->misses[batch].count;
    if (missing == 0 || known == limit)
        return TSF_OK;
    SmallTable news = tsf_table_open(insertion->numbering, 0, missing, 0);
    for (int64_t batch = 0; batch < batches; batch++) {
        const Misses *misses = &insertion->misses[batch];
        const int64_t begin = batch * search->reader.batch_length;
        const Column out = column_from(search->ids, insertion->round_begin + begin);
        uint32_t numbers[BLOCK];
        tsf_table_add(&news, misses->hashes, begin, misses->count, numbers);
        if (out.data)
            WITH_INDEX_WIDTH(out.width, send_ids, misses, numbers, known, limit, out.data);
    }
    const int64_t size = min_i64(known + (int64_t)news.size, limit);
    if (size > table->room)
        TSF_TRY(grow(call, insertion, size,
                     insertion->round_begin + batches * search->reader.batch_length));
    const int64_t bytes = key_bytes(&table->index);
    WITH_KEY_BYTES(bytes, append_keys, insertion->keys, news.firsts, size - known,
                   table->index.keys + known * bytes);
    table->size = search->view.size = size;
    tsf_index_enter(call, &search->view, known);
    return TSF_OK;
}

/* For keys that may share a hash. */
static tsf_status add_in_turn(Call *call, Insertion *insertion, int64_t batch) {
    tsf_key_table *table = insertion->table;
    IndexView *view = &insertion->search.view;
    const Misses *misses = &insertion->misses[batch];
    const int64_t bytes = key_bytes(&table->index);
    const int64_t begin = batch * insertion->search.reader.batch_length;
    for (int j = 0; j < misses->count; j++) {
        const uint64_t hash = misses->hashes[j];
        const char *key = insertion->keys + (begin + j) * bytes;
        prefetch_homes(view->table, misses->hashes, j, misses->count);
        if (needs_room(table, table->size + 1) && tsf_index_find_one(view, hash, key) < 0)
            TSF_TRY(grow(call, insertion, table->size + 1,
                         insertion->round_begin + begin + misses->places[j] + 1));
        const int64_t id = table->size < table->room
                               ? tsf_index_add_one(view, hash, key, table->size)
                               : max_i64(tsf_index_find_one(view, hash, key), -1);
        if (id == table->size)
            memcpy(table->index.keys + id * bytes, key, (size_t)bytes);
        view->size = table->size += id == table->size;
        column_set(insertion->search.ids, insertion->round_begin + begin + misses->places[j], id);
    }
    return TSF_OK;
}

static int64_t round_batches(const Call *call, int64_t count, int64_t parts) {
    return min_i64(divide_up(count, batch_length(parts)),
                   call->threads == 1
                       ? LONE_BATCHES
                       : min_i64((int64_t)ROUND_BATCHES * call->threads, MOST_BATCHES));
}

static tsf_status insert_rounds(Call *call, Insertion *insertion, int64_t batches) {
    tsf_key_table *table = insertion->table;
    const KeyReader *reader = &insertion->search.reader;
    const int64_t length = batches * reader->batch_length;
    /* If a new table may be given more keys than its capacity, lift the capacity for now, so that
     * the error message can give the number of distinct keys. */
    if (!table->memory && reader->count > table->capacity)
        table->capacity = OPEN_LENGTH;
    if (!table->memory && table->capacity != OPEN_LENGTH)
        TSF_TRY(resize(call, insertion, 0));
    for (int64_t begin = 0; begin < reader->count; begin += length) {
        const int64_t count = min_i64(reader->count - begin, length);
        insertion->round_begin = begin;
        tsf_for_each(call, reader->workers, count, reader->batch_length, search_batch, insertion);
        batches = divide_up(count, reader->batch_length);
        const bool is_exact = insertion->search.view.is_exact;
        if (is_exact)
            TSF_TRY(add_together(call, insertion, batches));
        for (int64_t batch = 0; batch < batches && !is_exact; batch++)
            TSF_TRY(add_in_turn(call, insertion, batch));
    }
    table->capacity = insertion->before.capacity;
    const int64_t room = room_for(table, table->size);
    if (!table->memory || table->room > room ||
        (table->capacity != OPEN_LENGTH && table->room != room))
        return resize(call, insertion, table->size);
    return TSF_OK;
}

tsf_status tsf_cpu_table_insert(Call *call, const TableInsertProblem *problem) {
    tsf_key_table *table = problem->table;
    const int64_t count = problem->x.along.count;
    const int64_t parts = table->index.parts;
    const int64_t bytes = key_bytes(&table->index);
    const int64_t batches = round_batches(call, count, parts);
    const int64_t copies = min_i64(batches * batch_length(parts), count);
    TSF_TRY(tsf_scratch_declare(
        call, tsf_reader_scratch(call, count, parts) + tsf_scratch_size(batches, sizeof(Misses)) +
                  tsf_scratch_size(copies, bytes) + tsf_tables_scratch(1, copies)));
    Insertion insertion;
    insertion.where = problem->has_where ? &problem->where : NULL;
    insertion.table = table;
    insertion.before = *table;
    TSF_TRY(start_search(call, table, &problem->x, problem->ids, &insertion.search));
    insertion.search.reader.copies = true;
    TRY_TAKE(call, insertion.misses, batches, sizeof(Misses));
    TRY_TAKE(call, insertion.keys, copies, bytes);
    TSF_TRY(tsf_tables_take(call, 1, copies, &insertion.numbering));
    const tsf_status status = insert_rounds(call, &insertion, batches);
    const tsf_key_table *before = &insertion.before;
    if (table->memory != before->memory)
        tsf_key_table_release(call->context, status == TSF_OK ? before : table);
    if (status != TSF_OK) {
        *table = *before;
        const IndexView view = tsf_index_view(call, &table->index, table->size, table->room);
        if (table->memory)
            tsf_index_fill(call, &view);
    } else if (table->index.element.kind == KIND_BOOL) {
        tsf_normalize_bools(table->index.keys + before->size * bytes,
                            (table->size - before->size) * bytes);
    }
    return status;
}

tsf_status tsf_cpu_table_read(Call *call, const TableReadProblem *problem) {
    const tsf_key_table *table = problem->table;
    TSF_TRY(tsf_scratch_declare(call, 0));
    if (problem->size) {
        *problem->size = table->size;
        return TSF_OK;
    }
    TSF_TRY(tsf_results_obtain(call, table->size));
    const int64_t length = problem->capacity == OPEN_LENGTH ? table->size : problem->capacity;
    const int64_t bytes = key_bytes(&table->index);
    const int64_t copied = min_i64(length, table->size) * bytes;
    if (copied > 0)
        memcpy(problem->keys->view.data, table->index.keys, (size_t)copied);
    const Element element = table->index.element;
    tsf_fill_column(call, (Column){problem->keys->view.data, element.width}, copied / element.width,
                    length * table->index.parts,
                    index_fill(element.kind == KIND_TIME ? NOT_A_TIME : 0, element.width));
    return TSF_OK;
}

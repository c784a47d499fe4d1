/* The dedupe engine groups the strings' seeded hashes, and each string is then compared with the
 * first of its group. If two different strings share a hash, all are sorted instead. Strings in a
 * dictionary are first grouped by their codes, so that each entry in use is read once. */
#include "cpu/strings/numbers.h"

#include "cpu/dedupe/engine.h"
#include "cpu/prefetch.h"

typedef struct Numbering {
    const Items *items;
    Column groups;
    Distinct *distinct;
    Words secrets;
    uint64_t *keys;      /* for each item */
    tsf_string *strings; /* for each item, if they are sorted */
    atomic_bool needs_text_check;
    atomic_bool collided;
} Numbering;

/* Groups the items by their keys. `firsts` has room for their positions. */
static tsf_status group_keys(Call *call, const Numbering *numbering, Items *firsts) {
    const Items *items = numbering->items;
    const GroupSink sink = {INT64_MAX, .index = firsts->chosen, .inverse = numbering->groups};
    View keys;
    view_array(&keys, numbering->keys, (Element){KIND_SIGNED, sizeof(uint64_t)}, items->count);
    TSF_TRY(tsf_group_into(call, keys_of(call, &keys, false), &sink, &firsts->count));
    if (items->chosen.data)
        tsf_spread_groups(call, firsts->chosen, firsts->count, items->chosen, firsts->chosen);
    return TSF_OK;
}

/* Every column of positions has this width. */
static int position_width(const Items *items) {
    return narrow_width(items->reader->strings->count);
}

static tsf_status group_by_keys(Call *call, Numbering *numbering,
                                void (*read_keys)(void *job, Step batch), Items *firsts) {
    const Items *items = numbering->items;
    firsts->reader = items->reader;
    TSF_TRY(take_column(call, items->count, position_width(items), &firsts->chosen));
    const ScratchMark mark = tsf_scratch_mark(call);
    TRY_TAKE(call, numbering->keys, items->count, sizeof(uint64_t));
    for_each_batch(call, items->count, read_keys, numbering);
    TSF_TRY(group_keys(call, numbering, firsts));
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

static void read_entries(void *job, Step batch) {
    const Numbering *numbering = job;
    tsf_strings_read_entries(numbering->items, batch.begin, batch.count,
                             numbering->keys + batch.begin);
}

int64_t tsf_entry_scratch(const Call *call, int64_t count) {
    return tsf_scratch_size(count, narrow_width(count)) +
           tsf_scratch_size(count, sizeof(uint64_t)) + tsf_group_scratch(call, count, false);
}

tsf_status tsf_group_by_entry(Call *call, const Items *items, Column groups, Items *firsts) {
    return group_by_keys(call, &(Numbering){.items = items, .groups = groups}, read_entries,
                         firsts);
}

static void hash_batch(void *job, Step batch) {
    Numbering *numbering = job;
    tsf_string strings[STRING_BATCH];
    tsf_strings_read(numbering->items, batch.begin, batch.count, strings);
    if (!hash_strings(numbering->secrets, strings, batch.count, numbering->keys + batch.begin))
        numbering->needs_text_check = numbering->items->reader->strings->is_text;
}

static void read_firsts(void *job, Step batch) {
    const Numbering *numbering = job;
    const Items *firsts = &numbering->distinct->firsts;
    tsf_string *strings = numbering->distinct->strings + batch.begin;
    tsf_strings_read(firsts, batch.begin, batch.count, strings);
    for (int i = 0, count = numbering->needs_text_check ? batch.count : 0; i < count; i++)
        check_text(firsts, batch.begin + i, strings[i]);
}

static tsf_status take_firsts(Call *call, Numbering *numbering) {
    Distinct *distinct = numbering->distinct;
    TRY_TAKE(call, distinct->strings, distinct->firsts.count, sizeof(tsf_string));
    for_each_batch(call, distinct->firsts.count, read_firsts, numbering);
    return TSF_OK;
}

/* The items that are their groups' firsts are left out, with no branch. */
static void verify_batch(void *job, Step batch) {
    Numbering *numbering = job;
    const tsf_string *firsts = numbering->distinct->strings;
    const Column groups = numbering->groups;
    tsf_string strings[STRING_BATCH];
    const char *held[STRING_BATCH];
    uint16_t repeats[STRING_BATCH];
    int64_t count = 0;
    int64_t length_changes = 0;
    tsf_strings_read(numbering->items, batch.begin, batch.count, strings);
    for (int64_t i = 0; i < batch.count; i++) {
        const tsf_string first = firsts[column_get(groups, batch.begin + i)];
        __builtin_prefetch(first.bytes);
        held[i] = first.bytes;
        length_changes |= first.length ^ strings[i].length;
        repeats[count] = (uint16_t)i;
        count += first.bytes != strings[i].bytes;
    }
    bool are_same = length_changes == 0;
    for (int64_t j = 0; j < count && are_same; j++) {
        const tsf_string string = strings[repeats[j]];
        are_same = same_string(string, (tsf_string){held[repeats[j]], string.length});
    }
    if (!are_same)
        numbering->collided = true;
}

static void read_all(void *job, Step batch) {
    const Numbering *numbering = job;
    tsf_strings_read(numbering->items, batch.begin, batch.count, numbering->strings + batch.begin);
}

/* Groups the items by the place where each one's run starts in sorted order. */
static tsf_status group_by_sorting(Call *call, Numbering *numbering) {
    const int64_t count = numbering->items->count;
    Order order;
    const ScratchMark before_keys = tsf_scratch_mark(call);
    TRY_TAKE(call, numbering->keys, count, sizeof(uint64_t));
    const ScratchMark before_sort = tsf_scratch_mark(call);
    TRY_TAKE(call, numbering->strings, count, sizeof(tsf_string));
    for_each_batch(call, count, read_all, numbering);
    TSF_TRY(tsf_order_strings(call, numbering->strings, count, &order));
    for (int64_t place = 0, start = 0; place < count; place++) {
        start = bitmap_get(&order.run_starts, place) ? place : start;
        numbering->keys[order_position(&order, place)] = (uint64_t)start;
    }
    tsf_scratch_restore(call, before_sort);
    TSF_TRY(group_keys(call, numbering, &numbering->distinct->firsts));
    tsf_scratch_restore(call, before_keys);
    return TSF_OK;
}

static tsf_status number_by_hashes(Call *call, const Items *items, Column groups,
                                   Distinct *distinct) {
    Numbering numbering = {items, groups, distinct, .secrets = secrets_of(tsf_next_seed())};
    TSF_TRY(group_by_keys(call, &numbering, hash_batch, &distinct->firsts));
    const ScratchMark mark = tsf_scratch_mark(call);
    TSF_TRY(take_firsts(call, &numbering));
    if (distinct->firsts.count < items->count)
        for_each_batch(call, items->count, verify_batch, &numbering);
    if (numbering.collided) {
        tsf_scratch_restore(call, mark);
        TSF_TRY(group_by_sorting(call, &numbering));
        TSF_TRY(take_firsts(call, &numbering));
    }
    return tsf_strings_check(call, items->reader);
}

int64_t tsf_distinct_scratch(const Strings *strings) {
    const int64_t positions = tsf_scratch_size(strings->count, narrow_width(strings->count));
    const int64_t by_entry = positions + tsf_scratch_size(strings->count, sizeof(int64_t));
    return (strings->code.width ? by_entry : 0) + positions +
           tsf_scratch_size(strings->count, sizeof(tsf_string));
}

int64_t tsf_numbering_scratch(const Call *call, const Strings *strings) {
    const int64_t count = strings->count;
    const int64_t grouping =
        tsf_group_scratch(call, count, false) - tsf_scratch_size(count, sizeof(tsf_string));
    return tsf_distinct_scratch(strings) + tsf_scratch_size(count, sizeof(uint64_t)) +
           max_i64(grouping, tsf_order_scratch(call, count));
}

tsf_status tsf_number_strings(Call *call, const Items *items, Column groups, Distinct *distinct) {
    if (!has_dictionary(items))
        return number_by_hashes(call, items, groups, distinct);
    Items entries;
    Column entry_groups;
    TSF_TRY(tsf_group_by_entry(call, items, groups, &entries));
    TSF_TRY(take_column(call, entries.count, groups.width, &entry_groups));
    TSF_TRY(number_by_hashes(call, &entries, entry_groups, distinct));
    if (distinct->firsts.count < entries.count)
        tsf_spread_groups(call, groups, items->count, entry_groups, groups);
    return TSF_OK;
}

typedef struct Spreading {
    Column groups, table, out;
} Spreading;

TSF_INLINE void spread_as(int width, Spreading spreading, Task task) {
    for (int64_t i = task.begin; i < task.end; i++) {
        const char *entry = spreading.table.data + column_get(spreading.groups, i) * width;
        store_bits(spreading.out.data + i * width, width, load_bits(entry, width));
    }
}

static void spread(void *job, Task task) {
    const Spreading *spreading = job;
    WITH_WIDTH(spreading->out.width, spread_as, *spreading, task);
}

void tsf_spread_groups(Call *call, Column groups, int64_t count, Column table, Column out) {
    tsf_parallel(call, tsf_workers(call, count, LIGHT_ITEM_GRAIN), count, BLOCK, spread,
                 &(Spreading){groups, table, out});
}

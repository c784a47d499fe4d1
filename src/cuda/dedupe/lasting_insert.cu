/* Inserting into a lasting table, whose struct changes only once every step is queued:
 *
 *   look every item up, and note those that are missing
 *   link each of those to the first that equals it, and rank the firsts
 *   unless the table has a capacity, wait for their number, and make room
 *   give the missing items their ids, and append the firsts
 *   enter those in the index, and store the new size */
#include "cuda/dedupe/lasting_table.cuh"
#include "cuda/dedupe/links.cuh"
#include "cuda/dedupe/slot_table.cuh"
#include "cuda/select/bitmap.cuh"

namespace tsf {

/* The first missing item that equals each, by the typed table's slots or else by links. */
struct FirstMissing {
    const uint32_t *slots;
    const uint32_t *firsts;
    const Word *links;
};

/* ABSENT for an item that is not missing. */
ON_DEVICE int64_t first_missing(const FirstMissing *missing, int64_t item) {
    if (missing->slots) {
        const uint32_t slot = missing->slots[item];
        return slot == NONE ? ABSENT : (int64_t)missing->firsts[slot];
    }
    const Word link = missing->links[item];
    return link == NO_LINK ? ABSENT : min_i64((int64_t)link, (int64_t)missing->links[link]);
}

ON_DEVICE bool passes(const FirstMissing *missing, int64_t item) {
    return first_missing(missing, item) == item;
}

/* The table's size before and after an insert. */
struct Growth {
    int64_t known;
    int64_t size;
};

template <int LANES>
static __global__ void append_keys(BY_VALUE tsf_key_table table, BY_VALUE Slices x,
                                   BY_VALUE FirstMissing missing, BY_VALUE Bitmap firsts,
                                   Output ids, Growth *growth) {
    const int64_t known = *(const int64_t *)table.memory;
    if (thread_index() == 0)
        *growth = {known, min_i64(known + firsts.through[firsts.tiles - 1], table.room)};
    const int width = x.element.width;
    for (int64_t item = thread_index() / LANES; item < x.along.count;
         item += thread_count() / LANES) {
        const int64_t first = first_missing(&missing, item);
        const int64_t id = first == ABSENT ? table.room : known + rank_of(&firsts, first);
        if (id >= table.room)
            continue;
        if (team_lane<LANES>() == 0)
            store_number(ids, item, id);
        const int64_t start = layout_offset(&x.along, item);
        for (int64_t part = team_lane<LANES>(); part < x.inner.count && first == item;
             part += LANES) {
            const uint64_t bits =
                load_bits(x.data + (start + layout_offset(&x.inner, part)) * width, width);
            store_bits(table.index.keys + (id * x.inner.count + part) * width, width,
                       x.element.kind == KIND_BOOL ? bits != 0 : bits);
        }
    }
}

template <int LANES>
static __global__ void enter_keys(BY_VALUE PositionTable table, const Growth *growth,
                                  bool is_emptied, int64_t *size) {
    if (thread_index() == 0)
        *size = growth->size;
    for (int64_t id = (is_emptied ? 0 : growth->known) + thread_index() / LANES; id < growth->size;
         id += thread_count() / LANES)
        insert_item<LANES>(&table, id);
}

/* The same table in new memory, with its index empty. Room that holds no key is zero, which is how
 * results are padded. */
static tsf_key_table enlarged(Gpu *gpu, const tsf_key_table *table, int64_t size) {
    tsf_key_table larger;
    gpu->status = tsf_key_table_enlarge(gpu->call, table, size, &larger);
    if (gpu->status != TSF_OK)
        return *table;
    set_bytes(gpu, larger.memory, 0, (char *)larger.index.entries - larger.memory, 1);
    set_bytes(gpu, larger.index.entries, 0xff, larger.index.slots, sizeof(Word));
    if (table->memory)
        copy_bytes(gpu, larger.memory, table->memory,
                   table->index.keys - table->memory + table->size * key_bytes(&table->index));
    return larger;
}

static bool add_missing(Gpu *gpu, const TableInsertProblem *problem, FirstMissing missing) {
    tsf_key_table *table = problem->table;
    const int64_t count = problem->x.along.count;
    const bool waits = !table->memory || table->capacity == OPEN_LENGTH;
    Growth *growth = take<Growth>(gpu, 1);
    Bitmap firsts = take_bitmap(gpu, count);
    firsts.mailed = waits ? mail_address(gpu, &Mail::length) : nullptr;
    fill_bitmap(gpu, &firsts, missing);
    const char *remedy = table->memory ? "give the table a capacity" : "make the table beforehand";
    const int64_t size = waits ? table->size + await_mail(gpu, remedy).length : table->size;
    if (!is_live(gpu))
        return true;
    tsf_key_table next = needs_room(table, size) ? enlarged(gpu, table, size) : *table;
    next.size = size;
    const bool grows = next.memory != table->memory;
    const int lanes = team_size(&problem->x);
    launch(gpu, lanes == 1 ? append_keys<1> : append_keys<WARP>,
           saturating_product(count, lanes) + (count == 0), next, problem->x, missing, firsts,
           output_of(problem->ids), growth);
    launch(gpu, lanes == 1 ? enter_keys<1> : enter_keys<WARP>,
           max_i64(saturating_product(grows ? size : count, lanes), 1), positions_in(&next), growth,
           grows, (int64_t *)next.memory);
    if (grows)
        tsf_key_table_release(gpu->call->context, is_live(gpu) ? table : &next);
    if (is_live(gpu))
        *table = next;
    return true;
}

template <class Key> static bool insert_typed(Gpu *gpu, const TableInsertProblem *problem, Keys x) {
    const TableSearch search = {output_of(problem->ids),
                                problem->has_where ? problem->where : View{},
                                take<uint8_t>(gpu, x.count)};
    search_typed(gpu, &problem->table->index, x, &search);
    const Members members = {x, search.is_missing, take<uint32_t>(gpu, x.count)};
    const SlotTable<Key> missing = take_table<Key>(gpu, shape_for_any(x.count), true, false);
    fill_table(gpu, &missing, &members, nullptr);
    return add_missing(gpu, problem, {members.slots, missing.firsts, nullptr});
}

static void insert_generic(Gpu *gpu, const TableInsertProblem *problem) {
    const int64_t count = problem->x.along.count;
    int64_t *segments = take_filled<int64_t>(gpu, count, 0);
    if (problem->has_where)
        leave_out_where_false(gpu, &problem->where, segments);
    search_generic(gpu, problem->table, &problem->x, problem->ids, segments);
    const Items missing = {problem->x, segments, false, true, nullptr};
    add_missing(gpu, problem, {nullptr, nullptr, link_equal_items(gpu, &missing)});
}

void solve_table_insert(Gpu *gpu, const TableInsertProblem *problem) {
    View x = elements_of(&problem->x);
    const bool is_typed = suits_typed(&problem->x, &x);
    x.layout.count = problem->x.along.count; /* for a bound, which plans this path for rows too */
    const auto typed = [&](auto key) {
        return insert_typed<decltype(key)>(gpu, problem, keys_of(&x));
    };
    if (!try_path(gpu, is_typed, [&] { return with_key_type(x.element, typed); }))
        insert_generic(gpu, problem);
}

} // namespace tsf

/* Wide rows: group them by a hash, compare each with the first of its group, and sort only those
 * firsts. If two different rows turn out to share a hash, sort them all instead. */
#include "core/hash.h"
#include "cpu/dedupe/rows.h"

typedef struct Piece {
    const char *bytes;
    int64_t length;
    bool has_nan; /* only if that matters */
} Piece;

/* If either part of a complex number is a NaN, gives both parts the NaN key. Returns whether any
 * key is a NaN. */
TSF_INLINE bool settle_nans(int width, const Rows *rows, char *keys, int64_t count) {
    const uint64_t nan_key = first_nan_key(rows->matrix.element);
    unsigned found = 0;
    for (int64_t i = 0; i < count; i++)
        found |= word_at(width, keys, i) == nan_key;
    for (int64_t i = 0; i < count && found && rows->is_complex; i++) {
        if (word_at(width, keys, i) == nan_key)
            store_bits(keys + (i ^ 1) * width, width, nan_key);
    }
    return found;
}

/* Up to a block of elements, as bytes that are equal exactly if the elements are. */
static Piece read_elements(const Rows *rows, int64_t position, int64_t count, char *buffer) {
    const View *matrix = &rows->matrix;
    if (is_integer(rows->matrix.element))
        return (Piece){read_view(matrix, position, count, buffer),
                       count * rows->matrix.element.width, false};
    if (rows->matrix.element.kind == KIND_BOOL) {
        tsf_copy_strided(matrix->data, 1, &matrix->layout, position, count, buffer);
        tsf_normalize_bools(buffer, count);
        return (Piece){buffer, count, false};
    }
    const int width = tsf_keys_block(&(Keys){rows->kernels, matrix, 0, 0, false}, position,
                                     (int)count, (uint64_t *)buffer)
                          .width;
    return (Piece){buffer, count * width,
                   (rows->distinct_nan || rows->is_complex) &&
                       WITH_INDEX_WIDTH(width, settle_nans, rows, buffer, count)};
}

static Piece read_piece(const Rows *rows, int64_t item, int64_t column, char *buffer) {
    return read_elements(rows, item * rows->columns + column, block_length(column, rows->columns),
                         buffer);
}

/* Each word is hashed independently, so that the multiplies overlap. ORs the words into `*seen`. */
TSF_INLINE uint64_t hash_piece(uint64_t seed, Piece piece, uint64_t *seen) {
    const uint64_t step = UINT64_C(0xa0761d6478bd642f);
    uint64_t hash = 0;
    uint64_t bits = 0;
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + 8 <= piece.length; i += 8, seed += step) {
        const uint64_t word = load_bits(piece.bytes + i, 8);
        hash += folded_product(word + seed, GOLDEN);
        bits |= word;
    }
    uint64_t rest = 0;
    for (int64_t last = piece.length - 1; last >= i; last--)
        rest = rest << 8 | (uint8_t)piece.bytes[last];
    *seen |= bits | rest;
    return hash + folded_product(rest + seed, GOLDEN);
}

/* False if the row holds a NaN that makes it distinct from every other row. */
static bool hash_row(const Rows *rows, int64_t item, uint64_t *hash, uint64_t *seen) {
    uint64_t buffer[BLOCK];
    *hash = 0;
    for (int64_t column = 0; column < rows->columns; column += BLOCK) {
        const Piece piece = read_piece(rows, item, column, (char *)buffer);
        if (piece.has_nan && rows->distinct_nan)
            return false;
        *hash = hash_piece(*hash, piece, seen);
    }
    return true;
}

/* Short rows are read together. False if one has a NaN that makes it distinct. */
static bool hash_short_rows(const Rows *rows, int64_t first, int64_t count, uint64_t *seen) {
    uint64_t buffer[BLOCK];
    Piece row = read_elements(rows, first * rows->columns, count * rows->columns, (char *)buffer);
    if (row.has_nan && rows->distinct_nan)
        return false;
    row.length /= count;
    for (int64_t item = first; item < first + count; item++, row.bytes += row.length)
        rows->keys[item] = hash_piece(0, row, seen);
    return true;
}

typedef struct Numbering {
    const Rows *rows;
    atomic_uint_least64_t seen; /* the bits that are set in any word of any row */
    Column groups;              /* of each row, by its hash */
    Column firsts;              /* each group's first row */
    int64_t total;              /* of the groups */
    Order order;                /* of the groups */
    uint64_t *ranks;            /* of each group; null if any numbering will do */
    atomic_bool collided;
} Numbering;

static void hash_rows(void *job, Task task) {
    Numbering *numbering = job;
    const Rows *rows = numbering->rows;
    uint64_t seen = 0;
    const int64_t together = max_i64(BLOCK / rows->columns, 1);
    for (; task.begin < task.end; task.begin += together) {
        const int64_t count = min_i64(together, task.end - task.begin);
        if (count > 1 && hash_short_rows(rows, task.begin, count, &seen))
            continue;
        for (int64_t item = task.begin; item < task.begin + count; item++) {
            if (!hash_row(rows, item, &rows->keys[item], &seen))
                rows->keys[item] = (uint64_t)item;
        }
    }
    numbering->seen |= seen;
}

/* Text and bools seldom use their elements' high bits, and a sort need not read those. */
static int used_bits(Element element, uint64_t seen) {
    if (element.kind != KIND_UNSIGNED && element.kind != KIND_BOOL)
        return 8 * element.width;
    for (int bits = 32; bits >= 8 * element.width; bits /= 2)
        seen |= seen >> bits;
    return bit_length((seen & all_ones(element.width)) | 1);
}

static bool have_same_bits(const Rows *rows, int64_t a, int64_t b) {
    const int64_t bytes = rows->columns * rows->matrix.element.width;
    const char *data = rows->matrix.data;
    return layout_is_contiguous(&rows->matrix.layout) &&
           memcmp(data + a * bytes, data + b * bytes, (size_t)bytes) == 0;
}

static bool rows_equal(const Rows *rows, int64_t a, int64_t b) {
    if (have_same_bits(rows, a, b))
        return true;
    uint64_t buffers[2][BLOCK];
    for (int64_t column = 0; column < rows->columns; column += BLOCK) {
        const Piece first = read_piece(rows, a, column, (char *)buffers[0]);
        const Piece second = read_piece(rows, b, column, (char *)buffers[1]);
        if (memcmp(first.bytes, second.bytes, (size_t)first.length) != 0)
            return false;
    }
    return true;
}

static void verify_groups(void *job, Task task) {
    Numbering *numbering = job;
    for (int64_t item = task.begin; item < task.end && !numbering->collided; item++) {
        const int64_t first = column_get(numbering->firsts, column_get(numbering->groups, item));
        if (first != item && !rows_equal(numbering->rows, first, item))
            numbering->collided = true;
    }
}

static void store_numbers(void *job, Task task) {
    const Numbering *numbering = job;
    for (int64_t item = task.begin; item < task.end; item++) {
        const int64_t group = column_get(numbering->groups, item);
        numbering->rows->keys[item] = numbering->ranks ? numbering->ranks[group] : (uint64_t)group;
    }
}

/* Numbers each row with the sorted position of the first row that equals it. */
static tsf_status number_by_sorting(Call *call, const Rows *rows) {
    Order order;
    TSF_TRY(tsf_order_rows(call, rows, (Column){NULL, 0}, rows->count,
                           8 * rows->matrix.element.width, &order));
    uint64_t rank = 0;
    for (int64_t place = 0; place < rows->count; place++) {
        const int64_t item = order_position(&order, place);
        uint64_t hash = 0;
        uint64_t seen = 0;
        if (bitmap_get(&order.run_starts, place) ||
            (rows->distinct_nan && !hash_row(rows, item, &hash, &seen)))
            rank = (uint64_t)place;
        rows->keys[item] = rank;
    }
    return TSF_OK;
}

static void store_ranks(void *job, Task task) {
    const Numbering *numbering = job;
    for (int64_t place = task.begin; place < task.end; place++)
        numbering->ranks[order_position(&numbering->order, place)] = (uint64_t)place;
}

static tsf_status rank_groups(Call *call, Numbering *numbering) {
    const int64_t total = numbering->total;
    TRY_TAKE(call, numbering->ranks, total, sizeof(uint64_t));
    TSF_TRY(tsf_order_rows(call, numbering->rows, numbering->firsts, total,
                           used_bits(numbering->rows->matrix.element, numbering->seen),
                           &numbering->order));
    tsf_parallel(call, tsf_workers(call, total, ITEM_GRAIN), total, BLOCK, store_ranks, numbering);
    return TSF_OK;
}

int64_t tsf_number_scratch(const Call *call, int64_t count) {
    return 2 * tsf_scratch_size(count, narrow_width(count)) +
           max_i64(tsf_group_scratch(call, count, false),
                   tsf_scratch_size(count, sizeof(uint64_t)) + tsf_order_scratch(call, count));
}

tsf_status tsf_number_rows(Call *call, const Rows *rows, bool ordered) {
    if (call->tuning->dedupe == DEDUPE_SORTED)
        return number_by_sorting(call, rows);
    const int workers = tsf_workers(call, rows->count * rows->columns, LIGHT_ITEM_GRAIN);
    Numbering numbering = {.rows = rows};
    View hashes;
    view_array(&hashes, rows->keys, KEY_ELEMENT, rows->count);
    tsf_parallel(call, workers, rows->count, 1, hash_rows, &numbering);
    TSF_TRY(take_column(call, rows->count, narrow_width(rows->count), &numbering.firsts));
    TSF_TRY(take_column(call, rows->count, narrow_width(rows->count), &numbering.groups));
    const GroupSink sink = {INT64_MAX, .index = numbering.firsts, .inverse = numbering.groups};
    TSF_TRY(tsf_group_into(call, keys_of(call, &hashes, false), &sink, &numbering.total));
    tsf_parallel(call, workers, rows->count, 1, verify_groups, &numbering);
    if (numbering.collided)
        return number_by_sorting(call, rows);
    if (ordered)
        TSF_TRY(rank_groups(call, &numbering));
    tsf_parallel(call, tsf_workers(call, rows->count, ITEM_GRAIN), rows->count, BLOCK,
                 store_numbers, &numbering);
    return TSF_OK;
}

/* The loops of top_k, for any tier. */
#ifndef TSF_CPU_KERNELS_SORT_TOP_K_H
#define TSF_CPU_KERNELS_SORT_TOP_K_H

#include "cpu/kernels/portable_dedupe.h"
#include "cpu/kernels/sort/network.h"

/* Stores a key, or with `lowers`, the lesser of the key and the one that is there. */
TSF_INLINE void put_key(int width, bool lowers, char *to, uint64_t key) {
    const uint64_t old = lowers ? load_bits(to, width) : 0;
    if (width == 4)
        store_bits(to, 4, lowers && (uint32_t)old < (uint32_t)key ? (uint32_t)old : (uint32_t)key);
    else
        store_bits(to, 8, lowers && old < key ? old : key);
}

/* rank_key without branches, so that it vectorises. */
TSF_INLINE void rank_each(int width, bool lowers, const char *restrict x, Element element,
                          bool smallest, int count, char *restrict keys) {
    const int key_width = width == 8 ? 8 : 4;
    const uint64_t sign = sign_bit(width);
    const uint64_t invert = smallest ? 0 : all_ones(width);
    if (width > 1 && is_float(element)) {
        const uint64_t infinity = infinity_bits(element);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t bits = load_bits(x + i * width, width);
            const uint64_t magnitude = bits & (sign - 1);
            const uint64_t key = sign + negated_if(key_width, magnitude, bits >> (8 * width - 1));
            const uint64_t is_nan = mask_if(key_width, is_below(key_width, infinity, magnitude));
            put_key(key_width, lowers, keys + i * key_width,
                    ((key ^ invert) | is_nan) & all_ones(width));
        }
    } else if (width == 8 && element.kind == KIND_TIME) {
        for (int64_t i = 0; i < count; i++)
            put_key(8, lowers, keys + i * 8,
                    rank_key((Element){KIND_TIME, 8}, smallest, load_bits(x + i * 8, 8)));
    } else if (width == 1 && element.kind == KIND_BOOL) {
        for (int64_t i = 0; i < count; i++)
            put_key(key_width, lowers, keys + i * key_width, (x[i] != 0) ^ invert);
    } else {
        const uint64_t flip = invert ^ (element.kind == KIND_SIGNED ? sign : 0);
        for (int64_t i = 0; i < count; i++)
            put_key(key_width, lowers, keys + i * key_width,
                    load_bits(x + i * width, width) ^ flip);
    }
}

static void rank_keys(const char *x, Element element, bool smallest, int count, char *keys) {
    WITH_WIDTH(element.width, rank_each, false, x, element, smallest, count, keys);
}

TSF_INLINE void lower_rows(int width, const char *x, Element element, bool smallest, int count,
                           int lanes, char *least) {
    const int key_width = width == 8 ? 8 : 4;
    for (int64_t i = 0; i + LANE_ROW <= count; i += LANE_ROW) {
        UNROLLED (int64_t line = 0; line < LANE_ROW * width; line += CACHE_LINE_BYTES)
            prefetch_stream(x + i * width + line);
        rank_each(width, true, x + i * width, element, smallest, LANE_ROW,
                  least + (i & (lanes - 1)) * key_width);
    }
}

static void least_keys(const char *x, Element element, bool smallest, int count, int lanes,
                       char *least) {
    WITH_WIDTH(element.width, lower_rows, x, element, smallest, count, lanes, least);
}

/* Transposes square tiles. The last may overlap the one before. */
TSF_INLINE void interleave_tiles(int width, const char *const *lines, int count, char *out) {
    const int side = VECTOR / width;
    for (int64_t first = 0; first < LINE_GROUP; first += side) {
        for (int64_t begin = 0; begin < count; begin += side) {
            const int64_t place = min_i64(begin, count - side);
            Vector tile[MAX_ROWS];
            UNROLLED (int i = 0; i < side; i++)
                tile[i] = load_vector(lines[first + i] + place * width);
            transpose(width, tile, side);
            UNROLLED (int i = 0; i < side; i++)
                store_vector(out + ((place + i) * LINE_GROUP + first) * width, tile[i]);
        }
    }
}

static void interleave(const char *const *lines, int width, int count, char *out) {
    WITH_INDEX_WIDTH(width, interleave_tiles, lines, count, out);
}

/* Below, `form` says how a key and its place make a word, and is a width for `order_lanes`:
 *   4                 the key's top bits above the place: four times as fast as the next
 *   POSITIVE_DOUBLE   a key of 4 bytes above the place, under a bit that makes the double normal
 *   KEY_AND_PLACE     a key of 8 bytes, and the place in a row of its own
 * A LineSet is a vector's worth of the lines, at one batch of their places. */
typedef struct LineSet {
    const char *keys;
    int64_t place;
    Vector tag; /* the place, as a word has it */
    char *ranks;
    int k;
    int key_shift;
    int32_t key_mask;
} LineSet;

enum { RANK_BYTES = LINE_GROUP * sizeof(int64_t) };

TSF_INLINE void load_place(int form, LineSet set, int i, Vector *row) {
    typedef uint32_t Keys __attribute__((vector_size(VECTOR)));
    const char *keys = set.keys + (int64_t)i * LINE_GROUP * (form == KEY_AND_PLACE ? 8 : 4);
    if (form == 4) {
        row[0] =
            ((Vector)((Keys)load_vector(keys) << set.key_shift) & set.key_mask) ^ (set.tag + i);
    } else if (form == POSITIVE_DOUBLE) {
        row[0] = (Vector)((load_widened(keys) << PLACE_BITS) + (Vector64)set.tag + i);
    } else {
        row[0] = load_vector(keys) ^ broadcast(8, sign_bit(8));
        row[MAX_ROWS] = (Vector)((Vector64)set.tag + i);
    }
}

TSF_INLINE void load_rank(int form, LineSet set, int64_t rank, Vector *row) {
    row[0] = load_vector(set.ranks + rank * RANK_BYTES);
    if (form == KEY_AND_PLACE)
        row[MAX_ROWS] = load_vector(set.ranks + rank * RANK_BYTES - offsetof(Best, keys));
}

TSF_INLINE void store_rank(int form, LineSet set, int64_t rank, const Vector *row) {
    store_vector(set.ranks + rank * RANK_BYTES, row[0]);
    if (form == KEY_AND_PLACE)
        store_vector(set.ranks + rank * RANK_BYTES - offsetof(Best, keys), row[MAX_ROWS]);
}

TSF_INLINE Vector least_row(int width, Vector least, const Vector *rows, int count) {
    UNROLLED (int i = 0; i < count; i++)
        order_lanes(width, &least, (Vector[]){rows[i]});
    return least;
}

TSF_INLINE bool any_beats_worst(int form, LineSet set, const Vector *rows, int count) {
    const Vector worst = load_vector(set.ranks + (int64_t)(set.k - 1) * RANK_BYTES);
    const Vector least = least_row(form == KEY_AND_PLACE ? 8 : form, worst, rows, count);
    int64_t changes = 0;
    for (int lane = 0; lane < VECTOR / 8; lane++)
        changes |= ((Vector64)(least ^ worst))[lane];
    return changes != 0;
}

/* Keeps the better half of a sorted batch and the batch of ranks from `rank` on. The worse half is
 * left in `rows`, as a bitonic sequence. */
TSF_INLINE void merge_batch(int form, LineSet set, Vector *rows, int64_t rank, int batch) {
    Vector *kept = rows + batch;
    UNROLLED (int i = 0; i < batch; i++) {
        load_rank(form, set, rank + i, &kept[i]);
        order_lanes(form, &kept[i], &rows[batch - 1 - i]);
    }
    merge_columns(form, kept, batch);
    UNROLLED (int i = 0; i < batch; i++)
        store_rank(form, set, rank + i, &kept[i]);
}

/* Sorts a batch of elements, and passes it down the ranks. */
TSF_INLINE void insert_batch(int form, LineSet set, int batch) {
    Vector rows[2 * MAX_ROWS];
    UNROLLED (int i = 0; i < batch; i++)
        load_place(form, set, i, &rows[i]);
    /* From this position on, most batches change no line, so it pays to test that first. */
    const int64_t settled = (int64_t)PARTS * batch * set.k;
    if (form != 4 && batch > 2 && set.place >= settled && !any_beats_worst(form, set, rows, batch))
        return;
    sort_columns(form, rows, batch);
    int64_t rank = 0;
    for (; batch == MAX_BATCH && rank < set.place && rank + batch < set.k; rank += batch) {
        merge_batch(form, set, rows, rank, batch);
        merge_columns(form, rows, batch);
    }
    Vector runner_up = broadcast(4, INT32_MAX);
    if (rank < set.place) {
        merge_batch(form, set, rows, rank, batch);
        if (form == 4)
            runner_up =
                least_row(4, load_vector(set.ranks + (rank + batch) * RANK_BYTES), rows, batch);
    } else {
        UNROLLED (int i = 0; i < batch; i++)
            store_rank(form, set, rank + i, &rows[i]);
    }
    if (form == 4)
        store_rank(form, set, rank + batch, &runner_up);
}

TSF_INLINE void insert_batches(int form, LineKeys keys, int k, Best *best, int batch) {
    const int key_width = form == KEY_AND_PLACE ? 8 : 4;
    const int width = form == 4 ? 4 : 8;
    char *ranks = (char *)best + (form == POSITIVE_DOUBLE ? 0 : offsetof(Best, keys));
    Vector tag =
        broadcast(width, (form == 4 ? sign_bit(4) : UINT64_C(1) << 61) | (uint64_t)keys.begin);
    for (int64_t done = 0; done < keys.count; done += batch, tag += broadcast(width, batch)) {
        const int64_t offset = done * LINE_GROUP * key_width;
        UNROLLED (int line = 0; line < batch * LINE_GROUP * key_width; line += CACHE_LINE_BYTES)
            prefetch_past(keys.coming, offset + line);
#pragma GCC unroll 1
        for (int64_t first = 0; first < LINE_GROUP; first += VECTOR / width)
            insert_batch(form,
                         (LineSet){keys.keys + offset + first * key_width, keys.begin + done, tag,
                                   ranks + first * width, k, 32 - keys.key_bits,
                                   (int32_t)~low_bits(keys.place_bits)},
                         batch);
    }
}

TSF_INLINE void insert_keys(int form, const LineKeys *keys, int k, Best *best) {
    if (k <= 2)
        insert_batches(form, *keys, k, best, 2);
    else if (k <= 4)
        insert_batches(form, *keys, k, best, 4);
    else
        insert_batches(form, *keys, k, best, MAX_BATCH);
}

/* Takes the places out of words of 4 bytes. Returns whether the keys' top bits sufficed: whether
 * they differ from each of the k ranks to the next. */
static bool unpack_places(int place_bits, int k, Best *best) {
    const uint32_t mask = (uint32_t)low_bits(place_bits);
    uint32_t closest[LINE_GROUP];
    memset(closest, -1, sizeof closest);
    for (int rank = 0; rank < k; rank++) {
#pragma GCC unroll 1
        for (int64_t lane = 0; lane < LINE_GROUP; lane++) {
            const char *from = (const char *)best->keys[rank] + 4 * lane;
            const uint32_t word = (uint32_t)load_bits(from, 4);
            const uint32_t change = word ^ (uint32_t)load_bits(from + RANK_BYTES, 4);
            closest[lane] = change < closest[lane] ? change : closest[lane];
            best->places[rank][lane] = word & mask;
        }
    }
    uint32_t ties = 0;
    for (int lane = 0; lane < LINE_GROUP; lane++)
        ties |= closest[lane] <= mask;
    return ties == 0;
}

static bool keep_best(const LineKeys *keys, int k, Best *best) {
    if (keys->place_bits > 0) {
        insert_keys(4, keys, k, best);
        return unpack_places(keys->place_bits, k, best) || keys->key_bits + keys->place_bits <= 32;
    }
    if (keys->key_bits > 32)
        insert_keys(KEY_AND_PLACE, keys, k, best);
    else
        insert_keys(POSITIVE_DOUBLE, keys, k, best);
    return true;
}

#endif

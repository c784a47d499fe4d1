#include "cpu/strings/reader.h"

#include <inttypes.h>

enum { MOST_INLINE_BYTES = 12 };

static const Element INT32 = {KIND_SIGNED, 4};

/* What an entry that points outside its buffers reads as, until the reader has noted it. */
#define STRAY ((tsf_string){"", -2})

/* The entries of an Arrow array, which are offsets, views, strings of one length or codes. */
typedef struct Entries {
    const struct ArrowArray *array;
    const uint8_t *validity; /* null if no entry is null */
    const char *first;       /* the one at the array's offset */
} Entries;

typedef struct Chunk {
    int64_t begin; /* the position of its first item */
    int64_t end;
    Entries codes; /* if it has a dictionary */
    Entries values;
    int64_t first_entry; /* the number of the dictionary's first entry, among all the chunks' */
    const char *bytes;   /* for offsets: what they point into, */
    int64_t size;        /* whose size Arrow gives only as the last offset */
} Chunk;

static Entries entries_of(const struct ArrowArray *array, int64_t width) {
    if (array->length == 0)
        return (Entries){array, NULL, ""};
    return (Entries){array, array->null_count != 0 ? array->buffers[0] : NULL,
                     width ? (const char *)array->buffers[1] + array->offset * width : ""};
}

static Chunk chunk_after(const Chunk *before, const Strings *strings,
                         const struct ArrowArray *array) {
    const bool has_codes = strings->code.width > 0;
    const struct ArrowArray *values = has_codes ? array->dictionary : array;
    Chunk chunk = {before->end, before->end + array->length,
                   .values = entries_of(values, strings->width), .bytes = ""};
    if (strings->layout == STRINGS_BY_OFFSETS && values->length > 0 && values->buffers[2]) {
        const Element offset = {KIND_SIGNED, strings->width == 4 ? 4 : 8};
        chunk.bytes = values->buffers[2];
        chunk.size = load_index_once(chunk.values.first + values->length * offset.width, offset);
    }
    if (!has_codes)
        return chunk;
    chunk.codes = entries_of(array, strings->code.width);
    /* Chunks often share a dictionary, whose strings are then read once. */
    const struct ArrowArray *earlier = before->values.array;
    const bool is_shared =
        earlier && values->length > 0 && earlier->length == values->length &&
        earlier->offset == values->offset && before->values.validity == chunk.values.validity &&
        earlier->n_buffers == values->n_buffers &&
        memcmp(earlier->buffers, values->buffers, sizeof(void *) * (size_t)values->n_buffers) == 0;
    chunk.first_entry = before->first_entry + (earlier && !is_shared ? earlier->length : 0);
    return chunk;
}

int64_t tsf_strings_scratch(const Strings *strings) {
    return tsf_scratch_size(strings->chunk_count, sizeof(Chunk));
}

tsf_status tsf_strings_open(Call *call, const Strings *strings, StringReader *reader,
                            Items *items) {
    *items = (Items){reader, strings->count, {NULL, 0}};
    reader->strings = strings;
    atomic_init(&reader->first_stray, INT64_MAX);
    atomic_init(&reader->first_garbled, INT64_MAX);
    TRY_TAKE(call, reader->chunks, strings->chunk_count, sizeof(Chunk));
    Chunk last = {0};
    for (int64_t i = 0; i < strings->chunk_count; i++)
        reader->chunks[i] = last = chunk_after(&last, strings, &strings->chunks[i]);
    return TSF_OK;
}

tsf_status tsf_strings_check(Call *call, const StringReader *reader) {
    const int64_t stray = reader->first_stray;
    const int64_t garbled = reader->first_garbled;
    if (stray == INT64_MAX && garbled == INT64_MAX)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has a string at position %" PRId64 " that %s",
                    reader->strings->name, min_i64(stray, garbled),
                    stray < garbled ? "points outside its buffers" : "is not UTF-8");
}

static const Chunk *chunk_holding(const StringReader *reader, int64_t position) {
    const Chunk *chunks = reader->chunks;
    for (int64_t count = reader->strings->chunk_count; count > 1;) {
        const int64_t half = count / 2;
        chunks += chunks[half].begin <= position ? half : 0;
        count -= half;
    }
    return chunks;
}

TSF_INLINE bool is_null(const Entries *entries, int64_t i) {
    const uint64_t bit = entries->validity ? (uint64_t)(entries->array->offset + i) : 0;
    return entries->validity && !(entries->validity[bit / 8] >> bit % 8 & 1);
}

TSF_INLINE tsf_string by_offsets(int width, const Chunk *chunk, int64_t i) {
    const Element offset = {KIND_SIGNED, width};
    const int64_t begin = load_index_once(chunk->values.first + i * width, offset);
    const int64_t end = load_index_once(chunk->values.first + (i + 1) * width, offset);
    if (TSF_UNLIKELY(begin < 0 || begin > end || end > chunk->size))
        return STRAY;
    return (tsf_string){chunk->bytes + begin, end - begin};
}

/*   | length | up to 12 bytes |   or   | length | prefix | buffer | offset |   */
TSF_INLINE tsf_string by_view(const Chunk *chunk, int64_t i) {
    const char *view = chunk->values.first + i * 16;
    const int64_t length = load_index_once(view, INT32);
    if (length <= MOST_INLINE_BYTES)
        return length < 0 ? STRAY : (tsf_string){view + 4, length};
    const struct ArrowArray *array = chunk->values.array;
    const int64_t buffer = load_index_once(view + 8, INT32);
    const int64_t offset = load_index_once(view + 12, INT32);
    if (TSF_UNLIKELY(buffer < 0 || buffer >= array->n_buffers - 3 || offset < 0))
        return STRAY;
    const char *bytes = array->buffers[2 + buffer];
    const char *sizes = array->buffers[array->n_buffers - 1];
    if (TSF_UNLIKELY(!bytes || offset + length > (int64_t)load_bits(sizes + buffer * 8, 8)))
        return STRAY;
    return (tsf_string){bytes + offset, length};
}

/* The item's entry in its chunk's dictionary, or else the length of NULL_STRING or of STRAY. */
TSF_INLINE int64_t code_at(Element code, const Chunk *chunk, int64_t i) {
    if (is_null(&chunk->codes, i))
        return NULL_STRING.length;
    const int64_t entry = load_index_once(chunk->codes.first + i * code.width, code);
    return entry >= 0 && entry < chunk->values.array->length ? entry : STRAY.length;
}

TSF_INLINE tsf_string value_at(StringLayout layout, int64_t width, const Chunk *chunk, int64_t i) {
    if (is_null(&chunk->values, i))
        return NULL_STRING;
    if (layout == STRINGS_BY_OFFSETS)
        return by_offsets((int)width, chunk, i);
    return layout == STRINGS_BY_VIEWS ? by_view(chunk, i)
                                      : (tsf_string){chunk->values.first + i * width, width};
}

static tsf_string note_stray(const Items *items, int64_t item) {
    keep_least(&items->reader->first_stray, position_of(items, item));
    return NULL_STRING;
}

/* The commonest case, with no branch: all the offsets of a stretch with no nulls. False if one is
 * bad. Each is loaded once, so the strings lie end to end between the first and the last. */
TSF_INLINE bool read_offsets(int width, const Chunk *chunk, int64_t i, int count,
                             tsf_string *restrict out) {
    const Element offset = {KIND_SIGNED, width};
    const char *next = chunk->values.first + i * width;
    int64_t begin = load_index_once(next, offset);
    int64_t signs = begin;
#pragma GCC unroll 4
    for (int64_t j = 0; j < count; j++) {
        const int64_t end = load_index_once(next += width, offset);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer plus a bad offset is undefined. */
        out[j] = (tsf_string){(const char *)((uintptr_t)chunk->bytes + (uint64_t)begin),
                              (int64_t)((uint64_t)end - (uint64_t)begin)};
        signs |= out[j].length | end;
        begin = end;
    }
    return signs >= 0 && begin <= chunk->size;
}

/* Reads items for as long as they lie in the first one's chunk, and returns how many. */
TSF_INLINE int read_run(StringLayout layout, int64_t width, const Items *items, int64_t begin,
                        int count, tsf_string *restrict out) {
    const Items own = *items; /* copies stay in registers */
    const Chunk chunk = *chunk_holding(own.reader, position_of(&own, begin));
    const Element code = own.reader->strings->code;
    if (layout == STRINGS_BY_OFFSETS && !own.chosen.data && !code.width && !chunk.values.validity) {
        count = (int)min_i64(count, chunk.end - begin);
        if (read_offsets((int)width, &chunk, begin - chunk.begin, count, out))
            return count;
    }
    int done = 0;
    for (; done < count && position_of(&own, begin + done) < chunk.end; done++) {
        const int64_t place = position_of(&own, begin + done) - chunk.begin;
        const int64_t i = code.width ? code_at(code, &chunk, place) : place;
        const tsf_string string = i < 0 ? (tsf_string){"", i} : value_at(layout, width, &chunk, i);
        out[done] =
            TSF_UNLIKELY(string.length == STRAY.length) ? note_stray(items, begin + done) : string;
    }
    return done;
}

static void read_pointed(const Items *items, int64_t begin, int count, tsf_string *out) {
    const View *view = &items->reader->strings->pointed;
    if (!items->chosen.data)
        tsf_copy_strided(view->data, sizeof *out, &view->layout, begin, count, (char *)out);
    for (int i = 0; i < count; i++) {
        if (items->chosen.data)
            memcpy(&out[i], element_at(view, position_of(items, begin + i)), sizeof *out);
        if (TSF_UNLIKELY(out[i].length <= 0))
            out[i] = out[i].length < 0 ? NULL_STRING : (tsf_string){"", 0};
        else if (TSF_UNLIKELY(!out[i].bytes || out[i].length > MAX_TENSOR_BYTES / 16))
            out[i] = note_stray(items, begin + i);
    }
}

void tsf_strings_read(const Items *items, int64_t begin, int count, tsf_string *out) {
    const StringLayout layout = items->reader->strings->layout;
    const int64_t width = items->reader->strings->width;
    if (layout == STRINGS_POINTED) {
        read_pointed(items, begin, count, out);
        return;
    }
    for (int done = 0; count > 0; begin += done, out += done, count -= done) {
        if (layout == STRINGS_BY_OFFSETS)
            done = width == 4 ? read_run(STRINGS_BY_OFFSETS, 4, items, begin, count, out)
                              : read_run(STRINGS_BY_OFFSETS, 8, items, begin, count, out);
        else if (layout == STRINGS_BY_VIEWS)
            done = read_run(STRINGS_BY_VIEWS, width, items, begin, count, out);
        else
            done = read_run(STRINGS_OF_ONE_LENGTH, width, items, begin, count, out);
    }
}

void tsf_strings_read_entries(const Items *items, int64_t begin, int count, uint64_t *out) {
    const Element code = items->reader->strings->code;
    const Chunk *chunk = items->reader->chunks;
    for (int i = 0; i < count; i++) {
        const int64_t position = position_of(items, begin + i);
        if (TSF_UNLIKELY(position >= chunk->end))
            chunk = chunk_holding(items->reader, position);
        const int64_t entry = code_at(code, chunk, position - chunk->begin);
        if (TSF_UNLIKELY(entry == STRAY.length))
            (void)note_stray(items, begin + i);
        out[i] = entry < 0 ? UINT64_MAX : (uint64_t)(chunk->first_entry + entry);
    }
}

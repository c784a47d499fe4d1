#include "generate/strings.h"

#include <string.h>

#include "reference/array.h"
#include "tensift_arrow.h"

static tsf_string choose_word(Choices *choices, const Vocabulary *vocabulary, tsf_string earlier) {
    static const tsf_string CHARACTERS[] = {{"\0", 1},
                                            {"a", 1},
                                            {"b", 1},
                                            {"\x7f", 1},
                                            {"\xc2\x80", 2},
                                            {"\xe0\xa0\x80", 3},
                                            {"\xed\x9f\xbf", 3},
                                            {"\xf4\x8f\xbf\xbf", 4}};
    const int64_t most = choose_one_in(choices, 20) ? 300 : 40;
    const int64_t length =
        vocabulary->one_length >= 0 ? vocabulary->one_length : choose_below(choices, most);
    char *bytes = test_memory(length, 1);
    int64_t at = 0;
    /* An earlier word lends its first ASCII characters, and zeros follow. */
    const bool is_variant = !choose_one_in(choices, 3);
    for (; is_variant && at < lesser(length, earlier.length) && !(earlier.bytes[at] & 0x80); at++)
        bytes[at] = earlier.bytes[at];
    if (is_variant && length > 0 && choose_one_in(choices, 2))
        bytes[choose_below(choices, length)] ^= 1;
    for (const int kinds = choose_one_in(choices, 4) ? 8 : 4; !is_variant && at + 4 <= length;) {
        const tsf_string character = CHARACTERS[choose_below(choices, kinds)];
        memcpy(bytes + at, character.bytes, (size_t)character.length);
        at += character.length;
    }
    return (tsf_string){bytes, length};
}

Vocabulary choose_vocabulary(Choices *choices) {
    Vocabulary vocabulary = {.count = choose_count(choices) + 1, .one_length = -1};
    vocabulary.is_text = choose_one_in(choices, 2);
    if (choose_one_in(choices, 6))
        vocabulary.one_length = choose_below(choices, 40);
    vocabulary.words = test_memory(vocabulary.count, sizeof(tsf_string));
    Choices spare;
    Choices *bulk = choices_for_bulk(choices, vocabulary.count, &spare);
    for (int64_t i = 0; i < vocabulary.count; i++)
        vocabulary.words[i] =
            choose_word(bulk, &vocabulary, vocabulary.words[choose_below(bulk, i)]);
    return vocabulary;
}

static tsf_string *choose_words(Choices *choices, const Vocabulary *vocabulary, int64_t count) {
    tsf_string *words = test_memory(count, sizeof *words);
    Choices spare;
    Choices *bulk = choices_for_bulk(choices, count, &spare);
    for (int64_t i = 0; i < count; i++)
        words[i] = vocabulary->words[choose_below(bulk, vocabulary->count)];
    return words;
}

static Array integers(int width, int64_t count) {
    return new_array((tsf_dtype){TSF_TYPE_INT, (uint8_t)(8 * width), 1}, vector_shape(count));
}

/* Now and then, overwrites one of the first `count` integers: by a little, or with anything. */
static void spoil(Choices *choices, Array *array, int64_t count) {
    if (count <= 0 || !choose_one_in(choices, 40))
        return;
    const int64_t place = choose_below(choices, count);
    const uint64_t near = bits_at(array, place) + (uint64_t)choose_between(choices, -40, 40);
    set_bits(array, place, choose_one_in(choices, 2) ? near : choose_bits(choices));
}

/* The words end to end. `starts` gets each one's start, and then the end. */
static uint8_t *joined(Choices *choices, const tsf_string *words, int64_t count, Array *starts) {
    for (int64_t i = 0; i < count; i++)
        set_bits(starts, i + 1, bits_at(starts, i) + (uint64_t)words[i].length);
    Array bytes = integers(1, integer_at(starts, count));
    for (int64_t i = 0; i < count; i++)
        memcpy(element_at(&bytes, integer_at(starts, i)), words[i].bytes, (size_t)words[i].length);
    spoil(choices, &bytes, bytes.count);
    return bytes.bytes;
}

/* The long words lie in two buffers, by turns. */
static void put_views(Choices *choices, const tsf_string *words, int64_t count,
                      struct ArrowArray *array) {
    Array starts = integers(8, count + 1);
    Array views = integers(4, 4 * count);
    Array sizes = integers(8, 2);
    for (int buffer = 0; buffer < 2; buffer++) {
        array->buffers[2 + buffer] = joined(choices, words, count, &starts);
        set_bits(&sizes, buffer, bits_at(&starts, count));
    }
    for (int64_t i = 0; i < count; i++) {
        set_bits(&views, 4 * i, (uint64_t)words[i].length);
        set_bits(&views, 4 * i + 2, (uint64_t)i % 2);
        set_bits(&views, 4 * i + 3, bits_at(&starts, i));
        memcpy(element_at(&views, 4 * i + 1), words[i].bytes,
               words[i].length <= 12 ? (size_t)words[i].length : 4);
    }
    spoil(choices, &views, views.count);
    array->buffers[1] = views.bytes;
    array->buffers[4] = sizes.bytes;
    array->n_buffers = 5;
}

static void release_array(struct ArrowArray *array) {
    FAIL("the library released the array at %p", (void *)array);
}

static void release_schema(struct ArrowSchema *schema) {
    FAIL("the library released the schema at %p", (void *)schema);
}

/* A slice, perhaps with nulls, that still lacks its other buffers. */
static struct ArrowArray choose_slice(Choices *choices, int64_t length) {
    struct ArrowArray array = {length, .n_buffers = 2, .release = release_array};
    array.offset = choose_one_in(choices, 2) ? choose_below(choices, 20) : 0;
    array.buffers = (const void **)test_memory(5, sizeof(void *));
    if (choose_one_in(choices, 2)) {
        Array validity = integers(1, (array.offset + length + 7) / 8);
        for (uint64_t i = 0, seed = choose_bits(choices); i < (uint64_t)validity.count; i++)
            validity.bytes[i] = (uint8_t)(scramble(seed + i) | scramble(seed + i) >> 8);
        array.buffers[0] = validity.bytes;
        array.null_count = -1;
    }
    return array;
}

static struct ArrowArray choose_values(Choices *choices, const Vocabulary *vocabulary, char format,
                                       int64_t length) {
    struct ArrowArray array = choose_slice(choices, length);
    const int64_t count = array.offset + length;
    const tsf_string *words = choose_words(choices, vocabulary, count);
    Array offsets = integers(format >= 'a' ? 4 : 8, count + 1);
    if (format == 'v') {
        put_views(choices, words, count, &array);
    } else if (format == 'w') {
        array.buffers[1] = joined(choices, words, count, &offsets);
    } else {
        array.buffers[1] = offsets.bytes;
        array.buffers[array.n_buffers++] = joined(choices, words, count, &offsets);
        spoil(choices, &offsets, count); /* not the last, which is the buffer's size */
    }
    return array;
}

static struct ArrowArray choose_codes(Choices *choices, int width, struct ArrowArray *dictionary,
                                      int64_t length) {
    struct ArrowArray array = choose_slice(choices, length);
    Array codes = integers(width, array.offset + length);
    const int64_t limit = lesser(dictionary->length, width == 1 ? INT8_MAX : INT16_MAX);
    for (uint64_t i = 0, seed = choose_bits(choices); i < (uint64_t)codes.count; i++)
        set_bits(&codes, (int64_t)i, scramble(seed + i) % (uint64_t)limit);
    spoil(choices, &codes, codes.count);
    array.buffers[1] = codes.bytes;
    array.dictionary = dictionary;
    return array;
}

static const char *choose_format(Choices *choices, const Vocabulary *vocabulary) {
    static const char *const FORMATS[][3] = {{"z", "Z", "vz"}, {"u", "U", "vu"}};
    if (vocabulary->is_text || vocabulary->one_length < 0)
        return CHOOSE_FROM(choices, FORMATS[vocabulary->is_text]);
    char *format = test_memory(32, 1);
    (void)snprintf(format, 32, "w:%d", (int)vocabulary->one_length);
    return format;
}

static tsf_arrow_column choose_column(Choices *choices, const Vocabulary *vocabulary,
                                      int64_t count) {
    static const char *const CODES[] = {"c", "C", "s", "S", "i", "I", "l", "L"};
    struct ArrowSchema *schemas = test_memory(2, sizeof *schemas);
    const char *format = choose_format(choices, vocabulary);
    const int code = choose_one_in(choices, 3) ? choose_between(choices, 0, 7) : -1;
    schemas[0] = schemas[1] = (struct ArrowSchema){.format = format, .release = release_schema};
    if (code >= 0)
        schemas[0].format = CODES[code], schemas[0].dictionary = &schemas[1];

    const int64_t chunk_count = choose_between(choices, count > 0, 5);
    struct ArrowArray *chunks = test_memory(chunk_count, sizeof *chunks);
    struct ArrowArray *dictionary = NULL;
    for (int64_t i = 0; i < chunk_count; count -= chunks[i++].length) {
        const int64_t length = i + 1 == chunk_count ? count : choose_below(choices, count + 1);
        if (code >= 0 && (!dictionary || choose_one_in(choices, 2))) {
            const int64_t entries = choose_magnitude(choices, 2 * vocabulary->count);
            dictionary = test_memory(1, sizeof *dictionary);
            *dictionary = choose_values(choices, vocabulary, format[0], entries);
        }
        chunks[i] = dictionary ? choose_codes(choices, 1 << code / 2, dictionary, length)
                               : choose_values(choices, vocabulary, format[0], length);
    }
    return (tsf_arrow_column){schemas, chunks, chunk_count};
}

tsf_tensor choose_strings(Choices *choices, const Vocabulary *vocabulary) {
    int64_t *dimensions = test_memory(2, sizeof *dimensions);
    const int64_t count = dimensions[0] = choose_count(choices);
    tsf_tensor tensor = {NULL, {TSF_DEVICE_CPU, 0}, 1, {TSF_TYPE_ARROW, 0, 1}, .shape = dimensions};
    if (!choose_one_in(choices, 4)) {
        tensor.data = test_memory(1, sizeof(tsf_arrow_column));
        *(tsf_arrow_column *)tensor.data = choose_column(choices, vocabulary, count);
        return tensor;
    }
    const int64_t stride = dimensions[1] = choose_between(choices, 1, 2);
    tsf_string *words = choose_words(choices, vocabulary, count * stride);
    for (int nulls = choose_between(choices, 0, 3); nulls > 0 && count > 0; nulls--) {
        const int64_t length = choose_one_in(choices, 20) ? 1 : choose_between(choices, -1, 0);
        words[choose_below(choices, count * stride)] = (tsf_string){NULL, length};
    }
    tensor.dtype = (tsf_dtype){vocabulary->is_text ? TSF_TYPE_STRING : TSF_TYPE_BINARY, 128, 1};
    tensor.data = words;
    tensor.strides = &dimensions[1];
    return tensor;
}

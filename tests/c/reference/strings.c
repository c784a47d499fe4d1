#include "reference/strings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensift_arrow.h"

static const tsf_string NULL_ITEM = {NULL, -1};
static const tsf_string BAD_ITEM = {NULL, -2};

static int64_t signed_at(const void *buffer, int64_t place, int width) {
    const Array array = {{TSF_TYPE_INT, (uint8_t)(8 * width), 1}, .bytes = (uint8_t *)buffer};
    return integer_at(&array, place);
}

/* By the Unicode Standard's table of well-formed byte sequences. */
static bool is_well_formed(tsf_string string) {
    const uint8_t *bytes = (const uint8_t *)string.bytes;
    for (int64_t at = 0; at < string.length;) {
        const int lead = bytes[at++];
        if (lead >= 0x80 && (lead < 0xc2 || lead > 0xf4))
            return false;
        int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
        int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
        for (int more = (lead >= 0xc2) + (lead >= 0xe0) + (lead >= 0xf0); more > 0; more--, at++) {
            if (at == string.length || bytes[at] < low || bytes[at] > high)
                return false;
            low = 0x80, high = 0xbf;
        }
    }
    return true;
}

static tsf_string viewed(const struct ArrowArray *array, int64_t place) {
    const char *view = (const char *)array->buffers[1] + 16 * place;
    const int64_t length = signed_at(view, 0, 4);
    if (length <= 12)
        return length < 0 ? BAD_ITEM : (tsf_string){view + 4, length};
    const int64_t buffer = signed_at(view, 2, 4);
    const int64_t offset = signed_at(view, 3, 4);
    if (buffer < 0 || buffer >= array->n_buffers - 3 || offset < 0 ||
        offset + length > signed_at(array->buffers[array->n_buffers - 1], buffer, 8))
        return BAD_ITEM;
    return (tsf_string){(const char *)array->buffers[2 + buffer] + offset, length};
}

static tsf_string arrow_item(const struct ArrowSchema *schema, const struct ArrowArray *array,
                             int64_t item) {
    const int64_t place = array->offset + item;
    const uint8_t *validity = array->buffers[0];
    if (validity && !(validity[place / 8] & 1 << place % 8))
        return NULL_ITEM;
    const char letter = schema->format[0];
    if (schema->dictionary) {
        const int width = strchr("cC", letter)   ? 1
                          : strchr("sS", letter) ? 2
                          : strchr("iI", letter) ? 4
                                                 : 8;
        const tsf_dtype type = {letter >= 'a' ? TSF_TYPE_INT : TSF_TYPE_UINT, (uint8_t)(8 * width),
                                1};
        const int64_t code =
            integer_at(&(Array){type, .bytes = (uint8_t *)array->buffers[1]}, place);
        const bool is_entry = code >= 0 && code < array->dictionary->length;
        return is_entry ? arrow_item(schema->dictionary, array->dictionary, code) : BAD_ITEM;
    }
    if (letter == 'v')
        return viewed(array, place);
    if (letter == 'w') {
        const int64_t length = strtol(schema->format + 2, NULL, 10);
        return (tsf_string){(const char *)array->buffers[1] + place * length, length};
    }
    const int width = letter >= 'a' ? 4 : 8;
    const int64_t begin = signed_at(array->buffers[1], place, width);
    const int64_t end = signed_at(array->buffers[1], place + 1, width);
    const int64_t size = signed_at(array->buffers[1], array->offset + array->length, width);
    if (begin < 0 || begin > end || end > size)
        return BAD_ITEM;
    return (tsf_string){(const char *)array->buffers[2] + begin, end - begin};
}

StringList list_strings(const tsf_tensor *tensor) {
    StringList list = {test_memory(tensor->shape[0], sizeof(tsf_string)), tensor->shape[0], -1};
    bool is_text = tensor->dtype.code == TSF_TYPE_STRING;
    if (tensor->dtype.code == TSF_TYPE_ARROW) {
        const tsf_arrow_column *column = tensor->data;
        const struct ArrowSchema *schema = column->schema;
        is_text = strpbrk((schema->dictionary ? schema->dictionary : schema)->format, "uU");
        for (int64_t chunk = 0, next = 0; chunk < column->chunk_count; chunk++)
            for (int64_t i = 0; i < column->chunks[chunk].length; i++)
                list.strings[next++] = arrow_item(schema, &column->chunks[chunk], i);
    }
    for (int64_t i = list.count - 1; i >= 0; i--) {
        tsf_string *string = &list.strings[i];
        if (tensor->dtype.code != TSF_TYPE_ARROW)
            *string =
                ((const tsf_string *)tensor->data)[tensor->strides ? i * tensor->strides[0] : i];
        if (string->length == BAD_ITEM.length || (string->length > 0 && !string->bytes) ||
            (is_text && !is_well_formed(*string))) {
            list.first_bad = i;
            *string = NULL_ITEM;
        }
    }
    return list;
}

int compare_strings(const void *a, const void *b) {
    const tsf_string *first = a;
    const tsf_string *second = b;
    const int64_t shared = lesser(first->length, second->length);
    const int order = shared > 0 ? memcmp(first->bytes, second->bytes, (size_t)shared) : 0;
    return order ? order : (first->length > second->length) - (first->length < second->length);
}

Array rank_strings(StringList list, StringList sorted) {
    Array ranks = new_array(FLOAT32, vector_shape(list.count));
    for (int64_t i = 0; i < list.count; i++) {
        int64_t low = 0;
        for (int64_t high = sorted.count; low < high;) {
            const int64_t middle = (low + high) / 2;
            if (compare_strings(&sorted.strings[middle], &list.strings[i]) < 0)
                low = middle + 1;
            else
                high = middle;
        }
        const bool is_null = list.strings[i].length < 0;
        CHECK(is_null ||
              (low < sorted.count && !compare_strings(&sorted.strings[low], &list.strings[i])));
        set_number(&ranks, i, is_null ? (Number)NAN : (Number)low);
    }
    return ranks;
}

#include "ops/strings.h"

#include <stdlib.h>

enum { VIEW_BYTES = 16 };

/* Arrow's formats for strings, less that of one length. */
static const struct {
    const char *format;
    StringLayout layout;
    int width;
    bool is_text;
} FORMATS[] = {
    {"u", STRINGS_BY_OFFSETS, 4, true},         {"z", STRINGS_BY_OFFSETS, 4, false},
    {"U", STRINGS_BY_OFFSETS, 8, true},         {"Z", STRINGS_BY_OFFSETS, 8, false},
    {"vu", STRINGS_BY_VIEWS, VIEW_BYTES, true}, {"vz", STRINGS_BY_VIEWS, VIEW_BYTES, false}};

static bool read_string_format(const char *format, Strings *strings) {
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++) {
        if (strcmp(format, FORMATS[i].format) == 0) {
            strings->layout = FORMATS[i].layout;
            strings->width = FORMATS[i].width;
            strings->is_text = FORMATS[i].is_text;
            return true;
        }
    }
    if (strncmp(format, "w:", 2) != 0)
        return false;
    char *end = NULL;
    strings->layout = STRINGS_OF_ONE_LENGTH;
    strings->width = strtoll(format + 2, &end, 10);
    return end > format + 2 && !*end && strings->width >= 0 && strings->width <= INT32_MAX;
}

static bool read_code_format(const char *format, Element *code) {
    static const char LETTERS[] = "cCsSiIlL"; /* signed, then unsigned, for each width */
    const char *letter = format[0] && !format[1] ? strchr(LETTERS, format[0]) : NULL;
    if (letter)
        *code = (Element){(letter - LETTERS) % 2 ? KIND_UNSIGNED : KIND_SIGNED,
                          1 << (letter - LETTERS) / 2};
    return letter;
}

static tsf_status read_schema(Call *call, const struct ArrowSchema *schema, Strings *strings) {
    const struct ArrowSchema *values = schema && schema->dictionary ? schema->dictionary : schema;
    if (!schema || !schema->release || !schema->format || !values->format)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has a null or released schema", strings->name);
    const bool has_codes = values == schema || read_code_format(schema->format, &strings->code);
    if (has_codes && !values->dictionary && read_string_format(values->format, strings))
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_TYPE,
                    "%s has the Arrow format \"%.16s\", but must be text or bytes, or a dictionary "
                    "of those",
                    strings->name, has_codes ? values->format : schema->format);
}

/* Whether the array has the buffers that its layout needs, and is small enough to address. */
static bool is_sound(const struct ArrowArray *array, StringLayout layout, int64_t width) {
    const int64_t most = MAX_TENSOR_BYTES / max_i64(width, 1);
    if (!array || array->length < 0 || array->length > most || array->offset < 0 ||
        array->offset > most)
        return false;
    if (array->length == 0)
        return true;
    const int64_t count = array->n_buffers;
    const int64_t needed = layout == STRINGS_OF_ONE_LENGTH ? 2 : 3;
    if (!array->buffers || count < needed || (count > needed && layout != STRINGS_BY_VIEWS))
        return false;
    /* The last buffer of views holds the sizes of those between. */
    return (array->buffers[1] || width == 0) && (count == needed || array->buffers[count - 1]);
}

static tsf_status read_chunks(Call *call, const tsf_arrow_column *column, Strings *strings) {
    if (column->chunk_count < 0 || (column->chunk_count > 0 && !column->chunks))
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has null chunks, or a negative number of them",
                        strings->name);
    strings->chunks = column->chunks;
    strings->chunk_count = column->chunk_count;
    int64_t entries = 0;
    for (int64_t i = 0; i < column->chunk_count && strings->count <= MAX_TENSOR_BYTES; i++) {
        const struct ArrowArray *chunk = &column->chunks[i];
        const struct ArrowArray *values = strings->code.width ? chunk->dictionary : chunk;
        if (!chunk->release || !is_sound(values, strings->layout, strings->width) ||
            (values != chunk && !is_sound(chunk, STRINGS_OF_ONE_LENGTH, strings->code.width)) ||
            __builtin_add_overflow(entries, values->length, &entries))
            return TSF_FAIL(call, TSF_ERROR_VALUE,
                            "chunk %" PRId64 " of %s is released, lacks a buffer, or has an "
                            "impossible length or offset",
                            i, strings->name);
        strings->count += chunk->length;
    }
    return TSF_OK;
}

static tsf_status read_arrow(Call *call, const tsf_tensor *tensor, const Input **input,
                             Strings *strings) {
    const tsf_arrow_column *column = tensor->data;
    if (!column || tensor->strides || tensor->byte_offset)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "%s is an Arrow column, so it needs data, and no strides or byte offset",
                        strings->name);
    TSF_TRY(read_schema(call, column->schema, strings));
    TSF_TRY(read_chunks(call, column, strings));
    tsf_tensor like = *tensor;
    like.dtype = (tsf_dtype){strings->is_text ? TSF_TYPE_STRING : TSF_TYPE_BINARY, 128, 1};
    TSF_TRY(tsf_read_input(call, strings->name, &like, ACCEPT_SHAPE_ONLY, input));
    const Layout *layout = &(*input)->view.layout;
    if (layout->count == strings->count)
        return TSF_OK;
    return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has shape %s, but its chunks hold %" PRId64 " items",
                    strings->name, tsf_shape_text(layout->shape, layout->rank).text,
                    strings->count);
}

tsf_status tsf_read_compared(Call *call, const char *name, const tsf_tensor *tensor,
                             const Input **input, Strings *strings) {
    const bool is_arrow = tensor && same_type(tensor->dtype, (tsf_dtype){TSF_TYPE_ARROW, 0, 1});
    if (!tensor || (!is_arrow && !is_string(tensor->dtype)))
        return tsf_read_input(call, name, tensor, ACCEPT_ORDERED, input);
    *strings = (Strings){.name = name};
    if (is_arrow)
        return read_arrow(call, tensor, input, strings);
    TSF_TRY(tsf_read_input(call, name, tensor, ACCEPT_ANY, input));
    tsf_view_collapse(&strings->pointed, &(*input)->view);
    strings->count = strings->pointed.layout.count;
    strings->is_text = tensor->dtype.code == TSF_TYPE_STRING;
    return TSF_OK;
}

tsf_status tsf_check_no_rows(Call *call, const Input *input, const char *option, bool is_set) {
    if (!is_set || !is_string(input->type))
        return TSF_OK;
    return TSF_FAIL(
        call, TSF_ERROR_TYPE,
        "%s has strings of any length, which cannot be compared by %s; number them first",
        input->name, option);
}

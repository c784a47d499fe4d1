#include "reference/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FLOAT8_E4M3 = 8, PRINTED_ELEMENTS = 48 };

const NamedType element_types[ALL_TYPES] = {
    {"int64", {TSF_TYPE_INT, 64, 1}},
    {"int32", {TSF_TYPE_INT, 32, 1}},
    {"int16", {TSF_TYPE_INT, 16, 1}},
    {"int8", {TSF_TYPE_INT, 8, 1}},
    {"uint64", {TSF_TYPE_UINT, 64, 1}},
    {"uint32", {TSF_TYPE_UINT, 32, 1}},
    {"uint16", {TSF_TYPE_UINT, 16, 1}},
    {"uint8", {TSF_TYPE_UINT, 8, 1}},
    {"bool", {TSF_TYPE_BOOL, 8, 1}},
    {"float32", {TSF_TYPE_FLOAT, 32, 1}},
    {"float64", {TSF_TYPE_FLOAT, 64, 1}},
    {"float16", {TSF_TYPE_FLOAT, 16, 1}},
    {"bfloat16", {TSF_TYPE_BFLOAT, 16, 1}},
    {"complex32", {TSF_TYPE_COMPLEX, 32, 1}},
    {"complex64", {TSF_TYPE_COMPLEX, 64, 1}},
    {"complex128", {TSF_TYPE_COMPLEX, 128, 1}},
    {"time", {TSF_TYPE_TIME, 64, 1}},
    {"S1", {TSF_TYPE_TEXT, 8, 1}},
    {"S3", {TSF_TYPE_TEXT, 8, 3}},
    {"S8", {TSF_TYPE_TEXT, 8, 8}},
    {"S21", {TSF_TYPE_TEXT, 8, 21}},
    {"U1", {TSF_TYPE_TEXT, 32, 1}},
    {"U2", {TSF_TYPE_TEXT, 32, 2}},
    {"U3", {TSF_TYPE_TEXT, 32, 3}},
    {"U12", {TSF_TYPE_TEXT, 32, 12}},
    {"float8_e4m3", {FLOAT8_E4M3, 8, 1}},
    {"opaque16", {TSF_TYPE_OPAQUE, 16, 1}},
    {"opaque32", {TSF_TYPE_OPAQUE, 32, 1}},
    {"opaque8x3", {TSF_TYPE_OPAQUE, 8, 3}},
    {"opaque8x8", {TSF_TYPE_OPAQUE, 8, 8}},
    {"opaque16x5", {TSF_TYPE_OPAQUE, 16, 5}},
    {"opaque8x24", {TSF_TYPE_OPAQUE, 8, 24}},
    {"opaque128x3", {TSF_TYPE_OPAQUE, 128, 3}},
    {"float32x3", {TSF_TYPE_FLOAT, 32, 3}},
};

const char *name_of_type(tsf_dtype type) {
    for (int i = 0; i < ALL_TYPES; i++)
        if (types_equal(element_types[i].type, type))
            return element_types[i].name;
    return "(no type)";
}

Shape vector_shape(int64_t length) {
    return (Shape){1, {length}};
}

Shape shape_part(const Shape *shape, int begin, int end) {
    Shape part = {0};
    for (int axis = begin; axis < end; axis++)
        part.extent[part.rank++] = shape->extent[axis];
    return part;
}

Shape shape_append(Shape shape, int64_t extent) {
    CHECK(shape.rank < TSF_MAX_RANK);
    shape.extent[shape.rank++] = extent;
    return shape;
}

static Shape with_leading_ones(Shape shape, int rank) {
    while (shape.rank < rank)
        shape = shape_join(vector_shape(1), shape);
    return shape;
}

Shape shapes_broadcast(Shape a, Shape b) {
    a = with_leading_ones(a, b.rank);
    b = with_leading_ones(b, a.rank);
    for (int axis = 0; axis < a.rank; axis++)
        if (a.extent[axis] == 1)
            a.extent[axis] = b.extent[axis];
    return a;
}

Shape shape_join(Shape front, Shape back) {
    for (int axis = 0; axis < back.rank; axis++)
        front = shape_append(front, back.extent[axis]);
    return front;
}

int64_t shape_count(const Shape *shape, int begin, int end) {
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= shape->extent[axis];
    return count;
}

void unravel(const Shape *shape, int64_t position, int64_t *coordinates) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        coordinates[axis] = position % shape->extent[axis];
        position /= shape->extent[axis];
    }
}

int64_t ravel(const Shape *shape, const int64_t *coordinates) {
    int64_t position = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        position = position * shape->extent[axis] + coordinates[axis];
    return position;
}

Split split_at(const Shape *shape, tsf_optional axis) {
    if (!axis.is_set)
        return (Split){0, 1, shape_count(shape, 0, shape->rank), 1};
    const int at = (int)(axis.value < 0 ? axis.value + shape->rank : axis.value);
    return (Split){at, shape_count(shape, 0, at), shape->extent[at],
                   shape_count(shape, at + 1, shape->rank)};
}

Array new_array(tsf_dtype type, Shape shape) {
    const int64_t count = shape_count(&shape, 0, shape.rank);
    return (Array){type, shape, count, test_memory(count, width_of(type))};
}

Array filled_array(tsf_dtype type, Shape shape, tsf_scalar fill) {
    Array array = new_array(type, shape);
    for (int64_t i = 0; type.code == TSF_TYPE_TIME && i < array.count; i++)
        set_bits(&array, i, UINT64_C(1) << 63);
    if (fill.kind == TSF_SCALAR_UNSET)
        return array;
    const void *element = fill.kind == TSF_SCALAR_ADDRESS ? fill.as.address : fill.as.bytes;
    if (fill.kind < TSF_SCALAR_BYTES) {
        const Array number = new_array(type, (Shape){0});
        Array parts = parts_of(&number);
        set_number(&parts, 0, number_from_scalar(type, fill));
        element = number.bytes;
    }
    for (int64_t i = 0; i < array.count; i++)
        memcpy(element_at(&array, i), element, width_of(type));
    return array;
}

Array copy_array(const Array *source) {
    const Array copy = new_array(source->type, source->shape);
    memcpy(copy.bytes, source->bytes, bytes_of(source));
    return copy;
}

Array broadcast_array(const Array *source, Shape shape) {
    Shape own = with_leading_ones(source->shape, shape.rank);
    own = shape_part(&own, own.rank - shape.rank, own.rank);
    if (memcmp(own.extent, shape.extent, (size_t)shape.rank * sizeof(int64_t)) == 0)
        return (Array){source->type, shape, source->count, source->bytes};
    Array result = new_array(source->type, shape);
    for (int64_t i = 0; i < result.count; i++) {
        int64_t coordinates[TSF_MAX_RANK] = {0};
        unravel(&shape, i, coordinates);
        for (int axis = 0; axis < shape.rank; axis++)
            if (own.extent[axis] == 1)
                coordinates[axis] = 0;
        copy_element(&result, i, source, ravel(&own, coordinates));
    }
    return result;
}

Array parts_of(const Array *array) {
    const int64_t count = array->count * part_count(array->type);
    return (Array){part_type(array->type), vector_shape(count), count, array->bytes};
}

void copy_element(Array *to, int64_t to_position, const Array *from, int64_t from_position) {
    memmove(element_at(to, to_position), element_at(from, from_position), width_of(to->type));
}

static tsf_dtype type_named(const char *name, size_t length) {
    for (int i = 0; i < ALL_TYPES; i++)
        if (strlen(element_types[i].name) == length &&
            strncmp(element_types[i].name, name, length) == 0)
            return element_types[i].type;
    FAIL("no type starts \"%s\"", name);
}

char *parse_form(const char *text, Array *form) {
    char *rest = strchr(text, '[');
    CHECK(rest);
    *form = (Array){.type = type_named(text, (size_t)(rest - text))};
    for (rest++; *rest != ']'; rest += *rest == ',')
        form->shape = shape_append(form->shape, strtoll(rest, &rest, 10));
    return rest + 1;
}

Array parse_array(const char *text) {
    Array array;
    char *rest = parse_form(text, &array);
    array = new_array(array.type, array.shape);
    Array parts = parts_of(&array);
    for (int64_t i = 0; i < parts.count; i++) {
        CHECK(*rest);
        set_number(&parts, i, strtold(rest, &rest));
    }
    CHECK(!*rest);
    return array;
}

void print_array(FILE *stream, const Array *array) {
    if (!array->bytes) {
        fputs("absent\n", stream);
        return;
    }
    fprintf(stream, "%s[", name_of_type(array->type));
    for (int axis = 0; axis < array->shape.rank; axis++)
        fprintf(stream, "%s%" PRId64, axis ? "," : "", array->shape.extent[axis]);
    fputc(']', stream);
    const Array parts = parts_of(array);
    for (int64_t i = 0; i < lesser(parts.count, PRINTED_ELEMENTS); i++) {
        if (is_float_type(parts.type))
            fprintf(stream, " %.9Lg", number_at(&parts, i));
        else if (parts.type.code == TSF_TYPE_BOOL)
            fprintf(stream, " %" PRIu64, bits_at(&parts, i));
        else
            fprintf(stream, " %.0Lf", number_at(&parts, i));
    }
    fputs(parts.count > PRINTED_ELEMENTS ? " ...\n" : "\n", stream);
}

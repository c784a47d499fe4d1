/* Contiguous host arrays, and their elements as numbers. Like the rest of the reference, this
 * shares no code with the library, and is written to be plainly right rather than fast. */
#ifndef TESTS_REFERENCE_ARRAY_H
#define TESTS_REFERENCE_ARRAY_H

#include <float.h>
#include <stdio.h>

#include "check.h"

#define BOOL ((tsf_dtype){TSF_TYPE_BOOL, 8, 1})
#define INT8 ((tsf_dtype){TSF_TYPE_INT, 8, 1})
#define UINT8 ((tsf_dtype){TSF_TYPE_UINT, 8, 1})
#define INT32 ((tsf_dtype){TSF_TYPE_INT, 32, 1})
#define INT64 ((tsf_dtype){TSF_TYPE_INT, 64, 1})
#define UINT64 ((tsf_dtype){TSF_TYPE_UINT, 64, 1})
#define TIME ((tsf_dtype){TSF_TYPE_TIME, 64, 1})
#define FLOAT32 ((tsf_dtype){TSF_TYPE_FLOAT, 32, 1})
#define FLOAT64 ((tsf_dtype){TSF_TYPE_FLOAT, 64, 1})

/* Holds every value of every type exactly, so comparing two is plain mathematics. */
typedef long double Number;
_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold any 64-bit integer");

typedef struct NamedType {
    const char *name;
    tsf_dtype type;
} NamedType;

/* Each count takes in the types before it: integers, then bool and floats, then complex numbers,
 * times and strings, then plain data. */
enum { INTEGER_TYPES = 8, NUMERIC_TYPES = 13, COMPARABLE_TYPES = 25, ALL_TYPES = 34 };
extern const NamedType element_types[ALL_TYPES];

typedef struct Shape {
    int rank;
    int64_t extent[TSF_MAX_RANK];
} Shape;

typedef struct Array {
    tsf_dtype type;
    Shape shape;
    int64_t count;
    uint8_t *bytes; /* from test_memory; null only if the array is absent */
} Array;

static inline size_t width_of(tsf_dtype type) {
    return (size_t)(type.bits / 8) * type.lanes;
}

static inline bool is_float_type(tsf_dtype type) {
    return (type.code == TSF_TYPE_FLOAT || type.code == TSF_TYPE_BFLOAT) && type.lanes == 1;
}

static inline bool is_integer_type(tsf_dtype type) {
    return type.code == TSF_TYPE_INT || type.code == TSF_TYPE_UINT;
}

static inline bool is_numeric_type(tsf_dtype type) {
    return is_float_type(type) || is_integer_type(type) || type.code == TSF_TYPE_BOOL;
}

/* Complex numbers and strings compare part by part. Plain data is made of bytes. */
static inline tsf_dtype part_type(tsf_dtype type) {
    if (type.code == TSF_TYPE_COMPLEX)
        return (tsf_dtype){TSF_TYPE_FLOAT, (uint8_t)(type.bits / 2), 1};
    if (type.code == TSF_TYPE_TEXT)
        return (tsf_dtype){TSF_TYPE_UINT, type.bits, 1};
    return is_numeric_type(type) || type.code == TSF_TYPE_TIME ? type : UINT8;
}

static inline int64_t part_count(tsf_dtype type) {
    if (type.code == TSF_TYPE_COMPLEX)
        return 2;
    if (type.code == TSF_TYPE_TEXT)
        return type.lanes;
    return is_numeric_type(type) || type.code == TSF_TYPE_TIME ? 1 : (int64_t)width_of(type);
}

static inline bool is_complex_type(tsf_dtype type) {
    return type.code == TSF_TYPE_COMPLEX;
}

static inline bool is_half_type(tsf_dtype type) {
    return is_float_type(type) && type.bits == 16;
}

static inline bool is_extreme(tsf_reduce reduce) {
    return reduce == TSF_REDUCE_MIN || reduce == TSF_REDUCE_MAX;
}

static inline bool types_equal(tsf_dtype a, tsf_dtype b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

static inline int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline uint8_t *element_at(const Array *array, int64_t position) {
    return array->bytes + (size_t)position * width_of(array->type);
}

static inline size_t bytes_of(const Array *array) {
    return (size_t)array->count * width_of(array->type);
}

const char *name_of_type(tsf_dtype type);

Shape vector_shape(int64_t length);
Shape shape_part(const Shape *shape, int begin, int end);
Shape shape_join(Shape front, Shape back);
Shape shape_append(Shape shape, int64_t extent);
Shape shapes_broadcast(Shape a, Shape b);
int64_t shape_count(const Shape *shape, int begin, int end);
void unravel(const Shape *shape, int64_t position, int64_t *coordinates);
int64_t ravel(const Shape *shape, const int64_t *coordinates);

/* An array seen as [outer, along, inner]. With no axis, it is all `along`. */
typedef struct Split {
    int axis; /* never negative */
    int64_t outer;
    int64_t along;
    int64_t inner;
} Split;

Split split_at(const Shape *shape, tsf_optional axis);

static inline int64_t split_position(Split split, int64_t outer, int64_t along, int64_t inner) {
    return (outer * split.along + along) * split.inner + inner;
}

Array new_array(tsf_dtype type, Shape shape); /* of zeros */
Array filled_array(tsf_dtype type, Shape shape, tsf_scalar fill);
Array copy_array(const Array *source);
Array broadcast_array(const Array *source, Shape shape);

/* The same memory, as a vector of part_type. */
Array parts_of(const Array *array);

/* Between types of numbers, real or complex. An integer type must be given 64-bit integers. */
Array converted_array(const Array *source, tsf_dtype type);

/* From a type, a shape and the elements: "float32[2,2] 1 inf nan -0". A complex number or a
 * string is written as its parts, and NaT as nan. */
Array parse_array(const char *text);

/* Reads the type and the shape alone, and returns the rest of the text. */
char *parse_form(const char *text, Array *form);

void print_array(FILE *stream, const Array *array);

void copy_element(Array *to, int64_t to_position, const Array *from, int64_t from_position);

/* These are for types of one part, but set_bits makes up an element of any width. */
uint64_t bits_at(const Array *array, int64_t position);
void set_bits(Array *array, int64_t position, uint64_t bits);
Number number_at(const Array *array, int64_t position);
void set_number(Array *array, int64_t position, Number value);

/* Of a comparable type. A NaN in any part is a NaN in all. */
Number part_at(const Array *array, int64_t position, int64_t part);

/* An integer element. A uint64 past INT64_MAX wraps. */
int64_t integer_at(const Array *array, int64_t position);

/* NaT is NaN. */
Number number_from_bits(tsf_dtype type, uint64_t bits);

/* Rounds to nearest even into a float type. An integer wraps, and must fit in 64 bits. */
uint64_t bits_from_number(tsf_dtype type, Number value);

/* `type` says how to read raw bytes. An unset scalar is 0. */
Number number_from_scalar(tsf_dtype type, tsf_scalar scalar);

#endif

/* Checking an operator's arguments, once for every device. Each function leaves a message if it
 * fails. */
#ifndef TSF_OPS_ARGUMENTS_H
#define TSF_OPS_ARGUMENTS_H

#include <inttypes.h>

#include "core/backend.h"

typedef enum Accepted {
    ACCEPT_ANY,
    ACCEPT_ORDERED,  /* real and complex numbers, times and text */
    ACCEPT_SORTABLE, /* real numbers and times */
    ACCEPT_REALS,    /* bools, integers and floats */
    ACCEPT_FLOATS,
    ACCEPT_INTEGERS,
    ACCEPT_BOOLS,
    ACCEPT_SHAPE_ONLY /* any type, and taken as contiguous with no data */
} Accepted;

/* A shape under construction, which may join two tensors' dimensions before its rank is checked. */
typedef struct Shape {
    int rank;
    int64_t dims[2 * TSF_MAX_RANK + 2];
} Shape;

typedef struct Text {
    char text[128];
} Text;

/* inputs.c */

tsf_status tsf_read_options(Call *call, void *copy, size_t size, const void *options);

/* The first input decides the call's device. */
tsf_status tsf_read_input(Call *call, const char *name, const tsf_tensor *tensor, Accepted accepted,
                          const Input **input);
tsf_status tsf_describe(Call *call, const char *name, const tsf_tensor *tensor, Accepted accepted,
                        View *view);

/* An optional bool for each item. `shape` is the items'. */
tsf_status tsf_read_where(Call *call, const tsf_tensor *tensor, const Shape *shape, bool *is_given,
                          View *view);

/* Makes a negative axis count from the end. */
tsf_status tsf_read_axis(Call *call, int64_t given, const Input *input, int *axis);

/* The dimensions [begin, end) that number an input's items: one axis, or without it, all. */
tsf_status tsf_read_item_axes(Call *call, tsf_optional axis, const Input *input, int *begin,
                              int *end);

tsf_status tsf_check_range(Call *call, const char *name, int64_t value, int64_t low, int64_t high);
tsf_status tsf_read_skip(Call *call, int32_t out_of_range, bool *skip);
tsf_status tsf_read_reduce(Call *call, int32_t given, tsf_reduce last, const Input *terms,
                           tsf_reduce *reduce);
tsf_status tsf_check_reserved(Call *call, int32_t reserved);
/* Refuses `.option = 3`, which C stores in `is_set`. Every optional field needs this. */
tsf_status tsf_check_optional(Call *call, const char *name, tsf_optional option);
tsf_status tsf_check_rank(Call *call, const Input *input, int rank);
tsf_status tsf_check_has_axis(Call *call, const Input *input);
tsf_status tsf_check_shape(Call *call, const char *name, const Layout *layout, const Shape *shape);
tsf_status tsf_check_type(Call *call, const char *name, tsf_dtype type, tsf_dtype expected);

/* messages.c */

Text tsf_shape_text(const int64_t *dims, int rank);

/* The value that the call's fault found in `input`. */
Text tsf_fault_value_text(const Call *call, const Input *input);

/* Write the message for the call's fault: a bad offset into, or a bad index among, `length` items.
 * `things` is the message's noun for the items. */
void tsf_explain_offset(Call *call, const Input *offsets, int64_t length, const char *things);
void tsf_explain_index(Call *call, const Input *indices, int64_t length, const char *things);

/* broadcast.c */

/* False if the two do not broadcast together. */
bool tsf_broadcast_shapes(const Layout *a, const Layout *b, Shape *shape);

/* Repeats `source` to an addressable shape, and collapses it. False if it does not broadcast. */
bool tsf_broadcast_view(View *view, const View *source, const Shape *shape);

/* Sets `copy` to the layout of a contiguous copy of `source` in scratch, and `copied` to the
 * elements to copy. Broadcast dimensions stay broadcast, except with a workspace or in its query,
 * whose size must hold for any strides. */
void tsf_plan_copy(const Call *call, const Layout *source, Layout *copy, Layout *copied);

/* outputs.c. Add each output, with OPEN_LENGTH for a dimension that depends on the data, and then
 * settle them together. `*result` is null for an output that is not wanted. */

tsf_status tsf_add_result(Call *call, const char *name, tsf_output sink, tsf_dtype type,
                          const Shape *shape, Result **result);
tsf_status tsf_add_index_result(Call *call, const char *name, tsf_output sink, int64_t largest,
                                const Shape *shape, Result **result);

/* Decides the capacity (OPEN_LENGTH if exact-size) and the index type, and checks the buffers. */
tsf_status tsf_settle_sized_results(Call *call, tsf_optional size, tsf_dtype index_dtype,
                                    int64_t *capacity);

/* The same, for an operator with no open dimension. */
tsf_status tsf_settle_results(Call *call, tsf_dtype index_dtype);

/* For an operator that has one output, and so nothing to do without it. */
tsf_status tsf_check_wanted(Call *call, const Result *result, const char *name);

#define NO_INDEX_TYPE ((tsf_dtype){0, 0, 0})

static inline bool is_complex(tsf_dtype type) {
    return type.code == TSF_TYPE_COMPLEX && type.lanes == 1 &&
           (type.bits == 32 || type.bits == 64 || type.bits == 128);
}

static inline bool is_real(Element element) {
    return element.kind != KIND_PLAIN && element.kind != KIND_TIME;
}

/* Real numbers of any two types can be compared. Otherwise `input` needs the type of `other`. */
static inline tsf_status check_comparable(Call *call, const Input *input, const Input *other) {
    const bool are_real = is_real(input->view.element) && is_real(other->view.element);
    return are_real ? TSF_OK : tsf_check_type(call, input->name, input->type, other->type);
}

static inline void shape_append(Shape *shape, int64_t extent) {
    shape->dims[shape->rank++] = extent;
}

static inline void shape_extend(Shape *shape, const Layout *layout, int begin, int end) {
    for (int axis = begin; axis < end; axis++)
        shape_append(shape, layout->shape[axis]);
}

/* Sets `shape` to the first `rank` dimensions of `layout`, and returns it. */
static inline Shape *shape_prefix(Shape *shape, const Layout *layout, int rank) {
    shape->rank = 0;
    shape_extend(shape, layout, 0, rank);
    return shape;
}

static inline Shape *shape_scalar(Shape *shape) {
    shape->rank = 0;
    return shape;
}

static inline Shape *shape_vector(Shape *shape, int64_t length) {
    shape_append(shape_scalar(shape), length);
    return shape;
}

/* The shape of `layout` with dimensions [begin, end) replaced by one that depends on the data. */
static inline Shape *shape_opened(Shape *shape, const Layout *layout, int begin, int end) {
    shape_append(shape_prefix(shape, layout, begin), OPEN_LENGTH);
    shape_extend(shape, layout, end, layout->rank);
    return shape;
}

static inline int64_t extent_product(const Layout *layout, int begin, int end) {
    int64_t product = 1;
    for (int axis = begin; axis < end; axis++)
        product *= layout->shape[axis];
    return product;
}

#endif

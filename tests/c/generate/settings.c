/* Draws operators, types, shapes and options. */
#include <math.h>
#include <string.h>

#include "device.h"
#include "generate/generate.h"

Case choose_case(Choices *choices, Family family) {
    Case call = {.op = (Operator)choose_between(choices, (int)family.first, (int)family.last)};
    /* unique has far more options and strategies than the rest of its family. */
    if (family.first == OP_UNIQUE && choose_one_in(choices, 3))
        call.op = OP_UNIQUE;
    if (call.op <= SELECT_FAMILY.last)
        choose_select(choices, &call);
    else if (call.op <= DEDUPE_FAMILY.last)
        choose_dedupe(choices, &call);
    else if (call.op <= GATHER_FAMILY.last)
        choose_addressed(choices, &call);
    else if (call.op <= SEGMENT_FAMILY.last)
        choose_segmented(choices, &call);
    else if (call.op <= SOFTMAX_FAMILY.last)
        choose_softmax(choices, &call);
    else
        choose_sort(choices, &call);
    return call;
}

static bool is_on_cpu(void) {
    return test_device()->device.device_type == TSF_DEVICE_CPU;
}

tsf_dtype choose_type(Choices *choices, int count) {
    for (;;) {
        if (count <= NUMERIC_TYPES || !choose_one_in(choices, 3))
            return element_types[choose_below(choices, lesser(count, NUMERIC_TYPES))].type;
        /* There are many strings in the list, but only one time. */
        const tsf_dtype type =
            choose_one_in(choices, 6)
                ? TIME
                : element_types[choose_between(choices, NUMERIC_TYPES, count - 1)].type;
        if (type.code < TSF_TYPE_TIME || is_on_cpu())
            return type;
    }
}

bool moves_freely(tsf_dtype type) {
    return is_on_cpu() || 16 % width_of(type) == 0;
}

tsf_dtype choose_reducible_type(Choices *choices) {
    /* Floats have the most to go wrong. */
    const bool wants_floats = choose_one_in(choices, 3);
    for (;;) {
        const tsf_dtype type = choose_type(choices, COMPARABLE_TYPES);
        if (wants_floats ? is_float_type(type) : type.code != TSF_TYPE_TEXT)
            return type;
    }
}

tsf_reduce choose_reduce(Choices *choices, tsf_dtype type) {
    if (is_complex_type(type))
        return choose_one_in(choices, 2) ? TSF_REDUCE_ADD : TSF_REDUCE_MEAN;
    if (type.code == TSF_TYPE_TIME && choose_one_in(choices, 3))
        return TSF_REDUCE_ADD;
    return (tsf_reduce)choose_between(choices,
                                      type.code == TSF_TYPE_TIME ? TSF_REDUCE_MIN : TSF_REDUCE_ADD,
                                      is_float_type(type) ? TSF_REDUCE_MEAN : TSF_REDUCE_MAX);
}

tsf_dtype choose_index_type(Choices *choices) {
    const tsf_dtype types[] = {{0}, INT32, INT64};
    return CHOOSE_FROM(choices, types);
}

tsf_dtype choose_type_holding(Choices *choices, int64_t value) {
    const tsf_dtype type = choose_type(choices, INTEGER_TYPES);
    return number_from_bits(type, (uint64_t)value) == value ? type : INT64;
}

int choose_rank(Choices *choices, int least, int most) {
    if (choose_one_in(choices, 30))
        return choose_one_in(choices, 3) ? most : choose_between(choices, least, most);
    static const int usual[] = {1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 0};
    const int rank = CHOOSE_FROM(choices, usual);
    return (int)lesser(greater(rank, least), most);
}

Shape choose_shape(Choices *choices, int rank, int64_t count) {
    Shape shape = {.rank = rank};
    const int start = choose_between(choices, 0, rank - 1);
    for (int i = 0; i < rank; i++) {
        int64_t extent = greater(count, 1);
        if (i < rank - 1)
            extent =
                choose_magnitude(choices, choose_one_in(choices, 2) ? lesser(count, 4) : count);
        shape.extent[(start + i) % rank] = extent;
        count /= extent;
    }
    while (rank && choose_one_in(choices, 20))
        shape.extent[choose_below(choices, rank)] = 0;
    return shape;
}

Shape choose_shape_broadcasting_to(Choices *choices, Shape shape) {
    if (!choose_one_in(choices, 3))
        return shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (choose_one_in(choices, 3))
            shape.extent[axis] = 1;
    return shape_part(&shape, (int)choose_magnitude(choices, shape.rank + 1) - 1, shape.rank);
}

tsf_optional choose_axis(Choices *choices, int rank) {
    return tsf_some(choose_between(choices, -rank, rank - 1));
}

tsf_optional choose_size(Choices *choices, int64_t most) {
    switch (choose_below(choices, 8)) {
    case 0:
        return tsf_some(choose_magnitude(choices, most) - 1);
    case 1:
        return tsf_some(choose_below(choices, most + 3));
    case 2:
        return tsf_some(most / 2);
    case 3:
        return tsf_some(most + choose_below(choices, 2));
    default:
        return (tsf_optional){0};
    }
}

tsf_scalar choose_scalar_of(Choices *choices, const Array *array, int64_t position) {
    tsf_scalar scalar = {.kind = TSF_SCALAR_BYTES};
    const size_t width = width_of(array->type);
    if (width > sizeof scalar.as.bytes || choose_one_in(choices, 3)) {
        scalar.kind = TSF_SCALAR_ADDRESS;
        scalar.as.address = memcpy(test_memory(1, width), element_at(array, position), width);
    } else {
        memcpy(scalar.as.bytes, element_at(array, position), width);
    }
    return scalar;
}

tsf_scalar choose_fill(Choices *choices, tsf_dtype type) {
    if (choose_one_in(choices, 3))
        return (tsf_scalar){0};
    const bool takes_numbers =
        is_numeric_type(type) || is_complex_type(type) || type.code == TSF_TYPE_TIME;
    if (!takes_numbers || choose_one_in(choices, 3)) {
        Array element = new_array(type, (Shape){0});
        set_bits(&element, 0, moves_freely(type) ? choose_bits(choices) : 0);
        return choose_scalar_of(choices, &element, 0);
    }
    if (is_float_type(part_type(type))) {
        const uint64_t bits = choose_bits(choices);
        if (choose_one_in(choices, 3))
            return choose_one_in(choices, 2) ? tsf_signed((int64_t)bits) : tsf_unsigned(bits);
        return tsf_real(ldexp((double)(int64_t)bits, choose_between(choices, -220, 80)));
    }
    if (type.code == TSF_TYPE_UINT && choose_one_in(choices, 4))
        return tsf_signed(-1);
    const Number value = number_from_bits(type.code == TSF_TYPE_TIME ? INT64 : type,
                                          choose_edge_bits(choices, type));
    return value < 0 ? tsf_signed((int64_t)value) : tsf_unsigned((uint64_t)value);
}

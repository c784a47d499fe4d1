/* Turns the arguments that are not arrays into C values. Whether a value makes sense is for the
 * library to say; the checks here are for what its structs cannot express. */
#include "dtypes.h"
#include "invocation.h"

#include <string.h>

typedef struct Reading {
    const Invocation *call;
    Parameter parameter;
    PyObject *argument;
    void *field;
} Reading;

/* In the order of the library's enumerations. TSF_REDUCE_NONE is spelled None. */
static const char *const *const CHOICES[PARAMETER_COUNT] = {
    [ARG_MODE] = (const char *const[]){"ne", "eq", "lt", "le", "gt", "ge", NULL},
    [ARG_ORDER] = (const char *const[]){"sorted", "first", "consecutive", NULL},
    [ARG_OUT_OF_RANGE] = (const char *const[]){"error", "skip", NULL},
    [ARG_REDUCE] = (const char *const[]){"", "add", "mul", "min", "max", "mean", NULL},
};

static bool refuse(Reading at, PyObject *exception, const char *wanted) {
    return FAIL(exception, "%U must be %s, not %.200R", parameter_name(at.parameter), wanted,
                at.argument);
}

/* Puts a failed conversion into our words, unless it failed for some reason of its own. */
static bool refuse_conversion(Reading at, const char *wanted) {
    const bool overflowed = PyErr_ExceptionMatches(PyExc_OverflowError);
    if (!overflowed && !PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyErr_Clear();
    return refuse(at, overflowed ? PyExc_ValueError : PyExc_TypeError, wanted);
}

static bool read_flag(Reading at) {
    const int truth = PyObject_IsTrue(at.argument);
    *(bool *)at.field = truth > 0;
    return truth >= 0;
}

/* For a flag whose default is true. */
static bool read_opposite(Reading at) {
    const int falsehood = PyObject_Not(at.argument);
    *(bool *)at.field = falsehood > 0;
    return falsehood >= 0;
}

static bool read_optional_flag(Reading at) {
    const int truth = PyObject_IsTrue(at.argument);
    *(tsf_optional *)at.field = tsf_some(truth);
    return truth >= 0;
}

static bool read_integer(Reading at) {
    const long long value = PyLong_AsLongLong(at.argument);
    if (value == -1 && PyErr_Occurred())
        return refuse_conversion(at, "an integer of at most 64 bits");
    *(tsf_optional *)at.field = tsf_some(value);
    return true;
}

static bool read_small_integer(Reading at) {
    if (!read_integer(at))
        return false;
    const int64_t value = ((tsf_optional *)at.field)->value;
    return (value >= INT32_MIN && value <= INT32_MAX) ||
           refuse(at, PyExc_ValueError, "within the rank");
}

static bool read_real(Reading at) {
    const double value = PyFloat_AsDouble(at.argument);
    *(double *)at.field = value;
    return value != -1.0 || !PyErr_Occurred() || refuse_conversion(at, "a real number");
}

static bool read_choice(Reading at) {
    const char *const *choices = CHOICES[at.parameter];
    const int first = *choices[0] ? 0 : 1;
    for (int i = first; choices[i] && PyUnicode_Check(at.argument); i++) {
        if (PyUnicode_CompareWithASCIIString(at.argument, choices[i]) == 0) {
            *(int32_t *)at.field = i;
            return true;
        }
    }
    char wanted[128] = "one of";
    for (int i = first; choices[i]; i++) {
        const size_t used = strlen(wanted);
        PyOS_snprintf(wanted + used, sizeof wanted - used, "%s '%s'", i > first ? "," : "",
                      choices[i]);
    }
    return refuse(at, PyExc_ValueError, wanted);
}

static int bits_of_index_type(PyObject *name) {
    if (PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, "int32") == 0)
        return 32;
    return PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, "int64") == 0 ? 64 : 0;
}

static int bits_of_numpy_index_type(PyObject *type) {
    if (type == (PyObject *)&PyInt32ArrType_Type)
        return 32;
    return type == (PyObject *)&PyInt64ArrType_Type ? 64 : 0;
}

static bool read_index_type(Reading at) {
    int bits = bits_of_index_type(at.argument) + bits_of_numpy_index_type(at.argument);
    if (!bits) {
        PyObject *name = PyObject_CallFunctionObjArgs(bridge.type_name, at.argument, NULL);
        if (!name)
            return refuse_conversion(at, "int32 or int64");
        bits = bits_of_index_type(name);
        Py_DECREF(name);
    }
    if (!bits)
        return refuse(at, PyExc_TypeError, "int32 or int64");
    if (bits == 64 && at.call->lacks_int64)
        return refuse(at, PyExc_ValueError, "int32 while jax_enable_x64 is off");
    *(tsf_dtype *)at.field = (tsf_dtype){TSF_TYPE_INT, (uint8_t)bits, 1};
    return true;
}

/* False, with no exception, unless `value` is a float or an integer of 64 bits. */
static bool take_number(PyObject *value, tsf_scalar *scalar) {
    if (PyFloat_Check(value)) {
        *scalar = tsf_real(PyFloat_AsDouble(value));
        return true;
    }
    if (!PyLong_Check(value))
        return false;
    int overflow = 0;
    *scalar = tsf_signed(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (!overflow)
        return true;
    *scalar = tsf_unsigned(PyLong_AsUnsignedLongLong(value));
    const bool fits = !PyErr_Occurred();
    PyErr_Clear();
    return fits;
}

static bool take_bytes(PyObject *value, tsf_scalar *scalar) {
    *scalar = (tsf_scalar){.kind = TSF_SCALAR_BYTES};
    if (!PyBytes_Check(value) || PyBytes_Size(value) > (Py_ssize_t)sizeof scalar->as.bytes)
        return false;
    memcpy(scalar->as.bytes, PyBytes_AsString(value), (size_t)PyBytes_Size(value));
    return true;
}

/* The array whose type the scalar takes, or PARAMETER_COUNT if it fills coordinates. */
static Parameter array_for_scalar(Reading at) {
    if (at.parameter == ARG_VALUE)
        return ARG_MASK;
    return at.call->callable->function->traits & RETURNS_DATA ? at.call->data : PARAMETER_COUNT;
}

/* Whether the library can put a number into the type. */
static bool takes_numbers(tsf_dtype type) {
    enum { FLOAT8_E8M0 = 14 };
    return type.code != TSF_TYPE_OPAQUE && type.code != FLOAT8_E8M0;
}

static bool read_scalar(Reading at) {
    if (at.parameter == ARG_PAD && tensor_of(at.call, ARG_PAD))
        return true;
    const Parameter array = array_for_scalar(at);
    const bool is_index = array == PARAMETER_COUNT;
    const bool is_moved = !is_index && at.parameter != ARG_VALUE;
    const bool needs_bytes = is_moved && !takes_numbers(tensor_of(at.call, array)->dtype);
    if (!needs_bytes && take_number(at.argument, at.field))
        return true;

    PyObject *type = is_index ? PyUnicode_FromString("int64") : operand_type(at.call, array);
    if (!type)
        return false;
    PyObject *name = parameter_name(at.parameter);
    PyObject *plain =
        needs_bytes
            ? PyObject_CallFunctionObjArgs(bridge.element_bytes, at.argument, name, type, NULL)
            : PyObject_CallFunctionObjArgs(bridge.plain_scalar, at.argument, name, type,
                                           is_moved ? Py_True : Py_False, NULL);
    const bool taken = plain && (take_number(plain, at.field) || take_bytes(plain, at.field) ||
                                 refuse(at, PyExc_TypeError, "a scalar"));
    Py_DECREF(type);
    Py_XDECREF(plain);
    return taken;
}

static bool take_lengths(Reading at, PyObject *lengths) {
    Dimensions *shape = at.field;
    if (PyTuple_Size(lengths) > TSF_MAX_RANK)
        return FAIL(PyExc_ValueError, "shape has rank %zd, but the most is %d",
                    PyTuple_Size(lengths), TSF_MAX_RANK);
    shape->rank = (int)PyTuple_Size(lengths);
    for (int i = 0; i < shape->rank; i++) {
        shape->lengths[i] = PyLong_AsLongLong(PyTuple_GetItem(lengths, i));
        if (shape->lengths[i] == -1 && PyErr_Occurred())
            return refuse_conversion(at, "a sequence of integers of at most 64 bits");
    }
    return true;
}

static bool is_tuple_of_ints(PyObject *value) {
    bool all = PyTuple_Check(value);
    for (Py_ssize_t i = 0; all && i < PyTuple_Size(value); i++)
        all = PyLong_Check(PyTuple_GetItem(value, i));
    return all;
}

static bool read_shape(Reading at) {
    if (is_tuple_of_ints(at.argument))
        return take_lengths(at, at.argument);
    PyObject *lengths = PyObject_CallFunctionObjArgs(bridge.dimensions, at.argument, NULL);
    const bool taken = lengths && take_lengths(at, lengths);
    Py_XDECREF(lengths);
    return taken;
}

static const struct {
    bool (*read)(Reading at);
    size_t field;
} READERS[PARAMETER_COUNT] = {
    [ARG_AXIS] = {read_small_integer, offsetof(Options, axis)},
    [ARG_BATCH_DIMS] = {read_small_integer, offsetof(Options, batch_dims)},
    [ARG_DETERMINISTIC] = {read_opposite, offsetof(Options, any_order)},
    [ARG_EPS] = {read_real, offsetof(Options, eps)},
    [ARG_EQUAL_NAN] = {read_opposite, offsetof(Options, distinct_nan)},
    [ARG_FILL] = {read_scalar, offsetof(Options, fill)},
    [ARG_INCLUDE_BASE] = {read_optional_flag, offsetof(Options, include_base)},
    [ARG_INDEX_DTYPE] = {read_index_type, offsetof(Options, index_dtype)},
    [ARG_INVERT] = {read_flag, offsetof(Options, invert)},
    [ARG_MODE] = {read_choice, offsetof(Options, mode)},
    [ARG_ORDER] = {read_choice, offsetof(Options, order)},
    [ARG_OUT_OF_RANGE] = {read_choice, offsetof(Options, out_of_range)},
    [ARG_PAD] = {read_scalar, offsetof(Options, fill)},
    [ARG_REDUCE] = {read_choice, offsetof(Options, reduce)},
    [ARG_RETURN_COUNTS] = {read_flag, offsetof(Options, return_counts)},
    [ARG_RETURN_INDEX] = {read_flag, offsetof(Options, return_index)},
    [ARG_RETURN_INVERSE] = {read_flag, offsetof(Options, return_inverse)},
    [ARG_RETURN_TOTAL] = {read_flag, offsetof(Options, return_total)},
    [ARG_ROWS] = {read_flag, offsetof(Options, rows)},
    [ARG_SHAPE] = {read_shape, offsetof(Options, shape)},
    [ARG_SIZE] = {read_integer, offsetof(Options, size)},
    [ARG_VALIDATE] = {read_opposite, offsetof(Options, any_order)},
    [ARG_VALUE] = {read_scalar, offsetof(Options, value)},
    [ARG_WRAP_NEGATIVE] = {read_flag, offsetof(Options, wrap_negative)},
};

/* By the data's own framework, so that a gradient follows. */
static bool flatten_data(Invocation *call) {
    PyObject **given = call->arguments.of;
    call->flat_data = PyObject_CallFunctionObjArgs(bridge.flattened, given[ARG_DATA], NULL);
    given[ARG_DATA] = call->flat_data;
    given[ARG_AXIS] = NULL;
    return call->flat_data != NULL;
}

bool options_read_target(Invocation *call) {
    PyObject *const *given = call->arguments.of;
    if (given[ARG_AXIS] == Py_None && (call->callable->function->traits & FLATTENS))
        return flatten_data(call);
    if (!given[ARG_UPDATES])
        return true;
    if (!given[ARG_BASE] == !given[ARG_SHAPE])
        return FAIL(PyExc_ValueError, "give exactly one of shape and base");
    if (given[ARG_INPLACE] &&
        !read_flag((Reading){call, ARG_INPLACE, given[ARG_INPLACE], &call->options.inplace}))
        return false;
    return given[ARG_BASE] || !call->options.inplace ||
           FAIL(PyExc_ValueError, "inplace needs a base");
}

bool options_read(Invocation *call) {
    if (call->lacks_int64)
        call->options.index_dtype = (tsf_dtype){TSF_TYPE_INT, 32, 1};
    const Signature *signature = &call->callable->signature;
    for (int i = 0; i < signature->count; i++) {
        const Parameter parameter = signature->parameters[i];
        const Reading at = {call, parameter, call->arguments.of[parameter],
                            (char *)&call->options + READERS[parameter].field};
        if (at.argument && READERS[parameter].read && !READERS[parameter].read(at))
            return false;
    }
    return true;
}

/* Turns the arguments that are not arrays into C values. Whether a value makes sense is for the
 * library to say; the checks here are for what its structs cannot express. */
#include "invocation.h"

#include <string.h>

typedef struct Reading {
    Invocation *call;
    Parameter parameter;
    PyObject *argument;
    void *field;
} Reading;

static bool refuse(Reading at, PyObject *exception, const char *wanted) {
    return FAIL(exception, "%U must be %s, not %.200R", parameters[at.parameter].name, wanted,
                at.argument);
}

/* Puts a failed conversion into our terms, unless it failed for some reason of its own. */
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

static bool read_dimension(Reading at) {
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

static bool is_text(PyObject *value, const char *text) {
    return PyUnicode_Check(value) && PyUnicode_CompareWithASCIIString(value, text) == 0;
}

#define AS_ALIAS(alias, choice) {alias, choice},
static const struct {
    const char *alias, *choice;
} ALIASES[] = {CHOICE_ALIASES(AS_ALIAS)};

/* Null if it has none. */
static const char *alias_of(const char *choice) {
    for (size_t i = 0; i < sizeof ALIASES / sizeof *ALIASES; i++)
        if (strcmp(ALIASES[i].choice, choice) == 0)
            return ALIASES[i].alias;
    return NULL;
}

static bool names_choice(Reading at, const char *choice) {
    return is_text(at.argument, choice) ||
           (alias_of(choice) && is_text(at.argument, alias_of(choice)));
}

static void append_name(char *text, size_t size, const char *separator, const char *name) {
    const size_t used = strlen(text);
    PyOS_snprintf(text + used, size - used, "%s '%s'", separator, name);
}

static bool read_choice(Reading at) {
    const char *const *choices = parameters[at.parameter].choices;
    const int first = *choices[0] ? 0 : 1;
    const bool is_scatters = at.parameter == ARG_REDUCE && at.call->arguments[ARG_UPDATES];
    const int end = is_scatters ? TSF_REDUCE_COUNT : INT_MAX;
    for (int i = first; i < end && choices[i]; i++) {
        if (names_choice(at, choices[i])) {
            *(int32_t *)at.field = i;
            return true;
        }
    }
    char wanted[256] = "one of";
    for (int i = first; i < end && choices[i]; i++) {
        append_name(wanted, sizeof wanted, i > first ? "," : "", choices[i]);
        if (alias_of(choices[i]))
            append_name(wanted, sizeof wanted, ",", alias_of(choices[i]));
    }
    return refuse(at, PyExc_ValueError, wanted);
}

static bool read_type(Reading at) {
    tsf_dtype *type = at.field;
    PyObject *pair =
        PyObject_CallFunction(bridge.number_type, "Oi", at.argument, !at.call->lacks_int64);
    const bool is_read = pair && PyArg_ParseTuple(pair, "bb", &type->code, &type->bits);
    Py_XDECREF(pair);
    type->lanes = 1;
    return is_read || refuse_conversion(at, "a type of numbers");
}

/* Zero unless it is a NumPy class or a plain name. */
static int bits_of_index_type(PyObject *type) {
    if (type == (PyObject *)&PyInt32ArrType_Type || is_text(type, "int32"))
        return 32;
    return type == (PyObject *)&PyInt64ArrType_Type || is_text(type, "int64") ? 64 : 0;
}

static bool read_index_type(Reading at) {
    int bits = bits_of_index_type(at.argument);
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

static bool take_lengths(Reading at, PyObject *lengths, const char *wanted) {
    Shape *shape = at.field;
    if (PyTuple_Size(lengths) > TSF_MAX_RANK)
        return FAIL(PyExc_ValueError, "shape has rank %zd, but the most is %d",
                    PyTuple_Size(lengths), TSF_MAX_RANK);
    shape->is_set = true;
    shape->rank = (int)PyTuple_Size(lengths);
    for (int i = 0; i < shape->rank; i++) {
        shape->lengths[i] = PyLong_AsLongLong(PyTuple_GetItem(lengths, i));
        if (shape->lengths[i] == -1 && PyErr_Occurred())
            return refuse_conversion(at, wanted);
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
    const char *wanted = "a sequence of integers of at most 64 bits";
    if (is_tuple_of_ints(at.argument))
        return take_lengths(at, at.argument, wanted);
    PyObject *lengths = PyObject_CallFunctionObjArgs(bridge.dimensions, at.argument, NULL);
    const bool taken = lengths && take_lengths(at, lengths, wanted);
    Py_XDECREF(lengths);
    return taken;
}

static bool read_axes(Reading at) {
    const bool is_several = PyTuple_Check(at.argument) || PyList_Check(at.argument);
    if (is_several && PySequence_Size(at.argument) > TSF_MAX_RANK)
        return refuse(at, PyExc_ValueError, "no longer than the rank");
    PyObject *axes = is_several ? PySequence_Tuple(at.argument) : PyTuple_Pack(1, at.argument);
    const bool taken = axes && take_lengths(at, axes, "an integer or a tuple of integers");
    Py_XDECREF(axes);
    return taken;
}

static bool read_table(Reading at) {
    struct Table **table = (struct Table **)at.field;
    *table = PyCapsule_GetPointer(at.argument, TABLE_CAPSULE);
    return *table != NULL;
}

static bool read_scalar(Reading at) {
    const bool is_array = at.parameter < ARRAY_PARAMETER_COUNT && tensor_of(at.call, at.parameter);
    return is_array || scalar_read(at.call, at.parameter, at.field);
}

/* Null for the kinds that are always arrays. */
#define AS_READER(kind, type, reader) [KIND_##kind] = (reader),
static bool (*const READERS[])(Reading at) = {[KIND_PAD] = read_scalar, OPTION_KINDS(AS_READER)};

/* To NumPy, the arrays of `x[i, j]` are the coordinates' columns. As a list, they would be rows. */
static bool refuse_tuple_of_arrays(PyObject *indices) {
    for (Py_ssize_t i = 0; PyTuple_Check(indices) && i < PyTuple_Size(indices); i++) {
        PyObject *item = PyTuple_GetItem(indices, i);
        if (PyTuple_Check(item) || PyList_Check(item) || PyLong_Check(item))
            continue;
        if (PyObject_Size(item) >= 0)
            return FAIL(
                PyExc_TypeError,
                "indices is a tuple of arrays; to index as x[i, j] does, give stack([i, j], -1)");
        if (!PyErr_ExceptionMatches(PyExc_TypeError))
            return false;
        PyErr_Clear();
    }
    return true;
}

static bool count_segments(Invocation *call) {
    PyObject **given = call->arguments;
    PyObject **count = &given[call->arrays == set_of(ARG_IDS) ? ARG_NUM_GROUPS : ARG_NUM_SEGMENTS];
    if (*count || given[ARG_OFFSETS] || given[ARG_PLAN])
        return true;
    *count = call->segment_count =
        PyObject_CallFunctionObjArgs(bridge.count_ids, given[ARG_IDS], NULL);
    return *count != NULL;
}

bool options_read_first(Invocation *call) {
    PyObject **given = call->arguments;
    if (has_trait(call, TAKES_COORDINATES) && !refuse_tuple_of_arrays(given[ARG_INDICES]))
        return false;
    if (given[ARG_IDS] && !count_segments(call))
        return false;
    call->options.flatten =
        (given[ARG_AXIS] ? given[ARG_AXIS] == Py_None && has_trait(call, FLATTENS)
                         : has_trait(call, FLAT_BY_DEFAULT));
    if (call->options.flatten)
        given[ARG_AXIS] = NULL;
    if (!given[ARG_UPDATES])
        return true;
    if (!given[ARG_BASE] == !given[ARG_SHAPE])
        return FAIL(PyExc_ValueError, "give exactly one of shape and base");
    if (given[ARG_INPLACE] &&
        !read_flag((Reading){call, ARG_INPLACE, given[ARG_INPLACE], &call->options.inplace}))
        return false;
    if (given[ARG_OUT] && call->options.inplace)
        return FAIL(PyExc_ValueError, "give either out or inplace, not both");
    return given[ARG_BASE] || !call->options.inplace ||
           FAIL(PyExc_ValueError, "inplace needs a base");
}

/* To the library a record is plain bytes, so its default fill would make each time in it 1970. */
static bool default_record_fill(Invocation *call) {
    PyObject *data = call->sources[call->data];
    if (call->arguments[ARG_FILL] || !data || !PyArray_Check(data) ||
        PyArray_TYPE((PyArrayObject *)data) != NPY_VOID)
        return true;
    call->wide_fill =
        PyObject_CallFunction(bridge.blank_record, "N", operand_type(call, call->data));
    if (call->wide_fill && call->wide_fill != Py_None)
        call->options.fill = (tsf_scalar){.kind = TSF_SCALAR_ADDRESS,
                                          .as.address = PyBytes_AsString(call->wide_fill)};
    return call->wide_fill != NULL;
}

/* The library cannot tell a date from a duration. */
static bool refuse_sum_of_dates(const Invocation *call) {
    PyObject *data = call->sources[call->data];
    return call->options.reduce != TSF_REDUCE_ADD || !PyArray_Check(data) ||
           PyArray_TYPE((PyArrayObject *)data) != NPY_DATETIME ||
           FAIL(PyExc_TypeError, "%U has type %S, but a sum needs numbers or durations",
                parameters[call->data].name, PyArray_DESCR((PyArrayObject *)data));
}

bool options_read(Invocation *call) {
    if (has_trait(call, ADDS_BY_DEFAULT))
        call->options.reduce = TSF_REDUCE_ADD;
    if (call->lacks_int64)
        call->options.index_dtype = (tsf_dtype){TSF_TYPE_INT, 32, 1};
    const Signature *signature = &call->callable->signature;
    for (int i = 0; i < signature->count; i++) {
        const Parameter parameter = signature->parameters[i];
        const ParameterInfo *info = &parameters[parameter];
        if (!call->arguments[parameter] || !READERS[info->kind])
            continue;
        const Reading at = {call, parameter, call->arguments[parameter],
                            (char *)&call->options + info->field};
        if (!READERS[info->kind](at))
            return false;
    }
    return refuse_sum_of_dates(call) && default_record_fill(call);
}

/* Gets hold of a call's arrays, and of its data's framework. _frameworks/operands.py turns anything
 * that is not a NumPy array into one, or into a DLPack capsule. */
#include "torch.h"

/* The type that a list takes if its values fit: the data's, or for weights the result's. */
static PyObject *list_type(const Invocation *call, Parameter parameter) {
    PyObject *dtype = call->arguments[ARG_DTYPE];
    PyObject *out = call->arguments[ARG_OUT];
    if (parameter == call->data || !shares_data_type(parameter))
        return Py_NewRef(Py_None);
    if (parameter != ARG_WEIGHTS || !(dtype || out))
        return operand_type(call, call->data);
    return PyObject_CallFunction(bridge.weight_type, "OOi", dtype ? dtype : Py_None,
                                 out ? out : Py_None, call->lacks_int64);
}

static PyObject *exported(const Invocation *call, Parameter parameter, PyObject *value) {
    PyObject *type = list_type(call, parameter);
    PyObject *use = type ? PyLong_FromLong(use_of(call, parameter)) : NULL;
    PyObject *source =
        use ? PyObject_CallFunctionObjArgs(bridge.export, value, parameters[parameter].name,
                                           parameters[parameter].kind_name, use,
                                           call->framework ? call->framework : Py_None, type, NULL)
            : NULL;
    Py_XDECREF(type);
    Py_XDECREF(use);
    return source;
}

static PyObject *exported_keys(Invocation *call, PyObject *value, bool must_cast) {
    PyObject *rows = call->arguments[ARG_ROWS];
    PyObject *answer = PyObject_CallFunction(
        bridge.lookup_keys, "ONOOi", value, operand_type(call, call->data),
        call->framework ? call->framework : Py_None, rows ? rows : Py_False, must_cast);
    PyObject *keys = NULL, *source = NULL;
    if (answer && PyArg_ParseTuple(answer, "OL", &keys, &call->skipped_keys))
        source = PyArray_Check(keys) || PyCapsule_CheckExact(keys) ? Py_NewRef(keys)
                                                                   : exported(call, ARG_KEYS, keys);
    Py_XDECREF(answer);
    return source;
}

static bool has_data_type(const Invocation *call, Parameter parameter) {
    PyObject *data = call->sources[call->data];
    PyObject *other = call->sources[parameter];
    if (PyArray_Check(data) && PyArray_Check(other))
        return PyArray_EquivArrTypes((PyArrayObject *)data, (PyArrayObject *)other);
    const tsf_dtype wanted = tensor_of(call, call->data)->dtype;
    const tsf_dtype given = tensor_of(call, parameter)->dtype;
    return wanted.code == given.code && wanted.bits == given.bits && wanted.lanes == given.lanes;
}

static bool is_out_for_counts(const Invocation *call, Parameter parameter) {
    PyObject *reduce = call->arguments[ARG_REDUCE];
    return parameter == ARG_OUT && reduce && PyUnicode_Check(reduce) &&
           PyUnicode_CompareWithASCIIString(reduce, "count") == 0;
}

/* The library reconciles real types itself. To it, though, days and seconds are alike. */
static bool needs_adapting(const Invocation *call, Parameter parameter) {
    if (!shares_data_type(parameter) || !is_on_cpu(tensor_of(call, parameter)))
        return false;
    const tsf_dtype wanted = tensor_of(call, call->data)->dtype;
    const tsf_dtype given = tensor_of(call, parameter)->dtype;
    const bool is_key = parameters[parameter].kind == KIND_KEYS;
    if (is_key && wanted.code == TSF_TYPE_OPAQUE)
        return false; /* the library has more to say about that */
    const bool has_complex = wanted.code == TSF_TYPE_COMPLEX || given.code == TSF_TYPE_COMPLEX;
    return (dtype_is_numpy_only(wanted) || dtype_is_numpy_only(given) || (is_key && has_complex)) &&
           !has_data_type(call, parameter) && !is_out_for_counts(call, parameter);
}

static bool adapt(Invocation *call, Parameter parameter) {
    const ParameterInfo *info = &parameters[parameter];
    PyObject **source = &call->sources[parameter];
    PyObject *adapted = NULL;
    if (parameter == ARG_X2)
        adapted =
            PyObject_CallFunction(bridge.fit_sought, "ONO", *source, operand_type(call, call->data),
                                  call->arguments[ARG_SIDE] ? call->arguments[ARG_SIDE] : Py_None);
    else if (parameter != ARG_KEYS)
        adapted =
            PyObject_CallFunction(bridge.widen, "OOON", *source, info->name,
                                  parameters[call->data].name, operand_type(call, call->data));
    else if (framework_find(call))
        adapted = exported_keys(call, *source, true);
    if (!adapted)
        return false;
    Py_DECREF(*source);
    *source = adapted;
    return tensor_describe(source, info->name, false, &call->operands[parameter]);
}

static bool describe(Invocation *call, Parameter parameter) {
    PyObject *argument = call->arguments[parameter];
    PyObject **source = &call->sources[parameter];
    if (call->plain & set_of(parameter)) {
        *source = Py_NewRef(argument);
        return true;
    }
    const bool is_numpy_call = !call->framework && !has_plain_data(call);
    if (PyArray_CheckExact(argument) && (parameter != ARG_OUT || is_numpy_call))
        *source = Py_NewRef(argument);
    else if (!has_plain_data(call) || framework_find(call))
        *source = parameter == ARG_KEYS && parameter != call->data
                      ? exported_keys(call, argument, false)
                      : exported(call, parameter, argument);
    return *source &&
           tensor_describe(source, parameters[parameter].name,
                           use_of(call, parameter) & USE_WRITTEN, &call->operands[parameter]);
}

static bool import_operand(Invocation *call, Parameter parameter) {
    if (!describe(call, parameter))
        return false;
    call->tensors[parameter] = &call->operands[parameter].tensor;
    if (parameter == call->data && !call->framework && !has_plain_data(call) &&
        !is_on_cpu(tensor_of(call, parameter)))
        return FAIL(PyExc_TypeError,
                    "%U is not on the CPU, so it must be a PyTorch, CuPy or JAX array",
                    parameters[parameter].name);
    return !needs_adapting(call, parameter) || adapt(call, parameter);
}

static bool read_framework(Invocation *call) {
    PyObject *stream = PyObject_GetAttr(call->framework, bridge.stream);
    PyObject *has_int64 = stream ? PyObject_GetAttr(call->framework, bridge.has_int64) : NULL;
    if (has_int64) {
        call->lacks_int64 = has_int64 == Py_False;
        call->on_gpu = stream != Py_None;
        call->stream = call->on_gpu ? PyLong_AsVoidPtr(stream) : NULL;
    }
    Py_XDECREF(stream);
    Py_XDECREF(has_int64);
    return !PyErr_Occurred();
}

bool framework_find(Invocation *call) {
    PyObject *data = call->arguments[call->data];
    if (call->framework || PyArray_Check(data))
        return true;
    call->framework = PyObject_CallFunctionObjArgs(bridge.framework_of, data, NULL);
    if (call->framework != Py_None)
        return call->framework && read_framework(call);
    Py_CLEAR(call->framework);
    return true;
}

/* Gives -1 on failure. */
static int is_scalar(PyObject *pad) {
    if (PyLong_Check(pad) || PyFloat_Check(pad))
        return 1;
    if (PyArray_Check(pad))
        return PyArray_NDIM((PyArrayObject *)pad) == 0;
    PyObject *answer = PyObject_CallFunctionObjArgs(bridge.is_scalar, pad, NULL);
    const int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth;
}

bool operands_import(Invocation *call) {
    PyObject *const *given = call->arguments;
    if (!(has_plain_data(call) ? torch_find_stream(call) : framework_find(call)))
        return false;
    for (ParameterSet rest = call->arrays; rest;) {
        const Parameter parameter = take_first(&rest);
        const int scalar = parameters[parameter].kind == KIND_PAD ? is_scalar(given[parameter]) : 0;
        if (scalar < 0 || (!scalar && !import_operand(call, parameter)))
            return false;
    }
    call->buffers[0] = tensor_of(call, ARG_OUT);
    return true;
}

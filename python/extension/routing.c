/* Decides, before any work is done, who runs a call: the extension, or a framework's operator. A
 * framework must see the call if an argument is traced, or has more to it than its memory shows. */
#include "routing.h"

#include "torch.h"

static bool is_of_no_framework(PyObject *value) {
    return PyArray_CheckExact(value) || PyLong_CheckExact(value) || PyFloat_CheckExact(value) ||
           PyList_CheckExact(value);
}

/* Sets `handoff` if the argument's framework asks for the call. */
static bool ask_framework(Invocation *call, Parameter parameter) {
    PyObject *value = call->arguments[parameter];
    if (!value || call->handoff || call->callable->is_kernel || is_of_no_framework(value))
        return true;
    PyObject *check = PyObject_CallFunctionObjArgs(bridge.handoff_check, Py_TYPE(value), NULL);
    PyObject *answer =
        check && check != Py_None
            ? PyObject_CallFunction(check, "OOiO", value, parameters[parameter].name,
                                    use_of(call, parameter), call->arguments[call->data])
            : Py_XNewRef(check);
    call->handoff = answer == Py_None ? NULL : Py_XNewRef(answer);
    Py_XDECREF(check);
    Py_XDECREF(answer);
    return answer != NULL;
}

/* A gradient is recorded without the dispatcher only if its rule can take the arguments as they
 * are: all its arrays are plain tensors, and none of them is written to or flattened. */
static bool can_record(const Invocation *call) {
    return call->arrays == call->plain && !call->arguments[ARG_OUT] && !call->options.inplace &&
           !(call->options.flatten && has_trait(call, FLATTENS)) && !has_trait(call, EAGER_ONLY);
}

/* Whether it is a number, a list that starts with one, or an array that says all about its items.
 * Gives -1 on failure. */
static int is_self_evident(PyObject *value) {
    for (int depth = 0; depth < TSF_MAX_RANK && PyList_Check(value) && PyList_Size(value); depth++)
        value = PyList_GetItem(value, 0);
    if (PyArray_Check(value))
        return !PyDataType_REFCHK(PyArray_DESCR((PyArrayObject *)value));
    if (PyLong_Check(value) || PyFloat_Check(value) || PyArray_IsScalar(value, Number))
        return 1;
    PyObject *owner = PyObject_CallFunctionObjArgs(bridge.framework_class_of, Py_TYPE(value), NULL);
    const int is_owned = owner ? owner != Py_None : -1;
    Py_XDECREF(owner);
    return is_owned;
}

/* Any other array may have zones, nulls or categories, so _inputs must see the whole call.
 * A `handoff` of None sends the call there. */
static bool ask_values(Invocation *call) {
    if (call->callable->is_kernel || has_trait(call, EAGER_ONLY))
        return true;
    for (ParameterSet rest = call->arrays & ~call->plain; rest && !call->handoff;) {
        const int is_evident = is_self_evident(call->arguments[take_first(&rest)]);
        if (is_evident < 0)
            return false;
        call->handoff = is_evident ? NULL : Py_NewRef(Py_None);
    }
    return true;
}

bool route(Invocation *call) {
    ParameterSet rest = call->arrays;
    call->data = take_first(&rest);
    if (call->arguments[ARG_PLAN]) {
        call->handoff = Py_NewRef(Py_None);
        return true;
    }
    if (torch_describe(call, call->data))
        while (rest)
            torch_describe(call, take_first(&rest));
    ParameterSet doubtful = call->arrays & ~call->plain;
    if (call->tracked && !can_record(call)) {
        doubtful |= call->tracked;
        call->tracked = 0;
    }
    while (doubtful)
        if (!ask_framework(call, take_first(&doubtful)))
            return false;
    return ask_framework(call, ARG_FILL) && ask_framework(call, ARG_VALUE) && ask_values(call);
}

/* A gradient rule computes with integers and flags, and may run after the caller has changed the
 * array that stood for one. So the rule gets the values that the call has read. */
static PyObject *value_as_read(const Invocation *call, Parameter parameter) {
    const Kind kind = parameters[parameter].kind;
    const void *field = (const char *)&call->options + parameters[parameter].field;
    if (kind == KIND_DIMENSION || kind == KIND_INTEGER || kind == KIND_OPTIONAL_FLAG)
        return PyLong_FromLongLong(((const tsf_optional *)field)->value);
    return kind == KIND_FLAG ? PyBool_FromLong(*(const bool *)field)
                             : Py_NewRef(call->arguments[parameter]);
}

static PyObject *arguments_by_name(const Invocation *call) {
    const Signature *signature = &call->callable->signature;
    PyObject *named = PyDict_New();
    for (int i = 0; named && i < signature->count; i++) {
        const Parameter parameter = signature->parameters[i];
        if (!call->arguments[parameter])
            continue;
        /* A call that is handed over has read no options. */
        PyObject *value =
            call->handoff ? Py_NewRef(call->arguments[parameter]) : value_as_read(call, parameter);
        if (!value || PyDict_SetItem(named, parameters[parameter].name, value) < 0)
            Py_CLEAR(named);
        Py_XDECREF(value);
    }
    return named;
}

PyObject *hand_over(const Invocation *call) {
    if (has_trait(call, EAGER_ONLY))
        return Py_NewRef(Py_NotImplemented);
    return PyObject_CallFunction(bridge.dispatch, "ONOO", call->callable->name,
                                 arguments_by_name(call), call->handoff,
                                 call->options.flatten ? parameters[call->data].name : Py_None);
}

static bool append(PyObject *list, PyObject *item) {
    return list && PyList_Append(list, item) == 0;
}

bool record_gradient(Invocation *call) {
    PyObject *given = arguments_by_name(call);
    PyObject *tracked = PyList_New(0);
    PyObject *results = PyList_New(0);
    bool is_listed = given != NULL;
    for (ParameterSet rest = call->tracked; rest;)
        is_listed &= append(tracked, parameters[take_first(&rest)].name);
    for (int i = 0; i < MAX_RESULTS; i++)
        is_listed &= !call->results[i].array || append(results, call->results[i].array);
    PyObject *record =
        is_listed ? PyObject_CallFunctionObjArgs(bridge.recorder, call->callable->name, NULL)
                  : NULL;
    PyObject *first =
        record ? PyObject_CallFunctionObjArgs(record, given, tracked, results, NULL) : NULL;
    Py_XDECREF(given);
    Py_XDECREF(tracked);
    Py_XDECREF(results);
    Py_XDECREF(record);
    Py_XDECREF(call->results[0].array);
    call->results[0].array = first;
    return first != NULL;
}

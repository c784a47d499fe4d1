/* Turns failures into exceptions that speak in the terms of the Python caller. */
#include "invocation.h"

#include <string.h>

PyObject *exception_for(tsf_status status) {
    switch (status) {
    case TSF_ERROR_TYPE:
        return PyExc_TypeError;
    case TSF_ERROR_VALUE:
        return PyExc_ValueError;
    case TSF_ERROR_INDEX:
        return PyExc_IndexError;
    case TSF_ERROR_MEMORY:
        return PyExc_MemoryError;
    default:
        return PyExc_RuntimeError;
    }
}

/* The library calls a datetime64, for one, "time64". Steals `message`. */
static PyObject *with_real_type(PyObject *message, const Invocation *call, Parameter parameter) {
    PyObject *short_name = dtype_name(tensor_of(call, parameter)->dtype);
    PyObject *alias = short_name ? PyUnicode_FromFormat(" %U", short_name) : NULL;
    PyObject *type = alias ? operand_type(call, parameter) : NULL;
    PyObject *name = type ? PyUnicode_FromFormat(" %S", type) : NULL;
    PyObject *reworded = name ? PyUnicode_Replace(message, alias, name, -1) : NULL;
    Py_XDECREF(short_name);
    Py_XDECREF(alias);
    Py_XDECREF(type);
    Py_XDECREF(name);
    Py_DECREF(message);
    return reworded;
}

static bool has_alias(const Invocation *call, Parameter parameter) {
    return tensor_of(call, parameter) && dtype_is_numpy_only(tensor_of(call, parameter)->dtype);
}

static PyObject *worded(const Invocation *call, const char *text) {
    static const char *const NAMES_OF_OUT[] = {"result ", "the buffer for result "};
    const char *subject = "";
    for (size_t i = 0; call->arguments[ARG_OUT] && i < 2; i++)
        if (strncmp(text, NAMES_OF_OUT[i], strlen(NAMES_OF_OUT[i])) == 0) {
            subject = "out ";
            text += strlen(NAMES_OF_OUT[i]);
        }
    /* A KeyTable gives -1 for a null, and `size` pads with it. */
    const char *advice =
        strstr(text, "ids has -1 at") == text ? "; out_of_range=\"skip\" leaves such ids out" : "";
    PyObject *message = PyUnicode_FromFormat("%s%s%s", subject, text, advice);
    if (!message || call->data != ARG_X || !has_trait(call, INDEXES_DATA))
        return message;
    /* The takes are gathers, whose data has NumPy's name. */
    PyObject *reworded =
        PyUnicode_Replace(message, parameters[ARG_DATA].name, parameters[ARG_X].name, -1);
    Py_DECREF(message);
    return reworded;
}

const char *message_of(const Invocation *call) {
    const char *text = tsf_context_message(call->context);
    const char *after_name = strstr(text, ": ");
    return after_name ? after_name + 2 : text;
}

void raise_status(const Invocation *call, tsf_status status) {
    if (PyErr_Occurred())
        return; /* a callback failed, and knows best why */

    PyObject *message = worded(call, message_of(call));

    /* The argument that the message opens with has the first claim to a name that several types
     * share. */
    for (int any = 0; any <= 1; any++)
        for (int i = 0; message && i < ARRAY_PARAMETER_COUNT; i++)
            if (has_alias(call, (Parameter)i) &&
                (any || PyUnicode_Tailmatch(message, parameters[i].name, 0,
                                            PyUnicode_GetLength(message), -1) == 1))
                message = with_real_type(message, call, (Parameter)i);
    if (message)
        PyErr_SetObject(exception_for(status), message);
    Py_XDECREF(message);
}

Exception exception_take(void) {
    Exception raised;
    PyErr_Fetch(&raised.type, &raised.value, &raised.traceback);
    if (raised.type)
        PyErr_NormalizeException(&raised.type, &raised.value, &raised.traceback);
    return raised;
}

void name_exception(const char *function_name) {
    const Exception raised = exception_take();
    const PyObject *type = raised.type;
    /* A subclass may keep something other than a message in its arguments. */
    if (type == PyExc_TypeError || type == PyExc_ValueError || type == PyExc_IndexError ||
        type == PyExc_MemoryError || type == PyExc_RuntimeError) {
        PyObject *named =
            Py_BuildValue("(N)", PyUnicode_FromFormat("%s: %S", function_name, raised.value));
        if (named)
            PyObject_SetAttrString(raised.value, "args", named);
        Py_XDECREF(named);
    }
    if (!PyErr_Occurred()) {
        PyErr_Restore(raised.type, raised.value, raised.traceback);
        return;
    }
    /* Formatting runs signal handlers, whose exceptions come first. */
    Py_XDECREF(raised.type);
    Py_XDECREF(raised.value);
    Py_XDECREF(raised.traceback);
}

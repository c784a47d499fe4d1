/* Makes each array that the library asks for, in the framework of the call's data argument, so that
 * results own their memory and are never copied. */
#include "recycling.h"
#include "torch.h"

/* NPY_NOTYPE unless it is one of the few types that small calls are likely to return. */
static int usual_number_of(tsf_dtype type) {
    if (type.code == TSF_TYPE_INT && type.bits >= 32)
        return type.bits == 32 ? NPY_INT32 : NPY_INT64;
    if (type.code == TSF_TYPE_FLOAT && type.bits == 64)
        return NPY_FLOAT64;
    return type.code == TSF_TYPE_BOOL ? NPY_BOOL : NPY_NOTYPE;
}

static PyArray_Descr *numpy_type_of(const Result *result, tsf_dtype type) {
    if (!result->holds_data && usual_number_of(type) != NPY_NOTYPE)
        return PyArray_DescrFromType(usual_number_of(type));
    PyObject *described =
        result->holds_data ? operand_type(result->call, result->call->data) : dtype_name(type);
    if (!described || PyArray_DescrCheck(described))
        return (PyArray_Descr *)described;
    PyObject *descriptor = PyObject_CallFunctionObjArgs(bridge.numpy_dtype, described, NULL);
    Py_DECREF(described);
    return (PyArray_Descr *)descriptor;
}

static PyObject *make_in_numpy(const Result *result, const tsf_tensor *request, void **data) {
    PyArray_Descr *type = numpy_type_of(result, request->dtype);
    if (!type)
        return NULL;
    const npy_intp *shape = (const npy_intp *)request->shape;
    PyObject *array = result->call->wants_zeros ? PyArray_Zeros(request->ndim, shape, type, 0)
                                                : recycled_array(request->ndim, shape, type);
    if (array)
        *data = PyArray_DATA((PyArrayObject *)array);
    else if (PyErr_ExceptionMatches(PyExc_ValueError))
        PyErr_SetString(PyExc_MemoryError, "a result is too large for a NumPy array");
    return array;
}

static PyObject *make_by_empty(const Result *result, const tsf_tensor *request, void **data) {
    PyObject *shape = shape_tuple(request);
    if (!shape)
        return NULL;
    PyObject *type = result->holds_data ? Py_NewRef(Py_None) : dtype_name(request->dtype);
    PyObject *made =
        type ? PyObject_CallMethodObjArgs(result->call->framework, bridge.empty, shape, type, NULL)
             : NULL;
    PyObject *array = NULL;
    PyObject *address = NULL;
    if (made && PyArg_ParseTuple(made, "OO", &array, &address))
        *data = PyLong_AsVoidPtr(address);
    array = PyErr_Occurred() ? NULL : Py_XNewRef(array);
    Py_DECREF(shape);
    Py_XDECREF(type);
    Py_XDECREF(made);
    return array;
}

static PyObject *try_to_make(const Result *result, tsf_tensor request, void **data) {
    const Invocation *call = result->call;
    if (!has_plain_data(call))
        return (call->framework ? make_by_empty : make_in_numpy)(result, &request, data);
    if (result->holds_data) /* the library may have been shown another type of the same width */
        request.dtype = tensor_of(call, call->data)->dtype;
    return torch_make(call, &request, data);
}

static PyObject *make(const Result *result, tsf_tensor request, void **data) {
    PyObject *array = try_to_make(result, request, data);
    return array || !recovers_memory() ? array : try_to_make(result, request, data);
}

/* Callbacks come with or without the GIL. This takes it, and says whether it had been released. */
static bool resume(Invocation *call) {
    PyThreadState *paused = call->paused;
    if (paused)
        PyEval_RestoreThread(paused);
    call->paused = NULL;
    return paused != NULL;
}

/* It releases the GIL too, since small inputs can ask for a large result. */
static tsf_status make_result(void *user, tsf_context *context, const tsf_tensor *request,
                              void **data) {
    (void)context;
    Result *result = user;
    Invocation *call = result->call;
    const bool was_paused = resume(call);
    result->array = make(result, *request, data);
    if (was_paused || element_count(request) >= LARGE_WORK)
        call->paused = PyEval_SaveThread();
    return result->array ? TSF_OK : TSF_ERROR_MEMORY;
}

static tsf_output output_at(Invocation *call, int place, bool holds_data) {
    if (call->buffers[place])
        return tsf_output_into(call->buffers[place]);
    call->results[place] = (Result){.call = call, .holds_data = holds_data};
    return tsf_output_from(make_result, &call->results[place]);
}

tsf_output data_output(Invocation *call, int place) {
    return output_at(call, place, true);
}

tsf_output index_output(Invocation *call, int place) {
    return output_at(call, place, false);
}

void *scratch_allocate(Invocation *call, size_t bytes, tsf_device device) {
    const bool was_paused = resume(call);
    int64_t length = (int64_t)bytes;
    const tsf_tensor request = {
        .device = device, .ndim = 1, .dtype = {TSF_TYPE_UINT, 8, 1}, .shape = &length};
    void *memory = NULL;
    if (!call->scratch)
        call->scratch = PyList_New(0);
    PyObject *array = call->scratch ? make(&(Result){.call = call}, request, &memory) : NULL;
    if (!array || PyList_Append(call->scratch, array) < 0)
        memory = NULL;
    Py_XDECREF(array);
    if (was_paused)
        call->paused = PyEval_SaveThread();
    return memory;
}

static PyObject *finished(const Invocation *call, PyObject *array) {
    if (!call->framework || has_plain_data(call) || array == call->arguments[ARG_OUT])
        return Py_NewRef(array);
    return PyObject_CallMethodObjArgs(call->framework, bridge.finish, array, NULL);
}

static PyObject *written(const Invocation *call, Parameter parameter) {
    PyObject *array = call->arguments[parameter];
    if (call->framework || has_plain_data(call)) {
        PyObject *none =
            has_plain_data(call)
                ? torch_mark_written(array)
                : PyObject_CallMethodObjArgs(call->framework, bridge.mark_written, array, NULL);
        if (!none)
            return NULL;
        Py_DECREF(none);
    }
    return Py_NewRef(array);
}

PyObject *results_collect(Invocation *call) {
    if (call->options.inplace)
        return written(call, ARG_BASE);
    if (call->arguments[ARG_OUT]) {
        call->results[0].array = written(call, ARG_OUT);
        if (!call->results[0].array)
            return NULL;
    }
    PyObject *arrays[MAX_RESULTS];
    int count = 0;
    for (int i = 0; i < MAX_RESULTS; i++)
        if (call->results[i].array && !call->results[i].is_private)
            arrays[count++] = call->results[i].array;
    if (count == 0)
        return Py_NewRef(Py_None);
    if (call->skipped_keys)
        return PyObject_CallFunction(bridge.shift_positions, "NL", finished(call, arrays[0]),
                                     call->skipped_keys);
    if (count == 1)
        return finished(call, arrays[0]);

    PyObject *results = PyTuple_New(count);
    for (int i = 0; results && i < count; i++) {
        PyObject *result = finished(call, arrays[i]);
        if (!result || PyTuple_SetItem(results, i, result) < 0)
            Py_CLEAR(results);
    }
    PyObject *class = results ? PyDict_GetItem(bridge.NAMED_TUPLES, call->callable->name) : NULL;
    if (!class)
        return results;
    PyObject *named = PyObject_CallObject(class, results);
    Py_DECREF(results);
    return named;
}

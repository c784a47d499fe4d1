/* Describes array arguments as tensors. A NumPy array is read here, with no Python code run.
 * _interop.py turns anything else into one, or into a DLPack capsule. */
#include "dtypes.h"
#include "invocation.h"

/* As in _home.py. */
typedef enum Use { USE_INSPECTED, USE_MOVED, USE_WRITTEN } Use;

static bool shares_data_type(Parameter parameter) {
    return parameter == ARG_UPDATES || parameter == ARG_KEYS || parameter == ARG_PAD;
}

static Use use_of(const Invocation *call, Parameter parameter) {
    if (parameter == ARG_BASE && call->options.inplace)
        return USE_WRITTEN;
    const bool is_data = parameter == call->data || shares_data_type(parameter);
    return is_data && (call->callable->function->traits & RETURNS_DATA) ? USE_MOVED : USE_INSPECTED;
}

static bool check_rank(Parameter parameter, int rank) {
    return (rank >= 0 && rank <= TSF_MAX_RANK) ||
           FAIL(PyExc_ValueError, "%U has rank %d, but the most is %d", parameter_name(parameter),
                rank, TSF_MAX_RANK);
}

static bool check_writable(const Invocation *call, Parameter parameter, bool is_writable) {
    return is_writable || use_of(call, parameter) != USE_WRITTEN ||
           FAIL(PyExc_ValueError, "base is read-only, so it cannot be changed in place");
}

/* `width` is a power of two. A view of one field of a record array may fail this. */
static bool has_whole_strides(PyArrayObject *array, npy_intp width) {
    for (int i = 0; i < PyArray_NDIM(array); i++)
        if (PyArray_DIM(array, i) > 1 && (PyArray_STRIDE(array, i) & (width - 1)))
            return false;
    return true;
}

static bool replace_with_copy(Invocation *call, Parameter parameter) {
    PyArrayObject *array = (PyArrayObject *)call->sources[parameter];
    const bool is_swapped = PyArray_ISBYTESWAPPED(array);
    if (use_of(call, parameter) == USE_WRITTEN)
        return FAIL(PyExc_ValueError, "base %s, so it cannot be changed in place",
                    is_swapped ? "is byte-swapped" : "has strides that are not whole elements");
    PyArray_Descr *type = is_swapped ? PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE)
                                     : (PyArray_Descr *)Py_NewRef((PyObject *)PyArray_DESCR(array));
    const int flags = NPY_ARRAY_ENSURECOPY | NPY_ARRAY_ENSUREARRAY | NPY_ARRAY_C_CONTIGUOUS;
    call->sources[parameter] = type ? PyArray_FromArray(array, type, flags) : NULL;
    Py_DECREF(array);
    return call->sources[parameter] != NULL;
}

static bool describe_numpy(Invocation *call, Parameter parameter) {
    PyArrayObject *array = (PyArrayObject *)call->sources[parameter];
    tsf_dtype type;
    if (!dtype_from_numpy(PyArray_DESCR(array), &type))
        return FAIL(PyExc_TypeError,
                    "%U has type %S, which is not a plain type of 1, 2, 4, 8 or 16 bytes",
                    parameter_name(parameter), PyArray_DESCR(array));
    if (!check_rank(parameter, PyArray_NDIM(array)) ||
        !check_writable(call, parameter, PyArray_ISWRITEABLE(array)))
        return false;
    const int width = type.bits / 8;
    if (PyArray_ISBYTESWAPPED(array) || !has_whole_strides(array, width)) {
        if (!replace_with_copy(call, parameter))
            return false;
        array = (PyArrayObject *)call->sources[parameter];
    }
    Operand *operand = &call->operands[parameter];
    operand->tensor = (tsf_tensor){.data = PyArray_DATA(array),
                                   .device = {TSF_DEVICE_CPU, 0},
                                   .ndim = PyArray_NDIM(array),
                                   .dtype = type,
                                   .shape = operand->shape,
                                   .strides = operand->strides};
    for (int i = 0; i < PyArray_NDIM(array); i++) {
        operand->shape[i] = PyArray_DIM(array, i);
        operand->strides[i] = PyArray_STRIDE(array, i) / width;
    }
    return true;
}

/* Some CuPy releases divide a negative stride by the width as unsigned numbers. Multiplying back
 * wraps around to the true byte stride, and changes no stride that was right. */
static int64_t mend_gpu_stride(int64_t stride, tsf_dtype type) {
    const int width = type.bits / 8;
    return width > 0 ? (int64_t)((uint64_t)stride * (uint64_t)width) / width : stride;
}

/* The capsule is borrowed, not consumed: it still owns the tensor, and frees it when dropped. */
static const tsf_tensor *open_capsule(const Invocation *call, Parameter parameter) {
    PyObject *capsule = call->sources[parameter];
    if (PyCapsule_IsValid(capsule, LEGACY_CAPSULE))
        return PyCapsule_GetPointer(capsule, LEGACY_CAPSULE);
    const VersionedTensor *versioned = PyCapsule_IsValid(capsule, VERSIONED_CAPSULE)
                                           ? PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE)
                                           : NULL;
    if (!versioned || versioned->major != DLPACK_MAJOR) {
        PyErr_Format(PyExc_TypeError, "%U gave %R, which is not an unused capsule of DLPack 0 or 1",
                     parameter_name(parameter), capsule);
        return NULL;
    }
    const bool is_writable = !(versioned->flags & (DLPACK_READ_ONLY | DLPACK_COPIED));
    return check_writable(call, parameter, is_writable) ? &versioned->tensor : NULL;
}

static bool describe_capsule(Invocation *call, Parameter parameter) {
    const tsf_tensor *tensor = open_capsule(call, parameter);
    if (!tensor || !check_rank(parameter, tensor->ndim))
        return false;
    const bool on_cpu = tensor->device.device_type == TSF_DEVICE_CPU ||
                        tensor->device.device_type == TSF_DEVICE_CUDA_HOST;
    if (parameter == call->data && !on_cpu && !call->home)
        return FAIL(PyExc_TypeError,
                    "%U is not on the CPU, so it must be a PyTorch, CuPy or JAX array",
                    parameter_name(parameter));
    Operand *operand = &call->operands[parameter];
    operand->tensor = *tensor;
    operand->tensor.shape = operand->shape;
    operand->tensor.strides = tensor->strides ? operand->strides : NULL;
    for (int i = 0; i < tensor->ndim; i++) {
        operand->shape[i] = tensor->shape[i];
        if (tensor->strides)
            operand->strides[i] =
                on_cpu ? tensor->strides[i] : mend_gpu_stride(tensor->strides[i], tensor->dtype);
    }
    return true;
}

PyObject *operand_type(const Invocation *call, Parameter parameter) {
    PyObject *source = call->sources[parameter];
    return PyArray_Check(source) ? Py_NewRef((PyObject *)PyArray_DESCR((PyArrayObject *)source))
                                 : dtype_name(tensor_of(call, parameter)->dtype);
}

/* The type that Python numbers given for this parameter should take, or None. */
static PyObject *preferred_type(const Invocation *call, Parameter parameter) {
    if (parameter != call->data && shares_data_type(parameter))
        return operand_type(call, call->data);
    return Py_NewRef(Py_None);
}

static PyObject *export_foreign(const Invocation *call, Parameter parameter) {
    PyObject *type = preferred_type(call, parameter);
    PyObject *use = type ? PyLong_FromLong(use_of(call, parameter)) : NULL;
    PyObject *source =
        use ? PyObject_CallFunctionObjArgs(bridge.export, call->arguments.of[parameter],
                                           parameter_name(parameter), use,
                                           call->home ? call->home : Py_None, type, NULL)
            : NULL;
    Py_XDECREF(type);
    Py_XDECREF(use);
    return source;
}

/* To the library all opaque types of one width are alike, be they days or seconds. */
static bool check_opaque_type(const Invocation *call, Parameter parameter) {
    PyObject *data = call->sources[call->data];
    PyObject *other = call->sources[parameter];
    if (!shares_data_type(parameter) || tensor_of(call, parameter)->dtype.code != TSF_TYPE_OPAQUE ||
        !PyArray_Check(data) || !PyArray_Check(other))
        return true;
    PyArray_Descr *wanted = PyArray_DESCR((PyArrayObject *)data);
    PyArray_Descr *given = PyArray_DESCR((PyArrayObject *)other);
    return PyArray_EquivTypes(wanted, given) ||
           FAIL(PyExc_TypeError, "%U has type %S, but %U has type %S", parameter_name(parameter),
                given, parameter_name(call->data), wanted);
}

static bool import_operand(Invocation *call, Parameter parameter) {
    PyObject *argument = call->arguments.of[parameter];
    PyObject *source =
        PyArray_CheckExact(argument) ? Py_NewRef(argument) : export_foreign(call, parameter);
    call->sources[parameter] = source;
    if (!source)
        return false;
    const bool described =
        PyArray_Check(source) ? describe_numpy(call, parameter) : describe_capsule(call, parameter);
    return described && check_opaque_type(call, parameter);
}

static bool read_home(Invocation *call) {
    PyObject *stream = PyObject_GetAttr(call->home, bridge.stream);
    PyObject *exchange = stream ? PyObject_GetAttr(call->home, bridge.exchange) : NULL;
    PyObject *has_int64 = exchange ? PyObject_GetAttr(call->home, bridge.has_int64) : NULL;
    if (has_int64) {
        call->lacks_int64 = has_int64 == Py_False;
        call->on_gpu = stream != Py_None;
        call->stream = call->on_gpu ? PyLong_AsVoidPtr(stream) : NULL;
        if (PyCapsule_IsValid(exchange, EXCHANGE_CAPSULE)) {
            const Exchange *table = PyCapsule_GetPointer(exchange, EXCHANGE_CAPSULE);
            call->exchange = table->major == DLPACK_MAJOR ? table : NULL;
        }
    }
    Py_XDECREF(stream);
    Py_XDECREF(exchange);
    Py_XDECREF(has_int64);
    return !PyErr_Occurred();
}

static bool find_home(Invocation *call) {
    PyObject *data = call->arguments.of[call->data];
    if (PyArray_Check(data))
        return true;
    call->home = PyObject_CallFunctionObjArgs(bridge.home_of, data, NULL);
    if (call->home != Py_None)
        return call->home && read_home(call);
    Py_CLEAR(call->home);
    return true;
}

/* `pad` is a scalar or an array. Gives -1 on failure. */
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
    PyObject *const *given = call->arguments.of;
    int first = 0;
    while (!given[first])
        first++;
    call->data = (Parameter)first;
    if (!find_home(call))
        return false;
    for (int parameter = first; parameter < ARRAY_PARAMETER_COUNT; parameter++) {
        if (!given[parameter])
            continue;
        const int scalar = parameter == ARG_PAD ? is_scalar(given[parameter]) : 0;
        if (scalar < 0 || (!scalar && !import_operand(call, (Parameter)parameter)))
            return false;
    }
    return true;
}

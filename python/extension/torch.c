#include "torch.h"

enum { MAX_WIDTH = 16 };

/* PyTorch's C interface prints a failure to allocate, so large tensors come from new_empty. */
enum { MOST_ELEMENTS_FROM_C = 1 << 20 };

/* If a tensor has no memory, its address is its offset. Few other tensors lie this low. */
static const uintptr_t MOST_OFFSET = (uintptr_t)1 << 44;

typedef struct TorchType {
    PyObject *dtype; /* null if PyTorch has no such type */
    int number;      /* in its C interface */
} TorchType;

/* From _frameworks/torch_c.py, which explains them. The references are kept for good. */
/* clang-format off */
#define TORCH_OBJECTS(ROW) \
    ROW(capsule) ROW(tensor_class) ROW(parameter_class) ROW(watchers) ROW(forward_level) \
    ROW(is_grad_enabled) ROW(increment_version) ROW(new_empty) ROW(type_list) \
    ROW(allocation) ROW(threads)
/* clang-format on */

static struct {
    const Exchange *exchange; /* null until the rest is set */
    TORCH_OBJECTS(AS_BRIDGE_FIELD)
    TorchType types[TSF_TYPE_BOOL + 1][MAX_WIDTH + 1]; /* by DLPack's code and by bytes */
    int cpu, cuda;
    int32_t (*allocate)(int64_t rank, const int64_t *shape, const int64_t *strides, int32_t type,
                        int32_t device_type, int32_t device_id, void **handle);
    int32_t (*locate)(void *handle, void **data);
    int32_t (*release)(void *handle);
    /* At most one of these two is set. */
    int32_t (*wrap)(void *handle, void *python_class, void **object);
    PyObject *(*old_wrap)(void *handle);
    int32_t (*unwrap)(void *object, void **handle); /* null before 2.14 */
    int32_t (*storage_bytes)(void *handle, int64_t *bytes);
    int32_t (*storage_offset)(void *handle, int64_t *elements);
} torch;

static bool read_types(void) {
    for (Py_ssize_t i = 0; i < PyList_Size(torch.type_list); i++) {
        int code = 0, bits = 0;
        TorchType type;
        if (!PyArg_ParseTuple(PyList_GetItem(torch.type_list, i), "iiOi", &code, &bits, &type.dtype,
                              &type.number))
            return false;
        torch.types[code][bits / 8] = type;
    }
    return true;
}

PyObject *torch_connect(PyObject *module, PyObject *source) {
    (void)module;
#define FETCH(name) store(&torch.name, PyObject_GetAttrString(source, #name)) &&
    if (!(TORCH_OBJECTS(FETCH) read_types()) ||
        !PyArg_ParseTuple(torch.allocation, "iiO&O&O&O&O&O&O&O&", &torch.cpu, &torch.cuda,
                          read_address, &torch.allocate, read_address, &torch.locate, read_address,
                          &torch.release, read_address, &torch.wrap, read_address, &torch.old_wrap,
                          read_address, &torch.unwrap, read_address, &torch.storage_bytes,
                          read_address, &torch.storage_offset) ||
        (torch.threads != Py_None && !torch_threads_connect(torch.tensor_class, torch.threads)))
        return NULL;
    const Exchange *exchange = PyCapsule_IsValid(torch.capsule, EXCHANGE_CAPSULE)
                                   ? PyCapsule_GetPointer(torch.capsule, EXCHANGE_CAPSULE)
                                   : NULL;
    if (exchange && exchange->major == DLPACK_MAJOR && exchange->describe)
        torch.exchange = exchange;
    return Py_NewRef(Py_None);
}

/* ---- Reading ---- */

static const TorchType *torch_type_of(tsf_dtype type) {
    const bool is_listed = type.code <= TSF_TYPE_BOOL && type.lanes == 1 &&
                           type.bits / 8 <= MAX_WIDTH &&
                           torch.types[type.code][type.bits / 8].dtype;
    return is_listed ? &torch.types[type.code][type.bits / 8] : NULL;
}

/* Steals the answer. Gives -1 for a failure, which the Framework will meet again and report. */
static int truth_of(PyObject *answer) {
    const int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    if (truth < 0)
        PyErr_Clear();
    return truth;
}

static bool denies(PyObject *tensor, PyObject *method) {
    return truth_of(PyObject_CallMethodObjArgs(tensor, method, NULL)) == 0;
}

/* Whether no tracer, transform or forward-mode level is active. */
static bool is_unwatched(const Invocation *call) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(torch.watchers); i < count; i++)
        if (truth_of(PyObject_CallNoArgs(PyTuple_GetItem(torch.watchers, i))) != 0)
            return false;
    if (!has_trait(call, RETURNS_DATA))
        return true;
    PyObject *level = PyObject_CallNoArgs(torch.forward_level);
    const bool is_outside = level && PyLong_Check(level) && PyLong_AsLong(level) < 0;
    Py_XDECREF(level);
    if (!level)
        PyErr_Clear();
    return is_outside;
}

static bool has_address(const tsf_tensor *tensor, int64_t storage_offset) {
    return (uintptr_t)tensor->data + tensor->byte_offset !=
           (uint64_t)storage_offset * (tensor->dtype.bits / 8);
}

/* False for a lazy zero, and if the storage has been freed or, from 2.14, shrunk. */
static bool has_its_memory(PyObject *object, const tsf_tensor *tensor) {
    if (!torch.unwrap) {
        if ((uintptr_t)tensor->data >= MOST_OFFSET)
            return true;
        PyObject *offset = PyObject_CallMethodObjArgs(object, bridge.storage_offset, NULL);
        const bool has_memory = offset && has_address(tensor, PyLong_AsLongLong(offset));
        Py_XDECREF(offset);
        PyErr_Clear();
        return has_memory;
    }
    void *handle = NULL;
    int64_t bytes = 0, last = 0;
    if (torch.unwrap(object, &handle) != 0)
        return false;
    const bool has_memory = torch.storage_bytes(handle, &bytes) == 0 &&
                            torch.storage_offset(handle, &last) == 0 && has_address(tensor, last);
    (void)torch.release(handle);
    for (int i = 0; i < tensor->ndim; i++)
        last += (tensor->shape[i] - 1) * tensor->strides[i];
    return has_memory && (last + 1) * (tensor->dtype.bits / 8) <= bytes;
}

/* Whether the values differ from those in memory: a lazy negative or conjugate. */
static bool may_be_lazy(PyObject *object, const tsf_tensor *tensor) {
    return !denies(object, bridge.is_neg) ||
           (tensor->dtype.code == TSF_TYPE_COMPLEX && !denies(object, bridge.is_conj));
}

static bool describe_memory(PyObject *object, Operand *operand) {
    tsf_tensor tensor;
    if (torch.exchange->describe(object, &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    const int device = tensor.device.device_type;
    if ((device != TSF_DEVICE_CPU && device != TSF_DEVICE_CUDA) || !tensor.data ||
        tensor.ndim > TSF_MAX_RANK || !torch_type_of(tensor.dtype))
        return false;
    operand_copy(operand, &tensor);
    return true;
}

bool torch_describe(Invocation *call, Parameter parameter) {
    PyObject *object = call->arguments[parameter];
    const PyObject *class = (PyObject *)Py_TYPE(object);
    if (!torch.exchange || (class != torch.tensor_class && class != torch.parameter_class))
        return false;
    const bool is_kernel = call->callable->is_kernel;
    if (parameter == call->data && !is_kernel && !is_unwatched(call))
        return false;
    /* The shape is copied first, since PyTorch may release the GIL as it answers a question. */
    if (!describe_memory(object, &call->operands[parameter]))
        return false;
    const tsf_tensor *tensor = &call->operands[parameter].tensor;
    const int use = use_of(call, parameter);
    if (!has_its_memory(object, tensor))
        return false;
    if ((use & USE_WRITTEN) && !denies(object, bridge.is_inference))
        return false;

    /* Only floats and complex numbers have gradients, or become lazy through public calls. */
    const uint8_t code = tensor->dtype.code;
    if (code != TSF_TYPE_INT && code != TSF_TYPE_UINT && code != TSF_TYPE_BOOL) {
        int is_tracked = (use & USE_MOVED) && !is_kernel;
        if (is_tracked)
            is_tracked = truth_of(PyObject_GetAttr(object, bridge.requires_grad));
        if (is_tracked > 0)
            is_tracked = truth_of(PyObject_CallNoArgs(torch.is_grad_enabled));
        if (is_tracked < 0 || may_be_lazy(object, tensor))
            return false;
        call->tracked |= is_tracked ? set_of(parameter) : 0;
    }
    call->plain |= set_of(parameter);
    return true;
}

bool torch_find_stream(Invocation *call) {
    const tsf_device device = call->operands[call->data].tensor.device;
    call->on_gpu = device.device_type == TSF_DEVICE_CUDA;
    return !call->on_gpu ||
           torch.exchange->find_stream(device.device_type, device.device_id, &call->stream) == 0;
}

/* ---- Making ----
 * DLPack's own allocator is of no use here: PyTorch cannot resize the tensors that come from it,
 * and `record_stream` ignores them. */

/* Null, with no exception, if the C interface is missing or fails. */
static PyObject *make_in_c(const tsf_tensor *request, tsf_device device, void **data) {
    int64_t strides[TSF_MAX_RANK];
    int64_t span = 1;
    for (int i = request->ndim - 1; i >= 0; i--) {
        const int64_t length = request->shape[i] > 1 ? request->shape[i] : 1;
        if (length > MOST_ELEMENTS_FROM_C || span * length > MOST_ELEMENTS_FROM_C)
            return NULL;
        strides[i] = span;
        span *= length;
    }
    const bool on_gpu = device.device_type == TSF_DEVICE_CUDA;
    void *handle = NULL;
    if (!(torch.wrap || torch.old_wrap) ||
        torch.allocate(request->ndim, request->shape, strides,
                       torch_type_of(request->dtype)->number, on_gpu ? torch.cuda : torch.cpu,
                       on_gpu ? device.device_id : -1, &handle) != 0)
        return NULL;
    void *object = NULL;
    if (torch.locate(handle, data) == 0) {
        if (torch.wrap)
            (void)torch.wrap(handle, NULL, &object);
        else
            object = torch.old_wrap(handle);
    }
    (void)torch.release(handle);
    return object;
}

/* Out of memory, PyTorch raises OutOfMemoryError on a GPU, and a plain RuntimeError on the CPU. */
static void raise_as_memory_error(bool on_gpu) {
    const Exception raised = exception_take();
    PyObject *name = PyType_GetName((PyTypeObject *)raised.type);
    if (name && (on_gpu ? PyUnicode_CompareWithASCIIString(name, "OutOfMemoryError") == 0
                        : PyErr_GivenExceptionMatches(raised.type, PyExc_RuntimeError)))
        PyErr_Format(PyExc_MemoryError, "%S", raised.value);
    else
        PyErr_SetObject(raised.type, raised.value);
    Py_XDECREF(name);
    Py_XDECREF(raised.type);
    Py_XDECREF(raised.value);
    Py_XDECREF(raised.traceback);
}

static PyObject *make_by_new_empty(const Invocation *call, const tsf_tensor *request, void **data) {
    PyObject *arguments = Py_BuildValue("(ON)", call->arguments[call->data], shape_tuple(request));
    PyObject *keywords =
        arguments ? Py_BuildValue("{OO}", bridge.dtype, torch_type_of(request->dtype)->dtype)
                  : NULL;
    PyObject *object = keywords ? PyObject_Call(torch.new_empty, arguments, keywords) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(keywords);
    tsf_tensor made;
    if (!object)
        raise_as_memory_error(call->on_gpu);
    else if (torch.exchange->describe(object, &made) == 0)
        *data = made.data ? (char *)made.data + made.byte_offset : NULL;
    else
        Py_CLEAR(object);
    return object;
}

PyObject *torch_make(const Invocation *call, const tsf_tensor *request, void **data) {
    PyObject *object = make_in_c(request, tensor_of(call, call->data)->device, data);
    return object ? object : make_by_new_empty(call, request, data);
}

PyObject *torch_mark_written(PyObject *tensor) {
    return PyObject_CallFunction(torch.increment_version, "((O))", tensor);
}

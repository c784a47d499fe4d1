/* Reads and makes PyTorch's plain CPU tensors through its C interfaces, since the Python code of a
 * Framework takes several times as long as a tiny call. Whatever is unusual is left to _torch.py,
 * which defines the behaviour. */
#include "torch_threads.h"

enum { WATCHER_COUNT = 3, MAX_WIDTH = 16 };

/* PyTorch prints its failures to allocate, so it is only asked for little. */
enum { MOST_ELEMENTS_MADE = 1 << 20 };

/* A zero tensor has no memory, so its address is its offset. Few others lie this low. */
static const uintptr_t MOST_OFFSET = (uintptr_t)1 << 44;

typedef int32_t (*Allocate)(int64_t rank, const int64_t *shape, const int64_t *strides,
                            int32_t type, int32_t device_type, int32_t device_id, void **handle);
typedef int32_t (*Locate)(void *handle, void **data);
typedef int32_t (*Release)(void *handle);
typedef int32_t (*Wrap)(void *handle, void *python_class, void **object);

/* From _torch_direct.py. The references are kept for good. */
static struct {
    const Exchange *exchange; /* null until the rest is set */
    PyObject *tensor_class, *parameter_class, *watchers[WATCHER_COUNT], *forward_ad,
        *is_grad_enabled, *increment_version;
    Allocate allocate;
    Locate locate;
    Release release;
    Wrap wrap;
    int cpu;
    struct {
        bool is_known;
        int number;
    } types[TSF_TYPE_BOOL + 1][MAX_WIDTH + 1]; /* by DLPack's code and by bytes */
} torch;

bool direct_open(PyObject *entry_points, const Exchange *exchange) {
    if (torch.exchange || !exchange || !exchange->describe)
        return true;
    unsigned long long addresses[4];
    PyObject *types = NULL;
    PyObject *threads = NULL;
    if (!PyArg_ParseTuple(entry_points, "OOOOOOOOKKKKiOO", &torch.tensor_class,
                          &torch.parameter_class, &torch.watchers[0], &torch.watchers[1],
                          &torch.watchers[2], &torch.forward_ad, &torch.is_grad_enabled,
                          &torch.increment_version, &addresses[0], &addresses[1], &addresses[2],
                          &addresses[3], &torch.cpu, &types, &threads) ||
        (threads != Py_None && !torch_threads_open(threads)))
        return false;
    Py_INCREF(entry_points);
    /* NOLINTBEGIN(performance-no-int-to-ptr): ctypes gives addresses as integers */
    torch.allocate = (Allocate)addresses[0];
    torch.locate = (Locate)addresses[1];
    torch.release = (Release)addresses[2];
    torch.wrap = (Wrap)addresses[3];
    /* NOLINTEND(performance-no-int-to-ptr) */
    for (Py_ssize_t i = 0; i < PyList_Size(types); i++) {
        int code = 0;
        int bits = 0;
        int number = 0;
        if (!PyArg_ParseTuple(PyList_GetItem(types, i), "iii", &code, &bits, &number))
            return false;
        torch.types[code][bits / 8].is_known = true;
        torch.types[code][bits / 8].number = number;
    }
    torch.exchange = exchange;
    return true;
}

static bool is_known(tsf_dtype type) {
    return type.code <= TSF_TYPE_BOOL && type.lanes == 1 && type.bits / 8 <= MAX_WIDTH &&
           torch.types[type.code][type.bits / 8].is_known;
}

/* Steals the answer. A failure counts as true, and _torch.py will meet it again. */
static bool is_false(PyObject *answer) {
    const int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    if (truth < 0)
        PyErr_Clear();
    return truth == 0;
}

static bool denies(PyObject *tensor, PyObject *method) {
    return is_false(PyObject_CallMethodObjArgs(tensor, method, NULL));
}

static bool is_unwatched(const Invocation *call) {
    for (int i = 0; i < WATCHER_COUNT; i++)
        if (!is_false(PyObject_CallNoArgs(torch.watchers[i])))
            return false;
    if (!has_trait(call, RETURNS_DATA))
        return true;
    PyObject *level = PyObject_GetAttr(torch.forward_ad, bridge._current_level);
    const bool is_outside = level && PyLong_Check(level) && PyLong_AsLong(level) < 0;
    Py_XDECREF(level);
    if (!level)
        PyErr_Clear();
    return is_outside;
}

/* Only floats and complex numbers have gradients, or lazy signs and zeros from public calls. */
static bool shows_all(PyObject *object, const tsf_tensor *tensor, int use) {
    const uint8_t code = tensor->dtype.code;
    if ((use & USE_WRITTEN) && !denies(object, bridge.is_inference))
        return false;
    if (code == TSF_TYPE_INT || code == TSF_TYPE_UINT || code == TSF_TYPE_BOOL)
        return true;
    if ((use & USE_MOVED) && !(use & USE_IN_KERNEL) &&
        !is_false(PyObject_GetAttr(object, bridge.requires_grad)) &&
        !is_false(PyObject_CallNoArgs(torch.is_grad_enabled)))
        return false;
    if ((uintptr_t)tensor->data < MOST_OFFSET && !denies(object, bridge._is_zerotensor))
        return false;
    return denies(object, bridge.is_neg) &&
           (code != TSF_TYPE_COMPLEX || denies(object, bridge.is_conj));
}

bool direct_describe(Invocation *call, Parameter parameter) {
    PyObject *object = call->arguments[parameter];
    const PyObject *class = (PyObject *)Py_TYPE(object);
    if (!torch.exchange || (class != torch.tensor_class && class != torch.parameter_class))
        return false;
    if (parameter == call->data && !call->callable->is_kernel && !is_unwatched(call))
        return false;
    tsf_tensor tensor;
    if (torch.exchange->describe(object, &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    if (tensor.device.device_type != TSF_DEVICE_CPU || !tensor.data || tensor.ndim > TSF_MAX_RANK ||
        !is_known(tensor.dtype))
        return false;
    /* First, since PyTorch may release the GIL as it answers, and another thread reshape it. */
    operand_copy(&call->operands[parameter], &tensor);
    return shows_all(object, &tensor, use_of(call, parameter));
}

bool direct_can_make(const tsf_tensor *request) {
    double span = 1;
    for (int i = 0; i < request->ndim; i++)
        span *= request->shape[i] > 1 ? (double)request->shape[i] : 1;
    return span <= MOST_ELEMENTS_MADE;
}

PyObject *direct_make(const tsf_tensor *request, void **data) {
    int64_t strides[TSF_MAX_RANK];
    int64_t stride = 1;
    for (int i = request->ndim - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= request->shape[i] > 1 ? request->shape[i] : 1;
    }
    const int type = torch.types[request->dtype.code][request->dtype.bits / 8].number;
    void *handle = NULL;
    if (torch.allocate(request->ndim, request->shape, strides, type, torch.cpu, -1, &handle) != 0)
        return PyErr_NoMemory();
    void *object = NULL;
    const bool is_made = torch.locate(handle, data) == 0 && torch.wrap(handle, NULL, &object) == 0;
    (void)torch.release(handle);
    return is_made ? object : PyErr_NoMemory();
}

PyObject *direct_mark_written(PyObject *tensor) {
    return PyObject_CallFunction(torch.increment_version, "((O))", tensor);
}

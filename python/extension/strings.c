/* Strings of any length, between Python and the library. A column or an array of them becomes a
 * DLPack capsule of one of the library's own types, which then passes for any other operand. */
#include "operators.h"
#include "tensift_arrow.h"

typedef struct Exported {
    tsf_tensor tensor; /* first, as in any legacy capsule */
    int64_t shape[TSF_MAX_RANK];
    PyObject *array; /* a private one that the strings point into, unless they are Arrow's */
    tsf_arrow_column column;
    struct ArrowSchema schema;
    void *items; /* the strings, or Arrow's chunks */
} Exported;

static void destroy(PyObject *capsule) {
    Exported *exported = PyCapsule_GetPointer(capsule, LEGACY_CAPSULE);
    const Exception raised = exception_take();
    struct ArrowArray *chunks = exported->items;
    for (int64_t i = 0; i < exported->column.chunk_count; i++)
        chunks[i].release(&chunks[i]);
    if (exported->schema.release)
        exported->schema.release(&exported->schema);
    Py_XDECREF(exported->array);
    PyMem_Free(exported->items);
    PyMem_Free(exported);
    PyErr_Restore(raised.type, raised.value, raised.traceback);
}

static bool read_stream(struct ArrowArrayStream *stream, Exported *exported) {
    tsf_arrow_column *column = &exported->column;
    exported->tensor.data = column;
    exported->tensor.dtype = (tsf_dtype){TSF_TYPE_ARROW, 0, 1};
    column->schema = &exported->schema;
    for (int error = stream->get_schema(stream, &exported->schema); !error;) {
        const size_t count = (size_t)column->chunk_count;
        struct ArrowArray *chunks = exported->items;
        if ((count & (count + 1)) == 0) /* the room is one less than a power of two */
            chunks = PyMem_Realloc(chunks, (2 * count + 1) * sizeof *chunks);
        if (!chunks)
            return PyErr_NoMemory() != NULL;
        column->chunks = exported->items = chunks;
        error = stream->get_next(stream, &chunks[count]);
        if (!error && !chunks[count].release)
            return true;
        if (!error)
            exported->shape[0] += chunks[column->chunk_count++].length;
    }
    const char *reason = stream->get_last_error(stream);
    return FAIL(PyExc_ValueError, "its Arrow stream failed: %s", reason ? reason : "no reason");
}

/* None, a NaN or pandas' NA. */
static bool is_null(PyObject *item) {
    if (item == Py_None || PyFloat_Check(item))
        return item == Py_None || isnan(PyFloat_AsDouble(item));
    PyObject *name = PyType_GetName(Py_TYPE(item));
    const bool is_na = name && PyUnicode_CompareWithASCIIString(name, "NAType") == 0;
    Py_XDECREF(name);
    return is_na;
}

static bool read_objects(PyArrayObject *array, bool is_text, tsf_string *strings) {
    PyObject *const *items = (PyObject *const *)PyArray_DATA(array);
    for (npy_intp i = 0, count = PyArray_SIZE(array); i < count; i++) {
        PyObject *item = items[i] ? items[i] : Py_None;
        Py_ssize_t length = -1;
        char *bytes = NULL;
        if (is_text && (PyUnicode_CheckExact(item) || PyUnicode_Check(item)))
            bytes = (char *)PyUnicode_AsUTF8AndSize(item, &length);
        else if (!is_text && PyBytes_Check(item))
            (void)PyBytes_AsStringAndSize(item, &bytes, &length);
        else if (!is_null(item))
            return FAIL(PyExc_TypeError, "it mixes strings with %.100R; give it one type", item);
        if (!bytes && PyErr_Occurred())
            return false;
        strings[i] = (tsf_string){bytes, length};
    }
    return true;
}

static npy_string_allocator *lock_strings(PyArrayObject *array) {
    return NpyString_acquire_allocator((PyArray_StringDTypeObject *)PyArray_DESCR(array));
}

static void *item_of(PyArrayObject *array, npy_intp position) {
    return PyArray_BYTES(array) + position * PyArray_ITEMSIZE(array);
}

static bool read_packed(PyArrayObject *array, tsf_string *strings) {
    npy_string_allocator *allocator = lock_strings(array);
    int status = 0;
    for (npy_intp i = 0, count = PyArray_SIZE(array); i < count && status >= 0; i++) {
        npy_static_string loaded = {0, NULL};
        status = NpyString_load(allocator, item_of(array, i), &loaded);
        strings[i] = (tsf_string){loaded.buf, status == 0 ? (int64_t)loaded.size : -1};
    }
    NpyString_release_allocator(allocator);
    return status >= 0 || FAIL(PyExc_ValueError, "NumPy cannot load one of its strings");
}

/* It reads a copy, since an assignment by another thread would free a string. */
static bool read_array(PyArrayObject *given, bool is_text, Exported *exported) {
    if (PyArray_NDIM(given) > TSF_MAX_RANK)
        return FAIL(PyExc_ValueError, "its rank is above %d", TSF_MAX_RANK);
    if (!store(&exported->array, PyArray_NewCopy(given, NPY_CORDER)))
        return false;
    PyArrayObject *array = (PyArrayObject *)exported->array;
    exported->items = PyMem_Calloc((size_t)PyArray_SIZE(array), sizeof(tsf_string));
    if (!exported->items)
        return PyErr_NoMemory() != NULL;
    exported->tensor.data = exported->items;
    exported->tensor.dtype = (tsf_dtype){is_text ? TSF_TYPE_STRING : TSF_TYPE_BINARY, 128, 1};
    exported->tensor.ndim = PyArray_NDIM(array);
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        exported->shape[axis] = PyArray_DIM(array, axis);
    return PyArray_ISOBJECT(array) ? read_objects(array, is_text, exported->items)
                                   : read_packed(array, exported->items);
}

static bool holds_strings(PyObject *value) {
    const int type = PyArray_Check(value) ? PyArray_TYPE((PyArrayObject *)value) : NPY_NOTYPE;
    return type == NPY_OBJECT || type == NPY_VSTRING;
}

static PyObject *export_strings(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *source = NULL;
    int is_text = 0;
    if (!PyArg_ParseTuple(arguments, "Op", &source, &is_text))
        return NULL;
    struct ArrowArrayStream *stream =
        holds_strings(source) ? NULL : PyCapsule_GetPointer(source, "arrow_array_stream");
    if (PyErr_Occurred())
        return NULL;
    Exported *exported = PyMem_Calloc(1, sizeof *exported);
    PyObject *capsule =
        exported ? PyCapsule_New(exported, LEGACY_CAPSULE, destroy) : PyErr_NoMemory();
    if (!exported || !capsule) {
        PyMem_Free(exported);
        return NULL;
    }
    exported->tensor =
        (tsf_tensor){.device = {TSF_DEVICE_CPU, 0}, .ndim = 1, .shape = exported->shape};
    if (!(stream ? read_stream(stream, exported)
                 : read_array((PyArrayObject *)source, is_text, exported)))
        Py_CLEAR(capsule);
    return capsule;
}

enum { STRINGS_AHEAD = 16 };

static bool write_packed(const tsf_string *strings, npy_intp count, PyArrayObject *out) {
    npy_string_allocator *allocator = lock_strings(out);
    int status = 0;
    for (npy_intp i = 0; i < count && status >= 0; i++) {
        __builtin_prefetch(strings[i + STRINGS_AHEAD < count ? i + STRINGS_AHEAD : i].bytes);
        status = strings[i].length < 0
                     ? NpyString_pack_null(allocator, item_of(out, i))
                     : NpyString_pack(allocator, item_of(out, i), strings[i].bytes,
                                      (size_t)strings[i].length);
    }
    NpyString_release_allocator(allocator);
    return status >= 0 || PyErr_NoMemory() != NULL;
}

static bool write_bytes(const tsf_string *strings, npy_intp count, PyObject **out) {
    for (npy_intp i = 0; i < count; i++) {
        if (strings[i].length < 0)
            continue; /* a new array of objects holds None */
        Py_XDECREF(out[i]);
        if (!store(&out[i], PyBytes_FromStringAndSize(strings[i].bytes, strings[i].length)))
            return false;
    }
    return true;
}

static PyObject *copy_strings(PyObject *module, PyObject *arguments) {
    (void)module;
    PyArrayObject *result = NULL;
    PyArray_Descr *type = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyArray_Type, &result, &PyArrayDescr_Type, &type))
        return NULL;
    const npy_intp count = PyArray_SIZE(result);
    PyArrayObject *out =
        (PyArrayObject *)PyArray_Empty(1, &count, (PyArray_Descr *)Py_NewRef((PyObject *)type), 0);
    if (out && !(PyArray_ISOBJECT(out)
                     ? write_bytes(PyArray_DATA(result), count, (PyObject **)PyArray_DATA(out))
                     : write_packed(PyArray_DATA(result), count, out)))
        Py_CLEAR(out);
    return (PyObject *)out;
}

bool strings_open(PyObject *module) {
    static PyMethodDef methods[] = {
        {"export_strings", export_strings, METH_VARARGS,
         "export_strings(source, is_text, /)" END_SIGNATURE
         "Return an operand for an Arrow stream, or for an array of objects or of StringDType."},
        {"copy_strings", copy_strings, METH_VARARGS,
         "copy_strings(result, dtype, /)" END_SIGNATURE
         "Return a result's strings as StringDType, or as bytes objects. What they point into\n"
         "must still be alive."},
        {0},
    };
    return PyModule_AddFunctions(module, methods) == 0;
}

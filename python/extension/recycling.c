#include "recycling.h"

#include <stdlib.h>
#include <string.h>

#include "invocation.h"

enum {
    /* malloc itself reuses smaller blocks. */
    LEAST_RECYCLED_BYTES = 1 << 20,
    /* A block starts with its size, since NumPy knows only the array's. */
    HEADER_BYTES = 64
};

static size_t *header_of(void *data) {
    return (size_t *)((char *)data - HEADER_BYTES);
}

static void *take(void *user, size_t bytes) {
    (void)user;
    bytes += HEADER_BYTES;
    size_t *header = tsf_shared_scratch_borrow(&bytes);
    if (!header)
        return NULL;
    *header = bytes;
    return (char *)header + HEADER_BYTES;
}

static void give(void *user, void *data, size_t bytes) {
    (void)user, (void)bytes;
    if (data)
        tsf_shared_scratch_return(header_of(data), *header_of(data));
}

static void *take_zeros(void *user, size_t count, size_t width) {
    void *data = take(user, count * width);
    return data ? memset(data, 0, count * width) : NULL;
}

static void *resize(void *user, void *data, size_t bytes) {
    void *moved = take(user, bytes);
    if (moved && data) {
        const size_t held = *header_of(data) - HEADER_BYTES;
        memcpy(moved, data, held < bytes ? held : bytes);
        give(user, data, held);
    }
    return moved;
}

static PyObject *handler;

bool recycling_open(void) {
    static PyDataMem_Handler functions = {"tensift", 1, {NULL, take, take_zeros, resize, give}};
    const char *huge_pages = getenv("NUMPY_MADVISE_HUGEPAGE");
    tsf_set_huge_pages(!huge_pages || strtol(huge_pages, NULL, 10) != 0);
    handler = PyCapsule_New(&functions, "mem_handler", NULL);
    return handler != NULL;
}

bool recovers_memory(void) {
    if (!PyErr_ExceptionMatches(PyExc_MemoryError) || tsf_shared_scratch_release() == 0)
        return false;
    PyErr_Clear();
    return true;
}

static bool set_handler(PyObject *chosen) {
    PyObject *previous = PyDataMem_SetHandler(chosen);
    Py_XDECREF(previous);
    return previous != NULL;
}

/* A program that has chosen an allocator for NumPy keeps it. */
static bool recycles(int rank, const npy_intp *shape, const PyArray_Descr *type) {
    double bytes = (double)PyDataType_ELSIZE(type);
    for (int i = 0; i < rank; i++)
        bytes *= (double)shape[i];
    if (bytes < LEAST_RECYCLED_BYTES)
        return false;
    PyObject *current = PyDataMem_GetHandler();
    Py_XDECREF(current);
    return current == PyDataMem_DefaultHandler;
}

PyObject *recycled_array(int rank, const npy_intp *shape, PyArray_Descr *type) {
    const bool is_recycled = recycles(rank, shape, type);
    if (is_recycled && !set_handler(handler)) {
        Py_DECREF(type);
        return NULL;
    }
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, type, rank, shape, NULL, NULL, 0, NULL);
    if (is_recycled) {
        const Exception raised = exception_take();
        if (!set_handler(PyDataMem_DefaultHandler))
            Py_CLEAR(array);
        if (raised.type)
            PyErr_Restore(raised.type, raised.value, raised.traceback);
    }
    return array;
}

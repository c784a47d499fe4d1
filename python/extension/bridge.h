/* Python, NumPy, and the parts of the package that are written in Python. Include this first.
 *
 * Unless a file says otherwise, a function that returns false or null has set a Python exception,
 * and the GIL guards all static state. */
#ifndef TENSIFT_BRIDGE_H
#define TENSIFT_BRIDGE_H

#include <Python.h>
#include <stdio.h> /* NumPy needs it, and the stable ABI leaves it out */

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tensift_numpy_api
#ifndef TENSIFT_DEFINE_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdbool.h>

#include "tensift.h"

/* What the extension takes from Python: a module and a name in it, or with no module, the name of
 * an attribute of a Framework or of PyTorch's. Each is documented where it is defined. */
#define BRIDGE_NAMES(ROW)                                                                          \
    ROW("tensift._columns", refuse_type)                                                           \
    ROW("tensift._dtypes", numpy_dtype)                                                            \
    ROW("tensift._dtypes", type_name)                                                              \
    ROW("tensift._framework", NeedsDispatch)                                                       \
    ROW("tensift._interop", adapted)                                                               \
    ROW("tensift._interop", export)                                                                \
    ROW("tensift._interop", flattened)                                                             \
    ROW("tensift._interop", framework_of)                                                          \
    ROW("tensift._results", NAMED_TUPLES)                                                          \
    ROW("tensift._scalars", compared_bytes)                                                        \
    ROW("tensift._scalars", dimensions)                                                            \
    ROW("tensift._scalars", element_bytes)                                                         \
    ROW("tensift._scalars", is_scalar)                                                             \
    ROW("tensift._scalars", plain_scalar)                                                          \
    ROW(NULL, stream)                                                                              \
    ROW(NULL, exchange)                                                                            \
    ROW(NULL, entry_points)                                                                        \
    ROW(NULL, has_int64)                                                                           \
    ROW(NULL, empty)                                                                               \
    ROW(NULL, finish)                                                                              \
    ROW(NULL, mark_written)                                                                        \
    ROW(NULL, protect_operands)                                                                    \
    ROW(NULL, _current_level)                                                                      \
    ROW(NULL, _is_zerotensor)                                                                      \
    ROW(NULL, is_conj)                                                                             \
    ROW(NULL, is_inference)                                                                        \
    ROW(NULL, is_neg)                                                                              \
    ROW(NULL, requires_grad)

#define AS_BRIDGE_FIELD(module, name) PyObject *name;
typedef struct Bridge {
    BRIDGE_NAMES(AS_BRIDGE_FIELD)
    PyObject *dispatch; /* given by the package, since it lies above the extension */
} Bridge;

extern Bridge bridge;

bool bridge_open(void);

/* Raises, with PyUnicode_FromFormat's codes. A macro, so that static analysis sees the false. */
#define FAIL(exception, ...) (PyErr_Format(exception, __VA_ARGS__), false)

#endif

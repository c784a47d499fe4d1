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

/* What the extension takes from tensift/_bridge.py. Each is documented where it is defined. */
/* clang-format off */
#define BRIDGE_OBJECTS(ROW) \
    ROW(NAMED_TUPLES) ROW(lookup_keys) ROW(shift_positions) ROW(widen) ROW(fit_sought) ROW(compared_bytes) \
    ROW(dimensions) ROW(dispatch) ROW(element_bytes) ROW(export) ROW(framework_of) \
    ROW(handoff_check) ROW(is_scalar) ROW(numpy_dtype) ROW(plain_scalar) ROW(recorder) \
    ROW(framework_class_of) ROW(weight_type) ROW(refuse_type) ROW(type_name) ROW(count_ids) ROW(number_type) \
    ROW(blank_record)
/* clang-format on */

/* Interned names of attributes: first a Framework's, then PyTorch's. */
/* clang-format off */
#define BRIDGE_ATTRIBUTES(ROW) \
    ROW(stream) ROW(has_int64) ROW(empty) ROW(finish) ROW(mark_written) ROW(protect_operands) \
    ROW(dtype) ROW(is_conj) ROW(is_inference) ROW(is_neg) ROW(requires_grad) ROW(storage_offset)
/* clang-format on */

#define AS_BRIDGE_FIELD(name) PyObject *name;
typedef struct Bridge {
    BRIDGE_OBJECTS(AS_BRIDGE_FIELD)
    BRIDGE_ATTRIBUTES(AS_BRIDGE_FIELD)
} Bridge;

extern Bridge bridge;

static inline bool store(PyObject **place, PyObject *object) {
    *place = object;
    return object != NULL;
}

bool bridge_open(void);

/* The module's `connect`. The package calls it as it is imported, before any other function. */
PyObject *bridge_connect(PyObject *module, PyObject *source);

/* Raises, with PyUnicode_FromFormat's codes. A macro, so that static analysis sees the false. */
#define FAIL(exception, ...) (PyErr_Format(exception, __VA_ARGS__), false)

#endif

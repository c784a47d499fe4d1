/* Python, NumPy, and the parts of the package that are written in Python. Include this first.
 *
 * Throughout the extension, a function that returns false or null has set a Python exception, and
 * the GIL guards all static state. */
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

/* What the extension takes from Python. Each is documented where it is defined. */
typedef struct Bridge {
    PyObject *home_of, *export, *flattened, *divert, *diverted;      /* _interop.py */
    PyObject *numpy_dtype, *type_name;                               /* _dtypes.py */
    PyObject *plain_scalar, *element_bytes, *is_scalar, *dimensions; /* _scalars.py */
    PyObject *stream, *exchange, *has_int64;          /* names of a Home's attributes */
    PyObject *empty, *finish, *mark_written, *settle; /* and of its methods */
} Bridge;

extern Bridge bridge;

bool bridge_open(void);

/* Takes a name from one of the package's modules. */
PyObject *bridge_import(const char *module, const char *name);

/* Raises, with PyUnicode_FromFormat's codes. A macro, so that static analysis sees the false. */
#define FAIL(exception, ...) (PyErr_Format(exception, __VA_ARGS__), false)

#endif

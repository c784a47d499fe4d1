/* Element types, between NumPy and the library. */
#include "invocation.h"

enum { WIDEST_LANE = 16, TYPE_FLOAT8_E8M0 = 14 };

/* By DLPack's code. From bool on, a name needs no width. */
static const char *const NAMES[] = {"int",           "uint",
                                    "float",         "opaque",
                                    "bfloat",        "complex",
                                    "bool",          "float8_e3m4",
                                    "float8_e4m3",   "float8_e4m3b11fnuz",
                                    "float8_e4m3fn", "float8_e4m3fnuz",
                                    "float8_e5m2",   "float8_e5m2fnuz",
                                    "float8_e8m0fnu"};

enum { CODE_COUNT = sizeof NAMES / sizeof *NAMES };

/* ml_dtypes' types are told by name, so that it need not be imported. */
static uint8_t code_of_registered(PyArray_Descr *descriptor) {
    PyObject *name = PyType_GetName(descriptor->typeobj);
    if (!name) {
        PyErr_Clear();
        return TSF_TYPE_OPAQUE;
    }
    int found =
        PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0 ? TSF_TYPE_BFLOAT : TSF_TYPE_OPAQUE;
    for (int code = TSF_TYPE_BOOL + 1; code < CODE_COUNT; code++)
        if (PyUnicode_CompareWithASCIIString(name, NAMES[code]) == 0)
            found = code;
    Py_DECREF(name);
    return (uint8_t)found;
}

static uint8_t code_of(PyArray_Descr *descriptor) {
    const int number = descriptor->type_num;
    if (number == NPY_BOOL)
        return TSF_TYPE_BOOL;
    if (PyTypeNum_ISINTEGER(number))
        return PyTypeNum_ISUNSIGNED(number) ? TSF_TYPE_UINT : TSF_TYPE_INT;
    if (number == NPY_HALF || number == NPY_FLOAT || number == NPY_DOUBLE)
        return TSF_TYPE_FLOAT;
    if (number == NPY_CFLOAT || number == NPY_CDOUBLE)
        return TSF_TYPE_COMPLEX;
    if (PyTypeNum_ISDATETIME(number))
        return TSF_TYPE_TIME;
    return PyTypeNum_ISUSERDEF(number) ? code_of_registered(descriptor) : TSF_TYPE_OPAQUE;
}

/* One lane if that can hold it, or else the narrowest lanes that are few enough. */
static bool describe_plain(uint8_t code, npy_intp width, tsf_dtype *type) {
    if (width <= WIDEST_LANE && !(width & (width - 1))) {
        *type = (tsf_dtype){code, (uint8_t)(8 * width), 1};
        return true;
    }
    for (npy_intp lane = 1; lane <= WIDEST_LANE && width % lane == 0; lane *= 2) {
        *type = (tsf_dtype){TSF_TYPE_OPAQUE, (uint8_t)(8 * lane), (uint16_t)(width / lane)};
        if (width / lane <= UINT16_MAX)
            return true;
    }
    return false;
}

bool dtype_from_numpy(PyArray_Descr *descriptor, tsf_dtype *type) {
    const npy_intp width = PyDataType_ELSIZE(descriptor);
    if (PyDataType_REFCHK(descriptor) || width < 1)
        return false;
    const npy_intp unit = descriptor->type_num == NPY_UNICODE ? 4 : 1;
    if (!PyTypeNum_ISSTRING(descriptor->type_num) || width / unit > UINT16_MAX)
        return describe_plain(code_of(descriptor), width, type);
    *type = (tsf_dtype){TSF_TYPE_TEXT, (uint8_t)(8 * unit), (uint16_t)(width / unit)};
    return true;
}

PyObject *dtype_name(tsf_dtype type) {
    if (type.code >= TSF_TYPE_STRING) /* a result of these is an array of tsf_string */
        return PyUnicode_FromString("V16");
    const char *name = type.code == TSF_TYPE_TIME   ? "time"
                       : type.code == TSF_TYPE_TEXT ? "text"
                       : type.code < CODE_COUNT     ? NAMES[type.code]
                                                    : NULL;
    if (!name)
        return PyUnicode_FromFormat("code %d of %d bits", type.code, type.bits);
    if (type.lanes != 1)
        return PyUnicode_FromFormat("%s%dx%d", name, type.bits, type.lanes);
    const bool needs_width =
        type.code < TSF_TYPE_BOOL || dtype_is_numpy_only(type) || type.bits != 8;
    return PyUnicode_FromFormat(needs_width ? "%s%d" : "%s", name, type.bits);
}

bool dtype_is_numpy_only(tsf_dtype type) {
    return type.code == TSF_TYPE_OPAQUE || type.code == TSF_TYPE_TIME || type.code == TSF_TYPE_TEXT;
}

bool dtype_takes_numbers(tsf_dtype type) {
    return !dtype_is_numpy_only(type) && type.code != TYPE_FLOAT8_E8M0;
}

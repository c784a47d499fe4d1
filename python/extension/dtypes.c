#include "dtypes.h"

/* For the types' names, which are all that the binding takes from behind the public header. */
#include "core/element.h"

enum { MAX_WIDTH = 16 };

/* ml_dtypes' types are told by name, so that it need not be imported. */
static uint8_t code_of_registered(PyArray_Descr *descriptor) {
    PyObject *name = PyType_GetName(descriptor->typeobj);
    if (!name) {
        PyErr_Clear();
        return TSF_TYPE_OPAQUE;
    }
    uint8_t found = TSF_TYPE_OPAQUE;
    if (PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0)
        found = TSF_TYPE_BFLOAT;
    Element element;
    for (tsf_dtype type = {TSF_TYPE_BOOL + 1, 8, 1};
         found == TSF_TYPE_OPAQUE && tsf_element_of(type, &element); type.code++)
        if (PyUnicode_CompareWithASCIIString(name, tsf_type_name(type).text) == 0)
            found = type.code;
    Py_DECREF(name);
    return found;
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
    return PyTypeNum_ISUSERDEF(number) ? code_of_registered(descriptor) : TSF_TYPE_OPAQUE;
}

bool dtype_from_numpy(PyArray_Descr *descriptor, tsf_dtype *type) {
    const npy_intp width = PyDataType_ELSIZE(descriptor);
    if (PyDataType_REFCHK(descriptor) || width < 1 || width > MAX_WIDTH || (width & (width - 1)))
        return false;
    *type = (tsf_dtype){code_of(descriptor), (uint8_t)(8 * width), 1};
    return true;
}

PyObject *dtype_name(tsf_dtype type) {
    return PyUnicode_FromString(tsf_type_name(type).text);
}

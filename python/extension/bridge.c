#define TENSIFT_DEFINE_NUMPY_API
#include "bridge.h"

Bridge bridge;

static const struct {
    PyObject **object;
    const char *module; /* null: the name itself is wanted */
    const char *name;
} LINKS[] = {
    {&bridge.home_of, "tensift._interop", "home_of"},
    {&bridge.export, "tensift._interop", "export"},
    {&bridge.flattened, "tensift._interop", "flattened"},
    {&bridge.divert, "tensift._interop", "divert"},
    {&bridge.diverted, "tensift._home", "Diverted"},
    {&bridge.numpy_dtype, "tensift._dtypes", "numpy_dtype"},
    {&bridge.type_name, "tensift._dtypes", "type_name"},
    {&bridge.plain_scalar, "tensift._scalars", "plain_scalar"},
    {&bridge.element_bytes, "tensift._scalars", "element_bytes"},
    {&bridge.is_scalar, "tensift._scalars", "is_scalar"},
    {&bridge.dimensions, "tensift._scalars", "dimensions"},
    {&bridge.stream, NULL, "stream"},
    {&bridge.exchange, NULL, "exchange"},
    {&bridge.has_int64, NULL, "has_int64"},
    {&bridge.empty, NULL, "empty"},
    {&bridge.finish, NULL, "finish"},
    {&bridge.mark_written, NULL, "mark_written"},
    {&bridge.settle, NULL, "settle"},
};

PyObject *bridge_import(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *object = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return object;
}

bool bridge_open(void) {
    if (PyArray_ImportNumPyAPI() < 0)
        return false;
    for (size_t i = 0; i < sizeof LINKS / sizeof *LINKS; i++) {
        *LINKS[i].object = LINKS[i].module ? bridge_import(LINKS[i].module, LINKS[i].name)
                                           : PyUnicode_InternFromString(LINKS[i].name);
        if (!*LINKS[i].object)
            return false;
    }
    return true;
}

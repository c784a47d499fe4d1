/* Makes a Python function of a `Function`. */
#include "operators.h"

#include <string.h>

/* Every function has the same C entry point, and finds its Callable in the state of its `self`.
 * That is a module of its own, because only then does Python show and pickle a built-in as a plain
 * function. */
static PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT, .m_name = "tensift",
                                        .m_size = sizeof(Callable)};

static PyObject *enter(PyObject *holder, PyObject *const *vector, Py_ssize_t positional_count,
                       PyObject *keywords) {
    return invoke(PyModule_GetState(holder), vector, positional_count, keywords);
}

/* A list, written only as the module is imported. */
static const Callable *last_kernel;

const Callable *kernel_named(const char *name) {
    const Callable *kernel = last_kernel;
    while (kernel && strcmp(kernel->signature.name, name) != 0)
        kernel = kernel->earlier_kernel;
    return kernel;
}

/* The holder is never released: the function object reads `method` until its very end. */
static bool add_function(PyObject *names, const Function *function, bool is_kernel) {
    PyObject *holder = PyModule_Create(&holder_definition);
    Callable *callable = holder ? PyModule_GetState(holder) : NULL;
    if (!callable || !signature_parse(function->docstring, &callable->signature))
        return false;
    const char *name = callable->signature.name;
    callable->function = function;
    callable->is_kernel = is_kernel;
    callable->earlier_kernel = last_kernel;
    last_kernel = is_kernel ? callable : last_kernel;
    callable->name = PyUnicode_InternFromString(name);
    callable->method = (PyMethodDef){name, (PyCFunction)(void (*)(void))enter,
                                     METH_FASTCALL | METH_KEYWORDS, function->docstring};
    PyObject *package = callable->name ? PyModule_GetNameObject(holder) : NULL;
    PyObject *object = package ? PyCFunction_NewEx(&callable->method, holder, package) : NULL;
    const bool added = object && PyDict_SetItem(names, callable->name, object) == 0;
    Py_XDECREF(package);
    Py_XDECREF(object);
    return added;
}

bool add_functions(PyObject *names, const Function *table, bool are_kernels) {
    for (const Function *function = table; function->run; function++)
        if (!add_function(names, function, are_kernels))
            return false;
    return true;
}

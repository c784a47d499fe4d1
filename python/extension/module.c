/* The module tensift._core: the operators' tables as Python functions, and the settings. */
#include "contexts.h"
#include "operators.h"

/* Every operator has the same C entry point, and finds its Callable in the state of its `self`.
 * That is a module of its own, because only then does Python show and pickle a built-in as a plain
 * function. */
static PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT, .m_name = "tensift",
                                        .m_size = sizeof(Callable)};

static PyObject *enter(PyObject *holder, PyObject *const *vector, Py_ssize_t positional_count,
                       PyObject *keywords) {
    return invoke(PyModule_GetState(holder), vector, positional_count, keywords);
}

static bool fill_callable(Callable *callable, const Function *function) {
    callable->function = function;
    callable->method = (PyMethodDef){function->name, (PyCFunction)(void (*)(void))enter,
                                     METH_FASTCALL | METH_KEYWORDS, function->docstring};
    if (function->named_tuple_name) {
        callable->named_tuple = bridge_import("tensift._results", function->named_tuple_name);
        if (!callable->named_tuple)
            return false;
    }
    return signature_parse(function->docstring, &callable->signature);
}

/* The holder is never released: the function object reads `method` until its very end. */
static bool add_function(PyObject *module, const Function *function) {
    PyObject *holder = PyModule_Create(&holder_definition);
    if (!holder)
        return false;
    Callable *callable = PyModule_GetState(holder);
    PyObject *package = fill_callable(callable, function) ? PyModule_GetNameObject(holder) : NULL;
    PyObject *object = package ? PyCFunction_NewEx(&callable->method, holder, package) : NULL;
    const bool added = object && PyModule_AddObjectRef(module, function->name, object) == 0;
    Py_XDECREF(package);
    Py_XDECREF(object);
    return added;
}

static bool add_functions(PyObject *module, const Function *table) {
    for (; table->name; table++)
        if (!add_function(module, table))
            return false;
    return true;
}

static PyObject *set_threads(PyObject *module, PyObject *argument) {
    (void)module;
    const Py_ssize_t threads = PyNumber_AsSsize_t(argument, NULL);
    if (threads == -1 && PyErr_Occurred()) {
        name_exception("set_num_threads");
        return NULL;
    }
    if (threads < 0)
        return PyErr_Format(PyExc_ValueError, "set_num_threads: n is %S, but must not be negative",
                            argument);
    contexts_set_threads(threads < INT_MAX ? (int)threads : INT_MAX);
    return Py_NewRef(Py_None); /* newer headers' Py_RETURN_NONE is wrong for 3.11 */
}

static PyObject *config(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    Lease *lease = context_borrow();
    if (!lease)
        return NULL;
    const char *isa = tsf_context_isa(lease->context);
    const int threads = tsf_context_threads(lease->context);
    context_give_back(lease);
    return Py_BuildValue("{sssisO}", "isa", isa, "threads", threads, "cuda",
                         tsf_has_backend(TSF_DEVICE_CUDA) ? Py_True : Py_False);
}

static PyMethodDef settings[] = {
    {"set_threads", set_threads, METH_O, "set_threads(n, /)" END_SIGNATURE},
    {"config", config, METH_NOARGS, "config()" END_SIGNATURE},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tensift._core", .m_size = -1,
                                 .m_methods = settings};

PyMODINIT_FUNC PyInit__core(void) {
    if (!bridge_open() || !parameters_open())
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(add_functions(module, SELECT_FUNCTIONS) && add_functions(module, DEDUPE_FUNCTIONS) &&
          add_functions(module, SCATTER_FUNCTIONS) &&
          PyModule_AddStringConstant(module, "version", tsf_version()) == 0))
        Py_CLEAR(module);
    return module;
}

/* The module tensift._core: the operators' tables as Python functions, and the settings. */
#include "contexts.h"
#include "cuda/driver.h"
#include "operators.h"
#include "recycling.h"
#include "torch.h"
#include "xla.h"

static bool add_operators(PyObject *module, PyObject *kernels) {
    static const Function *const TABLES[] = {SELECT_FUNCTIONS,
                                             SORT_FUNCTIONS,
                                             DEDUPE_FUNCTIONS,
                                             SCATTER_FUNCTIONS,
                                             SEGMENT_FUNCTIONS,
                                             SOFTMAX_FUNCTIONS,
                                             NULL};
    PyObject *names = PyModule_GetDict(module);
    for (const Function *const *table = TABLES; *table; table++)
        if (!add_functions(kernels, *table, true) || !add_functions(names, *table, false))
            return false;
    return add_functions(names, GRADIENT_FUNCTIONS, false);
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

static PyObject *limit_threads(PyObject *module, PyObject *argument) {
    (void)module;
    int threads = 0;
    if (!PyArg_Parse(argument, "i", &threads))
        return NULL;
    contexts_limit_threads(threads);
    return Py_NewRef(Py_None);
}

static PyObject *config(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PooledContext *pooled = context_borrow();
    if (!pooled)
        return PyErr_NoMemory();
    const char *isa = tsf_context_isa(pooled->context);
    const int threads = tsf_context_threads(pooled->context);
    context_give_back(pooled);
    return Py_BuildValue("{sssisO}", "isa", isa, "threads", threads, "cuda",
                         tsf_has_backend(TSF_DEVICE_CUDA) ? Py_True : Py_False);
}

static PyObject *release_scratch(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PooledContext *pooled = context_borrow();
    if (!pooled)
        return PyErr_NoMemory();
    tsf_context_release_scratch(pooled->context);
    context_give_back(pooled);
    return Py_NewRef(Py_None);
}

static PyMethodDef settings[] = {
    {"release_scratch", release_scratch, METH_NOARGS, "release_scratch()" END_SIGNATURE},
    {"connect", bridge_connect, METH_O, NULL},
    {"connect_torch", torch_connect, METH_O, NULL},
    {"set_threads", set_threads, METH_O, "set_threads(n, /)" END_SIGNATURE},
    {"limit_threads", limit_threads, METH_O, "limit_threads(n, /)" END_SIGNATURE},
    {"shrink_capsule", capsule_shrink, METH_VARARGS,
     "shrink_capsule(capsule, shape, /)" END_SIGNATURE
     "Make a contiguous tensor's capsule show only its start, in another shape of that rank."},
    {"config", config, METH_NOARGS, "config()" END_SIGNATURE},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tensift._core", .m_size = -1,
                                 .m_methods = settings};

static bool add_driver(PyObject *module) {
#ifdef TENSIFT_WITH_DRIVER
    PyObject *driver = driver_module();
#else
    PyObject *driver = Py_NewRef(Py_None);
#endif
    const bool added = driver && PyModule_AddObjectRef(module, "driver", driver) == 0;
    Py_XDECREF(driver);
    return added;
}

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *kinds = bridge_open() && recycling_open() ? parameters_open() : NULL;
    PyObject *kernels = kinds ? PyDict_New() : NULL;
    PyObject *module = kernels ? PyModule_Create(&definition) : NULL;
    if (module && !(add_operators(module, kernels) && key_table_open(module) &&
                    strings_open(module) && xla_open(module) && add_driver(module) &&
                    PyModule_AddObjectRef(module, "kernels", kernels) == 0 &&
                    PyModule_AddObjectRef(module, "parameter_kinds", kinds) == 0 &&
                    PyModule_AddStringConstant(module, "version", tsf_version()) == 0))
        Py_CLEAR(module);
    Py_XDECREF(kinds);
    Py_XDECREF(kernels);
    return module;
}

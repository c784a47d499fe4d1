/* Turns a traced call into a Plan. It reads and checks the call as an eager one is, on NumPy arrays
 * that have the tracers' shapes and types. */
#include "contexts.h"
#include "operators.h"
#include "xla.h"

#include <string.h>

/* XLA lacks some of NumPy's types, and packs those of less than a byte. */
static bool check_types(const Invocation *call) {
    for (Parameter i = 0; i < ARRAY_PARAMETER_COUNT; i++) {
        if (!tensor_of(call, i) || xla_has_type(tensor_of(call, i)->dtype))
            continue;
        PyObject *type = operand_type(call, i);
        if (type)
            PyErr_Format(PyExc_TypeError, "%U has type %S, which a call on tracers cannot take",
                         parameters[i].name, type);
        Py_XDECREF(type);
        return false;
    }
    return true;
}

/* A workspace query makes every check of the arguments, and reads no data. */
static bool check(Invocation *call) {
    PooledContext *pooled = context_borrow();
    if (!pooled)
        return FAIL(PyExc_MemoryError, "cannot make a context");
    call->context = pooled->context;
    tsf_context_begin_workspace_query(call->context);
    const tsf_status status = call->callable->function->run(call, &call->options);
    if (status != TSF_OK)
        raise_status(call, status);
    tsf_context_end_workspace_query(call->context);
    context_give_back(pooled);
    return status == TSF_OK;
}

static bool is_elementwise(Parameter parameter, PyObject *name) {
    return name != Py_None && PyUnicode_Compare(parameters[parameter].name, name) == 0;
}

static PyObject *plan_and_operands(const Invocation *call, PyObject *elementwise, Plan *plan) {
    PyOS_snprintf(plan->version, sizeof plan->version, "%s", tsf_version());
    PyOS_snprintf(plan->function, sizeof plan->function, "%s", call->callable->signature.name);
    memcpy(&plan->options, &call->options, sizeof plan->options);
    plan->options.shape.lengths = plan->options.axes.lengths = NULL;
    for (int place = 0; place < MAX_RESULTS; place++)
        plan->has_result[place] = call->results[place].call != NULL;

    plan->elementwise = -1;
    PyObject *operands = PyDict_New();
    for (Parameter i = 0; operands && i < ARRAY_PARAMETER_COUNT; i++) {
        const tsf_tensor *tensor = tensor_of(call, i);
        plan->ranks[i] = (int8_t)(tensor ? tensor->ndim : -1);
        if (tensor && is_elementwise(i, elementwise))
            plan->elementwise = (int8_t)i;
        if (tensor && PyDict_SetItem(operands, parameters[i].name, call->sources[i]) < 0)
            Py_CLEAR(operands);
    }
    return Py_BuildValue("NN", PyBytes_FromStringAndSize((const char *)plan, sizeof *plan),
                         operands);
}

static PyObject *xla_plan(PyObject *module, PyObject *const *vector, Py_ssize_t count,
                          PyObject *keywords) {
    (void)module;
    const char *name = count == 3 ? PyUnicode_AsUTF8AndSize(vector[0], NULL) : NULL;
    const Callable *callable = name ? kernel_named(name) : NULL;
    if (!callable)
        return PyErr_Format(PyExc_TypeError, "xla_plan takes a function's name, and two more");

    Plan plan;
    Invocation call;
    Operand operands[ARRAY_PARAMETER_COUNT];
    memset(&plan, 0, sizeof plan);
    memset(&call, 0, sizeof call); /* the padding of its options too */
    call.callable = callable;
    call.operands = operands;
    call.options.shape.lengths = call.options.axes.lengths = plan.lengths;
    call.lacks_int64 = vector[1] == Py_False;
    const bool is_valid =
        invocation_read(&call, vector + count, 0, keywords) && check_types(&call) && check(&call);
    PyObject *result = is_valid ? plan_and_operands(&call, vector[2], &plan) : NULL;
    invocation_release(&call);
    return result;
}

static PyMethodDef methods[] = {
    {"xla_plan", (PyCFunction)(void (*)(void))xla_plan, METH_FASTCALL | METH_KEYWORDS,
     "xla_plan(function, has_int64, elementwise, /, **arguments)" END_SIGNATURE
     "Check a call, and return the bytes of its plan, and its operands by name."},
    {0},
};

static PyObject *capsule_of(XlaError *(*handler)(XlaFrame *)) {
    return PyCapsule_New(__extension__(void *) handler, NULL, NULL);
}

bool xla_open(PyObject *module) {
    /* By JAX's names for the platforms. */
    PyObject *handlers = Py_BuildValue("{sNsN}", "cpu", capsule_of(xla_handle_on_cpu), "CUDA",
                                       capsule_of(xla_handle_on_cuda));
    const bool added = handlers && PyModule_AddObjectRef(module, "xla_handlers", handlers) == 0 &&
                       PyModule_AddFunctions(module, methods) == 0;
    Py_XDECREF(handlers);
    return added;
}

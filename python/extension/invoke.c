/* Runs one call of a Python function, from its arguments to its results. */
#include "contexts.h"
#include "routing.h"
#include "torch.h"

static double broadcast_count(const tsf_tensor *a, const tsf_tensor *b) {
    double count = 1;
    for (int back = 1; back <= a->ndim || back <= b->ndim; back++) {
        const int64_t from_a = back <= a->ndim ? a->shape[a->ndim - back] : 1;
        const int64_t from_b = back <= b->ndim ? b->shape[b->ndim - back] : 1;
        count *= (double)(from_a > from_b ? from_a : from_b);
    }
    return count;
}

/* Roughly how many elements the call reads. Results are weighed as they are made. */
static double input_work(const Invocation *call) {
    if (has_trait(call, BROADCASTS))
        return broadcast_count(tensor_of(call, ARG_X), tensor_of(call, ARG_MASK));
    double work = 0;
    for (ParameterSet rest = call->arrays; rest;) {
        const Parameter i = take_first(&rest);
        const bool is_indexed = has_trait(call, INDEXES_DATA) && parameters[i].kind == KIND_DATA;
        if (call->sources[i] && !is_indexed)
            work += element_count(&call->operands[i].tensor);
    }
    return work;
}

/* A GPU call of any size may wait for the device, so it always releases the GIL. */
static tsf_status run_operator(Invocation *call) {
    const tsf_device device = tensor_of(call, call->data)->device;
    tsf_status status =
        call->on_gpu ? tsf_context_set_stream(call->context, device, call->stream) : TSF_OK;
    if (status != TSF_OK)
        return status;
    if (call->on_gpu || input_work(call) >= LARGE_WORK)
        call->paused = PyEval_SaveThread();
    status = call->callable->function->run(call, &call->options);
    if (call->paused)
        PyEval_RestoreThread(call->paused);
    call->paused = NULL;
    return status;
}

/* Even a failed call may have queued work. */
static bool protect_operands(const Invocation *call) {
    const Exception raised = exception_take();
    PyObject *none = PyObject_CallMethodObjArgs(call->framework, bridge.protect_operands, NULL);
    Py_XDECREF(none);
    if (raised.type)
        PyErr_Restore(raised.type, raised.value, raised.traceback);
    return none != NULL;
}

static bool run(Invocation *call) {
    PooledContext *pooled = context_borrow();
    if (!pooled)
        return FAIL(PyExc_MemoryError, "cannot make a context");
    pooled->call = call;
    call->context = pooled->context;
    torch_threads_lend(call);
    const tsf_status status = run_operator(call);
    (void)tsf_context_set_parallel_for(call->context, NULL, NULL);
    if (status != TSF_OK)
        raise_status(call, status);
    context_give_back(pooled);
    return (!call->on_gpu || !call->framework || protect_operands(call)) && status == TSF_OK;
}

/* A DLPack deleter may run Python code. */
void invocation_release(Invocation *call) {
    const Exception raised = exception_take();
    for (ParameterSet rest = call->arrays; rest;)
        Py_DecRef(call->sources[take_first(&rest)]);
    for (int i = 0; i < MAX_RESULTS; i++)
        Py_XDECREF(call->results[i].array);
    Py_XDECREF(call->scratch);
    Py_XDECREF(call->wide_fill);
    Py_XDECREF(call->wide_value);
    Py_XDECREF(call->segment_count);
    Py_XDECREF(call->framework);
    Py_XDECREF(call->handoff);
    PyErr_Restore(raised.type, raised.value, raised.traceback);
}

bool invocation_read(Invocation *call, PyObject *const *vector, Py_ssize_t positional_count,
                     PyObject *keywords) {
    return signature_bind(call, vector, positional_count, keywords) && options_read_first(call) &&
           route(call) && (call->handoff || (operands_import(call) && options_read(call)));
}

PyObject *invoke(const Callable *callable, PyObject *const *vector, Py_ssize_t positional_count,
                 PyObject *keywords) {
    /* These stand apart so that a small call need not zero them. */
    Operand operands[ARRAY_PARAMETER_COUNT];
    int64_t lengths[TSF_MAX_RANK];
    Invocation call = {.callable = callable,
                       .operands = operands,
                       .options = {.shape.lengths = lengths, .axes.lengths = lengths}};

    PyObject *result = NULL;
    const bool is_read = invocation_read(&call, vector, positional_count, keywords);
    if (call.handoff)
        result = hand_over(&call);
    else if (!is_read || !run(&call))
        name_exception(callable->signature.name);
    else if (!call.tracked || record_gradient(&call))
        result = results_collect(&call);
    invocation_release(&call);
    return result;
}

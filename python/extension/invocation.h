/* One call of a Python function. invoke.c takes it through these steps:
 *
 *   parameters.c  matches the arguments to the signature
 *   operands.c    describes the arrays as tensors
 *   options.c     turns the other arguments into C values
 *   select.c      calls the library, perhaps without the GIL; so do dedupe.c and scatter.c
 *   results.c     makes the arrays that the library asks for, and returns them
 *
 * Results take after the call's data argument. Unless they are NumPy's, a `Home` written in Python
 * stands for their framework and device. */
#ifndef TENSIFT_INVOCATION_H
#define TENSIFT_INVOCATION_H

#include "dlpack_abi.h"
#include "parameters.h"

enum { MAX_RESULTS = 5 };

typedef struct Invocation Invocation;

typedef enum Trait {
    RETURNS_DATA = 1, /* values flow from the data argument into a result */
    INDEXES_DATA = 2, /* the data argument's size says nothing of the work */
    BROADCASTS = 4,   /* x and mask are broadcast together */
    FLATTENS = 8      /* with axis=None, the data is flattened first */
} Trait;

typedef struct Function {
    const char *name;
    tsf_status (*run)(Invocation *call); /* touches no Python object */
    unsigned traits;
    const char *docstring;        /* starts with the signature */
    const char *named_tuple_name; /* in _results.py, if the results come as one */
} Function;

/* A function as the module holds it. */
typedef struct Callable {
    const Function *function;
    Signature signature;
    PyObject *named_tuple;
    PyMethodDef method;
} Callable;

/* The dimensions are copies, since another thread may reshape the array during the call. */
typedef struct Operand {
    tsf_tensor tensor;
    int64_t shape[TSF_MAX_RANK];
    int64_t strides[TSF_MAX_RANK];
} Operand;

typedef struct Dimensions {
    int rank;
    int64_t *lengths; /* has room for TSF_MAX_RANK */
} Dimensions;

/* Zero is every option's default, as in the library. */
typedef struct Options {
    tsf_optional axis, batch_dims, size, include_base;
    tsf_scalar fill, value; /* a scalar `pad` counts as the fill */
    double eps;
    Dimensions shape;
    tsf_dtype index_dtype;
    int32_t mode, order, out_of_range, reduce;
    bool any_order, distinct_nan, inplace, invert, rows, wrap_negative;
    bool return_counts, return_index, return_inverse, return_total;
} Options;

typedef struct Sink {
    Invocation *call;
    bool holds_data; /* it has the data argument's type */
    PyObject *array;
} Sink;

struct Invocation {
    const Callable *callable;
    Arguments arguments;
    Options options;

    Parameter data;
    PyObject *flat_data; /* stands in for the data argument, if that was flattened */
    Operand *operands;   /* by parameter; valid where there is a source */
    PyObject *sources[ARRAY_PARAMETER_COUNT]; /* a NumPy array or a DLPack capsule */

    PyObject *home;           /* null for NumPy */
    const Exchange *exchange; /* the home's, if it has one */
    bool on_gpu;
    bool lacks_int64;
    void *stream;

    tsf_context *context;
    PyThreadState *paused; /* set while the GIL is released */
    Sink sinks[MAX_RESULTS];
    PyObject *scratch; /* a list of the home's arrays */
};

/* The elements read or made from which a call is worth releasing the GIL for. Taking it back from
 * a busy thread costs milliseconds, while calls below this take at most a fraction of one. */
enum { LARGE_WORK = 1 << 15 };

/* Null if the argument was not given as an array. */
static inline const tsf_tensor *tensor_of(const Invocation *call, Parameter parameter) {
    return call->sources[parameter] ? &call->operands[parameter].tensor : NULL;
}

/* In floating point, which cannot overflow. */
static inline double element_count(const tsf_tensor *tensor) {
    double count = 1;
    for (int i = 0; i < tensor->ndim; i++)
        count *= (double)tensor->shape[i];
    return count;
}

/* invoke.c */
PyObject *invoke(const Callable *callable, PyObject *const *vector, Py_ssize_t positional_count,
                 PyObject *keywords);

/* operands.c */
bool operands_import(Invocation *call);
/* The array's NumPy dtype, or else the name of its type. */
PyObject *operand_type(const Invocation *call, Parameter parameter);

/* options.c. The options on the target come first, since they decide how it is imported. */
bool options_read_target(Invocation *call);
bool options_read(Invocation *call);

/* results.c. Results are returned in order of `place`. */
tsf_output data_output(Invocation *call, int place);
tsf_output index_output(Invocation *call, int place);
void *scratch_allocate(Invocation *call, size_t bytes);
PyObject *results_collect(Invocation *call);

/* errors.c */
PyObject *exception_for(tsf_status status);
void raise_status(const Invocation *call, tsf_status status);
/* Puts the name in front of the message of the exception that is set. */
void name_exception(const char *function_name);

#endif

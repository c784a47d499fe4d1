/* One call of a Python function. invoke.c takes it through these steps:
 *
 *   signature.c  matches the arguments to the parameters
 *   routing.c    hands the call to a framework, if that must see it
 *   operands.c   gets hold of the arrays, which tensors.c describes
 *   options.c    turns the other arguments into C values, with scalars.c
 *   select.c     calls the library, perhaps without the GIL; so do the other families
 *   results.c    makes the arrays that the library asks for, and returns them
 *
 * Results take after the call's data argument. Unless they are NumPy's, a `Framework` written in
 * Python stands for their framework and device, but plain tensors need none (torch.h). */
#ifndef TENSIFT_INVOCATION_H
#define TENSIFT_INVOCATION_H

#include "bridge.h"
#include "dlpack_abi.h"
#include "parameters.h"

enum { MAX_RESULTS = 5 };

typedef struct Invocation Invocation;

typedef enum Trait {
    RETURNS_DATA = 1,        /* values flow from the data argument into a result */
    INDEXES_DATA = 2,        /* the data argument's size says nothing of the work */
    BROADCASTS = 4,          /* x and mask are broadcast together */
    FLATTENS = 8,            /* with axis=None, the data is read as 1-D */
    SEEKS_NONZERO = 16,      /* in its mask, or if it has none, in its data */
    FLAT_BY_DEFAULT = 32,    /* it flattens if no axis is given, too */
    EAGER_ONLY = 64,         /* it returns NotImplemented if a framework must see the call */
    TAKES_COORDINATES = 128, /* each row of its indices is one tuple of coordinates */
    ADDS_BY_DEFAULT = 256    /* if `reduce` is left out */
} Trait;

typedef struct Function {
    tsf_status (*run)(Invocation *call, const Options *given); /* touches no Python object */
    int variant; /* tells apart the functions that share a `run` */
    unsigned traits;
    const char *docstring; /* starts with the signature, so what is shown is what is accepted */
} Function;

typedef struct Signature {
    char name[32];
    int count, positional_count, required_count;
    int unnamed_count; /* those before a "/", which only a kernel takes by name */
    Parameter parameters[PARAMETER_COUNT];
    PyObject *defaults[PARAMETER_COUNT];
} Signature;

/* A function as the module holds it: once for users, and once as a framework's kernel. */
typedef struct Callable {
    const Function *function;
    bool is_kernel;
    const struct Callable *earlier_kernel;
    Signature signature;
    PyObject *name;
    PyMethodDef method;
} Callable;

/* The dimensions are copies, since another thread may reshape the array during the call. */
typedef struct Operand {
    tsf_tensor tensor;
    int64_t shape[TSF_MAX_RANK];
    int64_t strides[TSF_MAX_RANK];
} Operand;

typedef struct Result {
    Invocation *call;
    bool holds_data; /* it has the data argument's type */
    bool is_private; /* it is made only for the gradient */
    PyObject *array;
} Result;

/* A bit for each array parameter. */
typedef uint32_t ParameterSet;
_Static_assert(ARRAY_PARAMETER_COUNT <= 32, "each has a bit");

struct Invocation {
    const Callable *callable;
    bool wants_zeros; /* its NumPy result must come as zeros */
    /* Borrowed. One that is omitted, or is None where that is the default, is null. */
    PyObject *arguments[PARAMETER_COUNT];
    /* A function's `run` needs only these three, `callable` and `context`, so a caller with no
     * Python objects can make an invocation too. */
    Options options;
    const tsf_tensor *tensors[ARRAY_PARAMETER_COUNT]; /* null where none was given */
    const tsf_tensor *buffers[MAX_RESULTS]; /* by place; null where the result is to be made */

    Parameter data;
    PyObject *handoff;    /* says which framework must run the call instead, and why */
    ParameterSet arrays;  /* those that were given */
    ParameterSet plain;   /* the tensors that torch.c has read; none unless the data is one */
    ParameterSet tracked; /* those of them for which a gradient is to be recorded */
    Operand *operands;    /* by parameter; valid where there is a source */
    PyObject *sources[ARRAY_PARAMETER_COUNT]; /* a NumPy array, a DLPack capsule or a tensor */

    PyObject *framework;    /* null for NumPy, and for plain tensors until it is needed */
    long long skipped_keys; /* how many of a lookup's first keys were cut off */
    bool on_gpu;
    bool lacks_int64;
    void *stream;

    tsf_context *context;
    PyThreadState *paused; /* set while the GIL is released */
    Result results[MAX_RESULTS];
    PyObject *scratch;                /* a list of the framework's arrays */
    PyObject *wide_fill, *wide_value; /* the bytes of scalars that are given by address */
    PyObject *segment_count; /* the argument that the ids implied, if the caller gave none */
};

/* The elements read or made from which a call is worth releasing the GIL for. Taking it back from
 * a busy thread costs milliseconds, while calls below this take at most a fraction of one. */
enum { LARGE_WORK = 1 << 15 };

static inline bool has_trait(const Invocation *call, Trait trait) {
    return call->callable->function->traits & trait;
}

static inline ParameterSet set_of(Parameter parameter) {
    return (ParameterSet)1 << parameter;
}

/* Removes the first parameter from a set that is not empty. */
static inline Parameter take_first(ParameterSet *set) {
    const Parameter first = (Parameter)__builtin_ctz(*set);
    *set &= *set - 1;
    return first;
}

static inline bool has_plain_data(const Invocation *call) {
    return call->plain != 0;
}

/* Null if the argument was not given as an array. */
static inline const tsf_tensor *tensor_of(const Invocation *call, Parameter parameter) {
    return call->tensors[parameter];
}

static inline bool is_on_cpu(const tsf_tensor *tensor) {
    return tensor->device.device_type == TSF_DEVICE_CPU ||
           tensor->device.device_type == TSF_DEVICE_CUDA_HOST;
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
/* Its first steps, up to the library's call, and its last, which follows them even if they fail. */
bool invocation_read(Invocation *call, PyObject *const *vector, Py_ssize_t positional_count,
                     PyObject *keywords);
void invocation_release(Invocation *call);

/* functions.c. Null if there is none. It needs no GIL. */
const Callable *kernel_named(const char *name);

/* signature.c. What they fill in must start out zeroed. */
bool signature_parse(const char *docstring, Signature *signature);
bool signature_bind(Invocation *call, PyObject *const *vector, Py_ssize_t positional_count,
                    PyObject *keywords);

/* parameters.c. What a call does with an argument, as _frameworks/base.py explains. */
enum { USE_MOVED = 1, USE_WRITTEN = 2, USE_TESTED = 4 };
int use_of(const Invocation *call, Parameter parameter);
bool shares_data_type(Parameter parameter);

/* operands.c */
bool operands_import(Invocation *call);
/* Sets `framework`, unless that is done or the data is NumPy's. */
bool framework_find(Invocation *call);

/* tensors.c. It may replace `*source` with a copy. */
bool tensor_describe(PyObject **source, PyObject *name, bool is_written, Operand *operand);
void operand_copy(Operand *operand, const tsf_tensor *tensor);
PyObject *shape_tuple(const tsf_tensor *tensor);
/* The module's `shrink_capsule`. */
PyObject *capsule_shrink(PyObject *module, PyObject *arguments);
/* The array's NumPy dtype, or else the name of its type. */
PyObject *operand_type(const Invocation *call, Parameter parameter);

/* dtypes.c. The first is false, with no exception, if the library cannot even move the type. */
bool dtype_from_numpy(PyArray_Descr *descriptor, tsf_dtype *type);
/* The name that NumPy, PyTorch, CuPy and JAX all use, such as "bfloat16". */
PyObject *dtype_name(tsf_dtype type);
/* Whether the type leaves out something that NumPy's has: a unit, or the fields of a record. */
bool dtype_is_numpy_only(tsf_dtype type);
/* Whether the library can put a number into the type. */
bool dtype_takes_numbers(tsf_dtype type);

/* options.c. The first reads what routing and importing depend on. */
bool options_read_first(Invocation *call);
bool options_read(Invocation *call);

/* scalars.c */
bool scalar_read(Invocation *call, Parameter parameter, tsf_scalar *scalar);

/* results.c. Results are returned in order of `place`. */
tsf_output data_output(Invocation *call, int place);
tsf_output index_output(Invocation *call, int place);
void *scratch_allocate(Invocation *call, size_t bytes, tsf_device device);
PyObject *results_collect(Invocation *call);

/* errors.c. Python code must not find an exception set, so one is taken aside meanwhile. */
typedef struct Exception {
    PyObject *type, *value, *traceback;
} Exception;
Exception exception_take(void);
PyObject *exception_for(tsf_status status);
/* The library's, less the name of its operator, which several functions share. It needs no GIL. */
const char *message_of(const Invocation *call);
void raise_status(const Invocation *call, tsf_status status);
/* Puts the name in front of the message of the exception that is set. */
void name_exception(const char *function_name);

#endif

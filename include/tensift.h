/* tensift: select, dedupe, scatter and gather for tensors, on the CPU and on CUDA.
 *
 * This is the whole C interface, and it only ever grows. docs/operators.md defines what each
 * operator computes, and docs/c-guide.md shows the calls at work. These rules hold for every
 * function, unless its own comment says otherwise:
 *
 * Arguments  Operators take the context, the inputs, the options, then the outputs.
 * Ownership  Every pointer stays the caller's, and the library keeps none after it returns.
 *            Inputs are only read.
 * Devices    The tensors of a call share one device, which picks the back end. On a GPU the work
 *            is queued on the context's stream, and may still be using the tensors' data, though
 *            not their descriptors, after the call returns.
 * Threads    A context serves one call at a time, from any thread, and its callbacks must not
 *            use it for another. Contexts are independent, and a function that takes none is safe
 *            anywhere. A call, and each task that it gives a host's threads, may use 192 KiB of
 *            stack. Callbacks must return: no longjmp, and no C++ exception.
 * Errors     Any operator can fail with TSF_ERROR_TYPE, _VALUE, _MEMORY, _WORKSPACE or _DEVICE,
 *            and one that "waits" also with _WOULD_WAIT. Errors in the data are listed with each.
 *            A failure leaves a message in the context, which stays usable, and leaks nothing.
 *            A call refused for its arguments has written nothing. After any other failure the
 *            outputs' contents are unspecified, but an in-place target is unchanged unless the
 *            device itself failed. A null context is TSF_ERROR_VALUE where there is a status to
 *            return, and otherwise harmless. */
#ifndef TENSIFT_H
#define TENSIFT_H

#include <stddef.h>
#include <stdint.h>

#define TSF_VERSION_MAJOR 0
#define TSF_VERSION_MINOR 3
#define TSF_VERSION_PATCH 0

#define TSF_MAX_RANK 32

#define TSF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ------------------------------------------------------------------------------- */

/* A C++ enum needs a fixed type, or it could not hold a later version's codes. */
#ifdef __cplusplus
#define TENSIFT_STATUS_BASE : int32_t
#else
#define TENSIFT_STATUS_BASE
#endif

typedef enum tsf_status TENSIFT_STATUS_BASE {
    TSF_OK = 0,
    TSF_ERROR_TYPE = 1,       /* an element type that the operator does not take */
    TSF_ERROR_VALUE = 2,      /* a bad shape, option, descriptor or order */
    TSF_ERROR_INDEX = 3,      /* an index out of range */
    TSF_ERROR_MEMORY = 4,     /* an allocation failed, or a result is too large to address */
    TSF_ERROR_WORKSPACE = 5,  /* the workspace is smaller than its query says */
    TSF_ERROR_WOULD_WAIT = 6, /* the call must wait for the GPU, but the stream is capturing */
    TSF_ERROR_DEVICE = 7      /* no back end for the device, or its runtime failed */
} tsf_status;

#undef TENSIFT_STATUS_BASE

/* A few words on a status, in static storage. */
TSF_API const char *tsf_status_text(tsf_status status);

/* The version of the library in use, as "major.minor.patch", in static storage. */
TSF_API const char *tsf_version(void);

/* ---- Tensors ------------------------------------------------------------------------------ */

typedef enum tsf_device_type {
    TSF_DEVICE_CPU = 1,
    TSF_DEVICE_CUDA = 2,
    TSF_DEVICE_CUDA_HOST = 3,    /* pinned memory: counts as the CPU */
    TSF_DEVICE_CUDA_MANAGED = 13 /* counts as the GPU with the same id */
} tsf_device_type;

typedef struct tsf_device {
    int32_t device_type; /* a tsf_device_type */
    int32_t device_id;   /* the GPU's number; ignored for the CPU */
} tsf_device;

/* Nonzero if this build has a back end for that tsf_device_type. It does not look for hardware. */
TSF_API int tsf_has_backend(int32_t device_type);

/* DLPack's codes, of which the float8 ones, 7 to 14, are understood too. Those from 128 on
 * are for types that DLPack lacks, and work on the CPU only. */
typedef enum tsf_type_code {
    TSF_TYPE_INT = 0,
    TSF_TYPE_UINT = 1,
    TSF_TYPE_FLOAT = 2,
    TSF_TYPE_OPAQUE = 3, /* plain bytes, which can be moved but not compared */
    TSF_TYPE_BFLOAT = 4,
    TSF_TYPE_COMPLEX = 5,
    TSF_TYPE_BOOL = 6,
    TSF_TYPE_TIME = 128,   /* 64 bits: an integer whose least value, NaT, compares as NaN does */
    TSF_TYPE_TEXT = 129,   /* a string of `lanes` code units of 8 or 32 bits, padded with zeros */
    TSF_TYPE_STRING = 130, /* 128 bits: a tsf_string of UTF-8 */
    TSF_TYPE_BINARY = 131, /* 128 bits: a tsf_string of any bytes */
    TSF_TYPE_ARROW = 132   /* 0 bits: the tensor's `data` is one tsf_arrow_column */
} tsf_type_code;

/* float32 is {TSF_TYPE_FLOAT, 32, 1}, and bool is {TSF_TYPE_BOOL, 8, 1}. */
typedef struct tsf_dtype {
    uint8_t code; /* a tsf_type_code */
    uint8_t bits;
    uint16_t lanes; /* 1 for a number; text aside, a type with more can only be moved */
} tsf_dtype;

/* Has the layout of DLPack's DLTensor. It describes memory and owns none. No field but `strides`
 * and `byte_offset` has a useful zero: in particular, the CPU is not device type 0. */
typedef struct tsf_tensor {
    void *data; /* at any alignment; may be null if there are no elements */
    tsf_device device;
    int32_t ndim; /* the rank: 0 to TSF_MAX_RANK */
    tsf_dtype dtype;
    int64_t *shape;       /* in host memory, like `strides`; may be null at rank 0 */
    int64_t *strides;     /* in elements, of any sign; null means row-major */
    uint64_t byte_offset; /* from `data` to the first element */
} tsf_tensor;

/* ---- Strings of any length ----------------------------------------------------------------
 * tsf_unique, tsf_index_of, tsf_isin and key tables take these, but not as slices or rows. Text and
 * bytes are not mixed in a call. Strings are ordered by their bytes, and a null counts as a NaN.
 * Nothing is copied but a table's keys: the strings in a result point into the input or the table,
 * and last as long as that does. No output may overlap what an input's strings point to. A lookup
 * or a table takes up to 2^31 - 1 distinct keys.
 * Data error: TSF_ERROR_VALUE for a string outside its buffers, or for text that is not UTF-8. */

typedef struct tsf_string {
    const char *bytes; /* need not end with a NUL, and may hold some */
    int64_t length;    /* in bytes; -1 for a null */
} tsf_string;

/* Arrow's C data interface defines these two. */
struct ArrowSchema;
struct ArrowArray;

/* A column of Arrow's text or bytes: plain, large, view or fixed-size, or a dictionary of those. It
 * counts as a tensor of TSF_TYPE_STRING or _BINARY, whose shape holds all its items, and which has
 * no strides or byte offset. It is not released, and a workspace query needs it too. As that
 * interface has it, an array's last offset is the size of the buffer that its offsets point into.
 */
typedef struct tsf_arrow_column {
    const struct ArrowSchema *schema;
    const struct ArrowArray *chunks; /* one after another */
    int64_t chunk_count;
} tsf_arrow_column;

/* ---- Options ------------------------------------------------------------------------------
 * Each options struct starts with `struct_size`, which the caller sets to its sizeof. Zero is the
 * default of every other field, and a null pointer means all defaults. Later versions append
 * fields, and may give a `reserved` one a name and a use, so leave those out of initialisers. A
 * struct from a newer header is accepted as long as the fields that this library lacks are zero.
 * That test reads every byte, which is why no struct here has padding.
 *
 * `index_dtype` is the type of every index, count and total that a call returns: int32 or int64.
 * Left zero, it is the type of the caller's buffers for them, or else int64.
 *
 * An unset `fill` or `pad` is NaT for times, whatever its default is for other types. */

/* Set a scalar or an optional field with the functions below, as in `.axis = tsf_some(1)`.
 *
 * C would put the number of a bare `.axis = 1` into the struct's tag. So each tag shares its place
 * with a pointer, which no number may initialise. Where a compiler lets that pass with a warning,
 * the library refuses the tag, whose valid values are unlikely ones. A bare 0 means unset. */

typedef enum tsf_scalar_kind {
    TSF_SCALAR_UNSET = 0,
    TSF_SCALAR_SIGNED = 0x74736601,
    TSF_SCALAR_UNSIGNED = 0x74736602,
    TSF_SCALAR_REAL = 0x74736603,
    TSF_SCALAR_BYTES = 0x74736604,  /* one element of the tensor's type, as it lies in memory */
    TSF_SCALAR_ADDRESS = 0x74736605 /* where such an element, of any size, lies in host memory */
} tsf_scalar_kind;

typedef struct tsf_scalar {
    __extension__ union {
        const void *not_a_bare_number;
        int64_t kind; /* a tsf_scalar_kind, which says which member counts */
    };
    union {
        uint8_t bytes[16]; /* first, so that an initialiser which omits the union zeroes it all */
        int64_t signed_value;
        uint64_t unsigned_value;
        double real_value;
        const void *address;
    } as;
} tsf_scalar;

#define TSF_SET 0x74736600

/* An integer that may be absent, such as an axis. */
typedef struct tsf_optional {
    __extension__ union {
        const void *not_a_bare_number;
        int64_t is_set; /* 0 or TSF_SET */
    };
    int64_t value;
} tsf_optional;

TSF_API tsf_scalar tsf_signed(int64_t value);
TSF_API tsf_scalar tsf_unsigned(uint64_t value);
TSF_API tsf_scalar tsf_real(double value);
TSF_API tsf_optional tsf_some(int64_t value);

/* ---- Context ------------------------------------------------------------------------------ */

typedef struct tsf_context tsf_context;

/* Both functions are called on the calling thread, and both must be set or neither. `allocate`
 * returns memory aligned as malloc's, or null on failure, and is never asked for zero bytes.
 * `release` is never given null. On a GPU it comes while work on `stream` may still use the memory,
 * so it must be ordered on that stream, as cudaFreeAsync is. */
typedef struct tsf_allocator {
    void *(*allocate)(void *user, size_t bytes, tsf_device device, void *stream);
    void (*release)(void *user, void *memory, tsf_device device, void *stream);
    void *user;
} tsf_allocator;

typedef struct tsf_context_options {
    size_t struct_size;
    tsf_allocator host_allocator;   /* for the context itself too; default malloc */
    tsf_allocator device_allocator; /* default cudaMallocAsync */
    tsf_optional kept_scratch;      /* most host bytes to keep between calls; default 256 MiB */
    /* Nonzero: the context shares its threads, and 256 MiB of kept scratch, with every other such
     * context in the process. The calls of a busy server then add up to no more workers than the
     * largest thread count, and no call waits for another. A shared context takes no
     * `host_allocator` or `kept_scratch`. */
    int32_t shared;
    int32_t reserved; /* zero */
} tsf_context_options;

/* Makes a context, for the caller to destroy, and starts no thread. It reads TENSIFT_ISA, and the
 * default thread count. The allocators are copied, and their `user` must outlive the context. Fails
 * with TSF_ERROR_VALUE or TSF_ERROR_MEMORY, and `*context` is then null. */
TSF_API tsf_status tsf_context_create(const tsf_context_options *options, tsf_context **context);

/* Stops the context's threads and frees all it holds. Results of tsf_output_new live on. */
TSF_API void tsf_context_destroy(tsf_context *context);

/* Why the last failure happened, or "" if an operator has succeeded since. Never null. The text is
 * the context's, and changes with its next use. Its wording is for people, and may change. */
TSF_API const char *tsf_context_message(const tsf_context *context);

/* The instruction set of the context's CPU kernels, such as "avx2", in static storage. */
TSF_API const char *tsf_context_isa(const tsf_context *context);

/* The most threads that a call may use, the caller's included. Zero restores the default:
 * TENSIFT_NUM_THREADS, or else what affinity, the cgroup quota and OMP_NUM_THREADS all allow. A
 * negative number is TSF_ERROR_VALUE. A number above the library's limit is lowered to that limit,
 * as tsf_context_threads shows. */
TSF_API tsf_status tsf_context_set_threads(tsf_context *context, int threads);
TSF_API int tsf_context_threads(const tsf_context *context);

typedef void (*tsf_task_fn)(void *argument, size_t index);

/* Must call task(argument, i) once for each i below `count`, and return when all have returned.
 * Any order will do, on any threads, and so will one after another. */
typedef void (*tsf_parallel_for_fn)(void *user, size_t count, tsf_task_fn task, void *argument);

/* Runs on the host's threads in place of the context's own pool. Null goes back to the pool.
 * `count` is never more than the context's thread count. The context keeps both pointers. */
TSF_API tsf_status tsf_context_set_parallel_for(tsf_context *context,
                                                tsf_parallel_for_fn parallel_for, void *user);

/* Queues later calls on `device` to `stream`, a cudaStream_t. Null is the default stream, on
 * whichever GPU the tensors are. While another stream is set, tensors on other GPUs are refused.
 * The context keeps the handle, and neither checks nor destroys it. */
TSF_API tsf_status tsf_context_set_stream(tsf_context *context, tsf_device device, void *stream);

/* An error found in the data. */
typedef enum tsf_fault {
    TSF_FAULT_NONE = 0,
    TSF_FAULT_OUT_OF_RANGE = 1,
    TSF_FAULT_OUT_OF_ORDER = 2,
    TSF_FAULT_REPEATED = 3,
    TSF_FAULT_ENDS_EARLY = 4 /* the last offset is below the number of terms */
} tsf_fault;

typedef struct tsf_status_record {
    int32_t status;   /* the tsf_status that the call would have returned */
    int32_t fault;    /* a tsf_fault */
    int64_t position; /* the first faulty element, as a flat position in its argument */
    int64_t value;    /* what stood there */
} tsf_status_record;

/* With a status record, which lies in GPU memory, a GPU call does not wait just to report an error
 * in its data: it returns TSF_OK, leaves its outputs unspecified and an in-place target unchanged,
 * and fills the record if its `status` is still TSF_OK. The caller zeroes the record. Null goes
 * back to waiting. CPU calls ignore the record. The context keeps the pointer. */
TSF_API tsf_status tsf_context_set_status_record(tsf_context *context, tsf_status_record *record);

/* Between these two calls, operators check their arguments and do nothing else: they read no data
 * (`data` may be null), write none and request no output. Ending the query returns a workspace
 * size, in bytes, that suffices for each of those calls that returned TSF_OK, at the present thread
 * count, with any values and any smaller shapes. It may be zero. */
TSF_API tsf_status tsf_context_begin_workspace_query(tsf_context *context);
TSF_API size_t tsf_context_end_workspace_query(tsf_context *context);

/* Later calls take all their scratch from this memory, which stays the caller's and may have any
 * alignment. Those calls' tensors must be on `device`. Null goes back to the allocator. The context
 * keeps the pointer. The memory holds nothing between calls, so others may use it then: on a GPU,
 * in the stream's order. */
TSF_API tsf_status tsf_context_set_workspace(tsf_context *context, tsf_device device, void *memory,
                                             size_t bytes);

/* Frees the scratch memory that the context has kept from earlier calls, and any that it shares. */
TSF_API void tsf_context_release_scratch(tsf_context *context);

/* Host memory from the store in which shared contexts keep their scratch, aligned to 64 bytes. It
 * suits large results that are made and dropped again and again, since a kept block's pages need no
 * faulting in. `*bytes` is raised to the block's size, by at most an eighth, and the block must be
 * returned with that size. Null if memory is short. A returned block counts towards the store's
 * bound, and releasing a shared context's scratch frees it. Any thread may call these. */
TSF_API void *tsf_shared_scratch_borrow(size_t *bytes);
TSF_API void tsf_shared_scratch_return(void *memory, size_t bytes);

/* Frees that store's blocks, and returns how many bytes they had. The library does this before it
 * lets an allocation of its own fail, and an output's callback may do the same. */
TSF_API size_t tsf_shared_scratch_release(void);

/* Whether the library asks the kernel for huge pages under the large host memory that it gets from
 * now on, in any context. By default it does. */
TSF_API void tsf_set_huge_pages(int wanted);

/* ---- Outputs ------------------------------------------------------------------------------
 * An output is the caller's buffer, or is requested from a callback, or is not wanted. Any may be
 * left out, except an operator's only one. A buffer has exactly the output's type and shape.
 *
 * A call is fixed-size if its `size` option is set, or if an output whose length depends on the
 * data is a buffer: that buffer's shape is then the capacity. Such outputs hold the first results
 * and then padding, and `total` gets the true number. Otherwise the call is exact-size, and on a
 * GPU it "waits" for the device, to learn that length. A call also waits to report an error in
 * the data, unless there is a status record. */

/* Sets `*data` to contiguous memory for a tensor like `request`, whose own `data` is null and whose
 * shape lasts only until the callback returns. Called once for an output, on the calling thread,
 * even for an empty one, which may get null. The memory must be apart from every other argument,
 * and is the caller's even if the call fails later. Any status but TSF_OK fails the call with that
 * status. */
typedef tsf_status (*tsf_output_fn)(void *user, tsf_context *context, const tsf_tensor *request,
                                    void **data);

typedef struct tsf_output {
    const tsf_tensor *buffer; /* contiguous, and apart from every other argument */
    tsf_output_fn allocate;   /* used if `buffer` is null */
    void *user;
} tsf_output;

/* These only fill in the struct, so what they point to must last until the operator returns. */
TSF_API tsf_output tsf_output_into(const tsf_tensor *buffer);
TSF_API tsf_output tsf_output_from(tsf_output_fn allocate, void *user);
TSF_API tsf_output tsf_output_none(void);

/* The default callback, for one output of one call. It zeroes `*result` at once, so `*result`
 * cannot also be an input. The operator fills in `*result` with memory from the context's
 * allocators, which the caller gives back with tsf_tensor_free. After a failed call `*result` is
 * zeroed and holds nothing. */
TSF_API tsf_output tsf_output_new(tsf_tensor *result);

/* Frees and zeroes a result of tsf_output_new. The context must have the allocators that made it.
 * GPU memory is released on the context's present stream. A zeroed tensor is allowed. */
TSF_API void tsf_tensor_free(tsf_context *context, tsf_tensor *result);

/* ---- Select -------------------------------------------------------------------------------
 * Below, `count` is the number found, or the capacity. `total` has rank 0, or the shape of the
 * batch dimensions. */

typedef struct tsf_nonzero_options {
    size_t struct_size;
    double eps; /* floats of smaller magnitude count as zero */
    tsf_optional size;
    tsf_scalar fill;    /* default -1 */
    int32_t batch_dims; /* leading dimensions that number separate problems; fixed-size only */
    tsf_dtype index_dtype;
} tsf_nonzero_options;

/* The coordinates of the nonzero elements: [batch..., rank, count]. */
TSF_API tsf_status tsf_nonzero(tsf_context *context, const tsf_tensor *x,
                               const tsf_nonzero_options *options, tsf_output coordinates,
                               tsf_output total);

/* The same, as [batch..., count, rank]. */
TSF_API tsf_status tsf_argwhere(tsf_context *context, const tsf_tensor *x,
                                const tsf_nonzero_options *options, tsf_output coordinates,
                                tsf_output total);

typedef struct tsf_count_nonzero_options {
    size_t struct_size;
    tsf_dtype index_dtype;
    int32_t keepdims;    /* nonzero: the dimensions counted along stay, with size 1 */
    const int64_t *axes; /* the dimensions to count along, in host memory; null means all */
    int64_t axis_count;
} tsf_count_nonzero_options;

/* The number of nonzero elements. `total` has the other dimensions. */
TSF_API tsf_status tsf_count_nonzero(tsf_context *context, const tsf_tensor *x,
                                     const tsf_count_nonzero_options *options, tsf_output total);

typedef enum tsf_mode {
    TSF_MODE_NE = 0,
    TSF_MODE_EQ = 1,
    TSF_MODE_LT = 2,
    TSF_MODE_LE = 3,
    TSF_MODE_GT = 4,
    TSF_MODE_GE = 5
} tsf_mode;

typedef struct tsf_cond_take_options {
    size_t struct_size;
    int32_t mode;     /* a tsf_mode */
    int32_t reserved; /* zero */
    tsf_scalar value; /* default 0 */
    double eps;       /* for EQ and NE on a float mask: a smaller difference counts as equal */
    tsf_optional size;
    tsf_scalar fill; /* for the values; default 0. Indices pad with -1. */
    int32_t batch_dims;
    tsf_dtype index_dtype;
} tsf_cond_take_options;

/* The elements of `data` where `mask`, of the same shape, passes the test, and their flat indices:
 * both [batch..., count]. */
TSF_API tsf_status tsf_cond_take(tsf_context *context, const tsf_tensor *data,
                                 const tsf_tensor *mask, const tsf_cond_take_options *options,
                                 tsf_output values, tsf_output indices, tsf_output total);

typedef struct tsf_compress_options {
    size_t struct_size;
    tsf_optional axis; /* unset: x is flattened */
    tsf_optional size;
    tsf_scalar fill; /* default 0 */
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_compress_options;

/* The slices of `x` along the axis where the 1-D `condition` is nonzero. A short condition drops
 * the rest. Data error: TSF_ERROR_INDEX for a nonzero entry past the end. A fixed-size call refuses
 * any condition that is too long. */
TSF_API tsf_status tsf_compress(tsf_context *context, const tsf_tensor *condition,
                                const tsf_tensor *x, const tsf_compress_options *options,
                                tsf_output values, tsf_output total);

typedef struct tsf_masked_select_options {
    size_t struct_size;
    tsf_optional size;
    tsf_scalar fill; /* default 0 */
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_masked_select_options;

/* The elements of `x` where `mask` is nonzero, after the two are broadcast together: [count]. */
TSF_API tsf_status tsf_masked_select(tsf_context *context, const tsf_tensor *x,
                                     const tsf_tensor *mask,
                                     const tsf_masked_select_options *options, tsf_output values,
                                     tsf_output total);

/* ---- Dedupe -------------------------------------------------------------------------------
 * Only tsf_unique can take NaNs as equal. */

typedef enum tsf_order {
    TSF_ORDER_SORTED = 0,
    TSF_ORDER_FIRST = 1,      /* by first occurrence */
    TSF_ORDER_CONSECUTIVE = 2 /* each run of equal items is a group */
} tsf_order;

typedef struct tsf_unique_options {
    size_t struct_size;
    tsf_optional axis;       /* the items are slices along it; unset, they are the elements */
    int32_t order;           /* a tsf_order */
    int32_t distinct_nan;    /* nonzero: no NaN equals another */
    const tsf_tensor *where; /* one bool for each item; false leaves it out */
    tsf_optional size;
    tsf_scalar fill; /* for the values; default -1 for integers, else 0 */
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_unique_options;

/* Groups equal items. For each group: `values` has its first item, `index` that item's position and
 * `counts` its size. `inverse` has each item's group, in x's shape, or 1-D with an axis. `total`,
 * of rank 0, counts the groups. */
TSF_API tsf_status tsf_unique(tsf_context *context, const tsf_tensor *x,
                              const tsf_unique_options *options, tsf_output values,
                              tsf_output index, tsf_output inverse, tsf_output counts,
                              tsf_output total);

typedef struct tsf_unique_with_pad_options {
    size_t struct_size;
    tsf_scalar pad;             /* default -1 for integers, else 0 */
    const tsf_tensor *row_pads; /* in place of `pad`: x's type; x.shape[:-1], or rank 0 */
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_unique_with_pad_options;

/* Dedupes each row of the last axis by first occurrence, and pads it to its length. `values` and
 * `inverse` have x's shape, and `total` has x.shape[:-1]. */
TSF_API tsf_status tsf_unique_with_pad(tsf_context *context, const tsf_tensor *x,
                                       const tsf_unique_with_pad_options *options,
                                       tsf_output values, tsf_output inverse, tsf_output total);

typedef struct tsf_unique_segments_options {
    size_t struct_size;
    tsf_optional size;
    tsf_scalar fill; /* default -1 for integers, else 0 */
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_unique_segments_options;

/* Dedupes each values[offsets[i]:offsets[i + 1]] by first occurrence. `unique_offsets` has the
 * shape of `offsets`, and `inverse` that of `values`; both point into `unique_values`, which has
 * the length of `counts`. Data errors: TSF_ERROR_INDEX for an offset outside the values, and
 * TSF_ERROR_VALUE for an offset below the one before it. A fixed-size call clamps the offsets
 * instead. */
TSF_API tsf_status tsf_unique_segments(tsf_context *context, const tsf_tensor *values,
                                       const tsf_tensor *offsets,
                                       const tsf_unique_segments_options *options,
                                       tsf_output unique_values, tsf_output unique_offsets,
                                       tsf_output inverse, tsf_output counts, tsf_output total);

typedef struct tsf_set_size_options {
    size_t struct_size;
    int32_t any_order; /* nonzero: allow any order, and repeats. Bounds are always checked. */
    int32_t reserved;  /* zero */
} tsf_set_size_options;

/* Takes a sparse tensor as `indices` [nnz, rank], `values` [nnz] and a `shape` of `rank` numbers in
 * host memory. `sizes`, int32 of shape[:-1], counts the distinct values along the last axis.
 * Data errors: TSF_ERROR_INDEX for an entry out of bounds, and TSF_ERROR_VALUE for one that is out
 * of row-major order or repeated. */
TSF_API tsf_status tsf_set_size(tsf_context *context, const tsf_tensor *indices,
                                const tsf_tensor *values, const int64_t *shape, int rank,
                                const tsf_set_size_options *options, tsf_output sizes);

typedef struct tsf_index_of_options {
    size_t struct_size;
    int32_t rows; /* nonzero: keys is [m, k], x is [..., k], and whole rows are looked up */
    tsf_dtype index_dtype;
} tsf_index_of_options;

/* For each item of `x`, its first flat position in `keys`, or -1. The two have one type, or
 * any two real types, which are compared exactly. */
TSF_API tsf_status tsf_index_of(tsf_context *context, const tsf_tensor *x, const tsf_tensor *keys,
                                const tsf_index_of_options *options, tsf_output positions);

typedef struct tsf_isin_options {
    size_t struct_size;
    int32_t invert;   /* nonzero: true for the elements that `keys` lacks */
    int32_t reserved; /* zero */
} tsf_isin_options;

/* For each element of `x`, a bool: whether `keys` holds it. Types are as for tsf_index_of. */
TSF_API tsf_status tsf_isin(tsf_context *context, const tsf_tensor *x, const tsf_tensor *keys,
                            const tsf_isin_options *options, tsf_output found);

/* ---- Scatter and gather -------------------------------------------------------------------
 * Three ways to address a tensor, with the shapes of ONNX's GatherND, Gather and GatherElements:
 *
 * - _nd: each tuple on the last axis of `indices` names a slice, after `batch_dims` dimensions.
 * - No suffix: each index names a whole slice along `axis`.
 * - _elements: each index replaces the `axis` coordinate of its own position.
 *
 * A scatter's `updates` broadcasts to the shape that its gather would return. It has the base's
 * type, or a numeric one that casts to it exactly. The result has the base's shape.
 * Data error: TSF_ERROR_INDEX for an index out of range, unless skipped. */

typedef enum tsf_out_of_range {
    TSF_OUT_OF_RANGE_ERROR = 0,
    TSF_OUT_OF_RANGE_SKIP = 1
} tsf_out_of_range;

typedef enum tsf_target {
    TSF_TARGET_COPY = 0, /* the result starts as a copy of `base` */
    /* It starts as zeros, or for times as NaT unless they are added. `base` gives only its shape,
     * type and device. */
    TSF_TARGET_ZEROS = 1,
    /* `base` is written to, and must overlap neither itself nor another argument. `result` must be
     * tsf_output_none(). */
    TSF_TARGET_IN_PLACE = 2
} tsf_target;

typedef enum tsf_reduce {
    TSF_REDUCE_NONE = 0, /* the last update wins */
    TSF_REDUCE_ADD = 1,
    TSF_REDUCE_MUL = 2,
    TSF_REDUCE_MIN = 3,
    TSF_REDUCE_MAX = 4,
    TSF_REDUCE_MEAN = 5, /* in a scatter too, it is summed as tsf_segment_reduce describes */
    /* These three are for tsf_segment_reduce only. */
    TSF_REDUCE_COUNT = 6,
    TSF_REDUCE_VAR = 7,
    TSF_REDUCE_STD = 8
} tsf_reduce;

typedef struct tsf_scatter_options {
    size_t struct_size;
    int32_t axis;       /* not for _nd */
    int32_t batch_dims; /* only for _nd */
    int32_t target;     /* a tsf_target */
    int32_t reduce;     /* a tsf_reduce */
    /* Whether a touched cell's old value is its reduction's first term. Unset means yes, except
     * with TSF_TARGET_ZEROS and a reduction other than ADD. */
    tsf_optional include_base;
    int32_t out_of_range;  /* a tsf_out_of_range */
    int32_t wrap_negative; /* nonzero: a negative index has its dimension added, once */
    int32_t any_order;     /* nonzero: a reduction may reorder its terms and flush subnormals */
    /* Nonzero: the result's memory comes as zeros, as calloc's does, so TSF_TARGET_ZEROS need not
     * write them, and pages that no update touches stay untouched. */
    int32_t zeroed;
} tsf_scatter_options;

TSF_API tsf_status tsf_scatter_nd(tsf_context *context, const tsf_tensor *base,
                                  const tsf_tensor *indices, const tsf_tensor *updates,
                                  const tsf_scatter_options *options, tsf_output result);
TSF_API tsf_status tsf_scatter(tsf_context *context, const tsf_tensor *base,
                               const tsf_tensor *indices, const tsf_tensor *updates,
                               const tsf_scatter_options *options, tsf_output result);
TSF_API tsf_status tsf_scatter_elements(tsf_context *context, const tsf_tensor *base,
                                        const tsf_tensor *indices, const tsf_tensor *updates,
                                        const tsf_scatter_options *options, tsf_output result);

typedef struct tsf_gather_options {
    size_t struct_size;
    int32_t axis;          /* not for _nd */
    int32_t batch_dims;    /* only for _nd */
    int32_t out_of_range;  /* a tsf_out_of_range */
    int32_t wrap_negative; /* nonzero: a negative index has its dimension added, once */
    tsf_scalar fill;       /* what a skipped index yields; default 0 */
    /* Only for _elements. Nonzero: apart from the axis, `data` and `indices` are broadcast
     * together, as in NumPy's take_along_axis, and a bad index's position counts in that shape. */
    int32_t broadcast;
    int32_t flatten; /* not for _nd; nonzero: `data` is read as 1-D, with no copy */
} tsf_gather_options;

TSF_API tsf_status tsf_gather_nd(tsf_context *context, const tsf_tensor *data,
                                 const tsf_tensor *indices, const tsf_gather_options *options,
                                 tsf_output result);
TSF_API tsf_status tsf_gather(tsf_context *context, const tsf_tensor *data,
                              const tsf_tensor *indices, const tsf_gather_options *options,
                              tsf_output result);
TSF_API tsf_status tsf_gather_elements(tsf_context *context, const tsf_tensor *data,
                                       const tsf_tensor *indices, const tsf_gather_options *options,
                                       tsf_output result);

/* ---- Groups and segments ------------------------------------------------------------------ */

typedef struct tsf_group_by_options {
    size_t struct_size;
    int32_t out_of_range; /* a tsf_out_of_range */
    tsf_dtype index_dtype;
} tsf_group_by_options;

/* Sorts the positions of the 1-D `ids` by id, stably: group g's are order[offsets[g]:offsets[g +
 * 1]]. `order` has the shape of `ids`, and ends with a -1 for each id skipped. `offsets` is
 * [num_groups + 1]. Data error: TSF_ERROR_INDEX for an id out of range, unless skipped. */
TSF_API tsf_status tsf_group_by(tsf_context *context, const tsf_tensor *ids, int64_t num_groups,
                                const tsf_group_by_options *options, tsf_output order,
                                tsf_output offsets);

/* Set exactly one of `ids` and `offsets`. */
typedef struct tsf_segment_reduce_options {
    size_t struct_size;
    /* Each term's segment, in any order: [terms]. Without `indices`, it may have the shape of any
     * of data's leading dimensions, which then number the terms. */
    const tsf_tensor *ids;
    /* [segments + 1]: segment g has the terms from offsets[g] up to offsets[g + 1]. */
    const tsf_tensor *offsets;
    /* Needed with `ids`. With `offsets`, it allows them to end before the terms do. */
    tsf_optional num_segments;
    const tsf_tensor *indices; /* [terms]: each term's row of `data`; null means row j */
    /* The terms' dimensions, any of a row's first ones, and then any of size 1. It has data's type,
     * or one that casts exactly to the result's, or to float32 if that has 16 bits. */
    const tsf_tensor *weights;
    int32_t reduce;       /* a tsf_reduce; zero means TSF_REDUCE_ADD */
    int32_t out_of_range; /* a tsf_out_of_range */
    /* What a cell with no terms holds. The default is 1 for MUL; NaN for VAR, STD, and a float
     * MEAN, MIN or MAX with `skip_nan`; and otherwise 0. */
    tsf_scalar fill;
    int32_t any_order; /* nonzero: a segment's terms may be reordered, and subnormals flushed */
    tsf_dtype index_dtype;
    /* The result's type, to which data is converted first; zero means the buffer's. With neither, a
     * MEAN, VAR or STD of integers or bools is float64, and any other result has data's type. A sum
     * of bools, or a sum, product or weighted term of integers below 64 bits, is then
     * TSF_ERROR_TYPE, since it could overflow. A COUNT has the index type, which this may also
     * name, and converts nothing.
     */
    tsf_dtype dtype;
    /* Nonzero: a term that is NaN or NaT is left out of its column's result, and of its count, but
     * keeps its place in its block. Not for complex numbers. */
    int32_t skip_nan;
    /* VAR and STD divide by the count less this, and are NaN unless that is above 0. */
    double correction;
} tsf_segment_reduce_options;

/* Reduces each segment's terms in order, without storing them. Term j is data[indices[j]] times
 * weights[j]. `result` is [segments, data.shape[1:]...], and so is `positions`, which is for MIN
 * and MAX only: the winning j, or -1. Data errors, unless skipped: TSF_ERROR_INDEX for an id, index
 * or offset out of range, and TSF_ERROR_VALUE for an offset below the one before it, or for offsets
 * that end early.
 *
 * A float sum or mean of more than 256 terms is summed in blocks of 256, in which a term skipped
 * for its index keeps its place. The blocks' sums are added in order in float64, and the total or
 * its quotient is rounded once. A variance takes one pass in float64, in the same blocks: each sums
 * its terms' distances from its first, and the blocks are merged in order.
 *
 * Times are summed and averaged as durations, exactly, up to 2^31 terms in a call. A mean is
 * truncated. The result is NaT if a term is, or if a sum does not fit. */
TSF_API tsf_status tsf_segment_reduce(tsf_context *context, const tsf_tensor *data,
                                      const tsf_segment_reduce_options *options, tsf_output result,
                                      tsf_output positions);

/* Set exactly one of `ids` and `offsets`. They and `num_segments` are as for tsf_segment_reduce. */
typedef struct tsf_segment_softmax_options {
    size_t struct_size;
    const tsf_tensor *ids;
    const tsf_tensor *offsets;
    /* Optional, with `offsets`, as tsf_group_by returns the two: segment g then has the terms
     * order[offsets[g]:offsets[g + 1]]. A term that is listed twice has an unspecified result. */
    const tsf_tensor *order;
    tsf_optional num_segments;
    int32_t log;          /* nonzero: the softmax's logarithm */
    int32_t out_of_range; /* a tsf_out_of_range */
} tsf_segment_softmax_options;

/* Normalises each column of the floats `x` within each segment: exp(x - top) over the sum of those,
 * where top is the segment's greatest. The sum is as tsf_segment_reduce's, and 16-bit floats are
 * computed in float32. `result` has x's type and shape. A term of -inf gets 0, or -inf with `log`,
 * and so does a term that is in no segment. A NaN or +inf makes its segment's other results NaN.
 * Data errors are as for tsf_segment_reduce, with `order` for `indices`. */
TSF_API tsf_status tsf_segment_softmax(tsf_context *context, const tsf_tensor *x,
                                       const tsf_segment_softmax_options *options,
                                       tsf_output result);

/* The gradient of x, from the result `softmax` of that call, its `gradient` and the same options:
 * softmax * (gradient - sum(softmax * gradient)), or with `log`, gradient - exp(softmax) *
 * sum(gradient). A term whose softmax is 0, or -inf with `log`, gets 0 and is left out of the sum.
 * With a null `softmax`, each term of a segment gets sum(gradient), from which higher derivatives
 * can be built. The three tensors have one type and shape. */
TSF_API tsf_status tsf_segment_softmax_gradient(tsf_context *context, const tsf_tensor *gradient,
                                                const tsf_tensor *softmax,
                                                const tsf_segment_softmax_options *options,
                                                tsf_output result);

typedef struct tsf_gather_dot_options {
    size_t struct_size;
    int32_t unsummed_dims; /* dimensions after the first that are not summed over */
    int32_t out_of_range;  /* a tsf_out_of_range; a skipped pair gives 0 */
} tsf_gather_dot_options;

/* The dot product of a[a_indices[j]] and b[b_indices[j]] for each j, without storing the rows: the
 * gradient of tsf_segment_reduce's weights. `a` and `b` have one float type, and one shape after
 * the first dimension. The indices are 1-D, and a null one means j. `result` is [pairs] and the
 * unsummed dimensions, and float32 for 16-bit floats. Product c is added to partial sum c % 16,
 * each starting at +0, and then the partial sums i + 8, i + 4, i + 2 and i + 1 are added to partial
 * sum i in turn. Data error: TSF_ERROR_INDEX for an index out of range, unless skipped. */
TSF_API tsf_status tsf_gather_dot(tsf_context *context, const tsf_tensor *a,
                                  const tsf_tensor *a_indices, const tsf_tensor *b,
                                  const tsf_tensor *b_indices,
                                  const tsf_gather_dot_options *options, tsf_output result);

/* ---- Sorting and searching ---------------------------------------------------------------- */

typedef struct tsf_top_k_options {
    size_t struct_size;
    tsf_optional axis; /* unset: the last */
    int32_t smallest;  /* nonzero: the least elements are the best */
    tsf_dtype index_dtype;
} tsf_top_k_options;

/* The `k` greatest real elements along the axis, best first, and their positions on it. Both have
 * x's shape, with k for that axis. Ties go to the earlier position, and NaNs come last. */
TSF_API tsf_status tsf_top_k(tsf_context *context, const tsf_tensor *x, int64_t k,
                             const tsf_top_k_options *options, tsf_output values,
                             tsf_output indices);

typedef struct tsf_sort_options {
    size_t struct_size;
    tsf_optional axis;  /* unset: the last */
    int32_t descending; /* nonzero: the greatest elements come first */
    tsf_dtype index_dtype;
} tsf_sort_options;

/* The real elements or times along the axis in order, bit for bit, and the positions that they came
 * from. Both have x's shape, and leaving either out saves time. Equal elements, such as the two
 * zeros, keep their order, and NaNs come last in either direction. */
TSF_API tsf_status tsf_sort(tsf_context *context, const tsf_tensor *x,
                            const tsf_sort_options *options, tsf_output values, tsf_output indices);

typedef struct tsf_searchsorted_options {
    size_t struct_size;
    int32_t right; /* nonzero: equal elements count too */
    tsf_dtype index_dtype;
} tsf_searchsorted_options;

/* For each element of `x2`, how many elements of `x1` are less. `x1` is 1-D, and in tsf_sort's
 * rising order; if it is not, each result is some number from 0 to its length. Both are times, or
 * have any two real types, which are compared exactly. NaNs equal one another, and exceed all else.
 */
TSF_API tsf_status tsf_searchsorted(tsf_context *context, const tsf_tensor *x1,
                                    const tsf_tensor *x2, const tsf_searchsorted_options *options,
                                    tsf_output positions);

/* ---- A table of keys ----------------------------------------------------------------------
 * Numbers keys by first occurrence, from 0, and keeps them between calls. An id never changes. A
 * table belongs to no context. Calls that take it as const may run at once, each with a context of
 * its own, but any other call needs exclusive access. On a GPU that also holds for queued work.
 * A failed call leaves the table as it was, unless the device itself failed. */

typedef struct tsf_key_table tsf_key_table;

typedef struct tsf_key_table_options {
    size_t struct_size;
    /* The most keys it will hold. Such a table never grows, and no insert or lookup waits. */
    tsf_optional capacity;
    /* For the table's arrays; default the context's. Its `user` must outlive the table. */
    tsf_allocator allocator;
    int32_t rows;     /* nonzero: `keys` is [m, k], and each key is a row */
    int32_t reserved; /* zero */
} tsf_key_table_options;

/* Makes a table, for the caller to destroy, with the type and device of `keys`, and inserts `keys`.
 * More distinct keys than the capacity is TSF_ERROR_VALUE. After a failure, and in a workspace
 * query, `*table` is null. Waits. */
TSF_API tsf_status tsf_key_table_create(tsf_context *context, const tsf_tensor *keys,
                                        const tsf_key_table_options *options,
                                        tsf_key_table **table);

/* GPU memory is released on the context's present stream, or with a null context on the default
 * one. A null table is allowed. */
TSF_API void tsf_key_table_destroy(tsf_context *context, tsf_key_table *table);

typedef struct tsf_key_table_insert_options {
    size_t struct_size;
    const tsf_tensor *where; /* one bool for each item; false leaves it out */
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_key_table_insert_options;

/* Adds the new items of `x`, and gives each item's id. `x` has the table's type, or a numeric one
 * that casts to it exactly. The id is -1 if the item holds a NaN, is left out, or came after the
 * capacity was reached. `ids` may be left out.
 * Waits if the table has no capacity. */
TSF_API tsf_status tsf_key_table_insert(tsf_context *context, tsf_key_table *table,
                                        const tsf_tensor *x,
                                        const tsf_key_table_insert_options *options,
                                        tsf_output ids);

typedef struct tsf_key_table_lookup_options {
    size_t struct_size;
    tsf_dtype index_dtype;
    int32_t reserved; /* zero */
} tsf_key_table_lookup_options;

/* Each item's id, or -1. Types are as for tsf_index_of. */
TSF_API tsf_status tsf_key_table_lookup(tsf_context *context, const tsf_key_table *table,
                                        const tsf_tensor *x,
                                        const tsf_key_table_lookup_options *options,
                                        tsf_output ids);

/* The keys, in the order of their ids: [size], or [size, k]. A buffer makes the call fixed-size,
 * and is padded with zeros, or with NaT. */
TSF_API tsf_status tsf_key_table_keys(tsf_context *context, const tsf_key_table *table,
                                      tsf_output keys);

/* Sets `*size`, in host memory, to the number of keys. Waits. */
TSF_API tsf_status tsf_key_table_size(tsf_context *context, const tsf_key_table *table,
                                      int64_t *size);

#ifdef __cplusplus
}
#endif

#endif

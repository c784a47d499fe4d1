/* One node of a session. A kernel never changes once made, so any number of runs may share it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugin.h"

typedef struct Kernel {
    const Operator *operation;
    Attributes attributes;
    bool wanted[MAX_OUTPUTS];
} Kernel;

OrtStatus *fail(ErrorCode code, const char *format, ...) {
    char message[1024] = "tensift: ";
    const size_t start = strlen(message);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message + start, sizeof message - start, format, values);
    va_end(values);
    return ort->CreateStatus(code, message);
}

static bool succeeded(OrtStatus *status) {
    if (status)
        ort->ReleaseStatus(status);
    return !status;
}

/* ---- Making a kernel ---- */

static OrtStatus *read_integer(const OrtKernelInfo *node, const char *name, tsf_optional *result) {
    int64_t value = 0;
    if (!succeeded(ort->KernelInfoGetAttribute_int64(node, name, &value)))
        return NULL;
    if (value < INT32_MIN || value > INT32_MAX)
        return fail(ERROR_BAD_ARGUMENT, "%s is %" PRId64 ", which is out of range", name, value);
    *result = tsf_some(value);
    return NULL;
}

static OrtStatus *read_reduction(const OrtKernelInfo *node, tsf_reduce *result) {
    static const char *const names[] = {[TSF_REDUCE_NONE] = "none", [TSF_REDUCE_ADD] = "add",
                                        [TSF_REDUCE_MUL] = "mul",   [TSF_REDUCE_MIN] = "min",
                                        [TSF_REDUCE_MAX] = "max",   [TSF_REDUCE_MEAN] = "mean"};
    size_t size = 0;
    if (!succeeded(ort->KernelInfoGetAttribute_string(node, "reduction", NULL, &size)))
        return NULL;
    char name[64] = "too long";
    if (size <= sizeof name)
        ORT_TRY(ort->KernelInfoGetAttribute_string(node, "reduction", name, &size));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(name, names[i]) == 0) {
            *result = (tsf_reduce)i;
            return NULL;
        }
    }
    return fail(ERROR_BAD_ARGUMENT, "reduction is %s, but must be none, add, mul, min, max or mean",
                name);
}

/* A node leaves an output out by giving it no name. */
static OrtStatus *read_wanted(const OrtKernelInfo *node, bool wanted[MAX_OUTPUTS]) {
    size_t count = 0;
    ORT_TRY(ort->KernelInfo_GetOutputCount(node, &count));
    for (size_t i = 0; i < count && i < MAX_OUTPUTS; i++) {
        size_t name_size = 0;
        ORT_TRY(ort->KernelInfo_GetOutputName(node, i, NULL, &name_size));
        wanted[i] = name_size > sizeof "";
    }
    return NULL;
}

OrtStatus *kernel_create(const Operator *operation, const OrtKernelInfo *node, void **kernel) {
    Kernel read = {.operation = operation};
    ORT_TRY(read_integer(node, "axis", &read.attributes.axis));
    ORT_TRY(read_integer(node, "batch_dims", &read.attributes.batch_dims));
    ORT_TRY(read_integer(node, "sorted", &read.attributes.sorted));
    ORT_TRY(read_reduction(node, &read.attributes.reduction));
    ORT_TRY(read_wanted(node, read.wanted));
    Kernel *made = malloc(sizeof *made);
    if (!made)
        return fail(ERROR_GENERAL, "out of memory");
    *made = read;
    *kernel = made;
    contexts_hold();
    return NULL;
}

void kernel_destroy(void *kernel) {
    free(kernel);
    contexts_drop();
}

/* ---- Running it ---- */

/* `tensor` comes with room for TSF_MAX_RANK dimensions. */
static OrtStatus *describe(const OrtTensorTypeAndShapeInfo *info, size_t index,
                           tsf_tensor *tensor) {
    size_t rank = 0;
    ORT_TRY(ort->GetDimensionsCount(info, &rank));
    if (rank > TSF_MAX_RANK)
        return fail(ERROR_BAD_ARGUMENT, "input %zu has rank %zu, but the most is %d", index, rank,
                    TSF_MAX_RANK);
    tensor->ndim = (int32_t)rank;
    ORT_TRY(ort->GetDimensions(info, tensor->shape, rank));

    OnnxType type = ONNX_ANY;
    ORT_TRY(ort->GetTensorElementType(info, &type));
    for (int i = 0; i < ELEMENT_TYPE_COUNT; i++) {
        if (element_types[i].onnx == type) {
            tensor->dtype = element_types[i].tensift;
            return NULL;
        }
    }
    return fail(ERROR_BAD_ARGUMENT, "input %zu has ONNX type %d, which is not supported", index,
                (int)type);
}

static OrtStatus *read_input(const OrtKernelContext *run, size_t index, tsf_tensor *tensor) {
    const OrtValue *value = NULL;
    OrtTensorTypeAndShapeInfo *info = NULL;
    ORT_TRY(ort->KernelContext_GetInput(run, index, &value));
    ORT_TRY(ort->GetTensorTypeAndShape(value, &info));
    OrtStatus *status = describe(info, index, tensor);
    ort->ReleaseTensorTypeAndShapeInfo(info);
    /* The accessor for constant data is newer than OLDEST_ORT_API. */
    return status ? status : ort->GetTensorMutableData((OrtValue *)value, &tensor->data);
}

static OrtStatus *get_output(OrtKernelContext *run, size_t index, const tsf_tensor *like,
                             void **data) {
    OrtValue *value = NULL;
    OrtStatus *status = NULL;
    do {
        if (status)
            ort->ReleaseStatus(status);
        status = ort->KernelContext_GetOutput(run, index, like->shape, (size_t)like->ndim, &value);
    } while (status && tsf_shared_scratch_release() > 0);
    return status ? status : ort->GetTensorMutableData(value, data);
}

typedef struct OutputSlot {
    OrtKernelContext *run;
    size_t index;
    OrtStatus **failure; /* for the runtime's reason, which says more than a tsf_status can */
} OutputSlot;

static tsf_status allocate_output(void *user, tsf_context *context, const tsf_tensor *request,
                                  void **data) {
    (void)context;
    const OutputSlot *slot = user;
    *slot->failure = get_output(slot->run, slot->index, request, data);
    return *slot->failure ? TSF_ERROR_MEMORY : TSF_OK;
}

static void run_on_session_threads(void *run, size_t count, tsf_task_fn task, void *argument) {
    if (succeeded(ort->KernelContext_ParallelFor(run, task, count, 0, argument)))
        return;
    /* It could not start the loop, and tensift relies on every task being done. */
    for (size_t i = 0; i < count; i++)
        task(argument, i);
}

static OrtStatus *call(const Operator *operation, OrtKernelContext *run, Arguments *arguments) {
    tsf_context *context = context_borrow();
    if (!context)
        return fail(ERROR_GENERAL, "out of memory");
    tsf_context_set_parallel_for(context, run_on_session_threads, run);
    arguments->context = context;
    const tsf_status status = operation->run(arguments);
    const ErrorCode code = status == TSF_ERROR_MEMORY ? ERROR_GENERAL : ERROR_BAD_ARGUMENT;
    const char *message = tsf_context_message(context);
    OrtStatus *failure =
        status == TSF_OK ? NULL : fail(code, "%s", *message ? message : tsf_status_text(status));
    context_give_back(context);
    return failure;
}

OrtStatus *kernel_compute(void *kernel, OrtKernelContext *run) {
    const Kernel *node = kernel;
    Arguments arguments = {.attributes = &node->attributes};
    int64_t shapes[MAX_INPUTS][TSF_MAX_RANK];
    for (size_t i = 0; node->operation->inputs[i] != ABSENT; i++) {
        arguments.inputs[i] = (tsf_tensor){.device = {TSF_DEVICE_CPU, 0}, .shape = shapes[i]};
        ORT_TRY(read_input(run, i, &arguments.inputs[i]));
    }

    if (node->operation->check)
        ORT_TRY(node->operation->check(arguments.inputs));

    if (node->operation->may_run_in_place) {
        tsf_tensor result = arguments.inputs[0];
        ORT_TRY(get_output(run, 0, &result, &result.data));
        arguments.outputs[0] = tsf_output_into(&result);
        return call(node->operation, run, &arguments);
    }

    OrtStatus *output_failure = NULL;
    OutputSlot slots[MAX_OUTPUTS];
    for (size_t i = 0; i < MAX_OUTPUTS; i++) {
        slots[i] = (OutputSlot){run, i, &output_failure};
        arguments.outputs[i] =
            node->wanted[i] ? tsf_output_from(allocate_output, &slots[i]) : tsf_output_none();
    }
    OrtStatus *status = call(node->operation, run, &arguments);
    if (!output_failure)
        return status;
    ort->ReleaseStatus(status);
    return output_failure;
}

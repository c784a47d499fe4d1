/* Runs a Plan on XLA's buffers. XLA calls from threads of its own, so nothing here uses Python.
 *
 * Each `vmap` puts one more dimension in front of every buffer, of length 1 in an operand that it
 * does not map. The function runs once for each item of those dimensions. */
#include "contexts.h"
#include "xla.h"

#include <stdarg.h>
#include <string.h>

enum { MAX_ARGUMENTS = ARRAY_PARAMETER_COUNT + MAX_RESULTS };

#define AS_TYPE(name, number, code, bits) [number] = {code, bits, 1},
static const tsf_dtype TYPES[] = {XLA_TYPES(AS_TYPE)};
enum { TYPE_LIMIT = sizeof TYPES / sizeof *TYPES };

bool xla_has_type(tsf_dtype type) {
    for (int i = 0; i < TYPE_LIMIT; i++)
        if (TYPES[i].code == type.code && TYPES[i].bits == type.bits && type.lanes == 1)
            return true;
    return false;
}

/* An operand or a result. */
typedef struct Argument {
    const XlaBuffer *buffer;
    tsf_tensor item; /* the one that the call is at */
} Argument;

typedef struct Job {
    const XlaFrame *frame;
    Plan plan;
    Invocation call;
    int count;
    Argument arguments[MAX_ARGUMENTS];
    int64_t batch_rank; /* of the dimensions to loop over */
    const int64_t *batch_shape;
} Job;

__attribute__((format(printf, 3, 4))) static XlaError *fail(const XlaFrame *frame, int code,
                                                            const char *format, ...) {
    char message[1024] = "tensift: ";
    const size_t start = strlen(message);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message + start, sizeof message - start, format, values);
    va_end(values);
    return frame->api->make_error(
        &(XlaErrorRequest){{sizeof(XlaErrorRequest), NULL}, message, code});
}

static XlaError *error_of(const Job *job, tsf_status status) {
    if (status == TSF_OK)
        return NULL;
    const int code = status == TSF_ERROR_INDEX    ? XLA_OUT_OF_RANGE
                     : status == TSF_ERROR_MEMORY ? XLA_EXHAUSTED
                     : status == TSF_ERROR_DEVICE ? XLA_INTERNAL
                                                  : XLA_INVALID_ARGUMENT;
    return fail(job->frame, code, "%s: %s", job->plan.function, message_of(&job->call));
}

/* ---- Reading the frame ---- */

static bool read_plan(Job *job) {
    const XlaAttributes *attributes = &job->frame->attributes;
    if (attributes->count != 1 || attributes->kinds[0] != XLA_ATTRIBUTE_ARRAY)
        return false;
    const XlaArray *words = attributes->items[0];
    Plan *plan = &job->plan;
    if (words->length != sizeof *plan / sizeof(int64_t))
        return false;
    memcpy(plan, words->data, sizeof *plan);
    if (strncmp(plan->version, tsf_version(), sizeof plan->version) != 0)
        return false;
    job->call.callable = kernel_named(plan->function);
    job->call.options = plan->options;
    job->call.options.shape.lengths = job->call.options.axes.lengths = plan->lengths;
    return job->call.callable != NULL;
}

static int64_t product(const int64_t *lengths, int64_t count) {
    uint64_t all = 1; /* wraps only on the way to a length of zero */
    for (int64_t i = 0; i < count; i++)
        all *= (uint64_t)lengths[i];
    return (int64_t)all;
}

/* Its items lack its `leading` dimensions. The library refuses a type that is left zero. */
static const tsf_tensor *add_argument(Job *job, const XlaBuffer *buffer, int64_t leading,
                                      tsf_device device) {
    const bool is_known = (size_t)buffer->type < TYPE_LIMIT;
    Argument *argument = &job->arguments[job->count++];
    *argument = (Argument){buffer,
                           {.data = buffer->data,
                            .device = device,
                            .ndim = (int32_t)(buffer->rank - leading),
                            .dtype = is_known ? TYPES[buffer->type] : (tsf_dtype){0},
                            .shape = buffer->shape + leading}};
    return &argument->item;
}

static bool read_buffers(Job *job, tsf_device device) {
    const Plan *plan = &job->plan;
    const XlaBuffers *operands = &job->frame->operands, *results = &job->frame->results;
    int parameter_of[ARRAY_PARAMETER_COUNT], place_of[MAX_RESULTS];
    int operand_count = 0, result_count = 0;
    for (int i = 0; i < ARRAY_PARAMETER_COUNT; i++)
        if (plan->ranks[i] >= 0)
            parameter_of[operand_count++] = i;
    for (int place = 0; place < MAX_RESULTS; place++)
        if (plan->has_result[place])
            place_of[result_count++] = place;
    if (!operand_count || operand_count != operands->count || result_count != results->count)
        return false;

    /* If only an elementwise operand is mapped, one call does all its items. */
    const int64_t mapped = operands->items[0]->rank - plan->ranks[parameter_of[0]];
    for (int i = 0; i < operand_count; i++)
        if (parameter_of[i] != plan->elementwise && product(operands->items[i]->shape, mapped) != 1)
            job->batch_rank = mapped;
    if (plan->elementwise < 0 || results->items[0]->rank > TSF_MAX_RANK)
        job->batch_rank = mapped;
    job->batch_shape = results->items[0]->shape;

    for (int i = 0; i < operand_count; i++) {
        const int64_t leading = parameter_of[i] == plan->elementwise ? job->batch_rank : mapped;
        job->call.tensors[parameter_of[i]] = add_argument(job, operands->items[i], leading, device);
    }
    for (int i = 0; i < result_count; i++)
        job->call.buffers[place_of[i]] =
            add_argument(job, results->items[i], job->batch_rank, device);
    /* A scatter's result is its base, which XLA has copied if anything else still needs it. */
    job->call.options.inplace = job->call.tensors[ARG_BASE] != NULL &&
                                job->call.tensors[ARG_BASE]->data == job->call.buffers[0]->data;
    return true;
}

/* ---- Running it ---- */

static void go_to_item(const Job *job, int64_t item, Argument *argument) {
    tsf_tensor *tensor = &argument->item;
    int64_t stride = product(tensor->shape, tensor->ndim) * (tensor->dtype.bits / 8);
    tensor->byte_offset = 0;
    for (int64_t axis = job->batch_rank - 1; axis >= 0; axis--) {
        const int64_t length = argument->buffer->shape[axis];
        if (length > 1)
            tensor->byte_offset += (uint64_t)(item % length * stride);
        stride *= length;
        item /= job->batch_shape[axis];
    }
}

static tsf_status run_item(Job *job) {
    return job->call.callable->function->run(&job->call, &job->call.options);
}

static XlaError *run_items(Job *job) {
    const int64_t item_count = product(job->batch_shape, job->batch_rank);
    tsf_status status = TSF_OK;
    for (int64_t item = 0; item < item_count && status == TSF_OK; item++) {
        for (int i = 0; i < job->count; i++)
            go_to_item(job, item, &job->arguments[i]);
        status = run_item(job);
    }
    return error_of(job, status);
}

/* XLA's allocator is ordered on the stream, so the scratch can go back while the work is queued. */
static XlaError *run_on_gpu(Job *job, tsf_device device) {
    const XlaApi *api = job->frame->api;
    void *execution = job->frame->execution;
    tsf_context *context = job->call.context;
    XlaStreamRequest queue = {{sizeof queue, NULL}, execution, NULL};
    XlaError *error = api->get_stream(&queue);
    if (error)
        return error;
    tsf_context_set_stream(context, device, queue.stream);

    tsf_context_begin_workspace_query(context);
    error = error_of(job, run_item(job));
    const size_t bytes = tsf_context_end_workspace_query(context);
    if (error || bytes == 0)
        return error ? error : run_items(job);

    XlaAllocation scratch = {{sizeof scratch, NULL}, execution, bytes, XLA_MOST_ALIGNMENT, NULL};
    error = api->allocate(&scratch);
    if (error)
        return error;
    tsf_context_set_workspace(context, device, scratch.memory, bytes);
    error = run_items(job);
    tsf_context_set_workspace(context, device, NULL, 0);
    XlaError *late =
        api->release(&(XlaRelease){{sizeof(XlaRelease), NULL}, execution, bytes, scratch.memory});
    if (error && late)
        api->release_error(&(XlaErrorRelease){{sizeof(XlaErrorRelease), NULL}, late});
    return error ? error : late;
}

static XlaError *execute(const XlaFrame *frame, tsf_device device) {
    Job job = {.frame = frame};
    if (!read_plan(&job) || !read_buffers(&job, device))
        return fail(frame, XLA_INVALID_ARGUMENT,
                    "this call was not traced by version %s; trace the program again",
                    tsf_version());
    PooledContext *pooled = context_borrow();
    if (!pooled)
        return fail(frame, XLA_EXHAUSTED, "cannot make a context");
    job.call.context = pooled->context;
    XlaError *error =
        device.device_type == TSF_DEVICE_CPU ? run_items(&job) : run_on_gpu(&job, device);
    context_give_back(pooled);
    return error;
}

/* As it registers a handler, XLA calls it once just to ask. No trait is claimed, so XLA keeps the
 * calls out of its CUDA graphs, where one could not wait to report an error. */
static bool answers_metadata(const XlaFrame *frame) {
    for (XlaLink *link = frame->head.links; link; link = link->next) {
        if (link->kind == XLA_LINK_METADATA) {
            XlaMetadata *metadata = ((XlaMetadataLink *)link)->metadata;
            metadata->version = (XlaVersion){{sizeof(XlaVersion), NULL}, XLA_MAJOR, XLA_MINOR};
            metadata->traits = 0;
            return true;
        }
    }
    return false;
}

XlaError *xla_handle_on_cpu(XlaFrame *frame) {
    return answers_metadata(frame) ? NULL : execute(frame, (tsf_device){TSF_DEVICE_CPU, 0});
}

XlaError *xla_handle_on_cuda(XlaFrame *frame) {
    if (answers_metadata(frame))
        return NULL;
    XlaDeviceRequest gpu = {{sizeof gpu, NULL}, frame->execution, 0};
    XlaError *error = frame->api->get_device(&gpu);
    return error ? error : execute(frame, (tsf_device){TSF_DEVICE_CUDA, gpu.number});
}

/* For test_jax_handlers.py. It compiles only if xla_abi.h agrees with jaxlib's own header, and then
 * lends the CUDA handler a frame of XLA's CPU, with a GPU's services and the library made up. */
#include "../../python/extension/xla_handler.c"

#include <stdlib.h>

#include <xla/ffi/api/c_api.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs)
#define FIELD(ours, our_field, theirs, their_field)                                                \
    SAME(offsetof(Xla##ours, our_field), offsetof(XLA_FFI_##theirs, their_field));                 \
    SAME(sizeof(((Xla##ours *)0)->our_field), sizeof(((XLA_FFI_##theirs *)0)->their_field))
#define SAME_TYPE(name, number, code, bits) SAME(number, XLA_FFI_DataType_##name);
/* XLA refuses a request that is too short. */
#define WHOLE(ours, theirs)                                                                        \
    _Static_assert(sizeof(Xla##ours) >= XLA_FFI_##theirs##_STRUCT_SIZE, #ours)

_Static_assert(XLA_MAJOR == XLA_FFI_API_MAJOR && XLA_MINOR <= XLA_FFI_API_MINOR, "the version");
XLA_TYPES(SAME_TYPE)
SAME(XLA_LINK_METADATA, XLA_FFI_Extension_Metadata);
SAME(XLA_ATTRIBUTE_ARRAY, XLA_FFI_AttrType_ARRAY);
SAME(XLA_INVALID_ARGUMENT, XLA_FFI_Error_Code_INVALID_ARGUMENT);
SAME(XLA_EXHAUSTED, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED);
SAME(XLA_OUT_OF_RANGE, XLA_FFI_Error_Code_OUT_OF_RANGE);
SAME(XLA_INTERNAL, XLA_FFI_Error_Code_INTERNAL);

FIELD(MetadataLink, link.kind, Metadata_Extension, extension_base.type);
FIELD(MetadataLink, link.next, Metadata_Extension, extension_base.next);
FIELD(Version, major, Api_Version, major_version);
FIELD(Version, minor, Api_Version, minor_version);
FIELD(Metadata, version, Metadata, api_version);
FIELD(Metadata, traits, Metadata, traits);
FIELD(MetadataLink, metadata, Metadata_Extension, metadata);
FIELD(Buffer, type, Buffer, dtype);
FIELD(Buffer, data, Buffer, data);
FIELD(Buffer, rank, Buffer, rank);
FIELD(Buffer, shape, Buffer, dims);
FIELD(Array, length, Array, size);
FIELD(Array, data, Array, data);
FIELD(Frame, head.links, CallFrame, extension_start);
FIELD(Frame, api, CallFrame, api);
FIELD(Frame, execution, CallFrame, ctx);
FIELD(Frame, operands.count, CallFrame, args.size);
FIELD(Frame, operands.items, CallFrame, args.args);
FIELD(Frame, results.count, CallFrame, rets.size);
FIELD(Frame, results.items, CallFrame, rets.rets);
FIELD(Frame, attributes.count, CallFrame, attrs.size);
FIELD(Frame, attributes.kinds, CallFrame, attrs.types);
FIELD(Frame, attributes.items, CallFrame, attrs.attrs);

FIELD(Api, make_error, Api, XLA_FFI_Error_Create);
WHOLE(ErrorRequest, Error_Create_Args);
FIELD(ErrorRequest, message, Error_Create_Args, message);
FIELD(ErrorRequest, code, Error_Create_Args, errc);

FIELD(Api, release_error, Api, XLA_FFI_Error_Destroy);
WHOLE(ErrorRelease, Error_Destroy_Args);
FIELD(ErrorRelease, error, Error_Destroy_Args, error);

FIELD(Api, get_stream, Api, XLA_FFI_Stream_Get);
WHOLE(StreamRequest, Stream_Get_Args);
FIELD(StreamRequest, execution, Stream_Get_Args, ctx);
FIELD(StreamRequest, stream, Stream_Get_Args, stream);

FIELD(Api, get_device, Api, XLA_FFI_DeviceOrdinal_Get);
WHOLE(DeviceRequest, DeviceOrdinal_Get_Args);
FIELD(DeviceRequest, execution, DeviceOrdinal_Get_Args, ctx);
FIELD(DeviceRequest, number, DeviceOrdinal_Get_Args, device_ordinal);

FIELD(Api, allocate, Api, XLA_FFI_DeviceMemory_Allocate);
WHOLE(Allocation, DeviceMemory_Allocate_Args);
FIELD(Allocation, execution, DeviceMemory_Allocate_Args, ctx);
FIELD(Allocation, bytes, DeviceMemory_Allocate_Args, size);
FIELD(Allocation, alignment, DeviceMemory_Allocate_Args, alignment);
FIELD(Allocation, memory, DeviceMemory_Allocate_Args, data);

FIELD(Api, release, Api, XLA_FFI_DeviceMemory_Free);
WHOLE(Release, DeviceMemory_Free_Args);
FIELD(Release, execution, DeviceMemory_Free_Args, ctx);
FIELD(Release, bytes, DeviceMemory_Free_Args, size);
FIELD(Release, memory, DeviceMemory_Free_Args, data);

/* ---- The services, which refuse what XLA's own do ---- */

/* The test sets the first two, and reads the third. A step is known by its initial. */
const char *version;
char failing[4];
char served[16];

enum { GPU = 1, WORKSPACE_BYTES = 1000, MOST_ALIGNMENT = 16 };
static char the_stream, *allocated;
static const XLA_FFI_CallFrame *real;

static bool passes(char step) {
    served[strlen(served)] = step;
    return !strchr(failing, step);
}

static XLA_FFI_Error *refusal(const char *message) {
    return real->api->XLA_FFI_Error_Create(&(XLA_FFI_Error_Create_Args){
        sizeof(XLA_FFI_Error_Create_Args), NULL, message, XLA_FFI_Error_Code_ABORTED});
}

static XLA_FFI_Error *serve(char service, bool is_whole, const void *execution) {
    if (!is_whole || execution != real->ctx)
        return refusal("a malformed request");
    return passes(service) ? NULL : refusal("the mock refuses");
}

#define SERVE(service, request, kind)                                                              \
    serve(service, (request)->struct_size >= XLA_FFI_##kind##_Args_STRUCT_SIZE, (request)->ctx)

static XLA_FFI_Error *device(XLA_FFI_DeviceOrdinal_Get_Args *request) {
    request->device_ordinal = GPU;
    return SERVE('d', request, DeviceOrdinal_Get);
}

static XLA_FFI_Error *stream(XLA_FFI_Stream_Get_Args *request) {
    request->stream = &the_stream;
    return SERVE('s', request, Stream_Get);
}

static XLA_FFI_Error *allocate(XLA_FFI_DeviceMemory_Allocate_Args *request) {
    if (__builtin_popcountll(request->alignment) != 1 || request->alignment > MOST_ALIGNMENT)
        return refusal("unsupported alignment");
    XLA_FFI_Error *error = SERVE('a', request, DeviceMemory_Allocate);
    request->data = allocated = error ? NULL : malloc(request->size);
    return error;
}

static XLA_FFI_Error *release(XLA_FFI_DeviceMemory_Free_Args *request) {
    if (request->data != allocated || request->size != WORKSPACE_BYTES)
        return refusal("memory that was not allocated");
    free(allocated);
    allocated = NULL;
    return SERVE('r', request, DeviceMemory_Free);
}

XLA_FFI_Error *as_if_on_a_gpu(XLA_FFI_CallFrame *frame) {
    XLA_FFI_CallFrame lent = *frame;
    XLA_FFI_Api api;
    if (!frame->extension_start) { /* or else XLA asks for metadata, before there is any service */
        api = *frame->api;
        api.XLA_FFI_DeviceOrdinal_Get = device;
        api.XLA_FFI_Stream_Get = stream;
        api.XLA_FFI_DeviceMemory_Allocate = allocate;
        api.XLA_FFI_DeviceMemory_Free = release;
        lent.api = &api;
    }
    real = frame;
    memset(served, 0, sizeof served);
    return (XLA_FFI_Error *)xla_handle_on_cuda((XlaFrame *)&lent);
}

/* ---- The library, as far as the handler needs one, with a single function ---- */

static struct tsf_context {
    void *stream, *workspace;
    bool is_query;
} the_context;

static tsf_status query_or_work(Invocation *call, const Options *given) {
    const tsf_device place = tensor_of(call, ARG_X)->device;
    const bool is_ready =
        place.device_type == TSF_DEVICE_CUDA && place.device_id == GPU &&
        call->context->stream == &the_stream &&
        (the_context.is_query || (allocated && the_context.workspace == allocated));
    return is_ready && passes(the_context.is_query ? 'q' : 'w') ? TSF_OK : TSF_ERROR_INDEX;
}

const Callable *kernel_named(const char *name) {
    static const Function function = {query_or_work};
    static const Callable callable = {&function};
    return &callable;
}

PooledContext *context_borrow(void) {
    static PooledContext pooled = {.context = &the_context};
    return &pooled;
}

/* The next borrower must not find XLA's memory in the context. */
void context_give_back(PooledContext *pooled) {
    passes(the_context.workspace || the_context.is_query ? '!' : 'g');
}

const char *message_of(const Invocation *call) {
    return "the library refuses";
}

const char *tsf_version(void) {
    return version;
}

tsf_status tsf_context_set_stream(tsf_context *context, tsf_device place, void *handle) {
    context->stream = handle;
    return TSF_OK;
}

tsf_status tsf_context_begin_workspace_query(tsf_context *context) {
    context->is_query = true;
    return TSF_OK;
}

size_t tsf_context_end_workspace_query(tsf_context *context) {
    context->is_query = false;
    return WORKSPACE_BYTES;
}

tsf_status tsf_context_set_workspace(tsf_context *context, tsf_device place, void *memory,
                                     size_t bytes) {
    context->workspace = bytes == WORKSPACE_BYTES ? memory : NULL;
    return TSF_OK;
}

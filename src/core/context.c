#include "core/context.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/processors.h"

/* No options struct will grow this large, so such a size was left uninitialised. */
enum { MAX_OPTIONS_BYTES = 4096 };

bool tsf_options_copy(void *copy, size_t size, const void *options) {
    memset(copy, 0, size);
    if (!options)
        return true;
    const size_t given = *(const size_t *)options;
    /* No struct is as small as a pointer, whose sizeof is an easy slip. */
    if (given <= sizeof given || given > MAX_OPTIONS_BYTES)
        return false;
    memcpy(copy, options, given < size ? given : size);
    for (size_t i = size; i < given; i++) {
        if (((const char *)options)[i])
            return false;
    }
    return true;
}

static IsaLevel isa_limit_from_environment(void) {
    const char *name = getenv("TENSIFT_ISA");
    if (name && strcmp(name, "scalar") == 0)
        return ISA_SCALAR;
    if (name && (strcmp(name, "avx2") == 0 || strcmp(name, "neon") == 0))
        return ISA_SIMD;
    return ISA_WIDE_SIMD;
}

static bool is_half_set(tsf_allocator allocator) {
    return !allocator.allocate != !allocator.release;
}

tsf_status tsf_context_create(const tsf_context_options *options, tsf_context **context) {
    if (!context)
        return TSF_ERROR_VALUE;
    *context = NULL;
    tsf_context_options given;
    if (!tsf_options_copy(&given, sizeof given, options) || is_half_set(given.host_allocator) ||
        is_half_set(given.device_allocator) ||
        (given.kept_scratch.is_set &&
         (given.kept_scratch.is_set != TSF_SET || given.kept_scratch.value < 0)) ||
        given.reserved ||
        (given.shared && (given.host_allocator.allocate || given.kept_scratch.is_set)))
        return TSF_ERROR_VALUE;

    const tsf_allocator host =
        given.host_allocator.allocate ? given.host_allocator : tsf_default_host_allocator;
    tsf_context *made = host.allocate(host.user, sizeof *made, HOST_DEVICE, NULL);
    if (!made)
        return TSF_ERROR_MEMORY;
    /* The C library would abort on a misaligned lock. */
    if ((uintptr_t)made % _Alignof(tsf_context) != 0) {
        host.release(host.user, made, HOST_DEVICE, NULL);
        return TSF_ERROR_VALUE;
    }
    memset(made, 0, sizeof *made);
    made->host_allocator = host;
    made->device_allocator = given.device_allocator;
    made->kept_scratch =
        given.kept_scratch.is_set ? (size_t)given.kept_scratch.value : DEFAULT_KEPT_SCRATCH;
    made->is_shared = given.shared != 0;
    made->tuning.isa_limit = isa_limit_from_environment();
    made->threads = tsf_default_threads();
    *context = made;
    return TSF_OK;
}

void tsf_context_destroy(tsf_context *context) {
    if (!context)
        return;
    tsf_pool_stop(&context->pool);
    tsf_scratch_release_own(context);
    tsf_memory_release(context, HOST_DEVICE, context);
}

const char *tsf_context_message(const tsf_context *context) {
    return context ? context->message
                   : "the context is null; tsf_context_create needs the options' struct_size, both "
                     "functions of an allocator, memory from it that is aligned as malloc's, and a "
                     "kept_scratch of 0 or more; a shared one takes neither of those options";
}

tsf_status tsf_context_set_threads(tsf_context *context, int threads) {
    if (!context)
        return TSF_ERROR_VALUE;
    if (threads < 0) {
        (void)snprintf(context->message, sizeof context->message,
                       "set_threads: threads is %d, but must not be negative", threads);
        return TSF_ERROR_VALUE;
    }
    context->threads = threads ? (int)min_i64(threads, TSF_MAX_THREADS) : tsf_default_threads();
    return TSF_OK;
}

int tsf_context_threads(const tsf_context *context) {
    return context ? context->threads : 0;
}

tsf_status tsf_context_set_parallel_for(tsf_context *context, tsf_parallel_for_fn parallel_for,
                                        void *user) {
    if (!context)
        return TSF_ERROR_VALUE;
    context->parallel_for = parallel_for;
    context->parallel_for_user = user;
    return TSF_OK;
}

tsf_status tsf_context_set_stream(tsf_context *context, tsf_device device, void *stream) {
    if (!context)
        return TSF_ERROR_VALUE;
    context->stream_device = normal_device(device);
    context->stream = stream;
    return TSF_OK;
}

tsf_status tsf_context_set_status_record(tsf_context *context, tsf_status_record *record) {
    if (!context)
        return TSF_ERROR_VALUE;
    context->status_record = record;
    return TSF_OK;
}

tsf_status tsf_context_begin_workspace_query(tsf_context *context) {
    if (!context)
        return TSF_ERROR_VALUE;
    context->is_query = true;
    context->queried_bytes = 0;
    return TSF_OK;
}

size_t tsf_context_end_workspace_query(tsf_context *context) {
    if (!context)
        return 0;
    context->is_query = false;
    return context->queried_bytes;
}

tsf_status tsf_context_set_workspace(tsf_context *context, tsf_device device, void *memory,
                                     size_t bytes) {
    if (!context)
        return TSF_ERROR_VALUE;
    context->workspace_device = normal_device(device);
    context->workspace.block_count = memory != NULL;
    context->workspace.blocks[0] = (ScratchBlock){memory, bytes};
    return TSF_OK;
}

Tuning *tsf_context_tuning(tsf_context *context) {
    return &context->tuning;
}

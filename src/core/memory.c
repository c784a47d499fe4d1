/* Allocators. Each gives up the host memory that is kept between calls, rather than fail. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/backend.h"
#include "core/context.h"

enum {
    CACHE_LINE = 64,
    /* Faulting in small pages costs more than most operators do. A smaller buffer may not even
     * cover one aligned huge page. */
    HUGE_ADVICE_BYTES = 2 * HUGE_PAGE
};

static atomic_bool avoids_huge_pages;

void tsf_set_huge_pages(int wanted) {
    atomic_store(&avoids_huge_pages, !wanted);
}

void tsf_memory_advise_fresh(void *memory, size_t bytes) {
    if (bytes < HUGE_ADVICE_BYTES || atomic_load(&avoids_huge_pages))
        return;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skipped = -(uintptr_t)memory % page;
    (void)madvise((char *)memory + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
}

static void *allocate_host(void *user, size_t bytes, tsf_device device, void *stream) {
    (void)user, (void)device, (void)stream;
    void *memory = NULL;
    while (posix_memalign(&memory, bytes < HUGE_ADVICE_BYTES ? CACHE_LINE : HUGE_PAGE, bytes) != 0)
        if (tsf_shared_scratch_release() == 0)
            return NULL;
    tsf_memory_advise_fresh(memory, bytes);
    return memory;
}

static void release_host(void *user, void *memory, tsf_device device, void *stream) {
    (void)user, (void)device, (void)stream;
    free(memory);
}

const tsf_allocator tsf_default_host_allocator = {allocate_host, release_host, NULL};

/* Maps `bytes` that start at a multiple of `alignment`, which is a multiple of the page size. */
static char *map_aligned(size_t bytes, size_t alignment) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t length = (bytes + page - 1) / page * page, slack = alignment - page;
    char *mapped =
        mmap(NULL, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    const size_t before = -(uintptr_t)mapped % alignment;
    if (before > 0)
        (void)munmap(mapped, before);
    if (before < slack)
        (void)munmap(mapped + before + length, slack - before);
    return mapped + before;
}

ScratchBlock tsf_block_allocate(size_t bytes) {
    char *memory = NULL;
    if (bytes <= SMALL_BLOCK_BYTES) {
        memory = allocate_host(NULL, bytes, HOST_DEVICE, NULL);
    } else if (bytes <= PTRDIFF_MAX) {
        const size_t page = (size_t)sysconf(_SC_PAGESIZE);
        do
            memory = map_aligned(bytes, bytes < HUGE_ADVICE_BYTES ? page : HUGE_PAGE);
        while (!memory && tsf_shared_scratch_release() > 0);
    }
    if (memory)
        tsf_memory_advise_fresh(memory, bytes);
    return (ScratchBlock){memory, memory ? bytes : 0};
}

void tsf_block_free(ScratchBlock block) {
    if (block.bytes <= SMALL_BLOCK_BYTES)
        free(block.memory);
    else if (munmap(block.memory, block.bytes) != 0) /* it would split off one mapping too many */
        (void)madvise(block.memory, block.bytes, MADV_DONTNEED);
}

const tsf_allocator *tsf_allocator_for(const tsf_context *context, tsf_device device) {
    if (device.device_type == TSF_DEVICE_CPU)
        return &context->host_allocator;
    if (context->device_allocator.allocate)
        return &context->device_allocator;
    return &tsf_backend_for(device.device_type)->default_allocator;
}

void *tsf_stream_for(const tsf_context *context, tsf_device device) {
    return same_device(device, context->stream_device) ? context->stream : NULL;
}

void *tsf_memory_allocate_with(tsf_context *context, const tsf_allocator *allocator,
                               tsf_device device, size_t bytes) {
    void *memory = NULL;
    do
        memory =
            allocator->allocate(allocator->user, bytes, device, tsf_stream_for(context, device));
    while (!memory && device.device_type == TSF_DEVICE_CPU && tsf_scratch_release_idle(context));
    return memory;
}

void *tsf_memory_allocate(tsf_context *context, tsf_device device, size_t bytes) {
    return tsf_memory_allocate_with(context, tsf_allocator_for(context, device), device, bytes);
}

void tsf_memory_release(tsf_context *context, tsf_device device, void *memory) {
    if (!memory)
        return;
    const tsf_allocator *allocator = tsf_allocator_for(context, device);
    allocator->release(allocator->user, memory, device, tsf_stream_for(context, device));
}

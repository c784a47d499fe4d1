/* Scratch memory: pieces carved from the caller's workspace, or from blocks allocated as needed.
 * Host blocks outlive the call, because faulting in fresh pages costs as much as using them. A
 * repeated call asks for the same pieces in the same order, and so finds each block in place. */
#include <inttypes.h>

#include "core/context.h"

#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { PIECE_GAP = 32 }; /* poisoned under ASan, to catch a piece that overruns */

static const int64_t SATURATED_BYTES = INT64_C(1) << 50;

static void set_poisoned(const char *memory, size_t bytes, bool poisoned) {
#ifdef __SANITIZE_ADDRESS__
    if (poisoned)
        __asan_poison_memory_region(memory, bytes);
    else
        __asan_unpoison_memory_region(memory, bytes);
#else
    (void)memory, (void)bytes, (void)poisoned;
#endif
}

static Arena *arena_of(const Call *call) {
    tsf_context *context = call->context;
    if (context->workspace.block_count > 0)
        return &context->workspace;
    return call->device.device_type == TSF_DEVICE_CPU ? &context->host_arena
                                                      : &context->device_arena;
}

int64_t tsf_scratch_size(int64_t count, int64_t item_bytes) {
    int64_t bytes = 0;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes >= SATURATED_BYTES - PIECE_GAP)
        return SATURATED_BYTES;
    return divide_up(bytes + PIECE_GAP, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT;
}

tsf_status tsf_scratch_declare(Call *call, int64_t bytes) {
    tsf_context *context = call->context;
    bytes += call->staged_bytes;
    const size_t needed = bytes > 0 ? (size_t)bytes + SCRATCH_ALIGNMENT - 1 : 0;
    if (call->is_query) {
        if (needed > context->queried_bytes)
            context->queried_bytes = needed;
        return STATUS_QUERY_ANSWERED;
    }
    if (context->workspace.block_count == 0)
        return TSF_OK;
    if (!same_device(context->workspace_device, call->device))
        return TSF_FAIL(call, TSF_ERROR_VALUE, "the workspace is not on the tensors' device");
    if (context->workspace.blocks[0].bytes < needed)
        return TSF_FAIL(call, TSF_ERROR_WORKSPACE, "the workspace has %zu bytes, but needs %zu",
                        context->workspace.blocks[0].bytes, needed);
    return TSF_OK;
}

/* Null if the piece does not fit in the top block. */
static char *carve(Arena *arena, size_t bytes) {
    if (arena->top.block >= arena->block_count)
        return NULL;
    const ScratchBlock block = arena->blocks[arena->top.block];
    const size_t start =
        arena->top.used + -((uintptr_t)block.memory + arena->top.used) % SCRATCH_ALIGNMENT;
    if (start + bytes > block.bytes)
        return NULL;
    arena->top.used = start + bytes;
    return block.memory + start;
}

static bool is_shared(const tsf_context *context, const Arena *arena) {
    return context->is_shared && arena == &context->host_arena;
}

static bool has_default_blocks(const tsf_context *context, const Arena *arena) {
    return arena == &context->host_arena &&
           context->host_allocator.allocate == tsf_default_host_allocator.allocate;
}

static ScratchBlock acquire_block(Call *call, const Arena *arena, size_t bytes) {
    if (!has_default_blocks(call->context, arena)) {
        char *memory = tsf_memory_allocate(call->context, call->device, bytes);
        return (ScratchBlock){memory, memory ? bytes : 0};
    }
    ScratchBlock block = {NULL, 0};
    /* Take at most twice the size needed, to leave larger blocks for this call's result. */
    if (is_shared(call->context, arena) && bytes > SMALL_BLOCK_BYTES)
        block = tsf_shared_block_take(bytes, 2 * bytes);
    if (!block.memory)
        block = tsf_block_allocate(bytes);
    if (!block.memory && tsf_scratch_release_idle(call->context))
        block = tsf_block_allocate(bytes);
    return block;
}

/* Leaves `*block` empty. A shared context gives all but its smallest blocks to the shared cache. */
static void discard_block(tsf_context *context, const Arena *arena, tsf_device device,
                          ScratchBlock *block) {
    if (is_shared(context, arena) && block->bytes > SMALL_BLOCK_BYTES)
        tsf_shared_block_give(*block);
    else if (has_default_blocks(context, arena))
        tsf_block_free(*block);
    else
        tsf_memory_release(context, device, block->memory);
    *block = (ScratchBlock){NULL, 0};
}

bool tsf_scratch_release_idle(tsf_context *context) {
    Arena *arena = &context->host_arena;
    bool had_any = false;
    for (int i = arena->top.block + (arena->top.used > 0); i < arena->block_count; i++) {
        had_any |= arena->blocks[i].memory != NULL;
        discard_block(context, arena, HOST_DEVICE, &arena->blocks[i]);
    }
    return had_any;
}

/* Moves on to an unused block that holds `bytes`, replacing one that is too small. */
static char *carve_from_next_block(Call *call, Arena *arena, size_t bytes) {
    if (arena->top.used > 0) {
        if (arena->top.block + 1 == ARENA_MAX_BLOCKS)
            return NULL;
        arena->top = (ScratchMark){arena->top.block + 1, 0};
    }
    char *piece = carve(arena, bytes);
    if (piece)
        return piece;
    ScratchBlock *block = &arena->blocks[arena->top.block];
    if (arena->top.block == arena->block_count)
        arena->blocks[arena->block_count++] = (ScratchBlock){NULL, 0};
    discard_block(call->context, arena, call->device, block);
    const size_t wanted = (size_t)max_i64((int64_t)bytes + SCRATCH_ALIGNMENT, SMALL_BLOCK_BYTES);
    *block = acquire_block(call, arena, wanted);
    return carve(arena, bytes);
}

void *tsf_scratch_take(Call *call, int64_t count, int64_t item_bytes) {
    Arena *arena = arena_of(call);
    const int64_t bytes = tsf_scratch_size(count, item_bytes);
    char *piece = carve(arena, (size_t)bytes);
    if (!piece && arena != &call->context->workspace && bytes < SATURATED_BYTES)
        piece = carve_from_next_block(call, arena, (size_t)bytes);
    if (!piece) {
        tsf_call_explain(call, "out of memory for %" PRId64 " bytes of scratch", bytes);
        return NULL;
    }
    set_poisoned(piece, (size_t)bytes, true);
    set_poisoned(piece, (size_t)(count * item_bytes), false);
    return piece;
}

ScratchMark tsf_scratch_mark(const Call *call) {
    return arena_of(call)->top;
}

void tsf_scratch_restore(Call *call, ScratchMark mark) {
    Arena *arena = arena_of(call);
    for (int i = mark.block; i <= arena->top.block && i < arena->block_count; i++) {
        const size_t begin = i == mark.block ? mark.used : 0;
        const size_t end = i == arena->top.block ? arena->top.used : arena->blocks[i].bytes;
        if (begin < end)
            set_poisoned(arena->blocks[i].memory + begin, end - begin, false);
    }
    arena->top = mark;
}

static void trim(tsf_context *context, Arena *arena, tsf_device device, size_t allowed) {
    int kept = 0;
    for (int i = 0; i < arena->block_count; i++) {
        const ScratchBlock block = arena->blocks[i];
        if (block.memory && block.bytes <= allowed) {
            allowed -= block.bytes;
            arena->blocks[kept++] = block;
        } else {
            discard_block(context, arena, device, &arena->blocks[i]);
        }
    }
    arena->block_count = kept;
}

void tsf_scratch_finish(Call *call) {
    tsf_context *context = call->context;
    Arena *arena = arena_of(call);
    tsf_scratch_restore(call, (ScratchMark){0, 0});
    /* With one block of its own, a shared context's small calls take no lock. */
    const size_t kept = context->is_shared ? SMALL_BLOCK_BYTES : context->kept_scratch;
    if (arena != &context->workspace)
        trim(context, arena, call->device, arena == &context->host_arena ? kept : 0);
}

void tsf_scratch_release_own(tsf_context *context) {
    trim(context, &context->host_arena, HOST_DEVICE, 0);
}

void tsf_context_release_scratch(tsf_context *context) {
    if (!context)
        return;
    tsf_scratch_release_own(context);
    if (context->is_shared)
        (void)tsf_shared_scratch_release();
}

/* The context's insides, and what the files of core/ ask of each other. Private to core/. */
#ifndef TSF_CORE_CONTEXT_H
#define TSF_CORE_CONTEXT_H

#include "core/call.h"
#include "core/pool.h"

/* What tsf_scratch_declare returns during a query. The caller sees TSF_OK. */
#define STATUS_QUERY_ANSWERED ((tsf_status)15)

enum { ARENA_MAX_BLOCKS = 64, MESSAGE_BYTES = 512, DEFAULT_KEPT_SCRATCH = 256 << 20 };

/* The least block of scratch, so that a small call makes one allocation. */
enum { SMALL_BLOCK_BYTES = 1 << 16 };

typedef struct ScratchBlock {
    char *memory;
    size_t bytes;
} ScratchBlock;

/* A stack of pieces that spills from each block into the next. */
typedef struct Arena {
    ScratchMark top;
    int block_count;
    ScratchBlock blocks[ARENA_MAX_BLOCKS];
} Arena;

struct tsf_context {
    tsf_allocator host_allocator;
    tsf_allocator device_allocator; /* all null: the back end's default */
    size_t kept_scratch;
    bool is_shared; /* it uses the shared pool and blocks */
    Arena host_arena;
    Arena device_arena; /* empty between calls */
    Arena workspace;    /* one block if the caller gave one */
    tsf_device workspace_device;
    bool is_query;
    size_t queried_bytes;

    tsf_device stream_device;
    void *stream;
    tsf_status_record *status_record;

    int threads;
    tsf_parallel_for_fn parallel_for;
    void *parallel_for_user;
    Pool pool;

    Tuning tuning;
    char message[MESSAGE_BYTES];
};

#define HOST_DEVICE ((tsf_device){TSF_DEVICE_CPU, 0})

/* Pinned memory becomes the CPU, and managed memory its GPU. */
static inline tsf_device normal_device(tsf_device device) {
    if (device.device_type == TSF_DEVICE_CPU || device.device_type == TSF_DEVICE_CUDA_HOST)
        return HOST_DEVICE;
    if (device.device_type == TSF_DEVICE_CUDA_MANAGED)
        device.device_type = TSF_DEVICE_CUDA;
    return device;
}

static inline bool same_device(tsf_device a, tsf_device b) {
    return a.device_type == b.device_type && a.device_id == b.device_id;
}

extern const tsf_allocator tsf_default_host_allocator;
const tsf_allocator *tsf_allocator_for(const tsf_context *context, tsf_device device);
void *tsf_stream_for(const tsf_context *context, tsf_device device);
void *tsf_memory_allocate_with(tsf_context *context, const tsf_allocator *allocator,
                               tsf_device device, size_t bytes);
void *tsf_memory_allocate(tsf_context *context, tsf_device device, size_t bytes);
void tsf_memory_release(tsf_context *context, tsf_device device, void *memory);

/* Asks for huge pages under a large host buffer that is about to be written for the first time. */
void tsf_memory_advise_fresh(void *memory, size_t bytes);

/* Host memory that may be kept between calls; null if memory is short. All but the smallest blocks
 * are mappings of their own, since malloc's heap would stay resident around those that are kept. */
ScratchBlock tsf_block_allocate(size_t bytes);
void tsf_block_free(ScratchBlock block);

/* The cache of host blocks that shared contexts have finished with. Taking returns a block of
 * `least` to `most` bytes, or one with null memory. Giving a block may free older blocks. */
ScratchBlock tsf_shared_block_take(size_t least, size_t most);
void tsf_shared_block_give(ScratchBlock block);

void tsf_scratch_release_own(tsf_context *context);
/* Discards the host blocks that the present call is not using, and says whether there were any. */
bool tsf_scratch_release_idle(tsf_context *context);

/* At the end of a call. */
void tsf_scratch_finish(Call *call);
void tsf_results_abandon(Call *call);

#endif

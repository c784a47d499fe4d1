/* Memory that the shared contexts keep between calls, under one bound. Freeing a large block is
 * slow, so that is done outside the lock. */
#include "core/context.h"

enum { MOST_BLOCKS = 256 };

static struct {
    pthread_mutex_t lock;
    size_t bytes;
    int count;
    ScratchBlock blocks[MOST_BLOCKS]; /* the most recently used is last */
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void hold(void) {
    pthread_mutex_lock(&kept.lock);
}

static void let_go(void) {
    pthread_mutex_unlock(&kept.lock);
}

/* At load, since a fork in the middle of a pthread_once could make the child do this twice. */
__attribute__((constructor)) static void watch_forks(void) {
    (void)pthread_atfork(hold, let_go, let_go);
}

static ScratchBlock remove_block(int index) {
    const ScratchBlock block = kept.blocks[index];
    kept.bytes -= block.bytes;
    kept.count--;
    memmove(kept.blocks + index, kept.blocks + index + 1,
            sizeof block * (size_t)(kept.count - index));
    return block;
}

/* With the lock held, frees the oldest blocks until there is room for `count` more of `bytes`. */
static void make_room(size_t bytes, int count) {
    while (kept.bytes + bytes > DEFAULT_KEPT_SCRATCH || kept.count + count > MOST_BLOCKS) {
        const ScratchBlock oldest = remove_block(0);
        let_go();
        tsf_block_free(oldest);
        hold();
    }
}

ScratchBlock tsf_shared_block_take(size_t least, size_t most) {
    hold();
    int best = -1;
    for (int i = 0; i < kept.count; i++) {
        if (kept.blocks[i].bytes >= least && kept.blocks[i].bytes <= most &&
            (best < 0 || kept.blocks[i].bytes <= kept.blocks[best].bytes))
            best = i;
    }
    const ScratchBlock block = best < 0 ? (ScratchBlock){NULL, 0} : remove_block(best);
    let_go();
    return block;
}

void tsf_shared_block_give(ScratchBlock block) {
    if (block.bytes > DEFAULT_KEPT_SCRATCH) {
        tsf_block_free(block);
        return;
    }
    hold();
    make_room(block.bytes, 1);
    kept.blocks[kept.count++] = block;
    kept.bytes += block.bytes;
    let_go();
}

size_t tsf_shared_scratch_release(void) {
    hold();
    const size_t bytes = kept.bytes;
    make_room(0, MOST_BLOCKS);
    let_go();
    return bytes;
}

void *tsf_shared_scratch_borrow(size_t *bytes) {
    if (!bytes)
        return NULL;
    ScratchBlock block = tsf_shared_block_take(*bytes, *bytes + *bytes / 8);
    if (!block.memory)
        block = tsf_block_allocate(*bytes);
    if (block.memory)
        *bytes = block.bytes;
    return block.memory;
}

void tsf_shared_scratch_return(void *memory, size_t bytes) {
    if (memory)
        tsf_shared_block_give((ScratchBlock){memory, bytes});
}

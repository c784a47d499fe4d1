/* The host's side of a GPU call: scratch, launches, outputs and the choice of path.
 *
 * Each solver runs twice. The first run only plans: nothing is queued, scratch is counted but
 * null, and a wait is noted and yields the greatest length possible. So the scratch bound cannot
 * drift from the code, and a call that would wait during capture is refused before it queues
 * anything. A path must take no more scratch for a smaller shape, and every choice between paths
 * that take scratch goes through try_path.
 *
 * The first failure sticks, and turns every later step into nothing, so solvers read straight. */
#ifndef TSF_CUDA_GPU_CUH
#define TSF_CUDA_GPU_CUH

#include "cuda/device.cuh"

namespace tsf {

/* Where the call's Readback lies: see readback.cuh. */
struct ReadbackBuffer {
    struct Readback *on_device;
    struct Readback *on_host; /* null if the readback is in scratch */
    bool is_expecting;        /* a queued kernel may write to it, and nobody has waited yet */
};

struct Gpu {
    Call *call;
    cudaStream_t stream;
    tsf_status status;
    int64_t resident_blocks; /* about how many the device runs at once */
    int64_t block_items;     /* see fits_one_block */
    int64_t wave_items;      /* see is_large */
    bool is_planning;
    bool is_bounding; /* planning for a workspace, which must serve any layout and data */
    int64_t planned_bytes;
    int64_t peak_bytes;
    const char *wait_remedy; /* set by planning if the call waits: how a caller can avoid that */
    ReadbackBuffer readback;
};

/* Whether steps take effect. If not, pointers to scratch and results may be null. */
static inline bool is_live(const Gpu *gpu) {
    return !gpu->is_planning && gpu->status == TSF_OK;
}

constexpr int BLOCK_ITEMS = BATCH * LARGEST_BLOCK;

/* Whether the job is so small that launches cost more than the work, and one block should do it
 * all. */
static inline bool fits_one_block(const Gpu *gpu, int64_t items) {
    return items <= gpu->block_items;
}

/* More items than the device has threads. Then a launch or a wait that saves work is worth it. */
static inline bool is_large(const Gpu *gpu, int64_t items) {
    return items > gpu->wave_items;
}

/* About whether so many bytes, reached at random, would mostly miss the device's cache. */
static inline bool outgrows_cache(const Gpu *gpu, int64_t bytes) {
    constexpr int64_t CACHE_BYTES_PER_THREAD = 128;
    return is_large(gpu, bytes / CACHE_BYTES_PER_THREAD);
}

/* The runtime keeps each thread's last error, and the host program may share that runtime. The host
 * program must not find our errors there, and CUB, which reports any error that it finds as its
 * own, must not find the host program's. */
static inline void forget_last_error() {
    (void)cudaGetLastError();
}

/* Takes the result of every CUDA call. */
void check(Gpu *gpu, cudaError_t error);

void *take_bytes(Gpu *gpu, int64_t count, int64_t item_bytes);

template <class Item> Item *take(Gpu *gpu, int64_t count) {
    return static_cast<Item *>(take_bytes(gpu, count, sizeof(Item)));
}

void set_bytes(Gpu *gpu, void *memory, int byte, int64_t count, int64_t item_bytes);
void copy_bytes(Gpu *gpu, void *to, const void *from, int64_t bytes);

template <class Item> Item *take_filled(Gpu *gpu, int64_t count, int byte) {
    Item *items = take<Item>(gpu, count);
    set_bytes(gpu, items, byte, count, sizeof(Item));
    return items;
}

/* Scratch taken after a checkpoint can be given back at once: the stream orders its next use. */
struct Checkpoint {
    ScratchMark mark;
    int64_t planned_bytes;
};

Checkpoint checkpoint(const Gpu *gpu);
void give_back(Gpu *gpu, Checkpoint since);

/* Runs a path if it suits the call, and returns whether it finished the job. A workspace must cover
 * every path, so a query plans each path, suitable or not, and returns false. */
template <class Path> bool try_path(Gpu *gpu, bool suits, Path path) {
    if (!suits && !gpu->is_bounding)
        return false;
    const Checkpoint start = checkpoint(gpu);
    const bool has_finished = path();
    give_back(gpu, start);
    return has_finished && !gpu->is_bounding;
}

/* Clamps a count for a typed path, since a workspace query plans that path even for too many
 * items. */
static inline uint32_t typed_count(int64_t count) {
    return (uint32_t)min_i64(count, MOST_TYPED);
}

/* Requests the outputs whose length depends on the data; the others were requested before the live
 * run. Returns is_live. */
bool obtain_results(Gpu *gpu, int64_t length);

/* Whether the call has an output that cannot be requested without knowing its length. */
bool has_open_result(const Gpu *gpu);

template <class... Parameters, class... Arguments>
void launch_blocks(Gpu *gpu, void (*kernel)(Parameters...), int64_t blocks, int threads,
                   const Arguments &...arguments) {
    static_assert((((sizeof(Parameters) + 7) / 8 * 8) + ...) <= 4096, "parameters too large");
    if (!is_live(gpu) || blocks == 0)
        return;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)min_i64(blocks, INT32_MAX));
    config.blockDim = dim3((unsigned)threads);
    config.stream = gpu->stream;
    check(gpu, cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* Enough rounds of resident blocks that a last, partly filled round costs little. */
constexpr int MOST_WAVES = 8;

/* For a kernel that loops over work that could keep `threads` threads busy. */
template <class... Parameters, class... Arguments>
void launch(Gpu *gpu, void (*kernel)(Parameters...), int64_t threads,
            const Arguments &...arguments) {
    const int64_t blocks = min_i64(divide_up(threads, BLOCK), gpu->resident_blocks * MOST_WAVES);
    launch_blocks(gpu, kernel, blocks, BLOCK, arguments...);
}

/* The same for a kernel that takes blocks of any size. Few threads go in small blocks, so that they
 * get the load units of many multiprocessors. */
template <class... Parameters, class... Arguments>
void launch_spread(Gpu *gpu, void (*kernel)(Parameters...), int64_t threads,
                   const Arguments &...arguments) {
    if (threads > gpu->resident_blocks * WARP)
        return launch(gpu, kernel, threads, arguments...);
    launch_blocks(gpu, kernel, divide_up(threads, WARP), WARP, arguments...);
}

/* The same with no more blocks than run at once, for a kernel that may find nothing to do. */
template <class... Parameters, class... Arguments>
void launch_one_wave(Gpu *gpu, void (*kernel)(Parameters...), int64_t threads,
                     const Arguments &...arguments) {
    launch(gpu, kernel, min_i64(threads, gpu->resident_blocks * BLOCK), arguments...);
}

/* For a kernel that does not loop: each thread takes one batch of the items. */
template <class... Parameters, class... Arguments>
void launch_batches(Gpu *gpu, void (*kernel)(Parameters...), uint32_t items,
                    const Arguments &...arguments) {
    launch_blocks(gpu, kernel, divide_up(items, BATCH * BLOCK), BLOCK, arguments...);
}

/* This thread's batch, in such a kernel. */
ON_DEVICE Batch<uint32_t> own_batch(uint32_t count) {
    return batch_from(blockIdx.x * BATCH * BLOCK + threadIdx.x, BLOCK, count);
}

/* For sizes that planning computes before any check has refused them as too large. */
static inline int64_t saturating_product(int64_t a, int64_t b) {
    return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

void solve_select(Gpu *gpu, const SelectProblem *problem);
void solve_unique(Gpu *gpu, const UniqueProblem *problem);
void solve_padded(Gpu *gpu, const PaddedProblem *problem);
void solve_segments(Gpu *gpu, const SegmentsProblem *problem);
void solve_set_size(Gpu *gpu, const SetSizeProblem *problem);
void solve_lookup(Gpu *gpu, const LookupProblem *problem);
void solve_table_insert(Gpu *gpu, const TableInsertProblem *problem);
void solve_table_lookup(Gpu *gpu, const TableLookupProblem *problem);
void solve_table_read(Gpu *gpu, const TableReadProblem *problem);
void solve_scatter(Gpu *gpu, const ScatterProblem *problem);
void solve_gather(Gpu *gpu, const GatherProblem *problem);
void solve_group(Gpu *gpu, const GroupProblem *problem);
void solve_segment_reduce(Gpu *gpu, const SegmentReduceProblem *problem);
void solve_softmax(Gpu *gpu, const SoftmaxProblem *problem);
void solve_dot(Gpu *gpu, const DotProblem *problem);
void solve_top_k(Gpu *gpu, const TopKProblem *problem);
void solve_search(Gpu *gpu, const SearchProblem *problem);
void solve_cast(Gpu *gpu, const CastProblem *problem);
void solve_compare(Gpu *gpu, const CompareProblem *problem);

} // namespace tsf

#endif

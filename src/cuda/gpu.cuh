/* The host's side of a GPU call: scratch, launches, outputs and the one wait.
 *
 * Each solver runs twice. The first run only plans: nothing is queued, scratch is counted but
 * null, and a wait is noted and yields the greatest length possible. So the scratch bound cannot
 * drift from the code, and a call that would wait during capture is refused before it queues
 * anything. A solver must take no more scratch for a smaller shape, or for another layout.
 *
 * The first failure sticks, and turns every later step into nothing, so solvers read straight. */
#ifndef TSF_CUDA_GPU_CUH
#define TSF_CUDA_GPU_CUH

#include "cuda/device.cuh"

namespace tsf {

struct Gpu {
    Call *call;
    cudaStream_t stream;
    tsf_status status;
    int64_t resident_blocks; /* about how many the device runs at once */
    bool is_planning;
    int64_t planned_bytes;
    int64_t peak_bytes;
    const char *wait_remedy; /* set by planning if the call waits: how a caller can avoid that */
};

/* Whether steps take effect. If not, pointers to scratch and results may be null. */
static inline bool is_live(const Gpu *gpu) {
    return !gpu->is_planning && gpu->status == TSF_OK;
}

/* The runtime keeps each thread's last error, and the host may share that runtime. So the host must
 * not find ours there, and CUB, which takes any for its own, must not find the host's. */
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

/* Requests the outputs whose length was open; the others exist once live. Returns is_live. */
bool obtain_results(Gpu *gpu, int64_t length);

/* Whether the call has an output that cannot be requested without knowing its length. */
bool has_open_result(const Gpu *gpu);

/* Kernels loop over their work, so any number of blocks is right. */
template <class... Parameters, class... Arguments>
void launch_blocks(Gpu *gpu, void (*kernel)(Parameters...), int64_t blocks,
                   const Arguments &...arguments) {
    static_assert((((sizeof(Parameters) + 7) / 8 * 8) + ...) <= 4096, "parameters too large");
    if (!is_live(gpu) || blocks == 0)
        return;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)min_i64(blocks, INT32_MAX));
    config.blockDim = dim3(BLOCK);
    config.stream = gpu->stream;
    check(gpu, cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* Enough rounds of resident blocks that a last, partly filled round costs little. */
constexpr int MOST_WAVES = 8;

/* For work that could keep `threads` threads busy. */
template <class... Parameters, class... Arguments>
void launch(Gpu *gpu, void (*kernel)(Parameters...), int64_t threads,
            const Arguments &...arguments) {
    const int64_t blocks = min_i64(divide_up(threads, BLOCK), gpu->resident_blocks * MOST_WAVES);
    launch_blocks(gpu, kernel, blocks, arguments...);
}

/* For sizes that planning meets before anything has refused them. */
static inline int64_t saturating_product(int64_t a, int64_t b) {
    return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

void solve_select(Gpu *gpu, const SelectProblem *problem);
void solve_unique(Gpu *gpu, const UniqueProblem *problem);
void solve_padded(Gpu *gpu, const PaddedProblem *problem);
void solve_segments(Gpu *gpu, const SegmentsProblem *problem);
void solve_set_size(Gpu *gpu, const SetSizeProblem *problem);
void solve_lookup(Gpu *gpu, const LookupProblem *problem);
void solve_scatter(Gpu *gpu, const ScatterProblem *problem);
void solve_gather(Gpu *gpu, const GatherProblem *problem);

} // namespace tsf

#endif

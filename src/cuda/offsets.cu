/* Each block takes one share of the offsets. If there are several, a first launch finds each
 * share's greatest, so that no block waits for another. */
#include "cuda/offsets.cuh"

namespace tsf {

/* An unsigned offset past INT64_MAX is too large, not negative. */
ON_DEVICE int64_t load_offset(const View *offsets, int64_t position) {
    const int64_t offset = load_index(offsets, position);
    return offset < 0 && offsets->element.kind == KIND_UNSIGNED ? INT64_MAX : offset;
}

ON_DEVICE int64_t max_through_lane(int64_t value) {
    for (int distance = 1; distance < WARP; distance *= 2)
        value = max_i64(value, __shfl_up_sync(ALL_LANES, value, distance));
    return value;
}

struct Maxima {
    int64_t before_thread;
    int64_t of_block;
};

/* Each of LARGEST_BLOCK threads passes one value, which is not negative. */
ON_DEVICE Maxima find_maxima(int64_t value) {
    __shared__ int64_t warp_maxima[LARGEST_BLOCK / WARP];
    const unsigned warp = threadIdx.x / WARP;
    const int64_t through_lane = max_through_lane(value);
    if (lane_index() == WARP - 1)
        warp_maxima[warp] = through_lane;
    __syncthreads();
    const int64_t through_warp = max_through_lane(warp_maxima[lane_index()]);
    __syncthreads();
    const int64_t before_lane = __shfl_up_sync(ALL_LANES, through_lane, 1);
    const int64_t before_warp = __shfl_sync(ALL_LANES, through_warp, (warp - 1) % WARP);
    return {max_i64(lane_index() > 0 ? before_lane : 0, warp > 0 ? before_warp : 0),
            __shfl_sync(ALL_LANES, through_warp, WARP - 1)};
}

static __global__ void __launch_bounds__(LARGEST_BLOCK)
    find_share_maxima(BY_VALUE Mending job, int64_t share, int64_t *maxima) {
    const int64_t end = min_i64((blockIdx.x + 1) * share, job.offsets.layout.count);
    int64_t greatest = 0;
    for (int64_t i = blockIdx.x * share + threadIdx.x; i < end; i += LARGEST_BLOCK)
        greatest = max_i64(greatest, load_offset(&job.offsets, i));
    greatest = find_maxima(greatest).of_block;
    if (threadIdx.x == 0)
        maxima[blockIdx.x] = min_i64(greatest, job.limit);
}

/* Stores and returns the mended offset. */
ON_DEVICE int64_t mend_offset(const Mending *job, int64_t position, int64_t offset,
                              int64_t previous) {
    const int64_t clamped = clamp_i64(offset, 0, job->limit);
    const int64_t bound = max_i64(clamped, previous);
    store_number(job->bounds, position, bound);
    if (job->first_fault && bound != offset)
        note_fault(job->first_fault, position,
                   clamped != offset ? TSF_FAULT_OUT_OF_RANGE : TSF_FAULT_OUT_OF_ORDER);
    return bound;
}

static __global__ void __launch_bounds__(LARGEST_BLOCK)
    mend_shares(BY_VALUE Mending job, int64_t share, const int64_t *maxima) {
    int64_t reached = 0;
    if (gridDim.x > 1)
        reached = find_maxima(threadIdx.x < blockIdx.x ? maxima[threadIdx.x] : 0).of_block;
    const int64_t end = min_i64((blockIdx.x + 1) * share, job.offsets.layout.count);
    bool has_mended = false;
    for (int64_t begin = blockIdx.x * share; begin < end; begin += BLOCK_ITEMS) {
        const Batch<int64_t> own = batch_from(begin + int64_t{threadIdx.x} * BATCH, 1, end);
        int64_t offsets[BATCH];
        int64_t greatest = 0;
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            offsets[k] = own.is_live[k] ? load_offset(&job.offsets, own.items[k]) : 0;
            greatest = max_i64(greatest, offsets[k]);
        }
        const Maxima found = find_maxima(min_i64(greatest, job.limit));
        int64_t bound = max_i64(reached, found.before_thread);
        reached = max_i64(reached, found.of_block);
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (own.is_live[k]) {
                bound = mend_offset(&job, own.items[k], offsets[k], bound);
                has_mended |= bound != offsets[k];
                has_mended |= job.must_end && own.items[k] == job.offsets.layout.count - 1 &&
                              bound < job.limit;
            }
        }
    }
    raise_if_any(job.alarm, has_mended);
}

void mend_offsets(Gpu *gpu, const Mending &job) {
    const int64_t count = job.offsets.layout.count;
    const int64_t most_shares =
        min_i64(gpu->resident_blocks * BLOCK / LARGEST_BLOCK, LARGEST_BLOCK);
    /* A second round in one block costs less than a launch. */
    const int64_t share = count <= 2 * gpu->block_items
                              ? count
                              : max_i64(gpu->block_items, divide_up(count, most_shares));
    const int64_t shares = divide_up(count, share);
    int64_t *maxima = take<int64_t>(gpu, most_shares);
    if (shares > 1)
        launch_blocks(gpu, find_share_maxima, shares, LARGEST_BLOCK, job, share, maxima);
    launch_blocks(gpu, mend_shares, shares, LARGEST_BLOCK, job, share, maxima);
}

} // namespace tsf

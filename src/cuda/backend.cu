/* The back end's table, and what surrounds every solver: the device, the plan and the capture
 * check. */
#include "cuda/current_device.cuh"
#include "cuda/readback.cuh"

namespace tsf {

/* An upper bound, used to size grids and to decide which jobs are large. */
constexpr int THREADS_PER_MULTIPROCESSOR = 2048;

/* Scratch up to this size is one allocation. A larger plan may be far above what the data needs,
 * and its call is long enough that a few more allocations cost little. */
constexpr int64_t MOST_RESERVED_BYTES = 32 << 20;

static void refuse_to_wait_in_capture(Gpu *gpu) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    check(gpu, cudaStreamIsCapturing(gpu->stream, &capture));
    if (gpu->status == TSF_OK && capture != cudaStreamCaptureStatusNone)
        gpu->status = TSF_FAIL(gpu->call, TSF_ERROR_WOULD_WAIT,
                               "cannot wait for the GPU while its stream is capturing a graph; %s",
                               gpu->wait_remedy);
}

static void start_planning(Gpu *gpu) {
    int multiprocessors = 0;
    check(gpu, cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
                                      gpu->call->device.device_id));
    gpu->resident_blocks = (int64_t)multiprocessors * (THREADS_PER_MULTIPROCESSOR / BLOCK);
    const Tuning *tuning = gpu->call->tuning;
    gpu->block_items = tuning->gpu_block_items ? tuning->gpu_block_items : BLOCK_ITEMS;
    gpu->wave_items =
        tuning->gpu_wave_items ? tuning->gpu_wave_items : gpu->resident_blocks * BLOCK;
    gpu->is_planning = true;
    gpu->is_bounding = gpu->call->is_query || gpu->call->has_workspace;
    if (gpu->is_bounding)
        take<Readback>(gpu, 1);
}

static void reserve_scratch(Gpu *gpu) {
    if (gpu->call->has_workspace || gpu->peak_bytes == 0 || gpu->peak_bytes > MOST_RESERVED_BYTES)
        return;
    const Checkpoint start = checkpoint(gpu);
    take<char>(gpu, gpu->peak_bytes + tsf_scratch_size(1, sizeof(Readback)));
    give_back(gpu, start);
}

static void finish_planning(Gpu *gpu) {
    gpu->is_planning = gpu->is_bounding = false;
    if (gpu->status != TSF_OK)
        return;
    if (gpu->call->is_query) {
        /* Ignore the status: in a query it is STATUS_QUERY_ANSWERED, which C++ does not allow in
         * the enum. */
        (void)tsf_scratch_declare(gpu->call, gpu->peak_bytes);
        return;
    }
    if (!gpu->call->is_dry_run)
        gpu->status = tsf_scratch_declare(gpu->call, gpu->peak_bytes);
    if (gpu->status == TSF_OK && gpu->wait_remedy)
        refuse_to_wait_in_capture(gpu);
    if (gpu->call->is_dry_run)
        return;
    /* Before any work, so that a result too large for memory fails at once. */
    if (gpu->status == TSF_OK)
        gpu->status = tsf_results_obtain_closed(gpu->call);
    reserve_scratch(gpu);
    if (gpu->status == TSF_OK && gpu->wait_remedy)
        open_readback(gpu);
}

/* An allocator can only return null, so the default one leaves its reason here. */
static thread_local cudaError_t allocation_error;

/* Once any kernel has faulted, or on a GPU without memory pools, no allocation can succeed. */
static void explain_failed_allocation(Gpu *gpu) {
    if (gpu->status != TSF_ERROR_MEMORY || allocation_error == cudaSuccess ||
        allocation_error == cudaErrorMemoryAllocation)
        return;
    gpu->status = TSF_OK;
    check(gpu, allocation_error);
    allocation_error = cudaSuccess;
}

static tsf_status allocation_failure(Call *call) {
    Gpu gpu = {};
    gpu.call = call;
    gpu.status = TSF_ERROR_MEMORY;
    explain_failed_allocation(&gpu);
    return gpu.status;
}

template <class Problem, void solve(Gpu *, const Problem *)>
static tsf_status run(Call *call, const Problem *problem) {
    Gpu gpu = {};
    gpu.call = call;
    gpu.stream = static_cast<cudaStream_t>(call->stream);
    DeviceVisit visit;
    check(&gpu, enter_device(call->device.device_id, &visit));
    if (gpu.status != TSF_OK)
        return gpu.status;
    allocation_error = cudaSuccess;
    start_planning(&gpu);
    solve(&gpu, problem);
    finish_planning(&gpu);
    if (gpu.status == TSF_OK && !call->is_query && !call->is_dry_run)
        solve(&gpu, problem);
    close_readback(&gpu);
    explain_failed_allocation(&gpu);
    check(&gpu, leave_device(visit));
    return gpu.status;
}

/* An operator may take scratch between its stages, when any device may be current. */
static void *allocate(void *, size_t bytes, tsf_device device, void *stream) {
    DeviceVisit visit;
    void *memory = nullptr;
    allocation_error = enter_device(device.device_id, &visit);
    if (allocation_error == cudaSuccess)
        allocation_error = cudaMallocAsync(&memory, bytes, static_cast<cudaStream_t>(stream));
    if (leave_device(visit) != cudaSuccess || allocation_error != cudaSuccess)
        forget_last_error();
    return allocation_error == cudaSuccess ? memory : nullptr;
}

/* Runs after the solver, or outside any operator, and has nowhere to report an error. */
static void release(void *, void *memory, tsf_device device, void *stream) {
    DeviceVisit visit;
    const bool is_freed = enter_device(device.device_id, &visit) == cudaSuccess &&
                          cudaFreeAsync(memory, static_cast<cudaStream_t>(stream)) == cudaSuccess;
    if (leave_device(visit) != cudaSuccess || !is_freed)
        forget_last_error();
}

} // namespace tsf

const Backend tsf_cuda_backend = {
    {tsf::allocate, tsf::release, nullptr},
    tsf::run<SelectProblem, tsf::solve_select>,
    tsf::run<UniqueProblem, tsf::solve_unique>,
    tsf::run<PaddedProblem, tsf::solve_padded>,
    tsf::run<SegmentsProblem, tsf::solve_segments>,
    tsf::run<SetSizeProblem, tsf::solve_set_size>,
    tsf::run<LookupProblem, tsf::solve_lookup>,
    tsf::run<ScatterProblem, tsf::solve_scatter>,
    tsf::run<GatherProblem, tsf::solve_gather>,
    tsf::run<GroupProblem, tsf::solve_group>,
    tsf::run<SegmentReduceProblem, tsf::solve_segment_reduce>,
    tsf::run<SoftmaxProblem, tsf::solve_softmax>,
    tsf::run<DotProblem, tsf::solve_dot>,
    tsf::run<TopKProblem, tsf::solve_top_k>,
    tsf::run<SearchProblem, tsf::solve_search>,
    tsf::run<CastProblem, tsf::solve_cast>,
    tsf::run<CompareProblem, tsf::solve_compare>,
    tsf::run<TableInsertProblem, tsf::solve_table_insert>,
    tsf::run<TableLookupProblem, tsf::solve_table_lookup>,
    tsf::run<TableReadProblem, tsf::solve_table_read>,
    tsf::allocation_failure,
};

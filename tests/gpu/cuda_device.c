#include "cuda_device.h"

#include "core/tuning.h"

static cudaStream_t current_stream;
static bool captures;

void check_cuda(const char *file, int line, cudaError_t error) {
    if (error != cudaSuccess)
        fail_at(file, line, "CUDA error %d: %s", error, cudaGetErrorString(error));
}

int current_device(void) {
    int device = -1;
    CHECK_CUDA(cudaGetDevice(&device));
    return device;
}

static cudaStream_t create_once(cudaStream_t *stream) {
    if (!*stream)
        CHECK_CUDA(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    return *stream;
}

cudaStream_t side_stream(void) {
    static cudaStream_t stream;
    return create_once(&stream);
}

cudaStream_t context_stream(void) {
    return current_stream;
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    CHECK_CUDA(cudaMalloc(&memory, bytes));
    return memory;
}

static void release(void *memory) {
    CHECK_CUDA(cudaFree(memory));
}

/* On a stream of its own, since an output callback may copy while another is capturing. */
static void copy(void *to, const void *from, size_t bytes) {
    static cudaStream_t stream;
    CHECK_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, create_once(&stream)));
    CHECK_CUDA(cudaStreamSynchronize(stream));
}

static void synchronize(void) {
    CHECK_CUDA(cudaDeviceSynchronize());
}

tsf_context *create_cuda_context(uint32_t variant) {
    tsf_context *context = NULL;
    CHECK_OK(NULL, tsf_context_create(NULL, &context));
    current_stream = variant % STREAM_VARIANTS > 0 ? side_stream() : NULL;
    captures = variant % STREAM_VARIANTS == 2;
    CHECK_OK(context, tsf_context_set_stream(context, cuda_device.device, current_stream));
    const Thresholds thresholds = (Thresholds)(variant % CUDA_VARIANTS / STREAM_VARIANTS);
    tsf_context_tuning(context)->gpu_block_items = thresholds == USUAL ? 0 : 1;
    tsf_context_tuning(context)->gpu_wave_items = thresholds == ALL_LARGE ? 1 : 0;
    return context;
}

void replay(cudaGraph_t graph, cudaStream_t stream) {
    cudaGraphExec_t executable = NULL;
    CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    CHECK_CUDA(cudaGraphLaunch(executable, stream));
    CHECK_CUDA(cudaDeviceSynchronize());
    CHECK_CUDA(cudaGraphExecDestroy(executable));
}

tsf_status capture_if_possible(const TestCall *call) {
    if (!captures || call->may_wait)
        return call->run(call->argument);
    /* Relaxed, so that output callbacks may use cudaMalloc. */
    CHECK_CUDA(cudaStreamBeginCapture(current_stream, cudaStreamCaptureModeRelaxed));
    const tsf_status status = call->run(call->argument);
    cudaGraph_t graph = NULL;
    CHECK_CUDA(cudaStreamEndCapture(current_stream, &graph));
    replay(graph, current_stream);
    CHECK_CUDA(cudaGraphDestroy(graph));
    return status;
}

void for_each_family(int64_t cases, int64_t largest_count, CaseTest test) {
    const Family families[] = {SELECT_FAMILY,  DEDUPE_FAMILY,  SCATTER_FAMILY, GATHER_FAMILY,
                               SEGMENT_FAMILY, SOFTMAX_FAMILY, SORT_FAMILY};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for_each_case((Series){families[i], cases, largest_count}, test);
}

TestDevice cuda_device = {
    .device = {TSF_DEVICE_CUDA, 0},
    .largest_count = 300000,
    .allocate = allocate,
    .release = release,
    .copy_in = copy,
    .copy_out = copy,
    .synchronize = synchronize,
    .create_context = create_cuda_context,
    .supervise = capture_if_possible,
};

/* Sums whose order cannot matter, or may be ignored. */
#include "core/half.h"
#include "cuda/scatter/scatter.cuh"

namespace tsf {

template <class Number> ON_DEVICE void add_to(Number *sum, Number term) {
    atomicAdd(sum, term);
}

ON_DEVICE void add_to(float4 *sum, float4 term) {
#if __CUDA_ARCH__ >= 900
    atomicAdd(sum, term);
#else
    atomicAdd(&sum->x, term.x);
    atomicAdd(&sum->y, term.y);
    atomicAdd(&sum->z, term.z);
    atomicAdd(&sum->w, term.w);
#endif
}

template <class Pack> struct TypedSum {
    Rows target;
    Rows updates;
};

template <class Pack> ON_DEVICE Pack load_piece(const TypedSum<Pack> *job, Piece piece) {
    return __ldcs(pack_address<Pack>(&job->updates, piece.tuple, piece.pack));
}

template <class Pack>
ON_DEVICE void finish_piece(const TypedSum<Pack> *job, Piece piece, Pack term) {
    if (piece.cell != NONE)
        add_to(pack_address<Pack>(&job->target, piece.cell, piece.pack), term);
}

template <class Pack> static void add_typed(Gpu *gpu, Scatter *job) {
    for_each_piece(gpu, &job->check, &job->cells, row_bytes_of(job) / (int64_t)sizeof(Pack),
                   TypedSum<Pack>{job->target_rows, job->update_rows});
}

/* Before that, neighbouring lanes are better off adding neighbouring floats. */
static bool has_vector_atomics(Gpu *gpu) {
    constexpr int HOPPER = 9;
    int major = 0;
    check(gpu, cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor,
                                      gpu->call->device.device_id));
    return major >= HOPPER;
}

/* Null if no typed kernel suits. */
static auto choose_typed(Gpu *gpu, const Scatter *job) -> void (*)(Gpu *, Scatter *) {
    const Element element = job->problem->updates.element;
    const bool is_single = is_float(element) && element.width == 4;
    if (is_single && job->pack_bytes == VECTOR_BYTES && has_vector_atomics(gpu))
        return add_typed<float4>;
    if (job->pack_bytes == 0 || job->problem->updates.layout.count > MOST_TYPED)
        return nullptr;
    if (is_float(element))
        return is_single ? add_typed<float> : add_typed<double>;
    return element.width == 4 ? add_typed<unsigned> : add_typed<Word>;
}

static __global__ void add_generic(BY_VALUE GenericScatter job, Divider<int64_t> columns) {
    const Element element = job.updates.element;
    for (int64_t i = thread_index(); i < job.updates.layout.count; i += thread_count()) {
        const Division<int64_t> place = divide(i, &columns);
        const int64_t cell = cell_of(&job, place.quotient);
        if (cell < 0)
            continue;
        char *sum = target_address(&job, cell, place.remainder);
        const uint64_t term = load_element(&job.updates, i);
        if (is_float(element) && element.width == 4)
            atomicAdd((float *)sum, float_from_bits((uint32_t)term));
        else if (is_float(element))
            atomicAdd((double *)sum, double_from_bits(term));
        else if (element.width == 4)
            atomicAdd((unsigned *)sum, (unsigned)term);
        else
            atomicAdd((Word *)sum, Word{term});
    }
}

bool add_atomically(Gpu *gpu, Scatter *job) {
    const ScatterProblem *problem = job->problem;
    const Element element = problem->updates.element;
    if (problem->reduce != TSF_REDUCE_ADD || !problem->include_base || element.width < 4 ||
        !(is_integer(element) || problem->any_order) || !is_aligned(job->target, element.width))
        return false;
    if (!start_target(gpu, job))
        return true;
    if (const auto add = choose_typed(gpu, job))
        add(gpu, job);
    else
        launch(gpu, add_generic, problem->updates.layout.count, start_generic(gpu, job),
               divider_for<int64_t>(problem->at.slice.count));
    return true;
}

} // namespace tsf

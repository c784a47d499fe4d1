/* Each block sorts one run, and then each pass merges neighbouring runs into the other array. The
 * host queues passes for the most pairs that there could be, and those not needed return at once.
 * The runs start in whichever array makes the last needed pass end in the first. */
#include "cuda/collectives.cuh"
#include "cuda/sort.cuh"

namespace tsf {

constexpr uint32_t FIRST_RUN = 2 * LARGEST_BLOCK;

template <class Key> struct Merging {
    Key *keys[2];
    uint32_t *values[2];
    int64_t most;
    const int64_t *count;
    const bool *is_sorted;
};

template <class Key> ON_DEVICE uint32_t pairs_to_sort(const Merging<Key> *job) {
    return job->is_sorted && *job->is_sorted ? 0 : (uint32_t)min_i64(*job->count, job->most);
}

/* The array that holds runs of this length. */
ON_DEVICE int array_of(uint32_t run, uint32_t count) {
    const int passes_left = WARP - __clz((int)((count - 1) / run));
    return passes_left % 2;
}

template <class Key>
static __global__ void __launch_bounds__(LARGEST_BLOCK) sort_runs(BY_VALUE Merging<Key> job) {
    __shared__ Key keys[FIRST_RUN];
    __shared__ uint32_t values[FIRST_RUN];
    const uint32_t count = pairs_to_sort(&job);
    for (uint32_t begin = blockIdx.x * FIRST_RUN; begin < count; begin += gridDim.x * FIRST_RUN) {
        const uint32_t length = min(count - begin, FIRST_RUN);
        for (uint32_t i = threadIdx.x; i < length; i += LARGEST_BLOCK) {
            keys[i] = job.keys[0][begin + i];
            values[i] = job.values[0][begin + i];
        }
        sort_in_block<FIRST_RUN>(keys, values, length);
        const int to = array_of(FIRST_RUN, count);
        for (uint32_t i = threadIdx.x; i < length; i += LARGEST_BLOCK) {
            job.keys[to][begin + i] = keys[i];
            job.values[to][begin + i] = values[i];
        }
    }
}

/* A pair's place is its rank in its own run, plus its rank in the other, found by bisection. */
template <class Key>
static __global__ void merge_neighbours(BY_VALUE Merging<Key> job, uint32_t run) {
    const uint32_t count = pairs_to_sort(&job);
    if (count <= run)
        return;
    const int from = array_of(run, count);
    const Key *keys = job.keys[from];
    for (auto i = (uint32_t)thread_index(); i < count; i += (uint32_t)thread_count()) {
        const Key key = keys[i];
        const uint32_t own = i & ~(run - 1);
        const uint32_t other = own ^ run;
        const uint32_t low =
            bisect(other, min(other + run, count), [&](uint32_t at) { return keys[at] < key; });
        const uint32_t place = min(own, other) + (i - own) + (low - other);
        job.keys[1 - from][place] = key;
        job.values[1 - from][place] = job.values[from][i];
    }
}

template <class Key>
void merge_sort(Gpu *gpu, const Pairs<Key, uint32_t> *pairs, const int64_t *count,
                const bool *is_sorted) {
    const Merging<Key> job = {{pairs->keys, pairs->spare_keys},
                              {pairs->values, pairs->spare_values},
                              pairs->count,
                              count,
                              is_sorted};
    /* No more blocks than the device runs at once, so that a needless pass is quick. */
    launch_blocks(
        gpu, sort_runs<Key>,
        min_i64(divide_up(job.most, FIRST_RUN), gpu->resident_blocks * BLOCK / LARGEST_BLOCK),
        LARGEST_BLOCK, job);
    for (int64_t run = FIRST_RUN; run < job.most; run *= 2)
        launch_one_wave(gpu, merge_neighbours<Key>, job.most, job, (uint32_t)run);
}

template void merge_sort(Gpu *, const Pairs<uint32_t, uint32_t> *, const int64_t *, const bool *);
template void merge_sort(Gpu *, const Pairs<Word, uint32_t> *, const int64_t *, const bool *);

} // namespace tsf

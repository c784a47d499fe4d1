#include "cuda/primitives.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace tsf {

/* Past any real memory, and short of overflowing CUB's count of tiles in a query. */
constexpr int64_t MOST_ITEMS = INT64_C(1) << 39;

struct Combine {
    Running running;

    __host__ __device__ int64_t operator()(int64_t a, int64_t b) const {
        return running == RUNNING_SUM ? a + b : max_i64(a, b);
    }
};

/* With null storage, CUB only says how much it needs. That grows with the items and the bits. */
static void call_scan(Gpu *gpu, void *storage, size_t *bytes, Running running, int64_t *numbers,
                      int64_t count) {
    forget_last_error();
    check(gpu, cub::DeviceScan::InclusiveScan(storage, *bytes, numbers, numbers, Combine{running},
                                              count, gpu->stream));
}

void scan(Gpu *gpu, Running running, int64_t *numbers, int64_t count) {
    if (count <= 1)
        return;
    const Checkpoint start = checkpoint(gpu);
    size_t bytes = 0;
    call_scan(gpu, nullptr, &bytes, running, numbers, min_i64(count, MOST_ITEMS));
    void *storage = take<char>(gpu, (int64_t)bytes);
    if (is_live(gpu))
        call_scan(gpu, storage, &bytes, running, numbers, count);
    give_back(gpu, start);
}

static void call_sort(Gpu *gpu, Pairs *pairs, int64_t count, int begin_bit, int end_bit) {
    cub::DoubleBuffer<uint64_t> keys(pairs->keys, pairs->spare_keys);
    cub::DoubleBuffer<int64_t> values(pairs->values, pairs->spare_values);
    forget_last_error();
    check(gpu, cub::DeviceRadixSort::SortPairs(pairs->storage, pairs->storage_bytes, keys, values,
                                               count, begin_bit, end_bit, gpu->stream));
    pairs->keys = keys.Current();
    pairs->values = values.Current();
    pairs->spare_keys = keys.Alternate();
    pairs->spare_values = values.Alternate();
}

Pairs take_pairs(Gpu *gpu, int64_t *values, int64_t count) {
    Pairs pairs = {};
    pairs.count = count;
    pairs.keys = take<uint64_t>(gpu, count);
    pairs.values = values;
    pairs.spare_keys = take<uint64_t>(gpu, count);
    pairs.spare_values = take<int64_t>(gpu, count);
    call_sort(gpu, &pairs, min_i64(count, MOST_ITEMS), 0, 64);
    pairs.storage = take<char>(gpu, (int64_t)pairs.storage_bytes);
    return pairs;
}

void sort_pairs(Gpu *gpu, Pairs *pairs, int begin_bit, int end_bit) {
    if (is_live(gpu) && pairs->count > 1)
        call_sort(gpu, pairs, pairs->count, begin_bit, end_bit);
}

} // namespace tsf

#include "cpu/top_k/top_k.h"

TSF_INLINE void write_values(int width, const char *restrict data, int64_t stride,
                             const int64_t *restrict places, int count, char *restrict out,
                             int64_t out_stride) {
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * out_stride * width, data + places[i] * stride * width, (size_t)width);
}

TSF_INLINE void write_places(int width, const int64_t *restrict places, int count,
                             char *restrict out, int64_t out_stride) {
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * out_stride * width, width, (uint64_t)places[i]);
}

void tsf_top_k_write(const TopKProblem *problem, Line line, int64_t begin, int count,
                     const int64_t *places) {
    const int64_t stride = problem->x.inner.count;
    const Column values = column_from(column_of(problem->values), line.out + begin * stride);
    const Column indices = column_from(column_of(problem->indices), line.out + begin * stride);
    if (values.data)
        WITH_WIDTH(values.width, write_values, line.data, problem->x.along.stride[0], places, count,
                   values.data, stride);
    if (indices.data)
        WITH_INDEX_WIDTH(indices.width, write_places, places, count, indices.data, stride);
}

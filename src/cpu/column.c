#include "cpu/column.h"

TSF_INLINE void fill_elements(int width, char *out, int64_t count, Fill fill) {
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * width, &fill, (size_t)width);
}

void tsf_fill(char *out, int width, int64_t count, Fill fill) {
    if (count <= 0)
        return;
    if (is_zero_fill(fill))
        memset(out, 0, (size_t)(count * width));
    else
        WITH_ANY_WIDTH(width, fill_elements, out, count, fill);
}

typedef struct Filling {
    Column out;
    Fill fill;
} Filling;

static void fill_range(void *job, Task task) {
    const Filling *filling = job;
    const Column out = filling->out;
    tsf_fill(out.data + task.begin * out.width, out.width, task.end - task.begin, filling->fill);
}

void tsf_fill_column(Call *call, Column column, int64_t begin, int64_t end, Fill fill) {
    if (column.data && begin < end)
        tsf_parallel(call, tsf_workers(call, (end - begin) * column.width, STREAM_GRAIN),
                     end - begin, CACHE_LINE_BYTES, fill_range,
                     &(Filling){column_from(column, begin), fill});
}

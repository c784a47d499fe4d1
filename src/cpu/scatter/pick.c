/* Gathering slices of one word by single indices. Listing such a slice's offset would cost as much
 * as copying it, so one loop checks the index and copies. */
#include "cpu/prefetch.h"
#include "cpu/scatter/slices.h"

typedef struct Picking {
    const GatherProblem *problem;
    atomic_bool refused;
} Picking;

/* Slots whose origins are evenly spaced. Distances are in bytes. */
typedef struct Row {
    const char *indices;
    const char *data;
    char *out;
    int64_t origin_step;
    int64_t step;
    uint64_t limit;
    uint64_t wrap;
    int64_t count;
    const char *next_data; /* what the next row reads, if that is dense enough to fetch whole */
} Row;

TSF_INLINE bool pick_one(int index_width, int bytes, Row row, int64_t i) {
    uint64_t index = (uint64_t)load_index_once(row.indices + i * index_width,
                                               (Element){KIND_SIGNED, index_width});
    if (TSF_UNLIKELY(index >= row.limit)) {
        index += row.wrap;
        if (index >= row.limit)
            return false;
    }
    memcpy(row.out + i * bytes, row.data + (i * row.origin_step + (int64_t)index * row.step),
           (size_t)bytes);
    return true;
}

TSF_INLINE bool pick_row(int index_width, int bytes, Row row) {
    enum { STRIP = 8 };
    int64_t i = 0;
    for (; i + STRIP <= row.count; i += STRIP) {
        prefetch_stream(row.indices + i * index_width);
        prefetch_past(row.next_data, i * bytes);
#pragma GCC unroll 8
        for (int j = 0; j < STRIP; j++) {
            if (!pick_one(index_width, bytes, row, i + j))
                return false;
        }
    }
    for (; i < row.count; i++) {
        if (!pick_one(index_width, bytes, row, i))
            return false;
    }
    return true;
}

/* Along a last axis, which is the usual case, finding an element takes no multiply. */
TSF_INLINE bool pick_row_of(int bytes, int index_width, Row row) {
    if (row.origin_step != 0 || row.step != bytes)
        return WITH_INDEX_WIDTH(index_width, pick_row, bytes, row);
    row.origin_step = 0;
    row.step = bytes;
    return WITH_INDEX_WIDTH(index_width, pick_row, bytes, row);
}

static void pick_range(void *job, int64_t begin, int64_t end, int lane) {
    (void)lane;
    Picking *picking = job;
    const GatherProblem *problem = picking->problem;
    const Addressing *at = &problem->at;
    const int last = at->origin.rank - 1;
    const int width = problem->element.width;
    const int bytes = (int)at->slice.count * width;
    const int64_t length = at->origin.shape[last];
    const bool is_dense = last > 0 && at->step[0] * width == bytes && at->limit[0] <= 2 * length;
    Row row = {.origin_step = at->origin.stride[last] * width,
               .step = at->step[0] * width,
               .limit = (uint64_t)at->limit[0],
               .wrap = at->wrap_negative ? (uint64_t)at->limit[0] : 0};
    for (int64_t stop = begin - begin % length + length; begin < end && !picking->refused;
         begin = stop, stop += length) {
        row.indices = at->indices.data + begin * at->indices.element.width;
        row.data = problem->data + layout_offset(&at->origin, begin) * width;
        row.out = problem->result->view.data + begin * bytes;
        row.count = min_i64(stop, end) - begin;
        row.next_data =
            is_dense && stop < end ? row.data + at->origin.stride[last - 1] * width : row.out;
        if (!WITH_ANY_WIDTH(bytes, pick_row_of, at->indices.element.width, row))
            picking->refused = true;
    }
}

bool tsf_can_pick(const GatherProblem *problem) {
    const Addressing *at = &problem->at;
    return !at->skip && has_plain_indices(at, &at->indices) && at->limit[0] > 0 &&
           has_long_rows(&at->origin) && slice_is_word(&at->slice, problem->element.width);
}

bool tsf_pick(Call *call, const GatherProblem *problem) {
    Picking picking = {problem, false};
    tsf_parallel(call, tsf_lanes(call, problem->at.slots, ITEM_GRAIN), problem->at.slots,
                 CACHE_LINE_BYTES, pick_range, &picking);
    return !picking.refused;
}

/* From index tuples to checked offsets. */
#include "cpu/gather/slices.h"
#include "cpu/prefetch.h"

TSF_INLINE int64_t wrapped(const Addressing *at, int d, int64_t index) {
    return index + (index < 0 && at->wrap_negative ? at->limit[d] : 0);
}

/* Where the tuples would lie if their indices were all zero: evenly spaced, or else already written
 * into the `offsets` array. */
typedef struct Origins {
    bool are_listed;
    int64_t first;
    int64_t step;
} Origins;

/* A local copy of each dimension's limit and step, which the compiler knows that no store
 * aliases. */
typedef struct Dimensions {
    uint64_t limit[TSF_MAX_RANK];
    uint64_t step[TSF_MAX_RANK];
} Dimensions;

TSF_INLINE void copy_dimensions(int depth, const Addressing *at, Dimensions *dimensions) {
    for (int d = 0; d < depth; d++) {
        dimensions->limit[d] = (uint64_t)at->limit[d];
        dimensions->step[d] = (uint64_t)at->step[d];
    }
}

/* Most calls have no index that is negative or out of range. This stops at the first that is, and
 * returns how many tuples it has done. */
TSF_INLINE int add_plain_tuples(Element element, int depth, bool are_listed, const Addressing *at,
                                Origins origins, const char *indices, int count,
                                int64_t *restrict offsets) {
    enum { STRIP = 4 };
    Dimensions dimensions;
    copy_dimensions(depth, at, &dimensions);
    uint64_t origin = (uint64_t)origins.first;
    int64_t i = 0;
    while (i + STRIP <= count) {
        prefetch_stream(indices);
#pragma GCC unroll 4
        for (int j = 0; j < STRIP; j++, i++, origin += (uint64_t)origins.step) {
            uint64_t offset = are_listed ? (uint64_t)offsets[i] : origin;
            for (int d = 0; d < depth; d++, indices += element.width) {
                const uint64_t index = (uint64_t)load_index_once(indices, element);
                if (TSF_UNLIKELY(index >= dimensions.limit[d]))
                    return (int)i;
                offset += index * dimensions.step[d];
            }
            offsets[i] = (int64_t)offset;
        }
    }
    return (int)i;
}

/* For the tuples from `begin` on. Returns whether any index is out of range. */
TSF_INLINE bool add_tuples(Element element, int depth, const Addressing *at, Origins origins,
                           const char *indices, int begin, int count, int64_t *restrict offsets) {
    Dimensions dimensions;
    copy_dimensions(depth, at, &dimensions);
    const uint64_t wraps = at->wrap_negative ? UINT64_MAX : 0;
    bool any_skipped = false;
    for (int64_t i = begin; i < count; i++) {
        uint64_t offset =
            (uint64_t)(origins.are_listed ? offsets[i] : origins.first + i * origins.step);
        bool in_range = true;
        for (int d = 0; d < depth; d++) {
            const int64_t given =
                load_index_once(indices + (i * depth + d) * element.width, element);
            const uint64_t index =
                (uint64_t)given + (dimensions.limit[d] & wraps & (uint64_t)(given >> 63));
            in_range &= index < dimensions.limit[d];
            offset += index * dimensions.step[d];
        }
        offsets[i] = in_range ? (int64_t)offset : SKIPPED;
        any_skipped |= !in_range;
    }
    return any_skipped;
}

TSF_INLINE bool add_tuples_of(int width, int depth, const Addressing *at, Origins origins,
                              const char *indices, int count, int64_t *offsets) {
    const Element element = {KIND_SIGNED, width};
    const int done =
        origins.are_listed
            ? add_plain_tuples(element, depth, true, at, origins, indices, count, offsets)
            : add_plain_tuples(element, depth, false, at, origins, indices, count, offsets);
    return add_tuples(element, depth, at, origins, indices, done, count, offsets);
}

static bool add_any_tuples(const Addressing *at, Origins origins, Column indices, int count,
                           int64_t *offsets) {
    switch (at->depth) {
    case 1:
        return WITH_INDEX_WIDTH(indices.width, add_tuples_of, 1, at, origins, indices.data, count,
                                offsets);
    case 2:
        return WITH_INDEX_WIDTH(indices.width, add_tuples_of, 2, at, origins, indices.data, count,
                                offsets);
    case 3:
        return WITH_INDEX_WIDTH(indices.width, add_tuples_of, 3, at, origins, indices.data, count,
                                offsets);
    default:
        return WITH_INDEX_WIDTH(indices.width, add_tuples_of, at->depth, at, origins, indices.data,
                                count, offsets);
    }
}

TSF_INLINE void widen_indices(int width, bool is_signed, const char *restrict indices,
                              int64_t count, char *restrict out) {
    const int wide = width == 4 ? 8 : 4;
    const uint64_t sign = is_signed ? sign_bit(width) : 0;
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * wide, wide, (load_bits(indices + i * width, width) ^ sign) - sign);
}

Column tsf_view_indices(const View *indices, int64_t begin, int64_t count, int64_t *buffer) {
    const Element element = indices->element;
    if (element.width == 8 || (element.width == 4 && element.kind == KIND_SIGNED))
        return (Column){(char *)read_view(indices, begin, count, buffer), element.width};
    uint32_t narrow[BLOCK];
    WITH_WIDTH(element.width, widen_indices, element.kind == KIND_SIGNED,
               read_view(indices, begin, count, narrow), count, (char *)buffer);
    return (Column){(char *)buffer, element.width == 4 ? 8 : 4};
}

/* `indices` is at->indices or at->listed. */
static bool add_indices(const Addressing *at, const View *indices, Origins origins, int64_t begin,
                        int count, int64_t *offsets) {
    const int most = at->depth <= BLOCK / TUPLE_BLOCK ? TUPLE_BLOCK : BLOCK / at->depth;
    int64_t buffer[BLOCK];
    bool any_skipped = false;
    for (int done = 0; done < count; done += most) {
        const int length = (int)min_i64(most, count - done);
        const Column listed = tsf_view_indices(indices, (begin + done) * at->depth,
                                               (int64_t)length * at->depth, buffer);
        any_skipped |= add_any_tuples(at, origins, listed, length, offsets + done);
        origins.first += length * origins.step;
    }
    return any_skipped;
}

/* Whether the tuples' origins come in evenly spaced rows long enough to repay finding each row's
 * start by division. */
static bool has_long_rows(const Layout *origin) {
    enum { LONG_ROW = 32 };
    return origin->rank == 1 || origin->shape[origin->rank - 1] >= LONG_ROW;
}

static bool list_tuples(const Addressing *at, int64_t begin, int count, int64_t *offsets) {
    const Layout *origin = &at->origin;
    const int64_t row = origin->shape[origin->rank - 1];
    if (at->depth == 0 || !has_long_rows(origin)) {
        tsf_list_offsets(origin, begin, count, offsets);
        return at->depth > 0 &&
               add_indices(at, &at->indices, (Origins){.are_listed = true}, begin, count, offsets);
    }
    bool any_skipped = false;
    for (int done = 0, length = 0; done < count; done += length) {
        const Origins origins = {false, layout_offset(origin, begin + done),
                                 origin->stride[origin->rank - 1]};
        length = (int)min_i64(count - done, row - (begin + done) % row);
        any_skipped |= add_indices(at, &at->indices, origins, begin + done, length, offsets + done);
    }
    return any_skipped;
}

/* Along a later axis, the same indices serve each row of origins. The first rows' offsets then give
 * the others'. */
bool tsf_tuple_offsets(const Addressing *at, int64_t begin, int count, int64_t *offsets) {
    enum { LEAST_PERIOD = 32 };
    const Layout *indices = &at->indices.layout;
    if (at->depth != 1 || at->origin.rank != 2 || indices->rank != 2 || indices->stride[0] != 0 ||
        indices->shape[1] != at->origin.shape[1])
        return list_tuples(at, begin, count, offsets);
    const int64_t rows = divide_up(LEAST_PERIOD, at->origin.shape[1]);
    const int period = (int)min_i64(rows * at->origin.shape[1], count);
    if (list_tuples(at, begin, period, offsets))
        return list_tuples(at, begin, count, offsets);
    const int64_t step = rows * at->origin.stride[0];
    for (int64_t i = period; i < count; i++)
        offsets[i] = offsets[i - period] + step;
    return false;
}

typedef struct Check {
    const Kernels *kernels;
    const Addressing *at;
    atomic_int_least64_t first_fault;
} Check;

static void check_tuples(void *job, Task task) {
    Check *check = job;
    const Addressing *at = check->at;
    int64_t buffer[TUPLE_BLOCK];
    int64_t offsets[TUPLE_BLOCK];
    for (; task.begin < task.end && task.begin * at->depth < check->first_fault;
         task.begin += TUPLE_BLOCK) {
        const int count = tuple_block_length(task.begin, task.end);
        const bool are_plain =
            at->depth == 1 &&
            !check->kernels->read_indices(read_view(&at->listed, task.begin, count, buffer),
                                          at->listed.element, count, at->limit[0], offsets);
        if (are_plain || !add_indices(at, &at->listed, (Origins){0}, task.begin, count, offsets))
            continue;
        for (int64_t i = task.begin * at->depth; i < (task.begin + count) * at->depth; i++) {
            const int d = (int)(i % at->depth);
            if ((uint64_t)wrapped(at, d, index_at(&at->listed, i)) >= (uint64_t)at->limit[d]) {
                keep_least(&check->first_fault, i);
                return;
            }
        }
    }
}

tsf_status tsf_check_indices(Call *call, const Addressing *at) {
    const int64_t count = at->listed.layout.count;
    if (at->skip || count == 0)
        return TSF_OK;
    Check check = {kernels_of(call), at, INT64_MAX};
    tsf_parallel(call, tsf_workers(call, count, LIGHT_ITEM_GRAIN), count / at->depth, TUPLE_BLOCK,
                 check_tuples, &check);
    const int64_t position = check.first_fault;
    if (position == INT64_MAX)
        return TSF_OK;
    return tsf_call_fault(
        call, (Fault){TSF_FAULT_OUT_OF_RANGE, position, index_at(&at->listed, position), 0});
}

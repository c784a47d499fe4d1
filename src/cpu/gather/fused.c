/* Gathering or overwriting slices that fit a register, by single indices. Listing such a slice's
 * offset would cost as much as moving it, so one loop checks the index and moves the slice. */
#include "cpu/gather/slices.h"
#include "cpu/prefetch.h"

enum { STRIP = 8 };

/* Tuples whose origins are evenly spaced. Distances are in bytes. */
typedef struct Row {
    const char *indices;
    char *tensor;
    char *slices;
    int64_t origin_step;
    int64_t step;
    uint64_t limit;
    uint64_t wrap;
    int64_t count;
    const char *upcoming; /* the memory that a gather prefetches, a slice for each tuple */
} Row;

TSF_INLINE bool move_slice(int index_width, int bytes, bool scatters, Row row, int64_t i) {
    const Element element = {KIND_SIGNED, index_width};
    uint64_t index = (uint64_t)load_index_once(row.indices + i * index_width, element);
    if (TSF_UNLIKELY(index >= row.limit)) {
        index += row.wrap;
        if (index >= row.limit)
            return false;
    }
    char *cell = row.tensor + (i * row.origin_step + (int64_t)index * row.step);
    char *slice = row.slices + i * bytes;
    memcpy(scatters ? cell : slice, scatters ? slice : cell, (size_t)bytes);
    return true;
}

TSF_INLINE bool move_row(int index_width, int bytes, bool scatters, Row row) {
    int64_t i = 0;
    for (; i + STRIP <= row.count; i += STRIP) {
        prefetch_stream(row.indices + i * index_width);
        if (scatters)
            prefetch_stream(row.slices + i * bytes);
        else
            prefetch_past(row.upcoming, i * bytes);
#pragma GCC unroll 8
        for (int j = 0; j < STRIP; j++) {
            if (!move_slice(index_width, bytes, scatters, row, i + j))
                return false;
        }
    }
    for (; i < row.count; i++) {
        if (!move_slice(index_width, bytes, scatters, row, i))
            return false;
    }
    return true;
}

/* `row` is the tile's first row. */
TSF_INLINE bool move_rows(int index_width, int bytes, bool scatters, Row row, int64_t rows,
                          int64_t row_step) {
    /* A gather that reads most of each row of the tensor does best to fetch the next one whole. */
    const bool fetches_rows =
        !scatters && row.step == bytes && row.limit <= 2 * (uint64_t)row.count;
    for (int64_t left = rows; left > 0; left--) {
        row.upcoming = fetches_rows && left > 1 ? row.tensor + row_step : row.slices;
        if (!move_row(index_width, bytes, scatters, row))
            return false;
        row.indices += row.count * index_width;
        row.slices += row.count * bytes;
        row.tensor += left > 1 ? row_step : 0;
    }
    return true;
}

/* Along a last axis, which is the usual case, finding a cell takes no multiply. */
TSF_INLINE bool move_tile(int bytes, int index_width, bool scatters, Row row, int64_t rows,
                          int64_t row_step) {
    if (row.origin_step != 0 || row.step != bytes)
        return WITH_INDEX_WIDTH(index_width, move_rows, bytes, scatters, row, rows, row_step);
    row.origin_step = 0;
    row.step = bytes;
    return WITH_INDEX_WIDTH(index_width, move_rows, bytes, scatters, row, rows, row_step);
}

bool tsf_can_fuse(const Addressing *at, int width) {
    return !at->skip && at->depth == 1 && at->limit[0] > 0 &&
           slice_fits_register(&at->slice, width);
}

/* `indices` are those of the tuples from `begin` on. */
static bool move_tuples(const FusedMove *move, Column indices, int64_t begin, int64_t end) {
    const Addressing *at = move->at;
    const int width = move->width;
    const int index_width = indices.width;
    const int bytes = (int)at->slice.count * width;
    while (begin < end) {
        const Tile tile = tsf_tile_at(&at->origin, begin, end - begin);
        const int64_t row_step = tile.row_stride * width;
        const Row row = {.indices = indices.data,
                         .tensor = move->tensor + tile.offset * width,
                         .slices = move->slices + begin * bytes,
                         .origin_step = tile.column_stride * width,
                         .step = at->step[0] * width,
                         .limit = (uint64_t)at->limit[0],
                         .wrap = at->wrap_negative ? (uint64_t)at->limit[0] : 0,
                         .count = tile.columns};
        if (!(move->scatters
                  ? WITH_ANY_WIDTH(bytes, move_tile, index_width, true, row, tile.rows, row_step)
                  : WITH_ANY_WIDTH(bytes, move_tile, index_width, false, row, tile.rows, row_step)))
            return false;
        begin += tile.rows * tile.columns;
        indices = column_from(indices, tile.rows * tile.columns);
    }
    return true;
}

bool tsf_move_fused(const FusedMove *move, int64_t begin, int64_t end) {
    const View *indices = &move->at->indices;
    int64_t buffer[BLOCK];
    for (; begin < end; begin += BLOCK) {
        const int count = block_length(begin, end);
        if (!move_tuples(move, tsf_view_indices(indices, begin, count, buffer), begin,
                         begin + count))
            return false;
    }
    return true;
}

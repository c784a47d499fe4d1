#include "cpu/gather/rows.h"

#include <stdlib.h>

#include "cpu/prefetch.h"

/* One of the dimensions may have to be cut in two. */
void tsf_cut_into_rows(const View *view, int64_t length, Slices *matrix) {
    TSF_ASSUME(length > 0);
    const Layout *layout = &view->layout;
    int axis = layout->rank - 1;
    for (; axis > 0 && length > layout->shape[axis]; axis--)
        length /= layout->shape[axis];
    matrix->data = view->data;
    matrix->element = view->element;
    matrix->is_flat = matrix->is_complex = false;
    tsf_layout_start(&matrix->outer);
    tsf_layout_part(&matrix->along, layout, 0, axis);
    tsf_layout_append(&matrix->along, layout->shape[axis] / length, layout->stride[axis] * length);
    tsf_layout_start(&matrix->inner);
    tsf_layout_append(&matrix->inner, length, layout->stride[axis]);
    tsf_layout_extend(&matrix->inner, layout, axis + 1, layout->rank);
}

RowList tsf_list_rows(const Slices *matrix, const int64_t *picks, int count, int64_t *buffer) {
    const int width = matrix->element.width;
    if (matrix->along.rank == 1)
        return (RowList){matrix->data, picks, matrix->along.stride[0] * width};
    for (int i = 0; i < count; i++)
        buffer[i] = layout_offset(&matrix->along, picks[i]);
    return (RowList){matrix->data, buffer, width};
}

/* With so little else in the loop, the processor has as many loads in flight as prefetching would
 * give it. */
TSF_INLINE void copy_registers(int bytes, RowList rows, int count, char *restrict out) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * bytes, row_at(rows, i), (size_t)bytes);
}

/* Rows of `piece` to twice `piece` bytes are copied as two overlapping pieces, with no call to
 * memcpy. A `piece` of 0 is for any length. */
TSF_INLINE void copy_contiguous(int piece, RowList rows, int count, int64_t bytes, char *out) {
    const int ahead = rows_ahead(bytes);
    for (int i = 0; i < count; i++, out += bytes) {
        if ((piece == 0 || piece > VECTOR_BYTES) && i + ahead < count)
            prefetch_row(row_at(rows, i + ahead), bytes);
        const char *row = row_at(rows, i);
        memcpy(out, row, (size_t)(piece ? piece : bytes));
        if (piece)
            memcpy(out + bytes - piece, row + bytes - piece, (size_t)piece);
    }
}

/* A strip of columns at a time, so that the rows of a transposed matrix share each page and cache
 * line. A short last strip repeats the last column. */
TSF_INLINE void copy_down(int width, RowList rows, int count, int64_t stride, int64_t columns,
                          char *restrict out) {
    enum { STRIP = 4 };
    const int64_t reach = (rows.picks[count - 1] - rows.picks[0]) * rows.step;
    for (int64_t first = 0; first < columns; first += STRIP) {
        int64_t strip[STRIP];
        for (int c = 0; c < STRIP; c++) {
            strip[c] = min_i64(first + c, columns - 1);
            /* Prefetch the next rows, as the hardware cannot follow so many columns. */
            if (reach > 0 && reach <= ROW_HEAD_BYTES)
                prefetch_row(row_at(rows, count - 1) + (strip[c] * stride + 1) * width, reach);
        }
        for (int64_t i = 0; i < count; i++) {
            for (int c = 0; c < STRIP; c++)
                memcpy(out + (i * columns + strip[c]) * width,
                       row_at(rows, i) + strip[c] * stride * width, (size_t)width);
        }
    }
}

/* Rows that repeat one element, as the gradient of a sum does. */
static void fill_rows(int width, RowList rows, int count, int64_t columns, char *out) {
    for (int64_t i = 0; i < count; i++) {
        Fill fill = ZERO_FILL;
        memcpy(&fill, row_at(rows, i), (size_t)width);
        tsf_fill(out + i * columns * width, width, columns, fill);
    }
}

void tsf_copy_rows(RowList rows, int count, const Layout *row, int width, int64_t column,
                   int64_t columns, char *out) {
    enum { FEW = 8 };
    const int64_t stride = row->stride[0];
    const int64_t bytes = columns * width;
    const bool is_strided = stride != 1 && columns > 1;
    const bool lies_across =
        count >= FEW && (columns <= FEW || llabs(stride) * width >= CACHE_LINE_BYTES);
    if (row->rank > 1 || (is_strided && stride != 0 && !lies_across)) {
        for (int64_t i = 0; i < count; i++)
            tsf_copy_strided(row_at(rows, i), width, row, column, columns, out + i * bytes);
        return;
    }
    rows.data += column * stride * width;
    if (is_strided && !lies_across)
        fill_rows(width, rows, count, columns, out);
    else if (is_strided)
        WITH_ANY_WIDTH(width, copy_down, rows, count, stride, columns, out);
    else if (fits_register(bytes))
        WITH_ANY_WIDTH(bytes, copy_registers, rows, count, out);
    else if (bytes <= 2 * VECTOR_BYTES)
        WITH_ANY_WIDTH(1 << (bit_length((uint64_t)bytes - 1) - 1), copy_contiguous, rows, count,
                       bytes, out);
    else if (bytes <= CACHE_LINE_BYTES)
        copy_contiguous(CACHE_LINE_BYTES / 2, rows, count, bytes, out);
    else
        copy_contiguous(0, rows, count, bytes, out);
}

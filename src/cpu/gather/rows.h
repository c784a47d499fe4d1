/* Finding and copying some rows of a matrix of any strides. */
#ifndef TSF_CPU_GATHER_ROWS_H
#define TSF_CPU_GATHER_ROWS_H

#include "cpu/strided.h"

/* Whether so many bytes move in one load and one store. */
static inline bool fits_register(int64_t bytes) {
    return bytes > 0 && bytes <= VECTOR_BYTES && (bytes & (bytes - 1)) == 0;
}

/* Sees a view as a matrix whose rows have `length` elements. */
void tsf_cut_into_rows(const View *view, int64_t length, Slices *matrix);

/* Where the picked rows start. If their strides are uneven, their offsets go into `buffer`, which
 * may be the picks. */
RowList tsf_list_rows(const Slices *matrix, const int64_t *picks, int count, int64_t *buffer);

/* Copies columns [column, column + columns) of each row, end to end. `row` is a row's layout. */
void tsf_copy_rows(RowList rows, int count, const Layout *row, int width, int64_t column,
                   int64_t columns, char *out);

#endif

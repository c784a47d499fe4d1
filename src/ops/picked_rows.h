/* The rows of a matrix that a list of indices picks, for segment_reduce and gather_dot. */
#ifndef TSF_OPS_PICKED_ROWS_H
#define TSF_OPS_PICKED_ROWS_H

#include "ops/arguments.h"

#define FLOAT32 ((tsf_dtype){TSF_TYPE_FLOAT, 32, 1})

/* Whether the input is a 16-bit float, whose products are computed in FLOAT32. */
static inline bool is_half(const Input *input) {
    return is_float(input->view.element) && input->view.element.width == 2;
}

/* Sets `*count` to the number of rows picked, and `*indices` to the input that picks them, or
 * null. */
tsf_status tsf_pick_rows(Call *call, const Input *matrix, const char *name,
                         const tsf_tensor *tensor, PickedRows *rows, const Input **indices,
                         int64_t *count);

#endif

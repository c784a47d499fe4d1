#include "ops/picked_rows.h"

tsf_status tsf_pick_rows(Call *call, const Input *matrix, const char *name,
                         const tsf_tensor *tensor, PickedRows *rows, const Input **indices,
                         int64_t *count) {
    if (matrix->view.layout.rank == 0)
        return TSF_FAIL(call, TSF_ERROR_VALUE, "%s has rank 0, but needs rows", matrix->name);
    tsf_slices_of(&rows->matrix, &matrix->view, 0, 1);
    rows->has_indices = tensor != NULL;
    *indices = NULL;
    if (tensor) {
        TSF_TRY(tsf_read_input(call, name, tensor, ACCEPT_INTEGERS, indices));
        TSF_TRY(tsf_check_rank(call, *indices, 1));
        tsf_view_collapse(&rows->indices, &(*indices)->view);
    }
    *count = tensor ? rows->indices.layout.count : rows->matrix.along.count;
    return TSF_OK;
}

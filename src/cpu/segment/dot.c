/* gather_dot. Rows whose columns are not contiguous are copied first, a few at a time. */
#include "cpu/gather/rows.h"
#include "cpu/gather/slices.h"
#include "cpu/segment/lists.h"

enum { PAIR_BATCH = 512, STAGED_BYTES = 1 << 14 };

typedef struct Dots {
    const DotProblem *problem;
    const Kernels *kernels;
    int64_t row_bytes;
    char *staged; /* for each worker and side, `room` bytes */
    int64_t room;
} Dots;

/* One side of a batch. */
typedef struct Side {
    RowList rows;
    int64_t picks[PAIR_BATCH];
    int skipped_count;
    uint16_t skipped[PAIR_BATCH];
} Side;

/* A skipped pair reads the first row, and its result is then replaced. */
static void locate_side(const Dots *dots, const PickedRows *picked, Step batch, char *staged,
                        Side *side) {
    const Slices *matrix = &picked->matrix;
    int64_t *picks = side->picks;
    side->rows = (RowList){matrix->data, picks, matrix->along.stride[0] * matrix->element.width};
    side->skipped_count = 0;
    if (!picked->has_indices) {
        for (int64_t i = 0; i < batch.count; i++)
            picks[i] = batch.begin + i;
    } else if (tsf_read_list(dots->kernels, &picked->indices, batch.begin, NULL, batch.count,
                             matrix->along.count, picks)) {
        for (int i = 0; i < batch.count; i++) {
            const bool is_skipped = picks[i] == matrix->along.count;
            side->skipped[side->skipped_count] = (uint16_t)i;
            side->skipped_count += is_skipped;
            picks[i] = is_skipped ? 0 : picks[i];
        }
    }
    if (layout_is_contiguous(&matrix->inner))
        return;
    tsf_copy_rows(side->rows, batch.count, &matrix->inner, matrix->element.width, 0,
                  matrix->inner.count, staged);
    for (int i = 0; i < batch.count; i++)
        picks[i] = i;
    side->rows = (RowList){staged, picks, dots->row_bytes};
}

static void dot_batch(void *job, Step batch) {
    const Dots *dots = job;
    const DotProblem *problem = dots->problem;
    const PickedRows *picked[2] = {&problem->a, &problem->b};
    const int64_t bytes = problem->heads * problem->result->view.element.width;
    char *out = problem->result->view.data + batch.begin * bytes;
    Side sides[2];
    for (int64_t s = 0; s < 2; s++)
        locate_side(dots, picked[s], batch,
                    dots->staged ? dots->staged + (2 * (int64_t)batch.worker + s) * dots->room
                                 : NULL,
                    &sides[s]);
    dots->kernels->dot_rows(&(RowPairs){problem->a.matrix.element, sides[0].rows, sides[1].rows,
                                        batch.count, problem->heads,
                                        problem->a.matrix.inner.count / problem->heads},
                            out);
    for (int s = 0; s < 2; s++) {
        for (int i = 0; i < sides[s].skipped_count; i++)
            memset(out + sides[s].skipped[i] * bytes, 0, (size_t)bytes);
    }
}

static tsf_status check_side(Call *call, const DotProblem *problem, const PickedRows *picked,
                             int argument) {
    if (!picked->has_indices || problem->skip)
        return TSF_OK;
    return tsf_check_list(call, &picked->indices, 0, problem->pairs, picked->matrix.along.count,
                          argument);
}

tsf_status tsf_cpu_dot(Call *call, const DotProblem *problem) {
    const Slices *a = &problem->a.matrix;
    const Slices *b = &problem->b.matrix;
    Dots dots = {problem, kernels_of(call), a->inner.count * a->element.width, NULL, 0};
    dots.room = max_i64(dots.row_bytes, STAGED_BYTES);
    const bool is_staged = !layout_is_contiguous(&a->inner) || !layout_is_contiguous(&b->inner);
    TSF_TRY(tsf_scratch_declare(
        call, tsf_scratch_size(2 * min_i64(call->threads, problem->pairs), dots.room)));
    TSF_TRY(tsf_results_obtain(call, 0));
    TSF_TRY(check_side(call, problem, &problem->a, 0));
    TSF_TRY(check_side(call, problem, &problem->b, 1));
    if (dots.row_bytes == 0 || a->along.count == 0 || b->along.count == 0 || problem->pairs == 0) {
        tsf_fill_column(call, column_of(problem->result), 0, problem->pairs * problem->heads,
                        ZERO_FILL);
        return TSF_OK;
    }
    const int64_t pairs = min_i64(problem->pairs, INT32_MAX);
    const int workers = (int)min_i64(
        slice_workers(call, 2 * pairs * min_i64(dots.row_bytes, STREAM_GRAIN), pairs), pairs);
    if (is_staged)
        TRY_TAKE(call, dots.staged, 2 * (int64_t)workers, dots.room);
    const int64_t most = (is_staged ? dots.room : STREAM_GRAIN) / dots.row_bytes;
    tsf_for_each(call, workers, problem->pairs, (int)clamp_i64(most, 1, PAIR_BATCH), dot_batch,
                 &dots);
    return TSF_OK;
}

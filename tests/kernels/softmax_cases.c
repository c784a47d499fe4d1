#include "cases.h"
#include "cpu/kernels/softmax/kernels.h"

typedef struct Operands {
    _Alignas(64) char x[TRIAL_BYTES + SOFTMAX_SLACK];
    char result[TRIAL_BYTES + SOFTMAX_SLACK];
} Operands;

/* Rows of small negative numbers, which are valid for every kind, and give no NaN. */
static SoftmaxRows draw_rows(const Trial *trial, Operands *operands, int64_t *count) {
    const int width = trial->element.width;
    const int64_t columns = min_i64(1 + (int64_t)(trial->knobs[0] % 20), trial->count);
    memset(operands, 0, sizeof *operands);
    for (int i = 0; i < trial->count; i++) {
        const double value = (double)(mix_key(trial->keys[i] + (uint64_t)i) >> 11) * -0x1p-49;
        store_bits(operands->x + i * width, width,
                   width == 8 ? double_to_bits(value) : float_to_bits((float)value));
    }
    *count = trial->count / columns;
    return (SoftmaxRows){(SoftmaxKind)(trial->knobs[1] % (SOFTMAX_GRADIENT_SUMS + 1)),
                         width,
                         operands->x,
                         operands->x,
                         operands->result,
                         columns * width,
                         columns * width,
                         NULL};
}

static void run_segments(const Kernels *kernels, Trial *trial) {
    static Operands operands;
    int64_t bounds[BLOCK + 1] = {0};
    int64_t count = 0;
    int64_t segments = 0;
    const SoftmaxRows rows = draw_rows(trial, &operands, &count);
    for (; bounds[segments] < count; segments++)
        bounds[segments + 1] =
            min_i64(bounds[segments] + 1 + (int64_t)(trial->keys[segments] % 30), count);
    kernels->softmax->segments(&rows, bounds, segments);
    memcpy(trial->out, rows.result, (size_t)(count * rows.pitch));
}

/* The first block's sums stand in for the totals. */
static void run_pass(const Kernels *kernels, Trial *trial) {
    static Operands operands;
    char tops[BLOCK] = {0};
    char sums[BLOCK] = {0};
    int64_t count = 0;
    const SoftmaxRows rows = draw_rows(trial, &operands, &count);
    memcpy(tops, rows.x, (size_t)rows.bytes);
    for (SoftmaxPass pass = first_pass(rows.kind); pass <= PASS_RESULTS; pass++)
        kernels->softmax->pass(&rows, pass, count, tops, sums);
    memcpy(trial->out, rows.result, (size_t)(count * rows.pitch));
    memcpy(trial->out + TRIAL_BYTES, sums, sizeof sums);
}

/* The x stand in for their own tops, and the addends for the totals. */
static void run_elements(const Kernels *kernels, Trial *trial) {
    static Operands operands;
    int64_t count = 0;
    SoftmaxRows row = draw_rows(trial, &operands, &count);
    row.bytes *= count;
    kernels->softmax->elements(&row, row.x, NULL);
    memcpy(trial->out, row.result, (size_t)row.bytes);
    kernels->softmax->elements(&row, row.x, trial->out);
    memcpy(trial->out + TRIAL_BYTES, row.result, TRIAL_BYTES);
}

static const KernelCase CASES[] = {
    {"softmax_segments", INDEX_WIDTHS, false, run_segments},
    {"softmax_pass", INDEX_WIDTHS, false, run_pass},
    {"softmax_elements", INDEX_WIDTHS, false, run_elements},
};

FAMILY_OF_CASES(SOFTMAX_CASES, sizeof(SoftmaxKernels));

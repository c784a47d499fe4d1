/* The inner loops of a softmax. cpu/kernels.h has the rules, and core/softmax.h the passes. */
#ifndef TSF_CPU_KERNELS_SOFTMAX_KERNELS_H
#define TSF_CPU_KERNELS_SOFTMAX_KERNELS_H

#include "core/softmax.h"
#include "cpu/kernels.h"

/* The kernels move whole vectors, so they may read and overwrite this many bytes after the last
 * column of each row, and of each row of tops or totals. */
enum { SOFTMAX_SLACK = 64 };

enum { PICKS_AHEAD = 16 };

/* Some columns of rows of floats or doubles. The result overlaps neither operand. */
typedef struct SoftmaxRows {
    SoftmaxKind kind;
    int width;
    const char *x;
    const char *gradient; /* the same as `x` if the kind has none */
    char *result;
    int64_t pitch; /* the bytes from one row to the next */
    int64_t bytes; /* of the columns */
    /* Optional, for rows that need no slack: row i is row picks[i] of each array. PICKS_AHEAD more
     * entries follow, which are only prefetched. */
    const int64_t *picks;
} SoftmaxRows;

typedef struct SoftmaxKernels {
    /* Every pass, for segments of up to SUM_BLOCK rows. Segment i starts at row bounds[i] -
     * bounds[0]. */
    void (*segments)(const SoftmaxRows *rows, const int64_t *bounds, int64_t count);

    /* One pass, for `count` rows of a longer segment. PASS_TOPS raises the row `tops`. PASS_SUMS
     * writes a row to `sums` for each block, with no slack. PASS_RESULTS reads one row, of totals,
     * there. */
    void (*pass)(const SoftmaxRows *rows, SoftmaxPass pass, int64_t count, char *tops, char *sums);

    /* For a single row, each of whose elements has a top and a total of its own. Without totals, it
     * writes the addends; with them, it replaces those by the results. It needs no slack, and no
     * tops if the formula reads none. A top may be -inf, and a total -0. */
    void (*elements)(const SoftmaxRows *row, const char *tops, const char *totals);
} SoftmaxKernels;

extern const SoftmaxKernels tsf_softmax_scalar, tsf_softmax_avx2, tsf_softmax_avx512;

#endif

/* What top_k's strategies share. Lines are numbered in [outer, inner] order. */
#ifndef TSF_CPU_TOP_K_TOP_K_H
#define TSF_CPU_TOP_K_TOP_K_H

#include "cpu/kernels/sort/kernels.h"
#include "cpu/strided.h"

static inline int64_t line_count(const TopKProblem *problem) {
    return problem->x.outer.count * problem->x.inner.count;
}

/* Where a line starts in the input, and in the results. */
typedef struct Line {
    const char *data;
    int64_t out;
} Line;

/* Lines [first, first + count), of which there are up to LINE_GROUP. */
void tsf_list_lines(const TopKProblem *problem, int64_t first, int count, Line *lines);

static inline Line line_at(const TopKProblem *problem, int64_t number) {
    Line line;
    tsf_list_lines(problem, number, 1, &line);
    return line;
}

/* Where some lines' elements of ranks [begin, begin + count) lie. */
typedef struct Ranks {
    const char *words; /* [count][step] of 8 bytes, with a column for each line */
    int64_t step;
    int place_bits; /* the low ones */
    int64_t begin;
    int count;
} Ranks;

void tsf_top_k_write(const TopKProblem *problem, const Line *lines, int count, Ranks ranks);

/* For a small k: choose_strategy has the limits. */
void tsf_top_k_inserted(Call *call, const TopKProblem *problem, int workers);

/* For a k that is the lines' length. The bound holds for lines of k elements, whatever x has. */
tsf_status tsf_top_k_sorted(Call *call, const TopKProblem *problem, int workers);
int64_t tsf_top_k_sorted_scratch(const Call *call, const TopKProblem *problem);

tsf_status tsf_top_k_filtered(Call *call, const TopKProblem *problem, int workers);
int64_t tsf_top_k_filtered_scratch(const Call *call, const TopKProblem *problem);

#endif

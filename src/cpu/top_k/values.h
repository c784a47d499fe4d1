/* Sorting whole lines for their values alone. */
#ifndef TSF_CPU_TOP_K_VALUES_H
#define TSF_CPU_TOP_K_VALUES_H

#include "cpu/sort/words.h"
#include "cpu/top_k/top_k.h"

typedef struct LineSort {
    const TopKProblem *problem;
    Call *shared; /* the call whose workers share the line, or null if one sorts it alone */
    Line line;
    View x;
    WordSort sort;
} LineSort;

static inline void start_line(LineSort *job, Line line) {
    job->line = line;
    job->x.data = (char *)line.data;
}

/* Runs tasks over the line's ranks. */
static inline void cover_line(LineSort *job, void (*run)(void *job, Task task)) {
    const int64_t length = job->sort.count;
    if (job->shared)
        tsf_parallel(job->shared, tsf_workers(job->shared, length, LIGHT_ITEM_GRAIN), length, BLOCK,
                     run, job);
    else
        run(job, (Task){0, length, 0});
}

/* The sort's words may be the line's place in the result. */
tsf_status tsf_sort_values(LineSort *job);

/* For lines [begin, end), if one fits a sorting network. Needs no words. */
void tsf_sort_short_values(LineSort job, int64_t begin, int64_t end);

#endif

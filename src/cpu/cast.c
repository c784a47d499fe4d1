/* Solves a CastProblem, a block at a time. */
#include "cpu/strided.h"

typedef struct Casting {
    const Kernels *kernels;
    const CastProblem *problem;
} Casting;

static void cast_block(void *job, Step block) {
    const Casting *casting = job;
    const CastProblem *problem = casting->problem;
    const Element to = problem->result->view.element;
    const int64_t step = (int64_t)to.width * problem->spacing;
    char *out = problem->result->view.data + block.begin * step;
    uint64_t buffer[BLOCK];
    uint64_t reals[BLOCK];
    casting->kernels->convert(problem->x.element, to,
                              read_view(&problem->x, block.begin, block.count, buffer), block.count,
                              problem->spacing > 1 ? (char *)reals : out);
    if (problem->spacing > 1) {
        memset(out, 0, (size_t)(block.count * step));
        tsf_spread((const char *)reals, to.width, block.count, problem->spacing, out);
    }
}

tsf_status tsf_cpu_cast(Call *call, const CastProblem *problem) {
    TSF_TRY(tsf_scratch_declare(call, 0));
    TSF_TRY(tsf_results_obtain_closed(call));
    const int64_t count = problem->x.layout.count;
    tsf_for_each(call, tsf_workers(call, count, LIGHT_ITEM_GRAIN), count, BLOCK, cast_block,
                 &(Casting){kernels_of(call), problem});
    return TSF_OK;
}

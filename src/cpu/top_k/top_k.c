/* top_k and sort: chooses a strategy. */
#include "cpu/top_k/top_k.h"

static TopKStrategy choose_strategy(const Call *call, const TopKProblem *problem) {
    const int64_t length = problem->x.along.count;
    /* With the larger k, inserting pays only where nothing can be filtered out, and not for 8-byte
     * values alone. */
    const bool takes_more =
        problem->k == length && (problem->indices || problem->x.element.width < 8);
    const int64_t most_kept = takes_more ? MAX_INSERTED : MAX_INSERTED / 2;
    if (problem->k > most_kept || length >= INT64_C(1) << PLACE_BITS)
        return TOP_K_FILTERED;
    if (call->tuning->top_k != TOP_K_AUTOMATIC)
        return call->tuning->top_k;
    if (line_count(problem) < LINE_GROUP / 2)
        return TOP_K_FILTERED;
    /* Filtering has a fixed cost for each line. Inserting has one for each element, which grows
     * with k and falls with the vectors' width, the more so for keys of 8 bytes. */
    const int64_t few_bytes = kernels_of(call)->sort->few_bytes;
    const int64_t step = problem->x.element.width < 8 ? 1 : 2048 / few_bytes;
    const bool is_short = length * step * (problem->k + 4) <= 24 * few_bytes;
    return problem->x.inner.count >= LINE_GROUP / 2 || is_short ? TOP_K_INSERTED : TOP_K_FILTERED;
}

tsf_status tsf_cpu_top_k(Call *call, const TopKProblem *problem) {
    const bool keeps_all = problem->k == problem->x.along.count;
    TSF_TRY(tsf_scratch_declare(
        call, max_i64(tsf_top_k_sorted_scratch(call, problem),
                      keeps_all ? 0 : tsf_top_k_filtered_scratch(call, problem))));
    TSF_TRY(tsf_results_obtain(call, 0));
    const int64_t lines = line_count(problem);
    if (lines == 0 || problem->k == 0 || (!problem->values && !problem->indices))
        return TSF_OK;
    /* Keeping an element costs about as much as skipping this many. */
    enum { KEPT_COST = 32 };
    const int64_t line_cost =
        min_i64(problem->x.along.count, INT32_MAX) + KEPT_COST * min_i64(problem->k, STREAM_GRAIN);
    const int workers =
        keeps_all ? tsf_workers(call, lines * problem->k, ITEM_GRAIN / 2)
                  : tsf_workers(call, min_i64(lines, INT32_MAX) * line_cost, STREAM_GRAIN / 4);
    call->tuning->last_top_k = choose_strategy(call, problem);
    if (call->tuning->last_top_k == TOP_K_FILTERED)
        return (keeps_all ? tsf_top_k_sorted : tsf_top_k_filtered)(call, problem, workers);
    tsf_top_k_inserted(call, problem, workers);
    return TSF_OK;
}

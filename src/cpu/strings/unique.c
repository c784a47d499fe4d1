/* Unique of strings. Numbering them is the whole job in first-occurrence order with no options.
 * Otherwise each string becomes an integer that compares as it does, and those are deduped. */
#include "cpu/strings/numbers.h"

static bool is_only_numbering(const UniqueProblem *problem) {
    return problem->order == TSF_ORDER_FIRST && !problem->distinct_nan && !problem->has_where &&
           !problem->counts && problem->capacity == OPEN_LENGTH;
}

static tsf_status number(Call *call, const UniqueProblem *problem, const Strings *x) {
    const int width = narrow_width(x->count);
    TSF_TRY(tsf_scratch_declare(call, tsf_strings_scratch(x) + tsf_scratch_size(x->count, width) +
                                          tsf_numbering_scratch(call, x)));
    TSF_TRY(tsf_results_obtain_closed(call));
    StringReader reader;
    Items items;
    Distinct distinct;
    Column groups = column_of(problem->inverse);
    TSF_TRY(tsf_strings_open(call, x, &reader, &items));
    if (!groups.data)
        TSF_TRY(take_column(call, x->count, width, &groups));
    TSF_TRY(tsf_number_strings(call, &items, groups, &distinct));
    const int64_t total = distinct.firsts.count;
    TSF_TRY(tsf_results_obtain(call, total));
    if (problem->values && total > 0)
        memcpy(problem->values->view.data, distinct.strings, sizeof(tsf_string) * (size_t)total);
    for (int64_t group = 0; problem->index && group < total; group++)
        column_set(column_of(problem->index), group, position_of(&distinct.firsts, group));
    column_set(column_of(problem->total), 0, total);
    return TSF_OK;
}

/* The integers that stand for strings. Those from the number of groups on stand for nulls. */
typedef struct Ranks {
    Column of_items;
    Distinct distinct;
    Order order;  /* of the groups, if they are sorted */
    Column found; /* the ranks that are the problem's values; -1 for padding */
    const UniqueProblem *problem;
} Ranks;

static int64_t group_at(const Ranks *ranks, int64_t rank) {
    return ranks->order.words ? order_position(&ranks->order, rank) : rank;
}

static tsf_status rank_items(Call *call, const Items *items, Ranks *ranks) {
    const Column out = ranks->of_items;
    TSF_TRY(tsf_number_strings(call, items, out, &ranks->distinct));
    const tsf_string *strings = ranks->distinct.strings;
    const int64_t total = ranks->distinct.firsts.count;
    if (ranks->problem->order == TSF_ORDER_SORTED)
        TSF_TRY(tsf_order_strings(call, strings, total, &ranks->order));
    Column of_groups;
    TSF_TRY(take_column(call, total, out.width, &of_groups));
    for (int64_t rank = 0; rank < total; rank++)
        column_set(of_groups, group_at(ranks, rank), rank);
    int64_t null = 0;
    while (null < total && strings[null].length >= 0)
        null++;
    if (null < total)
        column_set(of_groups, null, total);
    tsf_spread_groups(call, out, items->count, of_groups, out);
    if (null == total || !ranks->problem->distinct_nan)
        return TSF_OK;
    for (int64_t i = 0, next = total; i < items->count; i++) {
        if (column_get(out, i) == total)
            column_set(out, i, next++);
    }
    return TSF_OK;
}

static void write_values(void *job, Step batch) {
    const Ranks *ranks = job;
    char *values = ranks->problem->values->view.data;
    for (int64_t i = batch.begin; i < batch.begin + batch.count; i++) {
        const int64_t rank = column_get(ranks->found, i);
        const tsf_string null = NULL_STRING;
        const void *value = rank < 0 ? (const void *)&ranks->problem->fill : &null;
        if (rank >= 0 && rank < ranks->distinct.firsts.count)
            value = &ranks->distinct.strings[group_at(ranks, rank)];
        memcpy(values + i * sizeof(tsf_string), value, sizeof(tsf_string));
    }
}

static tsf_status dedupe_ranks(Call *call, const UniqueProblem *problem, const Strings *x) {
    const Element rank = {KIND_SIGNED, narrow_width(2 * x->count)};
    const int64_t ordering = tsf_distinct_scratch(x) + tsf_order_scratch(call, x->count) +
                             tsf_scratch_size(x->count, rank.width);
    const int64_t most_values = problem->capacity == OPEN_LENGTH ? x->count : problem->capacity;
    Result of_items;
    Result found;
    TSF_TRY(tsf_stage_array(call, rank, x->count, &of_items));
    TSF_TRY(tsf_stage_array(call, rank, problem->values ? most_values : 0, &found));
    Ranks ranks = {column_of(&of_items), .found = column_of(&found), .problem = problem};
    const tsf_status declared = tsf_scratch_declare(
        call, tsf_strings_scratch(x) + max_i64(tsf_numbering_scratch(call, x), ordering));
    StringReader reader;
    if (!call->is_query) {
        Items items;
        TSF_TRY(declared);
        TSF_TRY(tsf_strings_open(call, x, &reader, &items));
        TSF_TRY(rank_items(call, &items, &ranks));
    }
    call->staged_bytes += tsf_strings_scratch(x) + ordering;

    UniqueProblem of_ranks = *problem;
    tsf_slices_of(&of_ranks.items, &of_items.view, 0, 1);
    of_ranks.fill = index_fill(-1, rank.width);
    of_ranks.values = problem->values ? &found : NULL;
    TSF_TRY(tsf_cpu_unique(call, &of_ranks));
    if (problem->values)
        for_each_batch(call, problem->values->view.layout.count, write_values, &ranks);
    return TSF_OK;
}

tsf_status tsf_cpu_unique_strings(Call *call, const UniqueProblem *problem, const Strings *x) {
    return (is_only_numbering(problem) ? number : dedupe_ranks)(call, problem, x);
}

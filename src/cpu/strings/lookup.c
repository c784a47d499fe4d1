/* index_of and isin of strings: the distinct keys are indexed where they lie. */
#include "cpu/strings/index.h"

/* Three keys to a bucket of five leave few buckets full. */
static int64_t buckets_for(int64_t count) {
    return count / 3 + 1;
}

tsf_status tsf_cpu_lookup_strings(Call *call, const LookupProblem *problem, const Strings *x,
                                  const Strings *keys) {
    const int width = narrow_width(keys->count);
    const int64_t searching = tsf_distinct_scratch(keys) +
                              tsf_scratch_size(buckets_for(keys->count), sizeof(Bucket)) +
                              tsf_find_strings_scratch(call, x);
    TSF_TRY(tsf_scratch_declare(call, tsf_strings_scratch(x) + tsf_strings_scratch(keys) +
                                          tsf_scratch_size(keys->count, width) +
                                          max_i64(tsf_numbering_scratch(call, keys), searching)));
    TSF_TRY(tsf_results_obtain(call, 0));
    StringReader readers[2];
    Items items;
    Items key_items;
    Column groups;
    Distinct distinct;
    TSF_TRY(tsf_strings_open(call, x, &readers[0], &items));
    TSF_TRY(tsf_strings_open(call, keys, &readers[1], &key_items));
    TSF_TRY(take_column(call, keys->count, width, &groups));
    TSF_TRY(tsf_number_strings(call, &key_items, groups, &distinct));

    const int64_t count = distinct.firsts.count;
    StringIndex index = {.table.length = (uint64_t)buckets_for(count),
                         .seed = tsf_next_seed(),
                         .strings = distinct.strings};
    TSF_TRY(tsf_check_string_count(call, count));
    TRY_TAKE(call, index.table.buckets, buckets_for(count), sizeof(Bucket));
    tsf_enter_strings(call, &index, 0, count);
    Answers answers = {column_of(problem->found ? problem->found : problem->positions),
                       .are_bools = problem->found, .invert = problem->invert};
    if (problem->positions && count > 0)
        answers.positions = distinct.firsts.chosen;
    return tsf_find_strings(call, &index, &items, answers);
}

/* set_size: two rounds of dedupe. The first leaves one entry for each distinct value of a set, and
 * the second groups those by set, so that scratch follows the entries and not the shape. */
#include "cuda/dedupe/groups.cuh"
#include "cuda/outcome.cuh"

namespace tsf {

ON_DEVICE void check_order(const SetSizeProblem *problem, int64_t entry, Outcome *outcome) {
    const int64_t end = (entry + 1) * problem->rank;
    for (int64_t position = end - problem->rank; position < end; position++) {
        const int64_t coordinate = load_index(&problem->indices, position);
        const int64_t previous = load_index(&problem->indices, position - problem->rank);
        if (coordinate < previous)
            note_fault(outcome, position, TSF_FAULT_OUT_OF_ORDER);
        if (coordinate != previous)
            return;
    }
    note_fault(outcome, end - 1, TSF_FAULT_REPEATED);
}

ON_DEVICE int64_t find_set(const SetSizeProblem *problem, int64_t entry, Outcome *outcome) {
    /* Unsigned, since the leading dimensions alone may overflow when a later one is zero. */
    uint64_t set = 0;
    for (int axis = 0; axis < problem->rank; axis++) {
        const int64_t position = entry * problem->rank + axis;
        const auto coordinate = (uint64_t)load_index(&problem->indices, position);
        if (coordinate >= (uint64_t)problem->shape[axis]) {
            note_fault(outcome, position, TSF_FAULT_OUT_OF_RANGE);
            return LEFT_OUT;
        }
        if (axis < problem->rank - 1)
            set = set * (uint64_t)problem->shape[axis] + coordinate;
    }
    if (problem->validate && entry > 0)
        check_order(problem, entry, outcome);
    return (int64_t)set;
}

static __global__ void find_sets(BY_VALUE SetSizeProblem problem, int64_t *sets, Outcome *outcome) {
    const int64_t count = problem.values.layout.count;
    for (int64_t entry = thread_index(); entry < count; entry += thread_count())
        sets[entry] = find_set(&problem, entry, outcome);
}

static __global__ void leave_out_repeats(const Word *links, int64_t count, int64_t *sets) {
    for (int64_t entry = thread_index(); entry < count; entry += thread_count()) {
        if (!is_first_member(links, entry))
            sets[entry] = LEFT_OUT;
    }
}

static __global__ void write_set_sizes(BY_VALUE Groups groups, const int64_t *sets,
                                       const Word *sizes, Output output) {
    const int64_t count = listed_count(&groups);
    for (int64_t group = thread_index(); group < count; group += thread_count())
        store_number(output, sets[groups.firsts[group]], (int64_t)sizes[group]);
}

void solve_set_size(Gpu *gpu, const SetSizeProblem *problem) {
    const int64_t count = problem->values.layout.count;
    int64_t *sets = take<int64_t>(gpu, count);
    if (count > 0) {
        const Faults faults =
            watch_for_faults(gpu, &problem->indices, "set a status record in the context");
        launch(gpu, find_sets, count, *problem, sets, faults.outcome);
        report_faults(gpu, &faults);
    }

    const Checkpoint start = checkpoint(gpu);
    const Items values = items_of_view(&problem->values, sets);
    launch(gpu, leave_out_repeats, count, link_equal_items(gpu, &values), count, sets);
    give_back(gpu, start);

    const Items members = items_of_segments(sets, count);
    Groups groups = mark_groups(gpu, link_equal_items(gpu, &members), count);
    list_groups(gpu, &groups, min_i64(count, problem->sets));
    number_groups(gpu, &groups);
    Word *sizes = take_filled<Word>(gpu, groups.listed, 0);
    if (!is_live(gpu) || !problem->sizes)
        return;
    read_members(gpu, &groups, groups.listed, Output{}, sizes);
    const Output output = output_of(problem->sizes);
    set_bytes(gpu, output.data, 0, problem->sets, output.width);
    launch(gpu, write_set_sizes, groups.listed, groups, sets, sizes, output);
}

} // namespace tsf

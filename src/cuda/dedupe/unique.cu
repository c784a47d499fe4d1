/* The three problems that return distinct values: unique, by segments, and by padded rows. */
#include "cuda/dedupe/groups.cuh"
#include "cuda/outcome.cuh"
#include "cuda/primitives.cuh"

namespace tsf {

/* What unique and unique_segments have in common. */
struct Wanted {
    bool is_sorted;
    int64_t capacity;
    Fill fill;
    const Result *values;
    const Result *index;
    const Result *counts;
    const Result *inverse;
    const Result *total;
};

static __global__ void describe_groups(BY_VALUE Groups groups, const Word *sizes, int64_t length,
                                       Output index, Output counts, Output total) {
    const int64_t count = listed_count(&groups);
    if (thread_index() == 0)
        store_number(total, 0, *groups.found);
    for (int64_t group = thread_index(); group < length; group += thread_count()) {
        store_number(index, group, group < count ? groups.firsts[group] : -1);
        store_number(counts, group, sizes && group < count ? (int64_t)sizes[group] : 0);
    }
}

/* Obtains and writes the results, and returns their length. There are at most `most` groups. */
static int64_t report_groups(Gpu *gpu, const Wanted *wanted, const Slices *items, Groups *groups,
                             int64_t most, const Faults *faults) {
    const int64_t length = settle_length(gpu, wanted->capacity, groups->found, most, faults);
    const int64_t kept = min_i64(length, most);
    /* Any group may sort into the capacity. */
    const bool lists_all = wanted->is_sorted && wanted->capacity != OPEN_LENGTH;
    list_groups(gpu, groups, lists_all ? most : kept);
    if (wanted->is_sorted)
        sort_groups(gpu, groups, items);
    Word *sizes = wanted->counts ? take_filled<Word>(gpu, kept, 0) : nullptr;
    if (!obtain_results(gpu, length))
        return 0;

    if (wanted->inverse || wanted->counts) {
        number_groups(gpu, groups);
        read_members(gpu, groups, kept, output_of(wanted->inverse), sizes);
    }
    const int64_t rows = wanted->index || wanted->counts ? length : 0;
    if (rows > 0 || wanted->total)
        launch(gpu, describe_groups, max_i64(rows, 1), *groups, sizes, rows,
               output_of(wanted->index), output_of(wanted->counts), output_of(wanted->total));
    copy_slices(gpu, items, {groups->firsts, groups->found, kept, length, wanted->fill, true},
                wanted->values);
    return length;
}

static __global__ void leave_out_unwanted(BY_VALUE View where, int64_t *segments) {
    for (int64_t item = thread_index(); item < where.layout.count; item += thread_count())
        segments[item] = load_element(&where, item) != 0 ? 0 : LEFT_OUT;
}

void solve_unique(Gpu *gpu, const UniqueProblem *problem) {
    const int64_t count = problem->items.along.count;
    int64_t *segments = nullptr;
    if (problem->has_where) {
        segments = take<int64_t>(gpu, count);
        launch(gpu, leave_out_unwanted, count, problem->where, segments);
    }
    const Items items = {problem->items, segments, false, problem->distinct_nan};
    const bool by_runs = problem->order == TSF_ORDER_CONSECUTIVE;
    Word *links =
        by_runs ? link_runs(gpu, &items, problem->has_where) : link_equal_items(gpu, &items);
    Groups groups = mark_groups(gpu, links, count);
    const Wanted wanted = {problem->order == TSF_ORDER_SORTED,
                           problem->capacity,
                           problem->fill,
                           problem->values,
                           problem->index,
                           problem->counts,
                           problem->inverse,
                           problem->total};
    report_groups(gpu, &wanted, &items.slices, &groups, by_runs ? count : most_groups(&items),
                  nullptr);
}

/* An unsigned offset past INT64_MAX is too large, not negative. */
ON_DEVICE int64_t load_offset(const View *offsets, int64_t position) {
    const int64_t offset = load_index(offsets, position);
    return offset < 0 && offsets->element.kind == KIND_UNSIGNED ? INT64_MAX : offset;
}

static __global__ void clamp_offsets(BY_VALUE View offsets, int64_t limit, int64_t *bounds,
                                     Outcome *outcome) {
    for (int64_t i = thread_index(); i < offsets.layout.count; i += thread_count()) {
        const int64_t offset = load_offset(&offsets, i);
        bounds[i] = clamp_i64(offset, 0, limit);
        if (outcome && bounds[i] != offset)
            note_fault(outcome, i, TSF_FAULT_OUT_OF_RANGE);
        else if (outcome && i > 0 && offset < load_offset(&offsets, i - 1))
            note_fault(outcome, i, TSF_FAULT_OUT_OF_ORDER);
    }
}

static __global__ void find_segments(const int64_t *bounds, int64_t bound_count, int64_t count,
                                     int64_t *segments) {
    for (int64_t item = thread_index(); item < count; item += thread_count()) {
        int64_t passed = 0;
        for (int64_t high = bound_count; passed < high;) {
            const int64_t middle = passed + (high - passed) / 2;
            if (bounds[middle] <= item)
                passed = middle + 1;
            else
                high = middle;
        }
        segments[item] = passed == 0 || passed == bound_count ? LEFT_OUT : passed;
    }
}

static __global__ void rank_bounds(BY_VALUE Marks marks, const int64_t *bounds, int64_t count,
                                   int64_t capacity, Output offsets) {
    for (int64_t i = thread_index(); i < count; i += thread_count())
        store_number(offsets, i, min_i64(rank_of(&marks, bounds[i]), capacity));
}

void solve_segments(Gpu *gpu, const SegmentsProblem *problem) {
    const int64_t count = problem->x.layout.count;
    const int64_t bound_count = problem->offsets.layout.count;
    const bool checks = problem->capacity == OPEN_LENGTH;
    const Faults faults =
        checks ? watch_for_faults(gpu, &problem->offsets, "give `size`") : Faults{};
    int64_t *bounds = take<int64_t>(gpu, bound_count);
    launch(gpu, clamp_offsets, bound_count, problem->offsets, count, bounds, faults.outcome);
    scan(gpu, RUNNING_MAXIMUM, bounds, bound_count);
    int64_t *segments = take<int64_t>(gpu, count);
    launch(gpu, find_segments, count, bounds, bound_count, count, segments);

    const Items items = items_of_view(&problem->x, segments);
    Groups groups = mark_groups(gpu, link_equal_items(gpu, &items), count);
    const Wanted wanted = {false,   problem->capacity, problem->fill,    problem->values,
                           nullptr, problem->counts,   problem->inverse, problem->total};
    const int64_t length =
        report_groups(gpu, &wanted, &items.slices, &groups, count, checks ? &faults : nullptr);
    if (problem->new_offsets)
        launch(gpu, rank_bounds, bound_count, groups.marks, bounds, bound_count, length,
               output_of(problem->new_offsets));
}

static __global__ void number_rows(Divider length, int64_t count, int64_t *rows) {
    for (int64_t item = thread_index(); item < count; item += thread_count())
        rows[item] = divide(item, &length).quotient;
}

static __global__ void write_padded_rows(BY_VALUE PaddedProblem problem, BY_VALUE Groups groups,
                                         const int64_t *rows, const int64_t *starts, Output values,
                                         Output inverse) {
    for (int64_t item = thread_index(); item < groups.marks.count; item += thread_count()) {
        const int64_t row = rows[item];
        store_number(inverse, item, group_of(&groups, item) - starts[row]);
        const int64_t group = starts[row] + (item - row * problem.length);
        uint64_t bits = problem.pad.word[0];
        if (group < starts[row + 1]) {
            bits = load_element(&problem.x, groups.firsts[group]);
            bits = problem.x.element.kind == KIND_BOOL ? bits != 0 : bits;
        } else if (problem.has_row_pads) {
            bits = load_element(&problem.row_pads, row);
        }
        store_number(values, item, (int64_t)bits);
    }
}

void solve_padded(Gpu *gpu, const PaddedProblem *problem) {
    const int64_t count = problem->rows * problem->length;
    int64_t *rows = take<int64_t>(gpu, count);
    launch(gpu, number_rows, count, divider_for(problem->length), count, rows);
    const Items items = items_of_view(&problem->x, rows);
    Groups groups = mark_groups(gpu, link_equal_items(gpu, &items), count);
    list_groups(gpu, &groups, count);
    number_groups(gpu, &groups);
    int64_t *starts = take<int64_t>(gpu, problem->rows + 1);
    if (!is_live(gpu))
        return;
    split_marks(gpu, &groups.marks, problem->rows, problem->length, starts,
                output_of(problem->total));
    launch(gpu, write_padded_rows, count, *problem, groups, rows, starts,
           output_of(problem->values), output_of(problem->inverse));
}

} // namespace tsf

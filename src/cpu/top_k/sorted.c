/* For a k that takes whole lines, as sort's does. Workers take lines, or share each of a few long
 * ones. */
#include "cpu/segment/lists.h"
#include "cpu/segment/ranges.h"
#include "cpu/sort/keys.h"
#include "cpu/top_k/values.h"

enum { LINES_PER_WORKER = 4, ELEMENTS_PER_COUNTER = 4 };

typedef struct Sorting {
    const TopKProblem *problem;
    const Kernels *kernels;
    bool has_positions;
    int width;       /* of a word */
    Column in_place; /* the result in which the words are sorted, if one suits them */
    char *memory;    /* for each worker that sorts alone, or for all that share */
} Sorting;

static Sorting plan_sorting(const Call *call, const TopKProblem *problem) {
    const Element element = problem->x.element;
    /* A bool's key does not tell which nonzero byte it was. */
    const bool has_positions = problem->indices || element.kind == KIND_BOOL;
    const int width = has_positions ? 8 : rank_key_width(element);
    const Column result = column_of(has_positions ? problem->indices : problem->values);
    const bool suits = result.width == width && problem->x.inner.count == 1;
    return (Sorting){problem, kernels_of(call), has_positions, width,
                     .in_place = suits ? result : (Column){NULL, 0}};
}

/* The spare words, and then the words themselves unless they are sorted in place. */
static int bytes_per_element(const Sorting *sorting) {
    return 2 * sorting->width - sorting->in_place.width;
}

static bool may_count(const TopKProblem *problem) {
    return is_integer(problem->x.element) && problem->smallest && !problem->values &&
           problem->k > BLOCK;
}

static int64_t counting_scratch(const Call *call, int64_t length) {
    return tsf_scratch_size(length / ELEMENTS_PER_COUNTER + 1, sizeof(int64_t)) +
           tsf_partition_ids_scratch(call, length);
}

int64_t tsf_top_k_sorted_scratch(const Call *call, const TopKProblem *problem) {
    const Sorting sorting = plan_sorting(call, problem);
    const int bytes = bytes_per_element(&sorting);
    const int64_t length = line_count(problem) > 0 ? problem->k : 0;
    const int64_t alone = min_i64(line_count(problem), call->threads) * length;
    const int64_t shared = tsf_scratch_size(length, bytes) + tsf_sort_scratch(call, length);
    return max_i64(max_i64(tsf_scratch_size(alone, bytes), shared),
                   may_count(problem) ? counting_scratch(call, length) : 0);
}

/* The positions of one line's labels or ids are their groups' order, which counting finds. */
static tsf_status try_counting(Call *call, const TopKProblem *problem, bool *is_done) {
    const View x = {problem->x.data, problem->x.element, problem->x.along};
    const Keys keys = keys_of(call, &x, false);
    const uint64_t zero = element_key(x.element, 0);
    KeyRange range = {0};
    for (int pass = 0; pass < 2; pass++) {
        range = pass == 0 ? tsf_keys_sampled_range(&keys) : tsf_keys_range(call, &keys);
        if (range.low < zero || range.high - zero >= (uint64_t)keys.count / ELEMENTS_PER_COUNTER)
            return TSF_OK;
    }
    const int64_t groups = (int64_t)(range.high - zero) + 1;
    const Column order = column_of(problem->indices);
    Column offsets;
    TSF_TRY(take_column(call, groups + 1, order.width, &offsets));
    TSF_TRY(tsf_group_ids(call, &x, groups, true, order, offsets));
    /* Some are skipped only if another thread has changed them. */
    tsf_fill_column(call, order, column_get(offsets, groups), keys.count, ZERO_FILL);
    *is_done = true;
    return TSF_OK;
}

static void write_positions(void *argument, Task task) {
    const LineSort *job = argument;
    for (int64_t begin = task.begin; begin < task.end; begin += BLOCK)
        tsf_top_k_write(job->problem, &job->line, 1,
                        (Ranks){job->sort.words + begin * 8, 1, position_bits_for(job->sort.count),
                                begin, block_length(begin, task.end)});
}

static tsf_status sort_with_positions(LineSort *job) {
    const Keys keys = {job->sort.kernels, &job->x, 0, job->sort.count, false};
    const DigitSource source = tsf_keys_digits(job->shared, &keys, !job->problem->smallest);
    TSF_TRY(tsf_order_positions(job->shared, &source, job->sort));
    cover_line(job, write_positions);
    return TSF_OK;
}

static tsf_status sort_lines(Call *shared, const Sorting *sorting, Task task) {
    const TopKProblem *problem = sorting->problem;
    const int64_t length = problem->k;
    char *spare = sorting->memory + task.worker * length * bytes_per_element(sorting);
    LineSort job = {problem, shared, .x = {NULL, problem->x.element, problem->x.along},
                    .sort = {sorting->kernels, spare + length * sorting->width, spare, length,
                             sorting->width, length}};
    if (!sorting->has_positions && length * sorting->width <= sorting->kernels->sort->few_bytes) {
        tsf_sort_short_values(job, task.begin, task.end);
        return TSF_OK;
    }
    for (int64_t line = task.begin; line < task.end; line++) {
        start_line(&job, line_at(problem, line));
        if (sorting->in_place.data)
            job.sort.words = column_from(sorting->in_place, job.line.out).data;
        TSF_TRY(sorting->has_positions ? sort_with_positions(&job) : tsf_sort_values(&job));
    }
    return TSF_OK;
}

/* Only sharing a line takes scratch, and so can fail. */
static void sort_alone(void *sorting, Task task) {
    (void)sort_lines(NULL, sorting, task);
}

tsf_status tsf_top_k_sorted(Call *call, const TopKProblem *problem, int workers) {
    const int64_t lines = line_count(problem);
    const int64_t length = problem->k;
    bool is_done = false;
    if (lines == 1 && may_count(problem))
        TSF_TRY(try_counting(call, problem, &is_done));
    if (is_done)
        return TSF_OK;
    const bool shares = length > CHUNK && lines < (int64_t)LINES_PER_WORKER * workers;
    const int alone = shares ? 1 : (int)min_i64(workers, lines);
    Sorting sorting = plan_sorting(call, problem);
    TRY_TAKE(call, sorting.memory, alone * length, bytes_per_element(&sorting));
    if (shares)
        return sort_lines(call, &sorting, (Task){0, lines, 0});
    tsf_parallel(call, alone, lines, 1, sort_alone, &sorting);
    return TSF_OK;
}

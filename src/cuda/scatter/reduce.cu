/* Scatter with a reduction. A stable sort by cell puts each cell's slots in one run, in input
 * order, and one thread folds each column of a run. Sums whose order cannot matter, or may be
 * ignored, use atomics instead. */
#include "cuda/primitives.cuh"
#include "cuda/scatter/scatter.cuh"
#include "cuda/scatter/terms.cuh"
#include "cuda/select/marks.cuh"

namespace tsf {

/* Loads that a thread starts before it uses the first. */
constexpr int IN_FLIGHT = 8;

/* A run this long would leave its few threads waiting for memory, so a block loads for them. */
constexpr int64_t LONG_RUN = 256;

/* A block takes few columns of a long run, so that one run spreads over many blocks. Eight floats
 * still fill a 32-byte memory sector. */
constexpr int MOST_BLOCK_COLUMNS = 8;

struct Folding {
    Scattering job;
    bool include_base;
    bool is_mean;
    Divider columns;
    const uint64_t *cells; /* sorted, with those of skipped slots last */
    const int64_t *slots;
    const int64_t *run_starts;
    const int64_t *run_count;
    int64_t *long_runs; /* in any order */
    Word *long_run_count;
};

struct Run {
    int64_t cell;
    int64_t begin;
    int64_t end;
};

ON_DEVICE Run run_at(const Folding *fold, int64_t index) {
    const int64_t begin = fold->run_starts[index];
    const bool is_last = index + 1 == *fold->run_count;
    return {(int64_t)fold->cells[begin], begin,
            is_last ? fold->job.places.slots : fold->run_starts[index + 1]};
}

/* The updates at sorted places begin, begin + step, ..., as far as they are before `end`. */
ON_DEVICE void load_updates(const Folding *fold, int64_t begin, int step, int64_t end,
                            int64_t column, uint64_t bits[IN_FLIGHT]) {
    int64_t slots[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
        slots[i] = begin + i * step < end ? fold->slots[begin + i * step] : -1;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
        bits[i] = slots[i] < 0 ? 0
                               : load_bits(update_address(&fold->job, slots[i], column),
                                           fold->job.updates.element.width);
}

/* The old value, or else the first update. */
ON_DEVICE uint64_t first_term(Operation operation, const Folding *fold, Run run, int64_t column) {
    const Element element = fold->job.updates.element;
    const char *address = fold->include_base
                              ? target_address(&fold->job, run.cell, column)
                              : update_address(&fold->job, fold->slots[run.begin], column);
    return term_of(operation, element, load_bits(address, element.width));
}

ON_DEVICE int64_t second_term_place(const Folding *fold, Run run) {
    return run.begin + !fold->include_base;
}

ON_DEVICE void store_result(Operation operation, const Folding *fold, Run run, int64_t column,
                            uint64_t result) {
    const Element element = fold->job.updates.element;
    if (fold->is_mean)
        result = mean_of(operation, result, run.end - run.begin + fold->include_base);
    store_bits(target_address(&fold->job, run.cell, column), element.width,
               bits_of(operation, element, result));
}

/* Also lists the long runs. */
template <Operation OPERATION> static __global__ void fold_short_runs(BY_VALUE Folding fold) {
    const Element element = fold.job.updates.element;
    const int64_t count = *fold.run_count * fold.columns.divisor;
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        const Division place = divide(i, &fold.columns);
        const int64_t column = place.remainder;
        const Run run = run_at(&fold, place.quotient);
        if (run.cell < 0)
            continue;
        if (run.end - run.begin >= LONG_RUN) {
            if (column == 0)
                fold.long_runs[atomicAdd(fold.long_run_count, Word{1})] = place.quotient;
            continue;
        }
        uint64_t result = first_term(OPERATION, &fold, run, column);
        for (int64_t next = second_term_place(&fold, run); next < run.end; next += IN_FLIGHT) {
            uint64_t bits[IN_FLIGHT];
            load_updates(&fold, next, 1, run.end, column, bits);
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                if (next + k < run.end)
                    result =
                        combine(OPERATION, element, result, term_of(OPERATION, element, bits[k]));
            }
        }
        store_result(OPERATION, &fold, run, column, result);
    }
}

/* The block stages `width` columns of a run in shared memory, row after row, and its first `width`
 * threads fold them while the next rows load. `width` divides BLOCK. */
template <Operation OPERATION>
ON_DEVICE void fold_columns(const Folding *fold, Run run, int64_t first_column, int width) {
    __shared__ uint64_t staged[IN_FLIGHT * BLOCK];
    const Element element = fold->job.updates.element;
    const auto thread = (int)threadIdx.x;
    const int step = BLOCK / width;
    const int rows = IN_FLIGHT * step;
    const int64_t column = first_column + thread % width;
    const bool has_column = column < fold->columns.divisor;
    const bool folds = has_column && thread < width;
    const int64_t load_end = has_column ? run.end : 0;

    uint64_t result = folds ? first_term(OPERATION, fold, run, column) : 0;
    uint64_t bits[IN_FLIGHT];
    int64_t next = second_term_place(fold, run);
    load_updates(fold, next + thread / width, step, load_end, column, bits);
    for (; next < run.end; next += rows) {
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            staged[k * BLOCK + thread] = term_of(OPERATION, element, bits[k]);
        __syncthreads();
        load_updates(fold, next + rows + thread / width, step, load_end, column, bits);
        const int staged_rows = folds ? (int)min_i64(rows, run.end - next) : 0;
#pragma unroll 8
        for (int row = 0; row < staged_rows; row++)
            result = combine(OPERATION, element, result, staged[row * width + thread]);
        __syncthreads();
    }
    if (folds)
        store_result(OPERATION, fold, run, column, result);
}

template <Operation OPERATION>
static __global__ void fold_long_runs(BY_VALUE Folding fold, int width, Divider parts_per_run) {
    const int64_t count = (int64_t)*fold.long_run_count * parts_per_run.divisor;
    for (int64_t i = blockIdx.x; i < count; i += gridDim.x) {
        const Division part = divide(i, &parts_per_run);
        fold_columns<OPERATION>(&fold, run_at(&fold, fold.long_runs[part.quotient]),
                                part.remainder * width, width);
    }
}

template <Operation OPERATION> static void fold_runs(Gpu *gpu, const Folding *fold) {
    const int64_t slots = fold->job.places.slots;
    const int64_t columns = fold->columns.divisor;
    launch(gpu, fold_short_runs<OPERATION>, slots * columns, *fold);
    const int width = 1 << bit_length((uint64_t)min_i64(columns, MOST_BLOCK_COLUMNS) - 1);
    const int64_t parts = divide_up(columns, width);
    launch(gpu, fold_long_runs<OPERATION>, slots / LONG_RUN * parts * BLOCK, *fold, width,
           divider_for(parts));
}

/* In the order of Operation. */
static void (*const FOLD_RUNS[])(Gpu *, const Folding *) = {
    fold_runs<ADD_FLOAT>,   fold_runs<MUL_FLOAT>,   fold_runs<ADD_DOUBLE>, fold_runs<MUL_DOUBLE>,
    fold_runs<ADD_INTEGER>, fold_runs<MUL_INTEGER>, fold_runs<LEAST>,      fold_runs<MOST>};

static __global__ void list_cells(BY_VALUE Scattering job, uint64_t *cells, int64_t *slots) {
    for (int64_t slot = thread_index(); slot < job.places.slots; slot += thread_count()) {
        cells[slot] = (uint64_t)cell_of(&job, slot);
        slots[slot] = slot;
    }
}

/* How many low bits all cells share, as when they are rows of 128 elements. */
static int shared_low_bits(const Places *places) {
    uint64_t steps = 0;
    for (int axis = 0; axis < places->depth; axis++)
        steps |= (uint64_t)places->step[axis];
    for (int axis = 0; axis < places->origin.rank; axis++)
        steps |= places->origin.shape[axis] > 1 ? (uint64_t)places->origin.stride[axis] : 0;
    return steps != 0 ? __builtin_ctzll(steps) : 0;
}

static Pairs sort_by_cell(Gpu *gpu, const Scattering *job, int64_t span) {
    const int64_t slots = job->places.slots;
    Pairs pairs = take_pairs(gpu, take<int64_t>(gpu, slots), slots);
    launch(gpu, list_cells, slots, *job, pairs.keys, pairs.values);
    /* Only the bits that can differ, with room above every cell for the ones of a skipped slot. */
    const int begin_bit = shared_low_bits(&job->places);
    sort_pairs(gpu, &pairs, begin_bit, bit_length((uint64_t)span + (UINT64_C(1) << begin_bit)));
    return pairs;
}

struct RunStarts {
    const uint64_t *cells;
};

ON_DEVICE bool passes(const RunStarts *test, int64_t place) {
    return place == 0 || test->cells[place] != test->cells[place - 1];
}

static void reduce_in_order(Gpu *gpu, const ScatterProblem *problem, Scattering *job) {
    const int64_t slots = job->places.slots;
    const Pairs pairs = sort_by_cell(gpu, job, problem->span);
    const Marks starts = mark_where(gpu, slots, RunStarts{pairs.keys});
    list_marks(gpu, &starts, pairs.spare_values, slots);
    int64_t *long_runs = take<int64_t>(gpu, slots / LONG_RUN);
    Word *long_run_count = take_filled<Word>(gpu, 1, 0);
    if (!start_target(gpu, problem, job))
        return;
    const Folding fold = {*job,
                          problem->include_base,
                          problem->reduce == TSF_REDUCE_MEAN,
                          divider_for(job->places.slice.count),
                          pairs.keys,
                          pairs.values,
                          pairs.spare_values,
                          total_of(&starts),
                          long_runs,
                          long_run_count};
    FOLD_RUNS[operation_for(problem->reduce, job->updates.element)](gpu, &fold);
}

static __global__ void add_atomically(BY_VALUE Scattering job, Divider columns) {
    const Element element = job.updates.element;
    for (int64_t i = thread_index(); i < job.updates.layout.count; i += thread_count()) {
        const Division place = divide(i, &columns);
        const int64_t cell = cell_of(&job, place.quotient);
        if (cell < 0)
            continue;
        char *sum = target_address(&job, cell, place.remainder);
        const uint64_t term = load_element(&job.updates, i);
        if (is_float(element) && element.width == 4)
            atomicAdd((float *)sum, as_float(term));
        else if (is_float(element))
            atomicAdd((double *)sum, as_double(term));
        else if (element.width == 4)
            atomicAdd((unsigned *)sum, (unsigned)term);
        else
            atomicAdd((Word *)sum, Word{term});
    }
}

/* Atomics need an aligned target. Planning has none yet, and so reserves scratch for sorting. */
static bool can_add_atomically(const Gpu *gpu, const ScatterProblem *problem) {
    const Element element = problem->updates.element;
    if (problem->reduce != TSF_REDUCE_ADD || !problem->include_base || element.width < 4 ||
        !(is_integer(element) || problem->any_order) || !is_live(gpu))
        return false;
    return is_aligned(problem->result ? problem->result->view.data : problem->base.data,
                      element.width);
}

void reduce_cells(Gpu *gpu, const ScatterProblem *problem, Scattering *job) {
    if (!can_add_atomically(gpu, problem))
        reduce_in_order(gpu, problem, job);
    else if (start_target(gpu, problem, job))
        launch(gpu, add_atomically, job->updates.layout.count, *job,
               divider_for(job->places.slice.count));
}

} // namespace tsf

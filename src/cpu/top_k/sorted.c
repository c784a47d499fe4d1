/* For a k that takes whole lines, as sort's does. Workers take lines, or share each of a few long
 * ones. If only the values are wanted, their keys are sorted with no positions, and turned back. */
#include "cpu/sort/keys.h"
#include "cpu/top_k/top_k.h"

enum { LINES_PER_WORKER = 4 };

typedef struct Sorting {
    const TopKProblem *problem;
    Call *call;  /* for a worker that sorts alone, only to read */
    int workers; /* that share a line */
    bool has_positions;
    int width;       /* of a word */
    Column in_place; /* the result in which the words are sorted, if one suits them */
    char *memory;    /* for each worker that sorts alone, or for all that share */
} Sorting;

typedef struct LineSort {
    const Sorting *sorting;
    Line line;
    View x;
    WordSort sort;
    int position_bits;
} LineSort;

static Sorting plan_sorting(const TopKProblem *problem) {
    const Element element = problem->x.element;
    /* A bool's key does not tell which nonzero byte it was. */
    const bool has_positions = problem->indices || element.kind == KIND_BOOL;
    const int width = has_positions ? 8 : rank_key_width(element);
    const Column result = column_of(has_positions ? problem->indices : problem->values);
    const bool suits = result.width == width && problem->x.inner.count == 1;
    return (Sorting){problem, .has_positions = has_positions, .width = width,
                     .in_place = suits ? result : (Column){NULL, 0}};
}

/* The spare words, and then the words themselves unless they are sorted in place. */
static int bytes_per_element(const Sorting *sorting) {
    return 2 * sorting->width - sorting->in_place.width;
}

int64_t tsf_top_k_sorted_scratch(const Call *call, const TopKProblem *problem) {
    const Sorting sorting = plan_sorting(problem);
    const int bytes = bytes_per_element(&sorting);
    const int64_t length = line_count(problem) > 0 ? problem->k : 0;
    return max_i64(tsf_scratch_size(min_i64(line_count(problem), call->threads) * length, bytes),
                   tsf_scratch_size(length, bytes) + tsf_sort_scratch(call, length));
}

static void read_keys(const void *owner, int64_t begin, int count, void *out) {
    const LineSort *job = owner;
    uint64_t buffer[BLOCK];
    job->sort.kernels->sort->rank_keys(read_view(&job->x, begin, count, buffer), job->x.element,
                                       job->sorting->problem->smallest, count, out);
}

static char *value_at(const LineSort *job, int64_t rank) {
    const TopKProblem *problem = job->sorting->problem;
    return column_from(column_of(problem->values), job->line.out + rank * problem->x.inner.count)
        .data;
}

TSF_INLINE void subtract_keys(int width, uint64_t from, const char *restrict keys, int64_t count,
                              char *restrict out) {
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * width, width, from - load_bits(keys + i * width, width));
}

static void write_values(void *argument, Step block) {
    const LineSort *job = argument;
    const TopKProblem *problem = job->sorting->problem;
    const Element element = job->x.element;
    const int width = job->sort.width;
    const char *words = job->sort.words + block.begin * width;
    _Alignas(CACHE_LINE_BYTES) char keys[BLOCK * sizeof(uint64_t)];
    _Alignas(CACHE_LINE_BYTES) char values[BLOCK * sizeof(uint64_t)];
    /* This undoes rank_key's reversal, in which NaT stays last. */
    const uint64_t top = all_ones(element.width) - (element.kind == KIND_TIME);
    if (problem->smallest)
        memcpy(keys, words, (size_t)block.count * (size_t)width);
    else
        WITH_INDEX_WIDTH(width, subtract_keys, top, words, block.count, keys);
    const int64_t stride = problem->x.inner.count;
    char *out = value_at(job, block.begin);
    job->sort.kernels->elements(keys, width, element, block.count, stride == 1 ? out : values);
    if (stride != 1)
        tsf_spread(values, element.width, block.count, stride, out);
}

/* Copies the elements that pass a test, in their order, to ranks [rank, end). */
static void copy_equals(const LineSort *job, RangeTest test, int64_t rank, int64_t end) {
    const Kernels *kernels = job->sort.kernels;
    const int width = job->x.element.width;
    for (int64_t begin = 0; rank < end && begin < job->sort.count; begin += BLOCK) {
        const int count = block_length(begin, job->sort.count);
        uint64_t buffer[BLOCK];
        uint64_t equals[BLOCK];
        uint64_t bits[BLOCK_WORDS];
        const char *elements = read_view(&job->x, begin, count, buffer);
        const int passed = kernels->test(elements, width, count, &test, bits);
        kernels->compress(elements, width, bits, passed, (char *)equals);
        tsf_spread((const char *)equals, width, min_i64(passed, end - rank),
                   job->sorting->problem->x.inner.count, value_at(job, rank));
        rank += passed;
    }
}

/* A key has lost a zero's sign and a NaN's payload, so those elements are copied from the input. */
static void write_floats(LineSort *job) {
    const Element element = job->x.element;
    const WordSort sort = job->sort;
    const uint64_t ones = all_ones(element.width);
    const uint64_t infinity = infinity_bits(element);
    const uint64_t zero = rank_key(element, job->sorting->problem->smallest, 0);
    const int64_t zeros = tsf_count_below(sort, zero);
    const bool has_zeros = zeros < sort.count && word_at(sort.width, sort.words, zeros) == zero;
    const bool has_nans = word_at(sort.width, sort.words, sort.count - 1) == ones;
    const int64_t zeros_end = has_zeros ? tsf_count_below(sort, zero + 1) : zeros;
    const int64_t nans = has_nans ? tsf_count_below(sort, ones) : sort.count;
    tsf_for_each(job->sorting->call, job->sorting->workers, sort.count, BLOCK, write_values, job);
    copy_equals(job, (RangeTest){ones >> 1, ones, 1, false}, zeros, zeros_end);
    copy_equals(job, (RangeTest){ones >> 1, ones - infinity, 2 * infinity + 1, true}, nans,
                sort.count);
}

static void write_positions(void *argument, Step block) {
    const LineSort *job = argument;
    tsf_top_k_write(job->sorting->problem, &job->line, 1,
                    (Ranks){job->sort.words + block.begin * 8, 1, job->position_bits, block.begin,
                            block.count});
}

/* `shared` is the call whose workers share the line, or null. */
static tsf_status sort_line(Call *shared, LineSort *job) {
    const Sorting *sorting = job->sorting;
    if (sorting->has_positions) {
        const Keys keys = {job->sort.kernels, &job->x, 0, job->sort.count, false};
        const DigitSource source = tsf_keys_digits(shared, &keys, !sorting->problem->smallest);
        TSF_TRY(tsf_order_positions(shared, &source, job->sort));
    } else if (shared) {
        TSF_TRY(tsf_sort_in_parallel(shared, job->sort, (WordSource){read_keys, job}));
    } else {
        tsf_sort_serially(job->sort, (WordSource){read_keys, job});
    }
    if (!sorting->has_positions && is_float(job->x.element))
        write_floats(job);
    else
        tsf_for_each(sorting->call, sorting->workers, job->sort.count, BLOCK,
                     sorting->has_positions ? write_positions : write_values, job);
    return TSF_OK;
}

static tsf_status sort_lines(Call *shared, const Sorting *sorting, Task task) {
    const TopKProblem *problem = sorting->problem;
    const int64_t length = problem->k;
    char *spare = sorting->memory + task.worker * length * bytes_per_element(sorting);
    LineSort job = {sorting, .x = {NULL, problem->x.element, problem->x.along},
                    .sort = {kernels_of(sorting->call), spare + length * sorting->width, spare,
                             length, sorting->width, length},
                    .position_bits = position_bits_for(length)};
    for (int64_t line = task.begin; line < task.end; line++) {
        job.line = line_at(problem, line);
        job.x.data = (char *)job.line.data;
        if (sorting->in_place.data)
            job.sort.words = column_from(sorting->in_place, job.line.out).data;
        TSF_TRY(sort_line(shared, &job));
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
    const bool shares = length > CHUNK && lines < (int64_t)LINES_PER_WORKER * workers;
    const int alone = shares ? 1 : (int)min_i64(workers, lines);
    Sorting sorting = plan_sorting(problem);
    sorting.call = call;
    sorting.workers = shares ? tsf_workers(call, length, LIGHT_ITEM_GRAIN) : 1;
    TRY_TAKE(call, sorting.memory, alone * length, bytes_per_element(&sorting));
    if (shares)
        return sort_lines(call, &sorting, (Task){0, lines, 0});
    tsf_parallel(call, alone, lines, 1, sort_alone, &sorting);
    return TSF_OK;
}

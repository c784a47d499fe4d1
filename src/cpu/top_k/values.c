/* Keys are sorted with no positions, and turned back into elements. A key has lost a zero's sign
 * and a NaN's payload, so those elements are then copied from the input. */
#include "cpu/top_k/values.h"

static void read_keys(const void *owner, int64_t begin, int count, void *out) {
    const LineSort *job = owner;
    uint64_t buffer[BLOCK];
    job->sort.kernels->sort->rank_keys(read_view(&job->x, begin, count, buffer), job->x.element,
                                       job->problem->smallest, count, out);
}

static void write_elements(const LineSort *job, const char *elements, int64_t rank, int64_t count) {
    const int64_t stride = job->problem->x.inner.count;
    const Column out = column_from(column_of(job->problem->values), job->line.out + rank * stride);
    TSF_ASSUME(out.data);
    if (stride == 1)
        memcpy(out.data, elements, (size_t)(count * out.width));
    else
        tsf_spread(elements, out.width, count, stride, out.data);
}

TSF_INLINE void subtract_keys(int width, uint64_t from, char *keys, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        store_bits(keys + i * width, width, from - load_bits(keys + i * width, width));
}

/* Overwrites the keys. */
static void decode(const LineSort *job, char *keys, int count, char *elements) {
    const Element element = job->x.element;
    /* This undoes rank_key's reversal, in which NaT stays last. */
    const uint64_t top = all_ones(element.width) - (element.kind == KIND_TIME);
    if (!job->problem->smallest)
        WITH_INDEX_WIDTH(job->sort.width, subtract_keys, top, keys, count);
    job->sort.kernels->elements(keys, job->sort.width, element, count, elements);
}

static void write_decoded(void *argument, Task task) {
    const LineSort *job = argument;
    _Alignas(CACHE_LINE_BYTES) char elements[BLOCK * sizeof(uint64_t)];
    for (int64_t begin = task.begin; begin < task.end; begin += BLOCK) {
        const int count = block_length(begin, task.end);
        decode(job, job->sort.words + begin * job->sort.width, count, elements);
        write_elements(job, elements, begin, count);
    }
}

/* The ranks of a sorted line's zeros, and where its NaNs start. */
typedef struct Lost {
    Run zeros;
    int64_t nans;
} Lost;

static Lost find_lost(const LineSort *job, bool may_lose_signs) {
    const WordSort *sort = &job->sort;
    const uint64_t nan_key = all_ones(job->x.element.width);
    const uint64_t zero_key = sign_bit(job->x.element.width) - !job->problem->smallest;
    Lost lost = {.nans = sort->count};
    if (!is_float(job->x.element))
        return lost;
    if (may_lose_signs)
        lost.zeros = (Run){tsf_count_below(*sort, zero_key), tsf_count_below(*sort, zero_key + 1)};
    if (word_at(sort->width, sort->words, sort->count - 1) == nan_key)
        lost.nans = tsf_count_below(*sort, nan_key);
    return lost;
}

/* Copies the elements that pass a test, in their order, to some ranks. */
static void copy_passing(const LineSort *job, RangeTest test, Run ranks) {
    const Kernels *kernels = job->sort.kernels;
    const int width = job->x.element.width;
    for (int64_t begin = 0; ranks.begin < ranks.end && begin < job->sort.count; begin += BLOCK) {
        const int count = block_length(begin, job->sort.count);
        uint64_t buffer[BLOCK];
        uint64_t passing[BLOCK];
        uint64_t bits[BLOCK_WORDS];
        const char *elements = read_view(&job->x, begin, count, buffer);
        const int passed = kernels->test(elements, width, count, &test, bits);
        kernels->compress(elements, width, bits, passed, (char *)passing);
        write_elements(job, (const char *)passing, ranks.begin,
                       min_i64(passed, ranks.end - ranks.begin));
        ranks.begin += passed;
    }
}

static void restore_lost(const LineSort *job, Lost lost) {
    const uint64_t ones = all_ones(job->x.element.width);
    const uint64_t infinity = infinity_bits(job->x.element);
    if (lost.zeros.begin < lost.zeros.end)
        copy_passing(job, (RangeTest){ones >> 1, ones, 1, false}, lost.zeros);
    if (lost.nans < job->sort.count)
        copy_passing(job, (RangeTest){ones >> 1, ones - infinity, 2 * infinity + 1, true},
                     (Run){lost.nans, job->sort.count});
}

tsf_status tsf_sort_values(LineSort *job) {
    if (job->shared)
        TSF_TRY(tsf_sort_in_parallel(job->shared, job->sort, (WordSource){read_keys, job}));
    else
        tsf_sort_serially(job->sort, (WordSource){read_keys, job});
    const Lost lost = find_lost(job, true);
    cover_line(job, write_decoded);
    restore_lost(job, lost);
    return TSF_OK;
}

/* Several lines take each step together, so that none waits for what it has just stored. Each has a
 * slot as long as its network, padded with the last key. */
void tsf_sort_short_values(LineSort job, int64_t begin, int64_t end) {
    enum { BATCH_BYTES = 8192 };
    const Kernels *kernels = job.sort.kernels;
    const int length = (int)job.sort.count;
    const int64_t width = job.sort.width;
    const int slot = 1 << bit_length((uint64_t)length - 1);
    const int64_t most = min_i64(LINE_GROUP, BATCH_BYTES / (slot * width));
    const Slices *x = &job.problem->x;
    const bool are_packed = layout_is_contiguous(&x->along) && x->inner.count == 1 &&
                            x->outer.rank == 1 && x->outer.stride[0] == length;
    const RangeTest is_minus_zero = {.low = sign_bit(x->element.width)};
    for (; begin < end; begin += most) {
        const int count = (int)min_i64(end - begin, most);
        _Alignas(CACHE_LINE_BYTES) char keys[BATCH_BYTES];
        _Alignas(CACHE_LINE_BYTES) char elements[BATCH_BYTES];
        uint64_t bits[BLOCK_WORDS];
        Line lines[LINE_GROUP];
        Lost lost[LINE_GROUP];
        tsf_list_lines(job.problem, begin, count, lines);
        memset(keys, -1, (size_t)(count * width * slot));
        for (int i = 0; i < count; i++) {
            start_line(&job, lines[i]);
            read_keys(&job, 0, length, keys + i * width * slot);
        }
        const bool may_lose_signs =
            is_float(x->element) &&
            (!are_packed ||
             kernels->test(lines[0].data, x->element.width, count * length, &is_minus_zero, bits));
        for (int i = 0; i < count; i++)
            kernels->sort->sort_few(keys + i * width * slot, (int)width, length, slot);
        for (int i = 0; i < count; i++) {
            job.sort.words = keys + i * width * slot;
            lost[i] = find_lost(&job, may_lose_signs);
        }
        decode(&job, keys, count * slot, elements);
        for (int64_t i = 0; i < count; i++) {
            start_line(&job, lines[i]);
            write_elements(&job, elements + i * slot * job.x.element.width, 0, length);
            restore_lost(&job, lost[i]);
        }
    }
}

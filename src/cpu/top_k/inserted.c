/* For a small k. A vector's lanes each take a line, and merge its elements into its best. */
#include "cpu/prefetch.h"
#include "cpu/top_k/top_k.h"

enum { PLACES = BLOCK / LINE_GROUP };

typedef struct Inserting {
    const TopKProblem *problem;
    const Kernels *kernels;
} Inserting;

/* Lays some places of the lines side by side. */
TSF_INLINE void interleave(int width, const Kernels *kernels, const Line *lines, int64_t stride,
                           int64_t begin, int count, char *restrict out) {
    const int64_t row = (int64_t)LINE_GROUP * width;
    bool are_adjacent = true;
    for (int64_t lane = 1; lane < LINE_GROUP; lane++)
        are_adjacent &= lines[lane].data == lines[0].data + lane * width;
    if (are_adjacent) {
        for (int64_t i = 0; i < count; i++) {
            prefetch_row(lines[0].data + (begin + i + POINTS_AHEAD) * stride * width, row);
            memcpy(out + i * row, lines[0].data + (begin + i) * stride * width, (size_t)row);
        }
        return;
    }
    if (stride == 1 && width >= 4 && count * width >= CACHE_LINE_BYTES) {
        const char *starts[LINE_GROUP];
        for (int lane = 0; lane < LINE_GROUP; lane++)
            starts[lane] = lines[lane].data + begin * width;
        kernels->sort->interleave(starts, width, count, out);
        return;
    }
    for (int64_t lane = 0; lane < LINE_GROUP; lane++) {
        const char *from = lines[lane].data + begin * stride * width;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            memcpy(out + i * row + lane * width, from + i * stride * width, (size_t)width);
    }
}

/* Returns false if `place_bits` left too little of the keys: see LineKeys. */
static bool find_best(const Inserting *inserting, const Line *lines, int place_bits, Best *best) {
    const TopKProblem *problem = inserting->problem;
    const SortKernels *kernels = inserting->kernels->sort;
    const Slices *x = &problem->x;
    const int width = x->element.width;
    const int64_t row = (int64_t)LINE_GROUP * rank_key_width(x->element);
    _Alignas(CACHE_LINE_BYTES) char elements[BLOCK * sizeof(uint64_t)];
    _Alignas(CACHE_LINE_BYTES) char keys[BLOCK * sizeof(uint64_t)];
    /* If the lines lie end to end, the next group starts here. */
    const char *next = lines[LINE_GROUP - 1].data + x->along.count * width;
    bool is_certain = true;
    for (int64_t begin = 0; begin < x->along.count; begin += PLACES) {
        const int count = (int)min_i64(x->along.count - begin, PLACES);
        WITH_WIDTH(width, interleave, inserting->kernels, lines, x->along.stride[0], begin, count,
                   elements);
        kernels->rank_keys(elements, x->element, problem->smallest, count * LINE_GROUP, keys);
        memset(keys + count * row, -1, (size_t)((-count & (MAX_BATCH - 1)) * row));
        const char *coming = x->inner.count == 1 ? next + begin * LINE_GROUP * width : keys;
        is_certain = kernels->keep_best(
            &(LineKeys){keys, begin, count, 8 * width, place_bits, coming}, (int)problem->k, best);
    }
    return is_certain;
}

/* Tries the quick, narrow words for as long as they suffice for most groups. */
static void insert_groups(void *job, Task task) {
    enum { MOST_PLACE_BITS = 12, FIRST_TRIES = 3 };
    const Inserting *inserting = job;
    const TopKProblem *problem = inserting->problem;
    const int place_bits = bit_length((uint64_t)(problem->x.along.count - 1) | (MAX_BATCH - 1));
    const bool is_worth_trying =
        problem->x.element.width < 8 && problem->k > 2 && place_bits <= MOST_PLACE_BITS;
    int64_t tries = is_worth_trying ? FIRST_TRIES : 0;
    for (int64_t first = task.begin; first < task.end; first += LINE_GROUP) {
        const int count = (int)min_i64(task.end - first, LINE_GROUP);
        Line lines[LINE_GROUP];
        Best best;
        tsf_list_lines(problem, first, count, lines);
        for (int lane = count; lane < LINE_GROUP; lane++)
            lines[lane] = lines[0];
        if (tries > 0 && find_best(inserting, lines, place_bits, &best)) {
            tries++;
        } else {
            tries -= 2;
            (void)find_best(inserting, lines, 0, &best);
        }
        tsf_top_k_write(
            problem, lines, count,
            (Ranks){(const char *)best.places, LINE_GROUP, PLACE_BITS, 0, (int)problem->k});
    }
}

void tsf_top_k_inserted(Call *call, const TopKProblem *problem, int workers) {
    TSF_ASSUME(problem->k <= MAX_INSERTED && problem->x.along.count < INT64_C(1) << PLACE_BITS);
    tsf_parallel(call, workers, line_count(problem), LINE_GROUP, insert_groups,
                 &(Inserting){problem, kernels_of(call)});
}

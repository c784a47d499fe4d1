/* Gather: copy a slice for each tuple, wherever the tuples' offsets come from. */
#include "cpu/gather/slices.h"

typedef struct Gather {
    /* Lists the offsets of up to TUPLE_BLOCK tuples, and returns whether any is SKIPPED. */
    bool (*find)(const void *source, int64_t begin, int count, int64_t *offsets);
    const void *source;
    const char *data;
    int width;
    const Layout *slice;
    Fill fill;
    const Result *result;
    char *out;
    bool refuses; /* a bad index is an error, and ends the work */
    atomic_bool refused;
} Gather;

/* None of the tuples is skipped. */
static void copy_slices(const Gather *gather, const int64_t *offsets, int count, char *out) {
    tsf_copy_rows((RowList){gather->data, offsets, gather->width}, count, gather->slice,
                  gather->width, 0, gather->slice->count, out);
}

static void pad(const Gather *gather, char *out, int64_t count) {
    const Result *result = gather->result;
    const int64_t width = gather->width;
    if (!result->long_fill) {
        tsf_fill(out, gather->width, count, gather->fill);
        return;
    }
    for (int64_t part = (out - result->view.data) / width % result->parts; count > 0; part = 0) {
        const int64_t taken = min_i64(count, result->parts - part);
        memcpy(out, result->long_fill + part * width, (size_t)(taken * width));
        out += taken * width;
        count -= taken;
    }
}

/* Points each skipped tuple at one that is not, so that all are copied in one tight loop, and then
 * fills the skipped ones. */
static void copy_or_fill_slices(const Gather *gather, int64_t *offsets, int count, char *out) {
    const int64_t length = gather->slice->count;
    int skipped[TUPLE_BLOCK];
    int skipped_count = 0;
    int64_t stand_in = SKIPPED;
    for (int i = 0; i < count; i++) {
        skipped[skipped_count] = i;
        skipped_count += offsets[i] == SKIPPED;
        stand_in = max_i64(stand_in, offsets[i]);
    }
    if (skipped_count == count) {
        pad(gather, out, count * length);
        return;
    }
    for (int i = 0; i < skipped_count; i++)
        offsets[skipped[i]] = stand_in;
    copy_slices(gather, offsets, count, out);
    for (int i = 0; i < skipped_count; i++)
        pad(gather, out + skipped[i] * length * gather->width, length);
}

/* Copies the result's elements [begin, end), which lie in one tuple. */
static void copy_part(Gather *gather, int64_t begin, int64_t end) {
    const int64_t length = gather->slice->count;
    char *out = gather->out + begin * gather->width;
    int64_t offset = 0;
    if (!gather->find(gather->source, begin / length, 1, &offset))
        tsf_copy_strided(gather->data + offset * gather->width, gather->width, gather->slice,
                         begin % length, end - begin, out);
    else if (gather->refuses)
        gather->refused = true;
    else
        pad(gather, out, end - begin);
}

/* Ranges are of elements, so that a few wide slices still divide among the workers. */
static void copy_range(void *job, Task task) {
    Gather *gather = job;
    const int64_t length = gather->slice->count;
    const int64_t whole_begin = divide_up(task.begin, length);
    const int64_t whole_end = task.end / length;
    if (task.begin < whole_begin * length)
        copy_part(gather, task.begin, min_i64(task.end, whole_begin * length));
    int64_t offsets[TUPLE_BLOCK];
    for (int64_t tuple = whole_begin; tuple < whole_end && !gather->refused; tuple += TUPLE_BLOCK) {
        const int count = tuple_block_length(tuple, whole_end);
        char *out = gather->out + tuple * length * gather->width;
        if (!gather->find(gather->source, tuple, count, offsets))
            copy_slices(gather, offsets, count, out);
        else if (gather->refuses)
            gather->refused = true;
        else
            copy_or_fill_slices(gather, offsets, count, out);
    }
    if (whole_begin <= whole_end && whole_end * length < task.end)
        copy_part(gather, whole_end * length, task.end);
}

static void run_gather(Call *call, Gather *gather, int64_t tuples) {
    const int64_t count = tuples * gather->slice->count;
    tsf_parallel(call, slice_workers(call, count * gather->width, tuples), count, CACHE_LINE_BYTES,
                 copy_range, gather);
}

static bool find_indexed(const void *source, int64_t begin, int count, int64_t *offsets) {
    return tsf_tuple_offsets(source, begin, count, offsets);
}

static bool find_flattened(const void *source, int64_t begin, int count, int64_t *offsets) {
    const GatherProblem *problem = source;
    const bool any_skipped = tsf_tuple_offsets(&problem->at, begin, count, offsets);
    for (int i = 0; i < count; i++) {
        if (offsets[i] != SKIPPED)
            offsets[i] = layout_offset(problem->flattened, offsets[i]);
    }
    return any_skipped;
}

static void move_fused(void *job, Task task) {
    Gather *gather = job;
    const FusedMove move = {gather->source, (char *)gather->data, gather->out, gather->width,
                            false};
    if (!gather->refused && !tsf_move_fused(&move, task.begin, task.end))
        gather->refused = true;
}

tsf_status tsf_cpu_gather(Call *call, const GatherProblem *problem) {
    const Addressing *at = &problem->at;
    TSF_TRY(tsf_scratch_declare(call, 0));
    TSF_TRY(tsf_results_obtain(call, 0));
    if (problem->result->view.layout.count == 0)
        return tsf_check_indices(call, at);
    const int width = problem->element.width;
    Gather gather = {.find = problem->flattened ? find_flattened : find_indexed,
                     .source = problem->flattened ? (const void *)problem : at,
                     .data = problem->data,
                     .width = width,
                     .slice = &at->slice,
                     .fill = problem->fill,
                     .result = problem->result,
                     .out = problem->result->view.data,
                     .refuses = !at->skip};
    if (!problem->flattened && tsf_can_fuse(at, width))
        tsf_parallel(call, tsf_workers(call, at->tuples, ITEM_GRAIN), at->tuples, CACHE_LINE_BYTES,
                     move_fused, &gather);
    else
        run_gather(call, &gather, at->tuples);
    if (!gather.refused)
        return TSF_OK;
    TSF_TRY(tsf_check_indices(call, at));
    /* The bad index has gone, so another thread changed it. Gather again, so that the result does
     * not expose its memory's old contents. */
    gather.refuses = false;
    gather.refused = false;
    run_gather(call, &gather, at->tuples);
    return TSF_OK;
}

typedef struct Listed {
    const Slices *items;
    Column positions;
    int64_t count;
    int64_t capacity;
} Listed;

/* The offsets of the items at some of the positions, within one outer element. */
static void list_items(const Listed *listed, int64_t place, int count, int64_t origin,
                       int64_t *offsets) {
    const Layout *along = &listed->items->along;
    const Column positions = listed->positions;
    const int64_t step = along->stride[0];
    if (along->rank == 1) {
        for (int i = 0; i < count; i++)
            offsets[i] = origin + column_get(positions, place + i) * step;
    } else {
        for (int i = 0; i < count; i++)
            offsets[i] = origin + layout_offset(along, column_get(positions, place + i));
    }
}

static bool find_listed(const void *source, int64_t begin, int count, int64_t *offsets) {
    const Listed *listed = source;
    const Layout *outers = &listed->items->outer;
    const int64_t capacity = listed->capacity;
    int64_t outer = begin / capacity;
    int64_t place = begin % capacity;
    /* After one round of the positions, the offsets only move on by a step. */
    const bool repeats = outers->rank == 1 && listed->count >= capacity;
    const int listed_count = repeats ? (int)min_i64(count, capacity) : count;
    bool any_skipped = false;
    for (int done = 0; done < listed_count; outer++, place = 0) {
        const int length = (int)min_i64(listed_count - done, capacity - place);
        const int taken = (int)clamp_i64(listed->count - place, 0, length);
        list_items(listed, place, taken, layout_offset(outers, outer), offsets + done);
        for (int i = taken; i < length; i++)
            offsets[done + i] = SKIPPED;
        any_skipped |= taken < length;
        done += length;
    }
    for (int known = listed_count; known < count; known *= 2) {
        const int64_t shift = known / capacity * outers->stride[0];
        const int length = (int)min_i64(known, count - known);
        for (int i = 0; i < length; i++)
            offsets[known + i] = offsets[i] + shift;
    }
    return any_skipped;
}

void tsf_take_slices(Call *call, const Slices *items, Column positions, int64_t count,
                     int64_t capacity, Fill fill, const Result *result, int64_t start) {
    const Listed listed = {items, positions, count, capacity};
    Gather gather = {.find = find_listed,
                     .source = &listed,
                     .data = items->data,
                     .width = items->element.width,
                     .slice = &items->inner,
                     .fill = fill,
                     .result = result,
                     .out = start > 0 ? result->view.data + start * items->element.width
                                      : result->view.data};
    run_gather(call, &gather, items->outer.count * capacity);
}

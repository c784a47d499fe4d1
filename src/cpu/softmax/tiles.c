#include "cpu/softmax/tiles.h"

#include "cpu/gather/rows.h"
#include "cpu/prefetch.h"
#include "cpu/segment/lists.h"

int64_t tsf_tile_buffer_bytes(int64_t terms, int64_t row_bytes) {
    const int64_t bytes = min_i64(terms, BLOCK) * min_i64(row_bytes, TILE_BYTES);
    return divide_up(min_i64(bytes, TILE_BYTES), CACHE_LINE_BYTES) * CACHE_LINE_BYTES +
           SOFTMAX_SLACK;
}

static char *buffer_of(const SoftmaxTile *tile, int which) {
    const Softmax *softmax = tile->softmax;
    return softmax->buffers + (tile->worker * BUFFER_COUNT + which) * softmax->buffer_bytes;
}

static bool is_dropped(const SoftmaxTile *tile, int i) {
    return tile->terms[i] == tile->softmax->terms;
}

static int length_of(const SoftmaxTile *tile) {
    return (int)(tile->range.end - tile->range.begin);
}

/* Whether the tile is a stretch of whole rows, and so needs no list of terms. */
static bool is_stretch(const SoftmaxTile *tile) {
    return !tile->softmax->order && tile->range.columns == tile->softmax->columns;
}

static void read_order(SoftmaxTile *tile) {
    Softmax *softmax = tile->softmax;
    const int count = length_of(tile);
    tile->has_dropped = tsf_read_list(softmax->kernels, softmax->order, tile->range.begin, NULL,
                                      count, softmax->terms, tile->terms);
    if (tile->has_dropped)
        softmax->has_dropped = true;
    if (!softmax->is_plain)
        return;
    /* Past the last segment, an order that was made here is uninitialised. */
    const int64_t later = softmax->offsets[softmax->problem->segments] - tile->range.end;
    memset(tile->terms + count, 0, PICKS_AHEAD * sizeof *tile->terms);
    if (later >= PICKS_AHEAD)
        (void)tsf_read_list(softmax->kernels, softmax->order, tile->range.end, NULL, PICKS_AHEAD,
                            softmax->terms, tile->terms + count);
}

/* Asks for the scattered rows of every array at once, so that their misses overlap. */
static void prefetch_terms(const SoftmaxTile *tile) {
    const SoftmaxProblem *problem = tile->softmax->problem;
    const int width = problem->x.element.width;
    const int64_t step = tile->softmax->columns * width;
    const int64_t bytes = min_i64(tile->range.columns * width, ROW_HEAD_BYTES);
    for (int i = 0; i < length_of(tile); i++) {
        const int64_t start = tile->terms[i] * step + tile->range.column * width;
        for (int64_t at = start; at < start + bytes; at += CACHE_LINE_BYTES) {
            __builtin_prefetch(problem->x.data + at, 0, 2);
            __builtin_prefetch(problem->result->view.data + at, 0, 2);
            if (has_two_operands(problem->kind))
                __builtin_prefetch(problem->gradient.data + at, 0, 2);
        }
    }
}

/* Where the tile's elements of an operand lie contiguously: in the operand, or else in `buffer`. */
static const char *read_elements(const SoftmaxTile *tile, const Slices *operand, char *buffer) {
    const TileRange range = tile->range;
    const int width = operand->element.width;
    const int count = length_of(tile);
    if (is_stretch(tile)) {
        View all;
        tsf_view_elements(&all, operand);
        return read_view(&all, range.begin * range.columns, count * range.columns, buffer);
    }
    int64_t picks[BLOCK];
    for (int i = 0; tile->has_dropped && i < count; i++)
        picks[i] = is_dropped(tile, i) ? 0 : tile->terms[i];
    tsf_copy_rows(tsf_list_rows(operand, tile->has_dropped ? picks : tile->terms, count, picks),
                  count, &operand->inner, width, range.column, range.columns, buffer);
    const Fill neutral = {{neutral_operand(tile->softmax->problem->kind, operand->element)}};
    for (int i = 0; tile->has_dropped && i < count; i++) {
        if (is_dropped(tile, i))
            tsf_fill(buffer + i * range.columns * width, width, range.columns, neutral);
    }
    return buffer;
}

static const char *copy_terms(const SoftmaxTile *tile, const Slices *operand, int which) {
    const Element element = operand->element;
    const int64_t count = (tile->range.end - tile->range.begin) * tile->range.columns;
    char *terms = buffer_of(tile, which);
    const char *elements =
        read_elements(tile, operand, element.width == 2 ? buffer_of(tile, RESULT_BUFFER) : terms);
    if (element.width == 2)
        tile->softmax->kernels->widen_halves(element.kind, elements, (int)count, terms);
    else if (elements != terms)
        memcpy(terms, elements, (size_t)(count * element.width));
    /* Stale bytes in the spare lanes could be subnormals, which are slow on some processors. */
    memset(terms + count * tile->rows.width, 0, SOFTMAX_SLACK);
    return terms;
}

void tsf_tile_open(SoftmaxTile *tile, TileRange range) {
    Softmax *softmax = tile->softmax;
    const SoftmaxProblem *problem = softmax->problem;
    const int width = softmax->term.width;
    const int64_t pitch = softmax->columns * width;
    const int64_t bytes = range.columns * width;
    SoftmaxRows *rows = &tile->rows;
    tile->range = range;
    tile->has_dropped = false;
    if (softmax->order)
        read_order(tile);
    const bool has_slack =
        pitch % SOFTMAX_SLACK == 0 || (tile->limit - range.end) * pitch >= SOFTMAX_SLACK;
    tile->is_copy = !softmax->is_plain || !has_slack || tile->has_dropped;
    if (!tile->is_copy) {
        const int64_t at = (softmax->order ? 0 : range.begin * pitch) + range.column * width;
        *rows = (SoftmaxRows){problem->kind,
                              width,
                              problem->x.data + at,
                              problem->gradient.data + at,
                              problem->result->view.data + at,
                              pitch,
                              bytes,
                              softmax->order ? tile->terms : NULL};
        return;
    }
    for (int i = 0; !softmax->order && !is_stretch(tile) && i < length_of(tile); i++)
        tile->terms[i] = range.begin + i;
    if (softmax->is_far)
        prefetch_terms(tile);
    *rows = (SoftmaxRows){problem->kind, width, .result = buffer_of(tile, RESULT_BUFFER),
                          .pitch = bytes, .bytes = bytes};
    rows->x = rows->gradient = copy_terms(tile, &problem->x, X_BUFFER);
    if (has_two_operands(problem->kind))
        rows->gradient = copy_terms(tile, &problem->gradient, GRADIENT_BUFFER);
}

TSF_INLINE void scatter_rows(int64_t bytes, const SoftmaxTile *tile, const char *restrict rows,
                             char *restrict out, int64_t step) {
    const int count = length_of(tile);
    const int64_t dropped = tile->softmax->terms;
    for (int i = 0; i < count; i++) {
        if (i + POINTS_AHEAD < count)
            prefetch_row(out + tile->terms[i + POINTS_AHEAD] * step, bytes);
        if (tile->terms[i] != dropped)
            memcpy(out + tile->terms[i] * step, rows + i * bytes, (size_t)bytes);
    }
}

void tsf_tile_store(const SoftmaxTile *tile) {
    if (!tile->is_copy)
        return;
    const Softmax *softmax = tile->softmax;
    const View *result = &softmax->problem->result->view;
    const TileRange range = tile->range;
    const int width = result->element.width;
    const int64_t count = range.end - range.begin;
    const int64_t step = softmax->columns * width;
    const int64_t bytes = range.columns * width;
    char *out = result->data + range.column * width;
    char *elements = tile->rows.result;
    if (width == 2) {
        elements = buffer_of(tile, X_BUFFER);
        softmax->kernels->round_halves(result->element.kind, tile->rows.result,
                                       (int)(count * range.columns), elements);
    }
    if (is_stretch(tile))
        memcpy(out + range.begin * step, elements, (size_t)(count * bytes));
    else if (fits_register(bytes))
        WITH_ANY_WIDTH(bytes, scatter_rows, tile, elements, out, step);
    else if (bytes == 2 * VECTOR_BYTES)
        scatter_rows(2 * VECTOR_BYTES, tile, elements, out, step);
    else
        scatter_rows(bytes, tile, elements, out, step);
}

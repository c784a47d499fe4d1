/* Hands terms to the kernel. It reads rows, int64 indices and weights where they lie. Whatever has
 * another type or layout is first staged in a buffer, a batch at a time. */
#include "cpu/gather/rows.h"
#include "cpu/segment/planes.h"

enum {
    /* A wide row is read a strip at a time, so a batch's rows should stay in the cache. */
    BATCH_BYTES = 1 << 18,
    /* So much stays in the second-level cache, whose delay the core hides by itself. */
    UNFETCHED_BYTES = 1 << 18,
    /* So much stays in the last cache. */
    CACHED_BYTES = 4 << 20,
    STAGED_BYTES = BLOCK * sizeof(uint64_t)
};

static int64_t heads_of(const Fold *fold, const Tally *tally) {
    return divide_up(tally->columns, fold->head_columns);
}

/* The data's columns in a tally. */
static int length_of(const Fold *fold, const Tally *tally) {
    return tally->columns / plane_count(fold->planes);
}

static bool converts(const Fold *fold) {
    return !same_element(fold->rows->matrix.element, fold->element);
}

/* The kernel widens and weights the terms of a plain float sum, and no others. */
static bool needs_weighing(const Fold *fold) {
    const bool is_plain_sum =
        is_float_sum(fold->combiner.operation, fold->element) && fold->planes == PLANES_ONE;
    return !is_plain_sum &&
           (fold->heads > 0 || (fold->element.width == 2 && fold->combiner.element.width != 2));
}

/* Whether every term is the same single element, as in a count. */
static bool repeats_one(const Fold *fold) {
    const Slices *matrix = &fold->rows->matrix;
    return matrix->along.rank == 1 && matrix->along.stride[0] == 0 && matrix->inner.count == 1 &&
           !fold->rows->has_indices;
}

static bool stages_rows(const Fold *fold) {
    const Slices *matrix = &fold->rows->matrix;
    const bool changes_type =
        fold->planes == PLANES_MOMENTS ? fold->element.width != 8 : fold->planes != PLANES_ONE;
    return !layout_is_contiguous(&matrix->inner) || converts(fold) || needs_weighing(fold) ||
           changes_type || repeats_one(fold) || matrix->along.count == 0;
}

static bool stages_picks(const Fold *fold) {
    return fold->rows->matrix.along.rank > 1 ||
           (fold->rows->has_indices && !list_in_place(&fold->rows->indices));
}

static bool stages_weights(const Fold *fold, const Tally *tally, bool has_numbers) {
    return fold->heads > 0 &&
           (has_numbers || heads_of(fold, tally) < fold->heads ||
            !layout_is_contiguous(&fold->weights->layout) ||
            fold->weights->element.width != weighted_element(fold->element).width);
}

int64_t tsf_batch_limit(const Fold *fold, const Tally *tally, bool has_numbers) {
    const int64_t row_bytes = (int64_t)length_of(fold, tally) * fold->element.width;
    const int staged_columns =
        fold->planes == PLANES_MOMENTS ? length_of(fold, tally) : tally->columns;
    int64_t limit = row_bytes <= 4 * CACHE_LINE_BYTES ? UNPICKED_TERMS : BATCH_BYTES / row_bytes;
    if (has_numbers || stages_picks(fold))
        limit = min_i64(limit, ITEM_BATCH);
    if (stages_weights(fold, tally, has_numbers))
        limit = min_i64(limit, ITEM_BATCH / heads_of(fold, tally));
    return stages_rows(fold)
               ? min_i64(limit,
                         min_i64(STAGED_BYTES / max_i64(fold->element.width, 8) / staged_columns,
                                 ITEM_BATCH))
               : limit;
}

static const int64_t *list_numbers(Batch batch, int64_t *buffer) {
    for (int64_t i = 0; !batch.numbers && i < batch.count; i++)
        buffer[i] = batch.first + i;
    return batch.numbers ? batch.numbers : buffer;
}

static Weights read_weights(const Fold *fold, const Tally *tally, Batch batch, char *buffer) {
    const View *weights = fold->weights;
    const int width = weighted_element(fold->element).width;
    const int64_t first_head = tally->column / fold->head_columns;
    const int64_t heads = heads_of(fold, tally);
    const int64_t length = min_i64(tally->columns, fold->head_columns) / plane_count(fold->planes);
    if (!stages_weights(fold, tally, batch.numbers))
        return (Weights){weights->data + batch.first * heads * width, heads * width, heads, length};
    const int count = (int)(batch.count * heads);
    const bool is_widened = weights->element.width != width;
    uint16_t halves[ITEM_BATCH];
    char *taken = is_widened ? (char *)halves : buffer;
    const char *values = taken;
    if (!batch.numbers && heads == fold->heads) {
        values = read_view(weights, batch.first * heads, count, taken);
    } else {
        Slices matrix;
        int64_t picks[ITEM_BATCH];
        tsf_cut_into_rows(weights, fold->heads, &matrix);
        tsf_copy_rows(tsf_list_rows(&matrix, list_numbers(batch, picks), (int)batch.count, picks),
                      (int)batch.count, &matrix.inner, weights->element.width, first_head, heads,
                      taken);
    }
    if (is_widened)
        fold->kernels->widen_halves(weights->element.kind, values, count, buffer);
    return (Weights){is_widened ? buffer : values, heads * width, heads, length};
}

/* Sets the terms' rows, from their first column. `picks` is a buffer. */
static void find_rows(const Fold *fold, Batch batch, int64_t *picks, Terms *terms) {
    const PickedRows *rows = fold->rows;
    const Slices *matrix = &rows->matrix;
    const int64_t step = matrix->along.stride[0] * matrix->element.width;
    terms->rows = (RowList){matrix->data, batch.numbers, step};
    terms->last_row = rows->has_indices ? (uint64_t)matrix->along.count - 1 : TRUSTED;
    terms->reach = batch.numbers || stages_picks(fold) ? batch.count : fold->terms - batch.first;
    if (batch.rows) {
        terms->rows = (RowList){batch.rows, NULL, matrix->inner.count * matrix->element.width};
    } else if (rows->has_indices && (batch.numbers || stages_picks(fold) || stages_rows(fold))) {
        (void)tsf_read_list(fold->kernels, &rows->indices, batch.first, batch.numbers,
                            (int)batch.count, matrix->along.count, picks);
        terms->rows.picks = picks;
    } else if (rows->has_indices) {
        terms->rows.picks = list_in_place(&rows->indices) + batch.first;
    } else if (matrix->along.rank > 1) {
        terms->rows = tsf_list_rows(matrix, list_numbers(batch, picks), (int)batch.count, picks);
    } else if (!batch.numbers) {
        terms->rows.data += batch.first * step;
    }
    /* Beside single elements, their ids take most of the cache. */
    const int64_t bytes = matrix->along.count * matrix->inner.count * matrix->element.width;
    terms->is_distant = bytes > CACHED_BYTES / (matrix->inner.count == 1 ? 4 : 1);
    if (bytes <= UNFETCHED_BYTES || batch.rows)
        terms->reach = 0;
}

/* Copies the tally's columns of the rows end to end. A bad pick stays bad. */
static void gather_rows(const Fold *fold, const Tally *tally, int64_t *picks, char *buffer,
                        Terms *terms) {
    const Slices *matrix = &fold->rows->matrix;
    const bool repeats = repeats_one(fold) && terms->count > 0;
    const bool may_drop = fold->rows->has_indices;
    int64_t sound[ITEM_BATCH];
    bool any_bad = false;
    for (int64_t i = 0; !repeats && i < terms->count; i++) {
        const int64_t pick = terms->rows.picks ? terms->rows.picks[i] : i;
        const bool is_bad = may_drop && pick == matrix->along.count;
        sound[i] = is_bad ? 0 : pick;
        picks[i] = is_bad ? terms->count : i;
        any_bad |= is_bad;
    }
    terms->rows.picks = sound;
    if (repeats) {
        Fill element = ZERO_FILL;
        memcpy(&element, matrix->data, (size_t)matrix->element.width);
        tsf_fill(buffer, matrix->element.width, terms->count, element);
    } else if (matrix->along.count > 0) {
        tsf_copy_rows(terms->rows, (int)terms->count, &matrix->inner, matrix->element.width,
                      tally->column / plane_count(fold->planes), terms->length, buffer);
    }
    terms->rows = (RowList){buffer, any_bad ? picks : NULL, terms->length * matrix->element.width};
    terms->last_row = (uint64_t)terms->count - 1;
    terms->reach = 0;
}

/* Multiplies each `length` elements by one weight. */
TSF_INLINE void weigh(int width, Kind kind, const char *elements, const char *restrict weights,
                      int64_t count, int64_t length, char *out) {
    const Element element = {kind, width};
    for (int64_t i = 0; i < count; i++) {
        const uint64_t weight = load_bits(weights + i * width, width);
        for (int64_t c = i * length; c < (i + 1) * length; c++)
            store_bits(
                out + c * width, width,
                weighted_term(element, load_bits(elements + c * width, width), element, weight));
    }
}

static void weigh_rows(Element element, const Terms *terms, char *out) {
    const char *elements = terms->rows.data;
    const char *weights = terms->weights.values;
    const int64_t count = terms->count * terms->weights.heads;
    const int64_t length = terms->weights.head_length;
    if (is_float(element) && length == 1)
        WITH_INDEX_WIDTH(element.width, weigh, KIND_FLOAT, elements, weights, count, 1, out);
    else if (is_float(element))
        WITH_INDEX_WIDTH(element.width, weigh, KIND_FLOAT, elements, weights, count, length, out);
    else if (element.kind == KIND_BOOL)
        weigh(1, KIND_BOOL, elements, weights, count, length, out);
    else
        WITH_WIDTH(element.width, weigh, KIND_UNSIGNED, elements, weights, count, length, out);
}

/* Each stage of the rows reads them from one buffer, and writes them to the other. */
typedef struct Stages {
    _Alignas(CACHE_LINE_BYTES) char buffers[2][STAGED_BYTES];
    Element element; /* of the rows so far */
} Stages;

/* Points the terms at the buffer that they are not in, as rows of a new element. Returns that. */
static char *next_stage(Stages *stages, Element element, Terms *terms) {
    char *buffer = stages->buffers[terms->rows.data == stages->buffers[0]];
    stages->element = element;
    terms->rows.data = buffer;
    terms->rows.step = terms->length * element.width;
    return buffer;
}

/* Turns rows that lie end to end into what the kernel takes. */
static void convert_rows(const Fold *fold, bool flags, Stages *stages, Terms *terms) {
    const Kernels *kernels = fold->kernels;
    const Element weighted = weighted_element(fold->element);
    const int count = (int)(terms->count * terms->length);
    const char *from = terms->rows.data;
    if (converts(fold))
        kernels->convert(fold->rows->matrix.element, fold->element, from, count,
                         next_stage(stages, fold->element, terms));
    from = terms->rows.data;
    if (needs_weighing(fold) && weighted.width != fold->element.width)
        kernels->widen_halves(fold->element.kind, from, count, next_stage(stages, weighted, terms));
    if (needs_weighing(fold) && fold->heads > 0) {
        const Terms plain = *terms;
        weigh_rows(weighted, &plain, next_stage(stages, weighted, terms));
        terms->weights = (Weights){0};
    }
    from = terms->rows.data;
    if (fold->planes == PLANES_MOMENTS && weighted.width != 8) {
        kernels->convert(weighted, fold->combiner.element, from, count,
                         next_stage(stages, fold->combiner.element, terms));
    } else if (fold->planes == PLANES_LIMBS || (fold->planes == PLANES_FLAGGED && flags)) {
        const int length = (int)terms->length;
        terms->length *= plane_count(fold->planes);
        char *out = next_stage(stages, fold->combiner.element, terms);
        if (fold->planes == PLANES_LIMBS)
            tsf_split_durations(from, terms->count, length, (int64_t *)out);
        else
            kernels->flag_numbers(fold->combiner, from, (int)terms->count, length, out);
    }
}

/* Whether the kernel itself skips NaNs and keeps the planes. Its cells then hold all of those. */
static bool leaves_planes(const Fold *fold, const Terms *terms, const Cells *cells) {
    return fold->planes == PLANES_MOMENTS ||
           (fold->planes == PLANES_FLAGGED && fold->columns == 2 && cells->ids &&
            !terms->rows.picks && !fold->has_winners && is_float(fold->element) &&
            fold->combiner.operation != OPERATION_MUL);
}

int64_t tsf_tally_add(Fold *fold, const Tally *tally, Batch batch, Cells cells) {
    const Slices *matrix = &fold->rows->matrix;
    const int width = matrix->element.width;
    int64_t picks[ITEM_BATCH];
    uint64_t weights[ITEM_BATCH];
    Stages stages;
    stages.element = matrix->element;
    Terms terms = {.count = batch.count,
                   .length = length_of(fold, tally),
                   .first = batch.first,
                   .numbers = batch.numbers};
    find_rows(fold, batch, picks, &terms);
    if (fold->heads > 0)
        terms.weights = read_weights(fold, tally, batch, (char *)weights);
    const bool are_adjacent = !terms.rows.picks && terms.rows.step == terms.length * width &&
                              layout_is_contiguous(&matrix->inner);
    if (!batch.rows && stages_rows(fold) && !are_adjacent)
        gather_rows(fold, tally, picks, stages.buffers[0], &terms);
    else
        terms.rows.data += tally->column / plane_count(fold->planes) * width;
    const bool kernel_has_planes = leaves_planes(fold, &terms, &cells);
    convert_rows(fold, !kernel_has_planes, &stages, &terms);
    cells.data = tally->terms;
    cells.winners = tally->winners.data;
    cells.winner_width = tally->winners.width;
    cells.is_settled = fold->is_settled;
    cells.are_moments = fold->planes == PLANES_MOMENTS;
    cells.skips_nan = fold->skips_nan && kernel_has_planes;
    cells.step /= kernel_has_planes ? plane_count(fold->planes) : 1;
    const Folded folded =
        fold->kernels->fold((Combiner){fold->combiner.operation, stages.element}, &terms, &cells);
    if (folded.has_dropped && !fold->skips)
        fold->has_dropped = true;
    return folded.terms;
}

int64_t tsf_tally_add_by_id(Fold *fold, const Tally *tally, Batch batch, Cells cells) {
    const Slices *matrix = &fold->rows->matrix;
    const int64_t limit = tsf_batch_limit(fold, tally, batch.numbers);
    const bool are_near =
        tally->segments * cells.step <= UNFETCHED_BYTES / fold->combiner.element.width;
    cells.last_id = (uint64_t)tally->segments - 1;
    for (int64_t done = 0; done < batch.count; done += limit) {
        const Batch part = {batch.first + done, min_i64(batch.count - done, limit),
                            batch.numbers ? batch.numbers + done : NULL,
                            .rows = batch.rows ? batch.rows + done * matrix->inner.count *
                                                                  matrix->element.width
                                               : NULL};
        cells.ids = batch.ids + done;
        cells.reach = are_near ? 0 : batch.reach - done;
        const int64_t taken = tsf_tally_add(fold, tally, part, cells);
        if (taken < part.count)
            return done + taken;
    }
    return batch.count;
}

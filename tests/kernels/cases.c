#include "cases.h"

static int word_count(const Trial *trial) {
    return (trial->count + 63) / 64;
}

static void run_test(const Kernels *kernels, Trial *trial) {
    const int width = trial->element.width;
    /* A bound that is one of the elements tries the edges of the range. */
    const uint64_t element = load_bits(trial->x + trial->knobs[0] % trial->count * width, width);
    const RangeTest test = {.flip = is_float(trial->element) ? sign_bit(width) - 1 : 0,
                            .low = element,
                            .span = (trial->knobs[1] & all_ones(width)) >> trial->knobs[2] % 64,
                            .negate = trial->knobs[0] >> 63};
    trial->returned = kernels->test(trial->x, width, trial->count, &test, (uint64_t *)trial->out);
}

static void run_count_bits(const Kernels *kernels, Trial *trial) {
    trial->returned = kernels->count_bits(trial->bits, word_count(trial));
}

static void run_positions(const Kernels *kernels, Trial *trial) {
    uint16_t *positions = (uint16_t *)trial->out;
    kernels->positions(trial->bits, word_count(trial), trial->set_bits, positions);
    memset(positions + trial->set_bits, 0, POSITION_SLACK * sizeof *positions);
}

static void run_compress(const Kernels *kernels, Trial *trial) {
    kernels->compress(trial->x, trial->element.width, trial->bits, trial->set_bits, trial->out + 1);
}

static void run_widen(const Kernels *kernels, Trial *trial) {
    kernels->widen(trial->positions, trial->set_bits, trial->knobs[0], trial->out + 1,
                   trial->element.width);
}

static void run_unravel(const Kernels *kernels, Trial *trial) {
    const uint64_t extent = 1 + trial->knobs[0] % (UINT64_C(2) << trial->knobs[1] % 16);
    uint16_t *carries = (uint16_t *)(trial->out + TRIAL_BYTES);
    memcpy(carries, trial->positions, sizeof *carries * (size_t)trial->set_bits);
    kernels->unravel(carries, trial->set_bits, (int64_t)(trial->knobs[2] % extent), (int64_t)extent,
                     trial->out + 1, trial->element.width);
}

static void run_store_indices(const Kernels *kernels, Trial *trial) {
    kernels->store_indices((const int64_t *)trial->keys, trial->count,
                           (int64_t)trial->keys[trial->count / 2], trial->out + 1,
                           trial->element.width);
}

static int key_width_for(const Trial *trial) {
    return trial->element.width == 8 || trial->knobs[2] % 2 ? 8 : 4;
}

static void run_keys(const Kernels *kernels, Trial *trial) {
    kernels->keys(trial->x, trial->element, trial->count, trial->knobs[0], trial->knobs[1] % 2,
                  trial->out, key_width_for(trial));
}

static void run_elements(const Kernels *kernels, Trial *trial) {
    const int width = key_width_for(trial);
    char *keys = trial->out + TRIAL_BYTES;
    for (int64_t i = 0; i < trial->count; i++)
        store_bits(keys + i * width, width, trial->keys[i] & all_ones(trial->element.width));
    kernels->elements(keys, width, trial->element, trial->count, trial->out + 1);
}

static void run_key_ranges(const Kernels *kernels, Trial *trial) {
    const int columns = 1 + (int)(trial->knobs[1] % MAX_COLUMNS >> trial->knobs[2] % 7);
    KeyRange *ranges = (KeyRange *)trial->out;
    for (int column = 0; column < columns; column++)
        ranges[column] = NO_KEYS;
    kernels->key_ranges(key_block(trial), (int64_t)trial->count / columns * columns, columns,
                        ranges);
}

static void run_bins(const Kernels *kernels, Trial *trial) {
    const KeyBlock keys = key_block(trial);
    const uint64_t low = key_at(keys.width, keys, (int64_t)(trial->knobs[1] % trial->count));
    const uint64_t room = (all_ones(keys.width) - low) & UINT32_MAX;
    kernels->bins(keys, trial->count, low, (uint32_t)(room >> trial->knobs[2] % 32),
                  (uint32_t *)trial->out);
}

static void run_differences(const Kernels *kernels, Trial *trial) {
    const int width = trial->element.width;
    kernels->differences(trial->x, trial->x + width, (trial->count - 1) * width, trial->out + 1);
}

static void run_rises(const Kernels *kernels, Trial *trial) {
    int64_t numbers[BLOCK + 1];
    for (int i = 0; i <= trial->count; i++)
        numbers[i] = (int64_t)4 * i;
    numbers[trial->knobs[0] % (trial->count + 1)] -= (int64_t)(trial->knobs[1] % 8);
    trial->returned =
        kernels->rises(numbers, trial->count, trial->knobs[2] % 2, trial->knobs[2] / 2 % 2);
}

static void run_count_members(const Kernels *kernels, Trial *trial) {
    uint32_t *numbers =
        (uint32_t *)(trial->x + (int64_t)trial->count * trial->element.width) - trial->count;
    int64_t starts[BLOCK + 1];
    for (int i = 0; i < trial->count; i++)
        numbers[i] %= 64;
    for (int run = 0; run < trial->set_bits; run++)
        starts[run] = trial->positions[run];
    starts[trial->set_bits] = trial->count;
    kernels->count_members(numbers + starts[0], starts, trial->set_bits, (uint32_t *)trial->out);
}

static void run_rank_words(const Kernels *kernels, Trial *trial) {
    kernels->rank_words(trial->bits, word_count(trial), (int64_t)(trial->knobs[0] >> 2),
                        (RankedWord *)trial->out);
}

static void run_ranks(const Kernels *kernels, Trial *trial) {
    RankedWord bitmap[BLOCK_WORDS];
    const int width = trial->knobs[0] % 2 ? 4 : 8;
    char *positions = trial->out + TRIAL_BYTES;
    for (int i = 0; i < BLOCK_WORDS; i++)
        bitmap[i] = (RankedWord){trial->bits[i], (int64_t)(trial->keys[i] >> 2)};
    for (int64_t i = 0; i < trial->set_bits; i++)
        store_bits(positions + i * width, width, trial->keys[i] % BLOCK);
    kernels->ranks(bitmap, positions, width, trial->set_bits, (int64_t)(trial->knobs[1] >> 2),
                   trial->out + 1, trial->element.width);
}

static Combiner combiner_of(const Trial *trial) {
    const Operation operation = (Operation)(trial->knobs[0] % OPERATION_UNKNOWN);
    return (Combiner){widens(operation, trial->element) ? OPERATION_OVERWRITE : operation,
                      trial->element};
}

/* Which payload arithmetic gives a NaN is left open. */
static void clear_made_nans(Combiner combiner, char *cells, int count) {
    const Element element = combiner.element;
    if (!is_float(element) ||
        (combiner.operation != OPERATION_ADD && combiner.operation != OPERATION_MUL))
        return;
    for (char *cell = cells; cell < cells + (int64_t)count * element.width; cell += element.width) {
        if (element_key(element, load_bits(cell, element.width)) == all_ones(element.width))
            store_bits(cell, element.width, 0);
    }
}

enum { CELLS = 4 };

/* Up to a block of elements, as rows that go to a few cells. */
typedef struct DrawnTerms {
    Terms terms;
    Cells cells;
    int64_t picks[BLOCK];
    int64_t ids[BLOCK];
    int64_t bounds[CELLS + 1];
} DrawnTerms;

static void note_block(void *trial, int64_t id) {
    ((Trial *)trial)->returned = ((Trial *)trial)->returned % 1000003 * CELLS + id + 1;
}

/* The counts lie at the end of the output, so they are compared too. */
static void draw_terms(Trial *trial, int64_t length, bool has_runs, DrawnTerms *drawn) {
    const int count = (int)(trial->count / length);
    const uint64_t knob = trial->knobs[1] >> 32;
    int64_t *counts = (int64_t *)(trial->out + sizeof trial->out) - CELLS - 1;
    for (int i = 0; i < count; i++) {
        drawn->picks[i] = trial->count - (i + 1) * length;
        drawn->ids[i] = (int64_t)(trial->keys[knob & 32 ? i / 50 : i] % CELLS);
    }
    for (int i = 0; i <= CELLS; i++)
        drawn->bounds[i] = count * (knob & 32 ? i / 2 * 2 : i) / CELLS;
    memset(counts, 0, CELLS * sizeof *counts);
    drawn->terms = (Terms){.rows = {trial->x, drawn->picks, trial->element.width},
                           .last_row = knob & 1 ? TRUSTED : (uint64_t)trial->count * 7 / 8,
                           .count = count,
                           .length = length,
                           .reach = knob & 2 ? count : 0};
    drawn->cells = (Cells){.data = trial->out + 1,
                           .step = length,
                           .ids = drawn->ids,
                           .last_id = knob % 7 == 0 ? CELLS - 2 : TRUSTED,
                           .reach = knob & 4 ? count : 0,
                           .kept = counts,
                           .bounds = has_runs ? drawn->bounds : NULL,
                           .runs = CELLS,
                           .resumed = knob & 8 ? CELLS : CELLS / 2,
                           .places = knob & 16 && !has_runs ? (uint8_t *)(counts + CELLS) : NULL,
                           .end_block = note_block,
                           .owner = trial};
}

/* The rows end to end, with no picks. */
static void make_bare(const Trial *trial, Terms *terms) {
    const int width = trial->element.width;
    terms->rows = (RowList){trial->x + (trial->count - terms->count * terms->length) * width, NULL,
                            terms->length * width};
    terms->last_row = TRUSTED;
}

static void fold_drawn(const Kernels *kernels, Trial *trial, Combiner combiner,
                       const DrawnTerms *drawn) {
    const Folded folded = kernels->fold(combiner, &drawn->terms, &drawn->cells);
    trial->returned = (trial->returned * (BLOCK + 1) + folded.terms) * 2 + folded.has_dropped;
}

static int64_t row_length(const Trial *trial) {
    return trial->knobs[2] % 2 ? 1 + (int64_t)(trial->knobs[1] % 100) : 1;
}

static void fold_elements(const Kernels *kernels, Trial *trial) {
    const Combiner combiner = combiner_of(trial);
    const int64_t length = row_length(trial);
    const bool is_single = is_float(trial->element) && trial->element.width == 4;
    const bool overwrites = combiner.operation == OPERATION_OVERWRITE;
    DrawnTerms drawn;
    draw_terms(trial, length, !overwrites && trial->knobs[2] & 2, &drawn);
    drawn.cells.is_settled = trial->knobs[2] & 16;
    if (overwrites)
        drawn.cells.places = NULL;
    if (compares(combiner.operation) && trial->knobs[2] & 4) {
        drawn.cells.winners = trial->out + TRIAL_BYTES;
        drawn.cells.winner_width = is_single && trial->knobs[2] & 8 ? 4 : 8;
        drawn.terms.numbers = trial->knobs[2] & 32 ? (const int64_t *)trial->keys : NULL;
        for (int i = 0; i < trial->count; i++)
            trial->keys[i] &= INT32_MAX;
        memset(drawn.cells.winners, -1, sizeof(int32_t) * (size_t)length);
    }
    if (trial->knobs[2] & 64)
        make_bare(trial, &drawn.terms);
    fold_drawn(kernels, trial, combiner, &drawn);
    clear_made_nans(combiner, trial->out + 1, CELLS * (int)length);
}

static Combiner sum_of(Element element) {
    return (Combiner){OPERATION_ADD, weighted_element(element)};
}

/* Random bits would make nearly every sum infinite or NaN. This leaves sizes from 1/2 to 2. */
static void tame_floats(char *floats, Element element, int64_t count) {
    const uint64_t infinity = infinity_bits(element);
    const uint64_t half = identity_bits(OPERATION_MUL, element) - (infinity & -infinity);
    for (char *x = floats; x < floats + count * element.width; x += element.width)
        store_bits(x, element.width,
                   (load_bits(x, element.width) & ~(infinity & (infinity - 1))) | half);
}

static void add_floats(const Kernels *kernels, Trial *trial) {
    const Element sum = sum_of(trial->element).element;
    const int64_t heads = 1 + (int64_t)(trial->knobs[0] % 3);
    const int64_t head_length = 1 + (int64_t)(trial->knobs[1] % 160 >> trial->knobs[2] / 2 % 8);
    char *weights = trial->out + TRIAL_BYTES;
    DrawnTerms drawn;
    draw_terms(trial, heads * head_length, trial->knobs[2] % 2, &drawn);
    memcpy(weights, trial->keys, BLOCK * sizeof *trial->keys);
    tame_floats(weights, sum, BLOCK);
    tame_floats(trial->x, trial->element, trial->count);
    tame_floats(drawn.cells.data, sum, CELLS * drawn.terms.length);
    if (trial->knobs[2] & 128)
        drawn.terms.weights = (Weights){weights, heads * sum.width, heads, head_length};
    if (trial->knobs[2] & 256)
        make_bare(trial, &drawn.terms);
    fold_drawn(kernels, trial, (Combiner){OPERATION_ADD, trial->element}, &drawn);
}

static void run_fold(const Kernels *kernels, Trial *trial) {
    if (is_float(trial->element) && trial->knobs[2] >> 63)
        add_floats(kernels, trial);
    else
        fold_elements(kernels, trial);
}

static void run_read_indices(const Kernels *kernels, Trial *trial) {
    const Element element = {trial->knobs[0] % 2 ? KIND_SIGNED : KIND_UNSIGNED,
                             trial->element.width};
    trial->returned = kernels->read_indices(trial->x, element, trial->count,
                                            (int64_t)(trial->knobs[1] >> 1), (int64_t *)trial->out);
}

static void run_convert(const Kernels *kernels, Trial *trial) {
    static const Element targets[] = {{KIND_FLOAT, 8},  {KIND_FLOAT, 4},    {KIND_BFLOAT, 2},
                                      {KIND_SIGNED, 8}, {KIND_UNSIGNED, 4}, {KIND_SIGNED, 1}};
    if (trial->element.kind != KIND_TIME)
        kernels->convert(trial->element, targets[trial->knobs[0] % 6], trial->x, trial->count,
                         trial->out + 1);
}

static void run_flag_numbers(const Kernels *kernels, Trial *trial) {
    const Combiner combiner = {(Operation)(OPERATION_ADD + trial->knobs[0] % 4), trial->element};
    const int length = (int)row_length(trial);
    if (trial->element.width > 2)
        kernels->flag_numbers(combiner, trial->x, trial->count / length / 2, length,
                              trial->out + 1);
}

static void run_take_means(const Kernels *kernels, Trial *trial) {
    const Combiner sum = sum_of(trial->element);
    const int length = (int)row_length(trial);
    int64_t counts[BLOCK];
    for (int i = 0; i < trial->count; i++)
        counts[i] = (int64_t)(trial->keys[i] >> (2 + i % 62));
    kernels->take_means(trial->out + 1, sum.element.width, counts, trial->count / length, length);
    clear_made_nans(sum, trial->out + 1, trial->count);
}

static void run_widen_halves(const Kernels *kernels, Trial *trial) {
    kernels->widen_halves(trial->element.kind, trial->x, trial->count, trial->out + 1);
    clear_made_nans(sum_of(trial->element), trial->out + 1, trial->count);
}

/* Each float is a half, or is between two: just past one, halfway, or just off that. */
static void run_round_halves(const Kernels *kernels, Trial *trial) {
    const Kind kind = trial->element.kind;
    uint32_t floats[BLOCK];
    for (int64_t i = 0; i < trial->count; i++)
        floats[i] = float_to_bits(half_to_float(kind, (uint16_t)load_bits(trial->x + 2 * i, 2))) +
                    (uint32_t)((trial->keys[i] % 8 << (kind == KIND_BFLOAT ? 15 : 12)) + i % 3 - 1);
    kernels->round_halves(kind, (const char *)floats, trial->count, trial->out + 1);
}

static void run_dot_rows(const Kernels *kernels, Trial *trial) {
    const int64_t heads = 1 + (int64_t)(trial->knobs[0] % 5);
    const int64_t length = 1 + (int64_t)(trial->knobs[1] % 70 >> trial->knobs[2] % 4);
    DrawnTerms drawn;
    draw_terms(trial, heads * length, false, &drawn);
    tame_floats(trial->x, trial->element, trial->count);
    kernels->dot_rows(&(RowPairs){trial->element, drawn.terms.rows,
                                  (RowList){trial->x, drawn.picks + 1, trial->element.width},
                                  drawn.terms.count - 1, heads, length},
                      trial->out + 1);
}

static const KernelCase CASES[] = {
    {"test", NUMBERS, false, run_test},
    {"count_bits", WORDS, false, run_count_bits},
    {"positions", WORDS, true, run_positions},
    {"compress", ANY_WIDTH, true, run_compress},
    {"widen", INDEX_WIDTHS, false, run_widen},
    {"unravel", INDEX_WIDTHS, false, run_unravel},
    {"store_indices", INDEX_WIDTHS, false, run_store_indices},
    {"keys", NUMBERS, false, run_keys},
    {"elements", NUMBERS, false, run_elements},
    {"key_ranges", NUMBERS, false, run_key_ranges},
    {"bins", NUMBERS, false, run_bins},
    {"differences", INDEX_WIDTHS, false, run_differences},
    {"rises", WORDS, false, run_rises},
    {"count_members", INDEX_WIDTHS, true, run_count_members},
    {"rank_words", WORDS, false, run_rank_words},
    {"ranks", INDEX_WIDTHS, false, run_ranks},
    {"fold", NUMBERS, false, run_fold},
    {"read_indices", NUMBERS, false, run_read_indices},
    {"take_means", FLOATS, false, run_take_means},
    {"convert", NUMBERS, false, run_convert},
    {"flag_numbers", FLOATS, false, run_flag_numbers},
    {"widen_halves", HALVES, false, run_widen_halves},
    {"round_halves", HALVES, false, run_round_halves},
    {"dot_rows", FLOATS, false, run_dot_rows},
};

FAMILY_OF_CASES(MAIN_CASES, sizeof(Kernels) - offsetof(Kernels, test));

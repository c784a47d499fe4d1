/*   key    | digit 1 | digit 2 | ...
 *   word   | digit 1 | position |     sorted; then, only in each run that ties,
 *          | digit 2 | position |     sorted again, and so on
 *
 * Most keys differ early, so the later digits of most are never read. Long keys that do not, such
 * as sparse rows, would lose only a few of their number to each digit, and are merged instead. */
#include "cpu/sort/order.h"

enum {
    /* A longer run is worth all the workers. */
    LONG_RUN = 2 * ITEM_GRAIN,
    PIECES = 256
};

typedef struct Sorter {
    const DigitSource *source;
    const Order *order;
    WordSort sort;
    CompareItems compare;
} Sorter;

/* Places whose keys are known to tie in their highest `skipped` bits. */
typedef struct Tie {
    const Sorter *sorter;
    int64_t begin;
    int64_t end;
    int64_t skipped;
} Tie;

static int digit_bits(const Tie *tie) {
    return (int)min_i64(64 - tie->sorter->order->position_bits,
                        tie->sorter->source->key_bits - tie->skipped);
}

/* Puts each item's next digit above its position. */
static void read_words(const void *owner, int64_t begin, int count, void *words) {
    const Tie *tie = owner;
    const DigitSource *source = tie->sorter->source;
    const Order *order = tie->sorter->order;
    const int position_bits = order->position_bits;
    TSF_ASSUME(position_bits >= 0 && position_bits < 64);
    uint64_t digits[BLOCK];
    char *out = words;
    if (tie->skipped == 0) {
        source->read(source, &(DigitRequest){NULL, begin, count, 0, digit_bits(tie)}, digits);
        for (int64_t i = 0; i < count; i++)
            store_bits(out + i * 8, 8, digits[i] << position_bits | (uint64_t)(begin + i));
        return;
    }
    int64_t items[BLOCK];
    for (int i = 0; i < count; i++)
        items[i] = order_position(order, tie->begin + begin + i);
    source->read(source, &(DigitRequest){items, 0, count, tie->skipped, digit_bits(tie)}, digits);
    for (int64_t i = 0; i < count; i++)
        store_bits(out + i * 8, 8, digits[i] << position_bits | (uint64_t)items[i]);
}

static WordSort word_sort(const Tie *tie) {
    return sort_part(tie->sorter->sort, tie->begin, tie->end);
}

static WordSource word_source(const Tie *tie) {
    return (WordSource){read_words, tie};
}

/* Marks where the digit changes, after each of a task's places in a tie. Neighbouring ties
 * can share a word of the bitmap. */
static void mark_changes(void *job, Task task) {
    const Tie *tie = job;
    const Order *order = tie->sorter->order;
    const int64_t end = tie->begin + task.end + 1;
    for (int64_t place = tie->begin + task.begin + 1; place < end;) {
        uint64_t *word = &order->run_starts.words[place / 64];
        const int whole = place % 64 == 0 ? block_length(place, end) / 64 * 64 : 0;
        if (whole > 0) {
            const char *words = order->words + place * order->width;
            (void)tsf_mark_changes(order->run_starts.kernels, words, order->width, whole,
                                   load_bits(words - order->width, order->width),
                                   order->position_bits, word);
            place += whole;
            continue;
        }
        const int64_t stop = min_i64(end, (place | 63) + 1);
        uint64_t changes = 0;
        for (; place < stop; place++)
            changes |= (uint64_t)(order_digit(order, place - 1) != order_digit(order, place))
                       << (place % 64);
        if (changes)
            (void)__atomic_fetch_or(word, changes, __ATOMIC_RELAXED);
    }
}

static void break_tie(Tie tie);

/* Lists the places in half a block of sorted words whose key ties with the one before, but differs
 * in the next digit. Not inlined, so that its buffers are not part of the recursion. */
static __attribute__((noinline)) int find_false_ties(const Tie *block, uint16_t *found) {
    const DigitSource *source = block->sorter->source;
    const Order order = *block->sorter->order;
    const uint64_t mask = low_bits(order.position_bits);
    const char *words = order.words + block->begin * 8;
    int ties = 0;
    for (int i = 1; i < block->end - block->begin; i++) {
        found[ties] = (uint16_t)i;
        ties += (word_at(8, words, i - 1) ^ word_at(8, words, i)) <= mask;
    }
    if (ties == 0)
        return 0;
    int64_t items[BLOCK];
    uint64_t digits[BLOCK];
    for (int64_t i = 0; i < ties; i++) {
        items[2 * i] = (int64_t)(word_at(8, words, found[i] - 1) & mask);
        items[2 * i + 1] = (int64_t)(word_at(8, words, found[i]) & mask);
    }
    source->read(source, &(DigitRequest){items, 0, 2 * ties, block->skipped, digit_bits(block)},
                 digits);
    int count = 0;
    for (int64_t i = 0; i < ties; i++) {
        found[count] = found[i];
        count += digits[2 * i] != digits[2 * i + 1];
    }
    return count;
}

/* For keys with one digit left. Most that still tie are equal, and in order already, so many runs
 * are tested at once, and only the others are sorted. */
static void break_last_ties(Tie range) {
    const Order *order = range.sorter->order;
    Tie tie = {range.sorter, range.begin, range.begin, range.skipped};
    for (Tie block = range; block.begin + 1 < range.end;) {
        uint16_t found[BLOCK / 2];
        block.end = min_i64(block.begin + BLOCK / 2, range.end);
        const int count = find_false_ties(&block, found);
        for (int i = 0; i < count; i++) {
            const int64_t done = tie.end;
            const int64_t place = block.begin + found[i];
            if (place < done)
                continue;
            const uint64_t digit = order_digit(order, place);
            for (tie.begin = place; tie.begin > done && order_digit(order, tie.begin - 1) == digit;)
                tie.begin--;
            for (tie.end = place; tie.end < range.end && order_digit(order, tie.end) == digit;)
                tie.end++;
            break_tie(tie);
        }
        block.begin = max_i64(block.end - 1, tie.end);
    }
}

/* Breaks the ties in a range of sorted words, except a tie that fills over half of the range, which
 * is returned. The caller loops on that tie, which bounds the depth of the recursion. */
static Tie break_minor_ties(Tie range) {
    const Order *order = range.sorter->order;
    Tie major = {range.sorter, 0, 0, range.skipped};
    if (range.skipped + digit_bits(&range) == range.sorter->source->key_bits) {
        break_last_ties(range);
        return major;
    }
    for (Tie tie = range; tie.begin < range.end; tie.begin = tie.end) {
        const uint64_t digit = order_digit(order, tie.begin);
        for (tie.end = tie.begin + 1; tie.end < range.end && order_digit(order, tie.end) == digit;)
            tie.end++;
        if (2 * (tie.end - tie.begin) > range.end - range.begin)
            major = tie;
        else if (tie.end - tie.begin > 1)
            break_tie(tie);
    }
    return major;
}

static int compare_words(const Tie *tie, uint64_t a, uint64_t b) {
    const DigitSource *source = tie->sorter->source;
    const uint64_t mask = low_bits(tie->sorter->order->position_bits);
    return tie->sorter->compare(source, (int64_t)(a & mask), (int64_t)(b & mask), tie->skipped);
}

static void merge_sort(const Tie *tie, uint64_t *words, uint64_t *spare, int64_t count) {
    const int64_t half = count / 2;
    if (half == 0)
        return;
    merge_sort(tie, words, spare, half);
    merge_sort(tie, words + half, spare, count - half);
    memcpy(spare, words, sizeof *words * (size_t)half);
    for (int64_t left = 0, right = half; left < half;) {
        const int64_t place = left + right - half;
        const bool takes_right = right < count && compare_words(tie, spare[left], words[right]) > 0;
        words[place] = takes_right ? words[right++] : spare[left++];
    }
}

static void break_by_merging(const Tie *tie) {
    const WordSort sort = word_sort(tie);
    uint64_t *words = (uint64_t *)sort.words;
    merge_sort(tie, words, (uint64_t *)sort.spare, sort.count);
    for (int64_t i = 1, place = tie->begin + 1; i < sort.count; i++, place++) {
        if (compare_words(tie, words[i - 1], words[i]) != 0)
            (void)__atomic_fetch_or(&tie->sorter->order->run_starts.words[place / 64],
                                    UINT64_C(1) << (place % 64), __ATOMIC_RELAXED);
    }
}

/* A merge sort takes about log2(count) comparisons for each key, and a comparison costs as much as
 * a digit. Most ties end within a few digits, though, so those are tried first. */
static bool should_merge(const Tie *tie) {
    enum { DIGITS_TRIED = 3 };
    return tie->sorter->compare && tie->skipped / DIGITS_TRIED >= digit_bits(tie) &&
           (tie->sorter->source->key_bits - tie->skipped) / digit_bits(tie) >
               bit_length((uint64_t)(tie->end - tie->begin));
}

static void break_tie(Tie tie) {
    while (tie.end - tie.begin > 1) {
        if (should_merge(&tie)) {
            break_by_merging(&tie);
            return;
        }
        tsf_sort_serially(word_sort(&tie), word_source(&tie));
        if (tie.sorter->order->run_starts.words)
            mark_changes(&tie, (Task){0, tie.end - tie.begin - 1, 0});
        tie.skipped += digit_bits(&tie);
        if (tie.skipped == tie.sorter->source->key_bits)
            return;
        tie = break_minor_ties(tie);
    }
}

/* A sorted range, cut between runs. Each piece starts with the run found at an even step. */
typedef struct Pieces {
    Tie range;
    int64_t starts[PIECES + 1];
    int64_t rests[PIECES]; /* past that run if it is long, else its start */
} Pieces;

static void cut_into_pieces(Pieces *pieces) {
    const Tie *range = &pieces->range;
    const WordSort sorted = word_sort(range);
    /* No item has a position of all ones, so `word | positions` is past its whole run. */
    const uint64_t positions = low_bits(range->sorter->order->position_bits);
    pieces->starts[PIECES] = range->end;
    for (int piece = PIECES - 1; piece >= 0; piece--) {
        const uint64_t word = word_at(8, sorted.words, sorted.count * piece / PIECES);
        const int64_t start = range->begin + tsf_count_below(sorted, word & ~positions);
        const int64_t end = min_i64(range->begin + tsf_count_below(sorted, word | positions),
                                    pieces->starts[piece + 1]);
        pieces->starts[piece] = start;
        pieces->rests[piece] = end - start > LONG_RUN ? end : start;
    }
}

static void break_short_ties(void *job, Step piece) {
    const Pieces *pieces = job;
    break_tie(break_minor_ties((Tie){pieces->range.sorter, pieces->rests[piece.index],
                                     pieces->starts[piece.index + 1], pieces->range.skipped}));
}

static tsf_status break_long_tie(Call *call, Tie tie) {
    while (tie.end - tie.begin > LONG_RUN) {
        const int64_t count = tie.end - tie.begin;
        const int workers = tsf_workers(call, count, ITEM_GRAIN);
        TSF_TRY(tsf_sort_in_parallel(call, word_sort(&tie), word_source(&tie)));
        if (tie.sorter->order->run_starts.words)
            tsf_parallel(call, workers, count - 1, BLOCK, mark_changes, &tie);
        tie.skipped += digit_bits(&tie);
        if (tie.skipped == tie.sorter->source->key_bits)
            return TSF_OK;

        Pieces pieces = {.range = tie};
        cut_into_pieces(&pieces);
        tsf_for_each(call, workers, PIECES, 1, break_short_ties, &pieces);
        tie.end = tie.begin;
        for (int piece = 0; piece < PIECES; piece++) {
            const Tie run = {tie.sorter, pieces.starts[piece], pieces.rests[piece], tie.skipped};
            if (2 * (run.end - run.begin) > count)
                tie = run;
            else
                TSF_TRY(break_long_tie(call, run));
        }
    }
    break_tie(tie);
    return TSF_OK;
}

int64_t tsf_order_scratch(const Call *call, int64_t count) {
    return 2 * tsf_scratch_size(count, sizeof(uint64_t)) + tsf_bitmap_scratch(count) +
           tsf_sort_scratch(call, count);
}

/* Takes the order's memory, and above `*mark` the sort's spare words. */
static tsf_status start_order(Call *call, int64_t count, Order *order, WordSort *sort,
                              ScratchMark *mark) {
    TRY_TAKE(call, order->words, count, order->width);
    TSF_TRY(tsf_bitmap_take(call, count, &order->run_starts));
    *mark = tsf_scratch_mark(call);
    *sort = (WordSort){kernels_of(call), order->words, NULL, count, order->width, count};
    TRY_TAKE(call, sort->spare, count, order->width);
    clear_array(call, order->run_starts.words, divide_up(count, 64), sizeof(uint64_t));
    if (count > 0)
        order->run_starts.words[0] = 1;
    return TSF_OK;
}

tsf_status tsf_order_items(Call *call, const DigitSource *source, CompareItems compare,
                           Order *order) {
    const int64_t count = source->count;
    order->width = sizeof(uint64_t);
    order->position_bits = position_bits_for(count);
    order->has_whole_keys = source->key_bits + order->position_bits <= 64;
    order->base = source->base;
    Sorter sorter = {.source = source, .order = order, .compare = compare};
    ScratchMark mark;
    TSF_TRY(start_order(call, count, order, &sorter.sort, &mark));
    const Tie all = {&sorter, 0, count, 0};
    if (count == 1)
        read_words(&all, 0, 1, order->words);
    TSF_TRY(break_long_tie(call, all));
    tsf_bitmap_count(call, &order->run_starts);
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

tsf_status tsf_order_positions(Call *call, const DigitSource *source, WordSort sort) {
    const Order order = {
        .words = sort.words, .width = sort.width, .position_bits = position_bits_for(sort.count)};
    const Tie all = {&(Sorter){source, &order, sort, NULL}, 0, sort.count, 0};
    if (sort.count == 1)
        store_bits(sort.words, sort.width, 0);
    if (call)
        return break_long_tie(call, all);
    break_tie(all);
    return TSF_OK;
}

tsf_status tsf_order_words(Call *call, WordSource source, int64_t count, int width, Order *order) {
    *order = (Order){.width = width, .has_whole_keys = true};
    Sorter sorter = {.order = order};
    ScratchMark mark;
    TSF_TRY(start_order(call, count, order, &sorter.sort, &mark));
    TSF_TRY(tsf_sort_in_parallel(call, sorter.sort, source));
    tsf_parallel(call, tsf_workers(call, count * width, STREAM_GRAIN), count - 1, BLOCK,
                 mark_changes, &(Tie){&sorter, 0, count, 0});
    tsf_bitmap_count(call, &order->run_starts);
    tsf_scratch_restore(call, mark);
    return TSF_OK;
}

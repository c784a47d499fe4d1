#include "cpu/sort/keys.h"

static void read_keys(const Keys *keys, int64_t begin, int count, void *out, int width) {
    const Element element = keys->view->element;
    const uint64_t step = keys->distinct_nan;
    uint64_t buffer[BLOCK];
    keys->kernels->keys(read_view(keys->view, keys->begin + begin, count, buffer), element, count,
                        first_nan_key(element) + step * (uint64_t)begin, step, out, width);
}

void tsf_keys_read(const Keys *keys, int64_t begin, int count, uint64_t *out) {
    read_keys(keys, begin, count, out, sizeof *out);
}

KeyBlock tsf_keys_block(const Keys *keys, int64_t begin, int count, uint64_t *buffer) {
    const Element element = keys->view->element;
    if (is_integer(element))
        return (KeyBlock){read_view(keys->view, keys->begin + begin, count, buffer), element.width,
                          element_key(element, 0)};
    read_keys(keys, begin, count, buffer, key_width(keys));
    return (KeyBlock){(const char *)buffer, key_width(keys), 0};
}

void tsf_keys_bins(const Keys *keys, int64_t begin, int count, uint64_t low, uint32_t bins,
                   uint32_t *out) {
    uint64_t buffer[BLOCK];
    keys->kernels->bins(tsf_keys_block(keys, begin, count, buffer), count, low, bins, out);
}

void tsf_normalize_bools(char *bools, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        bools[i] = (char)(bools[i] != 0);
}

void tsf_keys_take_values(const Keys *keys, const int64_t *positions, int count, char *out) {
    tsf_take_elements(keys->view, keys->begin, positions, count, out);
    if (keys->view->element.kind == KIND_BOOL)
        tsf_normalize_bools(out, count);
}

void tsf_keys_take(const Keys *keys, const int64_t *positions, int count, uint64_t *out) {
    const Element element = keys->view->element;
    const uint64_t nan_key = first_nan_key(element);
    uint64_t buffer[BLOCK];
    tsf_keys_take_values(keys, positions, count, (char *)buffer);
    keys->kernels->keys((const char *)buffer, element, count, nan_key, 0, (char *)out, sizeof *out);
    for (int i = 0; i < count && keys->distinct_nan && is_float(element); i++)
        out[i] += out[i] == nan_key ? (uint64_t)positions[i] : 0;
}

KeyRange tsf_keys_sampled_range(const Keys *keys) {
    enum { SAMPLES = 128 };
    int64_t positions[SAMPLES];
    uint64_t samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        positions[i] = (keys->count - 1) / (SAMPLES - 1) * i;
    positions[SAMPLES - 1] = keys->count - 1;
    tsf_keys_take(keys, positions, SAMPLES, samples);
    KeyRange range = NO_KEYS;
    keys->kernels->key_ranges((KeyBlock){(const char *)samples, sizeof *samples, 0}, SAMPLES, 1,
                              &range);
    return range;
}

typedef struct Ranging {
    const Keys *keys;
    KeyRange ranges[TSF_MAX_THREADS];
} Ranging;

static KeyRange widen_range(const Keys *keys, int64_t begin, int64_t end, KeyRange range) {
    uint64_t buffer[BLOCK];
    for (; begin < end; begin += BLOCK) {
        const int count = block_length(begin, end);
        keys->kernels->key_ranges(tsf_keys_block(keys, begin, count, buffer), count, 1, &range);
    }
    return range;
}

static void measure_range(void *job, Task task) {
    Ranging *ranging = job;
    KeyRange *range = &ranging->ranges[task.worker];
    *range = widen_range(ranging->keys, task.begin, task.end, *range);
}

KeyRange tsf_keys_range(Call *call, const Keys *keys) {
    const int workers = tsf_workers(call, keys->count, LIGHT_ITEM_GRAIN);
    Ranging ranging;
    ranging.keys = keys;
    for (int worker = 0; worker < workers; worker++)
        ranging.ranges[worker] = NO_KEYS;
    tsf_parallel(call, workers, keys->count, BLOCK, measure_range, &ranging);
    KeyRange range = NO_KEYS;
    for (int worker = 0; worker < workers; worker++)
        range = key_range_union(range, ranging.ranges[worker]);
    return range;
}

static void read_requested(const Keys *keys, const DigitRequest *request, uint64_t *out) {
    if (request->items)
        tsf_keys_take(keys, request->items, request->count, out);
    else
        tsf_keys_read(keys, request->begin, request->count, out);
}

static void cut_digits(const DigitSource *source, const DigitRequest *request, uint64_t *keys) {
    if (source->base == 0 && request->bits == source->key_bits)
        return;
    const uint64_t base = source->base;
    const int shift = (int)(source->key_bits - request->skipped) - request->bits;
    const uint64_t mask = low_bits(request->bits);
    for (int i = 0; i < request->count; i++)
        keys[i] = (keys[i] - base) >> shift & mask;
}

static void read_digits(const DigitSource *source, const DigitRequest *request, uint64_t *digits) {
    read_requested(source->owner, request, digits);
    cut_digits(source, request, digits);
}

/* Mirrors the keys within the source's range, but for NaNs, which stay last. */
static void read_falling_digits(const DigitSource *source, const DigitRequest *request,
                                uint64_t *digits) {
    const Keys *keys = source->owner;
    const Element element = keys->view->element;
    const uint64_t base = source->base;
    const uint64_t last = can_be_nan(element) ? first_nan_key(element) - 1 : UINT64_MAX;
    const uint64_t span = low_bits((int)source->key_bits);
    const uint64_t sum = base + (last - base < span ? last : base + span);
    read_requested(keys, request, digits);
    for (int i = 0; i < request->count; i++)
        digits[i] = digits[i] > last ? digits[i] : sum - digits[i];
    cut_digits(source, request, digits);
}

static void read_words(const void *owner, int64_t begin, int count, void *out) {
    read_keys(owner, begin, count, out, key_width(owner));
}

tsf_status tsf_keys_order_alone(Call *call, const Keys *keys, Order *order) {
    return tsf_order_words(call, (WordSource){read_words, keys}, keys->count, key_width(keys),
                           order);
}

DigitSource tsf_keys_digits(Call *call, const Keys *keys, bool descending) {
    const Element element = keys->view->element;
    KeyRange range = {0, is_float(element) ? first_nan_key(element) + (uint64_t)keys->count
                                           : all_ones(element.width)};
    /* Measuring the range takes a pass, so do it only if the type's whole range leaves no room for
     * a position. A few floats nearly always differ in the bits that do fit. */
    if (bit_length(range.high) + position_bits_for(keys->count) > 64 &&
        (!is_float(element) || keys->count > BLOCK))
        range = call ? tsf_keys_range(call, keys) : widen_range(keys, 0, keys->count, NO_KEYS);
    return (DigitSource){keys->count, bit_length(range.high - range.low), range.low,
                         descending ? read_falling_digits : read_digits, keys};
}

tsf_status tsf_keys_order(Call *call, const Keys *keys, Order *order) {
    const DigitSource source = tsf_keys_digits(call, keys, false);
    return tsf_order_items(call, &source, NULL, order);
}

tsf_status tsf_order_array(Call *call, void *array, int64_t count, Order *order) {
    View view;
    view_array(&view, array, KEY_ELEMENT, count);
    const Keys keys = keys_of(call, &view, false);
    return tsf_keys_order(call, &keys, order);
}

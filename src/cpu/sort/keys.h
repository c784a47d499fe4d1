/* A stretch of elements, read as integer keys that sort as the elements do.
 *
 * NaNs take the keys just above infinity's: all the same one, or if they are distinct, one for each
 * position. So no strategy has to know about them. */
#ifndef TSF_CPU_SORT_KEYS_H
#define TSF_CPU_SORT_KEYS_H

#include "cpu/sort/order.h"

typedef struct Keys {
    const Kernels *kernels;
    const View *view;
    int64_t begin; /* positions count from here */
    int64_t count;
    bool distinct_nan;
} Keys;

#define KEY_ELEMENT ((Element){KIND_UNSIGNED, sizeof(uint64_t)})

static inline Keys keys_of(const Call *call, const View *view, bool distinct_nan) {
    return (Keys){kernels_of(call), view, 0, view->layout.count, distinct_nan};
}

/* For floats and times. NaT has the last key of all, so times cannot be read with `distinct_nan`.
 */
static inline uint64_t first_nan_key(Element element) {
    return element.kind == KIND_TIME ? UINT64_MAX
                                     : sign_bit(element.width) + infinity_bits(element) + 1;
}

/* 4 bytes if they hold every key that these elements could have, or else 8. */
static inline int key_width(const Keys *keys) {
    const Element element = keys->view->element;
    const bool numbers_nans = keys->distinct_nan && is_float(element);
    return element.width == 8 ||
                   (numbers_nans && first_nan_key(element) + (uint64_t)keys->count > UINT32_MAX)
               ? 8
               : 4;
}

/* Each of these handles up to a block. */
void tsf_keys_read(const Keys *keys, int64_t begin, int count, uint64_t *out);
void tsf_keys_take(const Keys *keys, const int64_t *positions, int count, uint64_t *out);

/* Integers are not copied, so that the caller's loop overlaps its work with reading them from
 * memory. Other keys are written to `buffer`. */
KeyBlock tsf_keys_block(const Keys *keys, int64_t begin, int count, uint64_t *buffer);

/* Each key's distance above `low`, or `bins` for one outside that many. */
void tsf_keys_bins(const Keys *keys, int64_t begin, int count, uint64_t low, uint32_t bins,
                   uint32_t *out);

/* The range of evenly spread samples, the first and the last key among them; or of all the keys. */
KeyRange tsf_keys_sampled_range(const Keys *keys);
KeyRange tsf_keys_range(Call *call, const Keys *keys);

/* The elements themselves, with bools as 0 or 1. */
void tsf_keys_take_values(const Keys *keys, const int64_t *positions, int count, char *out);

void tsf_normalize_bools(char *bools, int64_t count);

/* NaNs come last in either direction. With no call, this thread measures the keys. */
DigitSource tsf_keys_digits(Call *call, const Keys *keys, bool descending);

/* Sorts the keys, alone or with their positions. */
tsf_status tsf_keys_order_alone(Call *call, const Keys *keys, Order *order);
tsf_status tsf_keys_order(Call *call, const Keys *keys, Order *order);

/* The same for an array, with positions. */
tsf_status tsf_order_array(Call *call, void *array, int64_t count, Order *order);

#endif

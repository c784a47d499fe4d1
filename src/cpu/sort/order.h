/* A stable sort of items whose keys may have any number of bits. */
#ifndef TSF_CPU_SORT_ORDER_H
#define TSF_CPU_SORT_ORDER_H

#include "cpu/select/bitmap.h"
#include "cpu/sort/words.h"

/* Asks for a digit of up to a block of keys: `bits` bits, after the highest `skipped`. */
typedef struct DigitRequest {
    const int64_t *items; /* or if null, the items from `begin` on */
    int64_t begin;
    int count;
    int64_t skipped;
    int bits;
} DigitRequest;

typedef struct DigitSource {
    int64_t count;
    int64_t key_bits;
    uint64_t base; /* which `read` subtracts from each key */
    void (*read)(const struct DigitSource *source, const DigitRequest *request, uint64_t *digits);
    const void *owner;
} DigitSource;

/* Negative, zero or positive, for two items that tie in their highest `skipped` bits. */
typedef int (*CompareItems)(const DigitSource *source, int64_t a, int64_t b, int64_t skipped);

typedef struct Order {
    char *words; /* in order: a digit above each item's position */
    int width;
    int position_bits;
    bool has_whole_keys; /* the digit is the whole key, less `base` */
    uint64_t base;
    Bitmap run_starts; /* where the key changes, and place 0 */
} Order;

int64_t tsf_order_scratch(const Call *call, int64_t count);

/* `compare` is for keys of many digits, and may be null. */
tsf_status tsf_order_items(Call *call, const DigitSource *source, CompareItems compare,
                           Order *order);

/* Leaves only the items' positions, in the low bits of the sort's words, which have 8 bytes and as
 * many spare. With no call it runs on this thread, and cannot fail. */
tsf_status tsf_order_positions(Call *call, const DigitSource *source, WordSort sort);

static inline int position_bits_for(int64_t count) {
    return bit_length((uint64_t)count);
}

/* Sorts keys of 4 or 8 bytes without their positions, which is quicker. */
tsf_status tsf_order_words(Call *call, WordSource source, int64_t count, int width, Order *order);

static inline uint64_t order_digit(const Order *order, int64_t place) {
    return WITH_INDEX_WIDTH(order->width, word_at, order->words, place) >> order->position_bits;
}

/* Of an order of items. */
static inline int64_t order_position(const Order *order, int64_t place) {
    return (int64_t)(word_at(8, order->words, place) & low_bits(order->position_bits));
}

#endif

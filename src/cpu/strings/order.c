/* Sorting strings. A string's key is its bytes, zeros up to the longest string's end, and then one
 * more than its length, which puts "a" before "a\0". Only the digits that break ties are read. */
#include "cpu/prefetch.h"
#include "cpu/strings/numbers.h"

/* A digit of up to 64 bits starts anywhere in the first of so many bytes. */
enum { WINDOW = 9 };

static uint64_t digit_of(tsf_string string, int64_t longest, int64_t skipped, int bits) {
    const int64_t first = skipped / 8;
    char padded[WINDOW] = {0};
    const char *window = first + WINDOW <= string.length ? string.bytes + first : padded;
    if (window == padded && first < string.length)
        memcpy(padded, string.bytes + first, (size_t)(string.length - first));
    for (int64_t at = max_i64(first, longest); at < min_i64(first + WINDOW, longest + 8); at++)
        padded[at - first] = (char)((uint64_t)(string.length + 1) >> 8 * (longest + 7 - at));
    const int shift = (int)(skipped % 8);
    const uint64_t word =
        __builtin_bswap64(load_bits(window, 8)) << shift | load_bits(window + 8, 1) >> (8 - shift);
    return word >> (64 - bits);
}

static void read_digits(const DigitSource *source, const DigitRequest *request, uint64_t *digits) {
    const tsf_string *strings = source->owner;
    const int64_t *items = request->items;
    for (int i = 0; items && i < request->count; i++)
        __builtin_prefetch(strings[items[i]].bytes);
    for (int i = 0; i < request->count; i++)
        digits[i] = digit_of(strings[items ? items[i] : request->begin + i],
                             source->key_bits / 8 - 8, request->skipped, request->bits);
}

static int compare_strings(const DigitSource *source, int64_t first, int64_t second,
                           int64_t skipped) {
    const tsf_string a = ((const tsf_string *)source->owner)[first];
    const tsf_string b = ((const tsf_string *)source->owner)[second];
    const int64_t at = skipped / 8;
    const int64_t shared = min_i64(a.length, b.length) - at;
    const int order = shared > 0 ? memcmp(a.bytes + at, b.bytes + at, (size_t)shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

tsf_status tsf_order_strings(Call *call, const tsf_string *strings, int64_t count, Order *order) {
    int64_t longest = 0;
    for (int64_t i = 0; i < count; i++)
        longest = max_i64(longest, strings[i].length);
    const DigitSource source = {count, 8 * (longest + 8), 0, read_digits, strings};
    return tsf_order_items(call, &source, compare_strings, order);
}

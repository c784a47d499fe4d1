/* Reads strings in any layout as tsf_string, a batch at a time. Every offset, view and code is
 * checked each time that it is read. A bad one reads as a null, and the reader notes its position.
 */
#ifndef TSF_CPU_STRINGS_READER_H
#define TSF_CPU_STRINGS_READER_H

#include "core/strings.h"
#include "cpu/strided.h"
#include "cpu/strings/bytes.h"

enum {
    /* A batch's strings and their bytes stay in the first-level cache. */
    STRING_BATCH = 512,
    /* The fewest strings worth a worker. */
    STRING_GRAIN = ITEM_GRAIN / 2
};

typedef struct StringReader {
    const Strings *strings;
    struct Chunk *chunks;
    /* Positions, or INT64_MAX for none. */
    atomic_int_least64_t first_stray;   /* a string outside its buffers */
    atomic_int_least64_t first_garbled; /* text that is not UTF-8 */
} StringReader;

/* Some of a reader's strings. */
typedef struct Items {
    StringReader *reader;
    int64_t count;
    Column chosen; /* their rising positions; with no data, the items are all the strings */
} Items;

/* Gives all the strings as items. */
tsf_status tsf_strings_open(Call *call, const Strings *strings, StringReader *reader, Items *items);
int64_t tsf_strings_scratch(const Strings *strings);

/* Fails if anything that has been read was bad. */
tsf_status tsf_strings_check(Call *call, const StringReader *reader);

void tsf_strings_read(const Items *items, int64_t begin, int count, tsf_string *out);

/* For strings in a dictionary: a number for each item's entry, which is -1 for a null code. */
void tsf_strings_read_entries(const Items *items, int64_t begin, int count, uint64_t *out);

static inline bool has_dictionary(const Items *items) {
    return items->reader->strings->code.width > 0;
}

static inline int64_t position_of(const Items *items, int64_t item) {
    return items->chosen.data ? column_get(items->chosen, item) : item;
}

/* A string that equals a checked one needs no check, so this is left to the reader's users. */
static inline void check_text(const Items *items, int64_t item, tsf_string string) {
    if (!tsf_is_utf8(string))
        keep_least(&items->reader->first_garbled, position_of(items, item));
}

static inline void for_each_batch(Call *call, int64_t count, void (*run)(void *job, Step batch),
                                  void *job) {
    tsf_for_each(call, tsf_workers(call, count, STRING_GRAIN), count, STRING_BATCH, run, job);
}

#endif

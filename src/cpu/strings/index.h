/* Distinct strings in the hash table of lookups, for lookups and key tables alike. A string whose
 * hash belongs to another takes the first free one of hash + GOLDEN, hash + 2 GOLDEN and so on. */
#ifndef TSF_CPU_STRINGS_INDEX_H
#define TSF_CPU_STRINGS_INDEX_H

#include "cpu/dedupe/key_index.h"
#include "cpu/strings/numbers.h"

/* A record is a string's length, seven bits to a byte from the lowest, and then its bytes. */
enum { LENGTH_BITS = 7, MORE_LENGTH = 1 << LENGTH_BITS };

static inline int64_t record_bytes(tsf_string string) {
    return divide_up(bit_length((uint64_t)string.length | 1), LENGTH_BITS) + string.length;
}

/* Returns the record's end. */
static inline char *write_record(char *record, tsf_string string) {
    int64_t length = string.length;
    for (; length >= MORE_LENGTH; length >>= LENGTH_BITS)
        *record++ = (char)(length % MORE_LENGTH + MORE_LENGTH);
    *record++ = (char)length;
    memcpy(record, string.bytes, (size_t)string.length);
    return record + string.length;
}

TSF_INLINE tsf_string read_record(const char *record) {
    int64_t length = 0;
    for (int shift = 0;; shift += LENGTH_BITS) {
        const int64_t byte = (uint8_t)*record++;
        length |= byte % MORE_LENGTH << shift;
        if (!TSF_UNLIKELY(byte >= MORE_LENGTH))
            return (tsf_string){record, length};
    }
}

typedef struct StringIndex {
    HashTable table;
    HashSeed seed;
    /* By id: a lookup's strings, or else a key table's records */
    const tsf_string *strings;
    const char **records;
} StringIndex;

/* Fails if there are more strings than the table has ids. */
tsf_status tsf_check_string_count(Call *call, int64_t count);

/* Enters the strings with ids [begin, end), less any null. From 0, it first empties the table. */
void tsf_enter_strings(Call *call, const StringIndex *index, int64_t begin, int64_t end);

/* What a search writes for each item: its id or -1, unless the other fields say otherwise. */
typedef struct Answers {
    Column out;
    Column positions; /* if it has data, positions[id] is written in place of the id */
    bool are_bools;   /* write whether the item was found */
    bool invert;      /* negate those bools */
} Answers;

/* It also checks the items. */
tsf_status tsf_find_strings(Call *call, const StringIndex *index, const Items *items,
                            Answers answers);
int64_t tsf_find_strings_scratch(const Call *call, const Strings *strings);

#endif

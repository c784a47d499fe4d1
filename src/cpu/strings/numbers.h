/* Numbering strings by first occurrence, on which every operator on strings is built. */
#ifndef TSF_CPU_STRINGS_NUMBERS_H
#define TSF_CPU_STRINGS_NUMBERS_H

#include "cpu/sort/order.h"
#include "cpu/strings/reader.h"

/* The groups of equal strings, in scratch. The nulls are one group. */
typedef struct Distinct {
    Items firsts;        /* each group's first item */
    tsf_string *strings; /* and its string */
} Distinct;

/* Writes each item's group to `groups`, and checks the items. */
tsf_status tsf_number_strings(Call *call, const Items *items, Column groups, Distinct *distinct);

/* The peak scratch of that for any of these strings, and the part that stays in use. */
int64_t tsf_numbering_scratch(const Call *call, const Strings *strings);
int64_t tsf_distinct_scratch(const Strings *strings);

/* For strings in a dictionary: groups the items by their entries, and reads no string. */
tsf_status tsf_group_by_entry(Call *call, const Items *items, Column groups, Items *firsts);
int64_t tsf_entry_scratch(const Call *call, int64_t count);

/* out[i] = table[groups[i]]. The table has the width of `out`, which may be `groups`. */
void tsf_spread_groups(Call *call, Column groups, int64_t count, Column table, Column out);

/* order.c. Sorts by bytes, which for UTF-8 is by code point. Nulls come first. */
tsf_status tsf_order_strings(Call *call, const tsf_string *strings, int64_t count, Order *order);

#endif

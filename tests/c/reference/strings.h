/* Strings of any length. Each is replaced by a number that compares as it does, for the rest of the
 * reference to work on. */
#ifndef TESTS_REFERENCE_STRINGS_H
#define TESTS_REFERENCE_STRINGS_H

#include "reference/array.h"

typedef struct StringList {
    tsf_string *strings;
    int64_t count;
    int64_t first_bad; /* outside its buffers, or text that is not UTF-8; -1 if there is none */
} StringList;

/* Of a vector of tsf_string, or of an Arrow column. A bad string is listed as a null. */
StringList list_strings(const tsf_tensor *tensor);

/* Orders by bytes. For qsort. */
int compare_strings(const void *a, const void *b);

/* Each string's first place among `sorted`, which holds it, as float32; NaN for a null. */
Array rank_strings(StringList list, StringList sorted);

#endif

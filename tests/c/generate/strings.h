/* Columns of strings of any length, in every layout that the library reads. */
#ifndef TESTS_GENERATE_STRINGS_H
#define TESTS_GENERATE_STRINGS_H

#include "generate/choices.h"

/* The words that a case's columns are drawn from. */
typedef struct Vocabulary {
    tsf_string *words;
    int64_t count;
    bool is_text;
    int64_t one_length; /* of every word, or -1 */
} Vocabulary;

/* Many of its words differ in only one byte, or only in length. */
Vocabulary choose_vocabulary(Choices *choices);

/* A vector in test_memory, each of whose buffers has no room to spare. A few have an offset, a
 * view, a code or a byte that has been overwritten, and may be bad. */
tsf_tensor choose_strings(Choices *choices, const Vocabulary *vocabulary);

#endif

/* Runs every operator on strings of any length against the reference, on the CPU. */
#ifndef TESTS_HARNESS_STRINGS_H
#define TESTS_HARNESS_STRINGS_H

#include "generate/choices.h"

/* Dedupes `x`, looks it up among `keys`, and inserts it into a table of those. */
void check_strings(tsf_context *context, const tsf_tensor *x, const tsf_tensor *keys,
                   Choices *choices);

/* If this is set, a call may run out of memory. It must then have changed nothing, and is made
 * again once this counter, which the caller's allocator heeds, has been zeroed. */
extern int64_t *first_refused_request;

/* check_strings, for two columns that it chooses. */
void check_chosen_strings(tsf_context *context, Choices *choices);

#endif

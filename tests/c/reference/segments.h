/* Reading a call's lists, for the operators on segments. Each function works as if it skipped, and
 * notes the first fault in the outcome. */
#ifndef TESTS_REFERENCE_SEGMENTS_H
#define TESTS_REFERENCE_SEGMENTS_H

#include "reference/reference.h"

enum { DROPPED = -1 };

/* An entry of a list of indices, or DROPPED. An absent list counts up from 0. */
int64_t listed(Outcome *outcome, const Case *call, int input, int64_t position, int64_t limit);

int64_t segment_count(const Case *call);

/* Each term's segment, by the call's ids or offsets, or DROPPED. */
int64_t *segments_of(Outcome *outcome, const Case *call, int64_t terms);

#endif

/* Reductions that keep several numbers for each column. The tally's rows then have a plane for each
 * number, one after another, so that all of a segment's state lies together. To the rest of the
 * fold, they are only wider rows.
 *
 *   PLANES_FLAGGED   the terms with the identity for each NaN; and a flag for each that is not NaN
 *   PLANES_LIMBS     the low and high halves of durations; and counts of those and of NaTs
 *   PLANES_MOMENTS   the fields of Moments, which the kernel updates itself */
#ifndef TSF_CPU_SEGMENT_PLANES_H
#define TSF_CPU_SEGMENT_PLANES_H

#include "cpu/segment/fold.h"

/* Turns `count` rows of `length` times, which lie end to end, into rows of limbs. */
void tsf_split_durations(const char *rows, int64_t count, int64_t length, int64_t *out);

/* tsf_add_block for Moments, whose totals are the fields of Spread. */
void tsf_add_moments(double *moments, int columns, double *totals);

/* tsf_tally_finish for a fold with planes. */
void tsf_finish_planes(const Fold *fold, const Tally *window, const LongSum *longs, int count);

#endif

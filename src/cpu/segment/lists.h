/* Lists of ids, indices or offsets: checking them, reading them, and grouping them. */
#ifndef TSF_CPU_SEGMENT_LISTS_H
#define TSF_CPU_SEGMENT_LISTS_H

#include "cpu/strided.h"

/* The list itself, if the kernels can read it where it lies; or else null. */
static inline const int64_t *list_in_place(const View *list) {
    const bool is_plain = list->element.width == 8 && layout_is_contiguous(&list->layout) &&
                          (uintptr_t)list->data % sizeof(int64_t) == 0;
    return is_plain ? (const int64_t *)list->data : NULL;
}

/* Reports the first of entries [begin, end) that is outside [0, limit). Those must be all of them,
 * unless the list is 1-D. */
tsf_status tsf_check_list(Call *call, const View *list, int64_t begin, int64_t end, int64_t limit,
                          int argument);

/* Reads up to a block of entries: those at `places`, or if that is null, from `begin` on. Returns
 * whether any is outside [0, limit). Those become `limit`. */
bool tsf_read_list(const Kernels *kernels, const View *list, int64_t begin, const int64_t *places,
                   int count, int64_t limit, int64_t *out);

/* Copies offsets into a list of `length` items to `offsets`, where no other thread can change them.
 * If `mends`, clamps them all. Otherwise reports the first bad offset, or with `must_end`, a last
 * offset below `length`. */
tsf_status tsf_read_offsets(Call *call, const View *given, int64_t length, bool mends,
                            bool must_end, int64_t *offsets);

/* Solves a GroupProblem, except that `order` is optional and is not padded. Any failure comes
 * before the first write. Takes tsf_partition_ids_scratch. */
tsf_status tsf_group_ids(Call *call, const View *ids, int64_t groups, bool skip, Column order,
                         Column offsets);

#endif

/* Strings of any length. Only the CPU has them, so their problems are not in Backend. */
#ifndef TSF_CORE_STRINGS_H
#define TSF_CORE_STRINGS_H

#include "core/backend.h"
#include "tensift_arrow.h"

typedef enum StringLayout {
    STRINGS_POINTED, /* a tensor of tsf_string; the rest are Arrow's */
    STRINGS_BY_OFFSETS,
    STRINGS_BY_VIEWS,
    STRINGS_OF_ONE_LENGTH
} StringLayout;

/* An argument whose descriptors have been checked. What its buffers hold has not. */
typedef struct Strings {
    const char *name;
    int64_t count;
    bool is_text;
    StringLayout layout;
    int64_t width; /* of an entry: an offset, a view, or a string of the one length */
    Element code;  /* of an index into a dictionary; of width 0 if there is no dictionary */
    View pointed;
    const struct ArrowArray *chunks;
    int64_t chunk_count;
} Strings;

static inline bool is_string(tsf_dtype type) {
    return type.code == TSF_TYPE_STRING || type.code == TSF_TYPE_BINARY;
}

/* Each solves its problem with strings in place of the problem's Slices, and a null in place of a
 * NaN. Each fails with TSF_ERROR_VALUE for a string that lies outside its buffers, or for text that
 * is not UTF-8. */
tsf_status tsf_cpu_unique_strings(Call *call, const UniqueProblem *problem, const Strings *x);
tsf_status tsf_cpu_lookup_strings(Call *call, const LookupProblem *problem, const Strings *x,
                                  const Strings *keys);
tsf_status tsf_cpu_table_insert_strings(Call *call, const TableInsertProblem *problem,
                                        const Strings *x);
tsf_status tsf_cpu_table_lookup_strings(Call *call, const TableLookupProblem *problem,
                                        const Strings *x);
tsf_status tsf_cpu_table_read_strings(Call *call, const TableReadProblem *problem);

#endif

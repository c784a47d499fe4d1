/* The table of keys that lasts between calls. Its index is a PositionTable of its own keys. */
#ifndef TSF_CUDA_DEDUPE_LASTING_TABLE_CUH
#define TSF_CUDA_DEDUPE_LASTING_TABLE_CUH

#include "cuda/dedupe/sought.cuh"

namespace tsf {

PositionTable positions_in(const tsf_key_table *table);

/* What a typed search is given, and what it leaves. All but `ids` is for an insert. */
struct TableSearch {
    Output ids;
    View where; /* its data is null if there is none */
    uint8_t *is_missing;
};

static inline bool suits_typed(const Slices *x, const View *elements) {
    return item_length(x) == 1 && has_keys(elements);
}

void search_typed(Gpu *gpu, const KeyIndex *index, Keys x, const TableSearch *search);

/* An insert gives `segments`, and is left with LEFT_OUT for every item that is not missing. */
void search_generic(Gpu *gpu, const tsf_key_table *table, const Slices *x, const Result *ids,
                    int64_t *segments);

} // namespace tsf

#endif

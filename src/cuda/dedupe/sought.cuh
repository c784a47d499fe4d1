/* Items that are sought among keys, which may have another type. One that holds a NaN, or a value
 * that the keys' type lacks, is absent. */
#ifndef TSF_CUDA_DEDUPE_SOUGHT_CUH
#define TSF_CUDA_DEDUPE_SOUGHT_CUH

#include "core/cast.h"
#include "cuda/dedupe/position_table.cuh"

namespace tsf {

/* One item among those that are sought, which have one outer element. */
struct SoughtItem {
    const Slices *items;
    int64_t start;   /* its offset */
    Element element; /* of the keys */
};

ON_DEVICE SoughtItem sought_item(const Slices *items, int64_t item, Element element) {
    return {items, layout_offset(&items->along, item), element};
}

/* One part of the item, as the keys' type has it. False if it is absent. */
ON_DEVICE bool load_part(SoughtItem item, int64_t part, uint64_t *bits) {
    const Element from = item.items->element;
    const int64_t offset = item.start + layout_offset(&item.items->inner, part);
    *bits = load_bits(item.items->data + offset * from.width, from.width);
    if (!same_element(from, item.element))
        return exact_cast(from, *bits, item.element, bits);
    return !is_nan_key(from, element_key(from, *bits));
}

/* Computes the hash that digest_item would give an equal key. False if the item is absent. */
template <int LANES> ON_DEVICE bool hash_sought(SoughtItem item, HashSeed seed, Word *hash) {
    Word sum = 0;
    bool is_absent = false;
    for (int64_t part = team_lane<LANES>(); part < item.items->inner.count; part += LANES) {
        uint64_t bits = 0;
        is_absent |= !load_part(item, part, &bits);
        sum += hash_element(seed, element_key(item.element, bits), part);
    }
    *hash = sum_of_lanes<LANES>(sum);
    return team_votes<LANES>(is_absent) == 0;
}

/* `key_of(part)` gives an element_key of what the item is compared with. */
template <int LANES, class KeyOf> ON_DEVICE bool equals_sought(SoughtItem item, KeyOf key_of) {
    bool differs = false;
    for (int64_t part = team_lane<LANES>(); part < item.items->inner.count && !differs;
         part += LANES) {
        uint64_t bits = 0;
        load_part(item, part, &bits);
        differs = element_key(item.element, bits) != key_of(part);
    }
    return team_votes<LANES>(differs) == 0;
}

} // namespace tsf

#endif

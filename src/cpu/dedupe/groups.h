/* Groups of equal keys, between being found and being written out. A strategy leaves them in one of
 * these forms, each of which has a file that writes it:
 *
 *   listing    from direct or hashed        links   from partitioned
 *   presence   from direct or ranked        runs    from sorted, or the keys as they lie */
#ifndef TSF_CPU_DEDUPE_GROUPS_H
#define TSF_CPU_DEDUPE_GROUPS_H

#include "cpu/dedupe/sink.h"

typedef struct GroupRequest {
    Keys keys;
    tsf_order order;
    bool wants_index;
    bool wants_counts;
    bool wants_inverse;
    Column inverse; /* the sink's inverse, if wanted; a strategy may fill it in early */
    bool may_thin;  /* the keys are a whole view, and tsf_group_scratch was told so */
} GroupRequest;

/* Groups few enough to list. Each key leads to a bin, and each bin to a group. */
typedef struct Listing {
    int64_t *firsts;
    int64_t *counts;
    int64_t bins;
    uint32_t *bin_groups; /* null: a bin's number is its group's */
    uint64_t low;         /* direct: the key of bin 0 */
    uint16_t *ids;        /* hashed: each key's bin, counted from its stripe's first; or null */
    int64_t stripe_length;
    int64_t stripe_bins;
} Listing;

/* Each key linked to its group's first position. */
typedef struct Links {
    uint64_t *firsts;
    const uint16_t *origins; /* each link's key's position in its chunk */
    Bitmap leaders;
} Links;

/* If counts are wanted, the link of a group's first key is LEADER plus the group's count, in place
 * of the key's position. */
#define LEADER (UINT64_C(1) << 63)

/* A bit for each key from `low` on, set if the key occurs. */
typedef struct Presence {
    Bitmap bitmap;
    uint64_t low;
    const int64_t *counts; /* for each bit, if wanted */
} Presence;

/* Whether the groups can be written out from their keys, with no positions. */
static inline bool needs_no_firsts(const GroupRequest *request) {
    const Element element = request->keys.view->element;
    return request->order == TSF_ORDER_SORTED && !request->wants_index &&
           (is_integer(element) || element.kind == KIND_TIME);
}

/* Each key's bit number, clamped, since another thread may have changed the keys after their range
 * was measured. */
static inline void presence_bits(const Presence *presence, const Keys *keys, int64_t begin,
                                 int count, uint32_t *bits) {
    tsf_keys_bins(keys, begin, count, presence->low, (uint32_t)presence->bitmap.length - 1, bits);
}

typedef struct Groups {
    GroupRequest request;
    int64_t total;
    void (*emit)(Call *call, struct Groups *groups); /* null until a strategy has succeeded */
    GroupSink sink;                                  /* set just before `emit` is called */
    struct Groups *survivors; /* what thinning has left to be grouped, or null */
    union {
        Listing listing;
        Presence presence;
        Links links;
        Order runs; /* without words if equal keys lie side by side already */
        struct Thinning *thinning;
    };
} Groups;

static inline void groups_write(Call *call, Groups *groups, const GroupSink *sink) {
    groups->sink = *sink;
    groups->emit(call, groups);
}

/* Each finishes groups whose form is filled in. A listing is sorted by `sort_keys`, if given. */
tsf_status tsf_listing_finish(Call *call, Groups *groups, void *sort_keys);
tsf_status tsf_presence_finish(Call *call, Groups *groups);
tsf_status tsf_links_finish(Call *call, Groups *groups);
tsf_status tsf_runs_finish(Groups *groups);

int64_t tsf_listing_scratch(const Call *call, int64_t groups);
int64_t tsf_links_scratch(int64_t count);

#endif

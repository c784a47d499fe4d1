/* For many distinct keys of which a few are very common, as ids tend to be.
 *
 *   keys        | a x a b | a y b a z a b |     Sampling the first keys finds a and b common.
 *   survivors   | a x a b |   y     z     |     Their later repeats are dropped.
 *
 * Dropping costs a fraction of what grouping would, and leaves no key common enough to keep one
 * worker busy. Later strategies group the survivors. Counts are lost, so none can be given. */
#include "cpu/dedupe/strategy.h"
#include "cpu/prefetch.h"
#include "cpu/select/emit.h"

enum {
    SLOT_BITS = 13,
    SLOTS = 1 << SLOT_BITS,
    /* With fewer keys than this, sampling costs too much of the whole. */
    MIN_KEYS = 32 * SLOTS,
    /* Sampling runs on one thread, so only a small share of the keys are samples. */
    KEYS_PER_SAMPLE = 128,
    /* Enough to find each slot's common key. */
    MAX_SAMPLES = 8 * SLOTS,
    /* If more than this many keys in eight survive, thinning saves less than it costs. */
    MOST_EIGHTHS = 5
};

_Static_assert(MAX_SAMPLES - 1 <= UINT16_MAX, "a sample's position must fit `examples`");

/* What is kept until the groups are written. */
typedef struct Thinning {
    const Keys *keys;
    int64_t samples;          /* how many keys at the start are samples; all survive */
    uint64_t common[SLOTS];   /* as they lie in a KeyBlock */
    uint16_t examples[SLOTS]; /* the position of a sample that equals each */
    int64_t common_groups[SLOTS];
    uint16_t *slots; /* of each key */
    Bitmap survivors;
    View kept; /* this and the next two are of the survivors */
    Column kept_inverse;
    Groups groups;
} Thinning;

static int64_t most_survivors(int64_t count) {
    return divide_up(count, 8) * MOST_EIGHTHS;
}

static int64_t scratch_bound(const Call *call, int64_t count) {
    (void)call;
    const int64_t kept = most_survivors(count);
    if (count < BLOCK)
        return 0;
    return tsf_scratch_size(1, sizeof(Thinning)) + tsf_bitmap_scratch(count) +
           tsf_scratch_size(count, sizeof(uint16_t)) + tsf_scratch_size(kept, sizeof(uint64_t)) +
           tsf_scratch_size(kept, narrow_width(kept));
}

/* A collision only lets a key survive, so one multiply is a good enough hash. */
TSF_INLINE uint64_t slot_of(uint64_t key) {
    return key * GOLDEN >> (64 - SLOT_BITS);
}

/* Boyer-Moore majority vote in each slot: each sample counts for its own key and against any
 * other. */
static void find_common_keys(Thinning *thinning) {
    uint64_t buffer[BLOCK];
    uint16_t leads[SLOTS] = {0};
    /* No key value can mark an empty slot, so every slot starts with the first key. */
    KeyBlock keys = tsf_keys_block(thinning->keys, 0, 1, buffer);
    tsf_fill((char *)thinning->common, sizeof *thinning->common, SLOTS,
             (Fill){{load_bits(keys.data, keys.width), 0}});
    memset(thinning->examples, 0, sizeof thinning->examples);
    for (int64_t begin = 0; begin < thinning->samples; begin += BLOCK) {
        const int count = block_length(begin, thinning->samples);
        keys = tsf_keys_block(thinning->keys, begin, count, buffer);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = load_bits(keys.data + i * keys.width, keys.width);
            const uint64_t slot = slot_of(key);
            if (leads[slot] == 0) {
                thinning->common[slot] = key;
                thinning->examples[slot] = (uint16_t)(begin + i);
            }
            leads[slot] += thinning->common[slot] == key ? 1 : -1;
        }
    }
}

/* Up to 64 keys. Returns a bit for each that is not common. */
TSF_INLINE uint64_t thin_word(int width, const char *keys, int count, const uint64_t *common,
                              uint16_t *restrict slots) {
    uint64_t word = 0;
    for (int i = 0; i < 64 * width; i += CACHE_LINE_BYTES)
        prefetch_stream(keys + i);
#pragma GCC unroll 8
    for (int i = count - 1; i >= 0; i--) {
        const uint64_t key = word_at(width, keys, i);
        slots[i] = (uint16_t)slot_of(key);
        word = 2 * word + (common[slot_of(key)] != key);
    }
    return word;
}

static void thin_block(void *job, Step block) {
    const Thinning *thinning = job;
    uint64_t buffer[BLOCK];
    const KeyBlock keys = tsf_keys_block(thinning->keys, block.begin, block.count, buffer);
    for (int64_t i = 0; i < block.count; i += 64)
        thinning->survivors.words[(block.begin + i) / 64] =
            low_bits((int)clamp_i64(thinning->samples - block.begin - i, 0, 64)) |
            WITH_WIDTH(keys.width, thin_word, keys.data + i * keys.width,
                       (int)min_i64(block.count - i, 64), thinning->common,
                       thinning->slots + block.begin + i);
}

TSF_INLINE void store_common_groups(int width, const Thinning *thinning, Step block, char *out) {
    const uint16_t *slots = thinning->slots + block.begin;
#pragma GCC unroll 8
    for (int64_t i = 0; i < block.count; i++)
        store_bits(out + i * width, width, (uint64_t)thinning->common_groups[slots[i]]);
}

/* Gives every key its slot's group, and then the survivors their own. */
static void expand_inverse(void *job, Step block) {
    const Groups *groups = job;
    const Thinning *thinning = groups->thinning;
    const Column out = column_from(groups->sink.inverse, block.begin);
    TSF_ASSUME(out.data);
    WITH_INDEX_WIDTH(out.width, store_common_groups, thinning, block, out.data);
    tsf_expand_block(&thinning->survivors, block.index, thinning->kept_inverse, out);
}

static void emit(Call *call, Groups *groups) {
    Thinning *thinning = groups->thinning;
    const int64_t count = thinning->keys->count;
    GroupSink kept_sink = groups->sink;
    kept_sink.inverse = thinning->kept_inverse;
    groups_write(call, groups->survivors, &kept_sink);
    if (groups->sink.inverse.data) {
        for (int slot = 0; slot < SLOTS; slot++)
            thinning->common_groups[slot] = column_get(kept_sink.inverse, thinning->examples[slot]);
        tsf_for_each(call, tsf_workers(call, count, ITEM_GRAIN), count, BLOCK, expand_inverse,
                     groups);
    }
    /* The survivors have been written out, so their array is reused for their positions. */
    if (kept_sink.index.data)
        tsf_expand_index(call, &thinning->survivors, kept_sink.index,
                         min_i64(groups->total, kept_sink.capacity),
                         (int64_t *)thinning->kept.data);
}

static tsf_status keep_survivors(Call *call, Thinning *thinning, Groups *groups) {
    const Keys *keys = thinning->keys;
    const int64_t count = bitmap_total(&thinning->survivors);
    view_array(&thinning->kept, NULL, keys->view->element, count);
    TRY_TAKE(call, thinning->kept.data, count, sizeof(int64_t));
    thinning->kept_inverse = (Column){NULL, 0};
    if (groups->request.wants_inverse)
        TSF_TRY(take_column(call, count, narrow_width(count), &thinning->kept_inverse));
    tsf_emit_values(call, &thinning->survivors, keys->view, thinning->kept.data);
    thinning->groups = (Groups){.request = groups->request};
    thinning->groups.request.keys = keys_of(call, &thinning->kept, keys->distinct_nan);
    thinning->groups.request.inverse = thinning->kept_inverse;
    groups->survivors = &thinning->groups;
    groups->thinning = thinning;
    groups->emit = emit;
    return TSF_OK;
}

/* Tries one block from the middle. */
static bool looks_worthwhile(Thinning *thinning) {
    const Bitmap *survivors = &thinning->survivors;
    const int64_t begin = survivors->blocks / 2 * BLOCK;
    const int count = block_length(begin, survivors->length);
    thin_block(thinning, (Step){.begin = begin, .count = count});
    return survivors->kernels->count_bits(survivors->words + begin / 64, (count + 63) / 64) <=
           most_survivors(count);
}

static tsf_status group_keys(Call *call, Groups *groups) {
    const GroupRequest *request = &groups->request;
    const int64_t count = request->keys.count;
    /* Keys without positions sort about as fast as they thin. */
    const bool needs_positions =
        request->order == TSF_ORDER_FIRST || request->wants_index || request->wants_inverse;
    const bool is_forced = call->tuning->dedupe == DEDUPE_THINNED;
    if (!request->may_thin || request->wants_counts || count < (is_forced ? BLOCK : MIN_KEYS) ||
        !needs_positions)
        return TSF_OK;
    Thinning *thinning = NULL;
    TRY_TAKE(call, thinning, 1, sizeof *thinning);
    TRY_TAKE(call, thinning->slots, count, sizeof(uint16_t));
    TSF_TRY(tsf_bitmap_take(call, count, &thinning->survivors));
    thinning->keys = &request->keys;
    thinning->samples = clamp_i64(count / KEYS_PER_SAMPLE, min_i64(count / 8, SLOTS), MAX_SAMPLES);
    find_common_keys(thinning);
    if (!looks_worthwhile(thinning))
        return TSF_OK;
    tsf_for_each(call, tsf_workers(call, count, ITEM_GRAIN), count, BLOCK, thin_block, thinning);
    tsf_bitmap_count(call, &thinning->survivors);
    return bitmap_total(&thinning->survivors) <= most_survivors(count)
               ? keep_survivors(call, thinning, groups)
               : TSF_OK;
}

const Strategy tsf_thinned_strategy = {group_keys, scratch_bound, most_survivors};

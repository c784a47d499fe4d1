/* First-occurrence order from links. A group's number is the rank of its first key among all the
 * firsts, so no sort is needed. */
#include "cpu/dedupe/groups.h"
#include "cpu/prefetch.h"

enum { CHUNK_BLOCKS = CHUNK / BLOCK, STRIP = 16 };

/* Links with places are narrow, and the others wide. */
TSF_INLINE int64_t place_of(int width, Links links, int64_t position) {
    return width == 4 ? (position & -CHUNK) + links.places[position] : position;
}

TSF_INLINE uint64_t link_at(int width, Links links, int64_t place) {
    return load_bits(links.targets.data + place * width, width);
}

/* A chunk's places are visited in no order, so the next chunk's are fetched meanwhile. */
TSF_INLINE void prefetch_next_chunk(int width, Links links, int64_t position) {
    prefetch_past(links.targets.data + position * width, (int64_t)CHUNK * width);
    prefetch_past(links.ranks + position, CHUNK * sizeof *links.ranks);
}

TSF_INLINE void rank_chunk(int width, Links links, int64_t chunk) {
    const int64_t end = min_i64((chunk + 1) * CHUNK, links.leaders.length);
    uint64_t rank = 0;
    for (int64_t begin = chunk * CHUNK; begin < end; begin += 64) {
        const int count = (int)min_i64(end - begin, 64);
        uint64_t leaders = 0;
        for (int i = 0; i < count; i += STRIP)
            prefetch_next_chunk(width, links, begin + i);
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            const int64_t place = place_of(width, links, begin + i);
            const uint64_t is_leader = link_at(width, links, place) / leader_bit(width);
            links.ranks[place] = (uint16_t)rank;
            rank += is_leader;
            leaders = leaders >> 1 | is_leader << 63;
        }
        links.leaders.words[begin / 64] = leaders >> (64 - count);
    }
}

static void rank_leaders(void *job, int64_t begin, int64_t end, int lane) {
    (void)lane;
    const Links *links = job;
    for (int64_t chunk = begin; chunk < end; chunk++)
        WITH_INDEX_WIDTH(links->targets.width, rank_chunk, *links, chunk);
}

TSF_INLINE void list_counts(int width, Links links, const int64_t *firsts, int count,
                            int64_t *restrict counts) {
    for (int i = 0; i < count; i++)
        counts[i] =
            (int64_t)(link_at(width, links, place_of(width, links, firsts[i])) - leader_bit(width));
}

TSF_INLINE void list_groups(int width, Links links, int64_t begin, int count,
                            int64_t *restrict groups) {
    for (int strip = 0; strip < count; strip += STRIP) {
        prefetch_next_chunk(width, links, begin + strip);
#pragma GCC unroll 4
        for (int i = strip; i < min_i64(strip + STRIP, count); i++) {
            const uint64_t place = (uint64_t)place_of(width, links, begin + i);
            const uint64_t link = link_at(width, links, (int64_t)place);
            const uint64_t is_leader = -(link / leader_bit(width));
            const uint64_t first = link ^ ((link ^ place) & is_leader);
            groups[i] = links.leaders.before[first / CHUNK * CHUNK_BLOCKS] + links.ranks[first];
        }
    }
}

static void emit_blocks(void *job, int64_t begin, int64_t end, int lane) {
    (void)lane;
    const Emission *emission = job;
    const Links *links = &emission->groups->links;
    const Keys *keys = &emission->groups->request.keys;
    const GroupSink *sink = emission->sink;
    int64_t firsts[BLOCK];
    int64_t numbers[BLOCK];
    for (int64_t block = begin; block < end; block++) {
        const int found = tsf_bitmap_list_block(&links->leaders, block, firsts);
        if (sink->counts.data)
            WITH_INDEX_WIDTH(links->targets.width, list_counts, *links, firsts, found, numbers);
        tsf_sink_groups(sink, keys, links->leaders.before[block], found, firsts, numbers);
        if (sink->inverse.data) {
            const int count = block_length(block * BLOCK, keys->count);
            WITH_INDEX_WIDTH(links->targets.width, list_groups, *links, block * BLOCK, count,
                             numbers);
            tsf_sink_inverse(sink, keys, block * BLOCK, count, numbers);
        }
    }
}

static void emit(Call *call, const Groups *groups, const GroupSink *sink) {
    const Bitmap *leaders = &groups->links.leaders;
    tsf_parallel(call, partition_lanes(call, leaders->length), leaders->blocks, CHUNK_BLOCKS,
                 emit_blocks, &(Emission){groups, sink});
}

tsf_status tsf_links_finish(Call *call, Groups *groups) {
    Links *links = &groups->links;
    const int64_t count = groups->request.keys.count;
    TSF_TRY(tsf_bitmap_take(call, count, &links->leaders));
    tsf_parallel(call, partition_lanes(call, count), divide_up(count, CHUNK), 1, rank_leaders,
                 links);
    tsf_bitmap_count(call, &links->leaders);
    groups->total = bitmap_total(&links->leaders);
    groups->emit = emit;
    return TSF_OK;
}

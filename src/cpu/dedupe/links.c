/* First-occurrence order from links, with no sort: a group's number is its leader's rank.
 *
 *   keys      c a c b a
 *   links     0 1 0 3 1     to the first of each key's kind, its leader
 *   leaders   1 1 0 1 0     as a bitmap
 *   groups    0 1 0 2 1     the bits set before each link */
#include "cpu/dedupe/groups.h"
#include "cpu/select/emit.h"

int64_t tsf_links_scratch(int64_t count) {
    return tsf_bitmap_scratch(count) + tsf_ranks_scratch(count);
}

/* No link points past its own key, so a link that is not before its key marks a leader. */
static void find_leaders(void *job, Step chunk) {
    const Links *links = job;
    const uint64_t *firsts = links->firsts + chunk.begin;
    const uint16_t *origins = links->origins + chunk.begin;
    char flags[CHUNK];
#pragma GCC unroll 8
    for (int64_t i = 0; i < chunk.count; i++)
        flags[origins[i]] = (char)(firsts[i] >= (uint64_t)(chunk.begin + origins[i]));
    (void)links->leaders.kernels->test(flags, 1, chunk.count, &IS_NONZERO,
                                       links->leaders.words + chunk.begin / 64);
}

/* Writes the counts of a chunk's groups, and leaves their first keys with plain links. */
static void emit_counts(const Links *links, const GroupSink *sink, Step chunk) {
    const int64_t end = chunk.begin + chunk.count;
    uint64_t leaders[BLOCK + 1];
    int64_t counts[BLOCK + 1];
    int64_t groups[BLOCK];
    for (int64_t begin = chunk.begin; begin < end; begin += BLOCK) {
        int found = 0;
        for (int64_t place = begin; place < begin + block_length(begin, end); place++) {
            const uint64_t link = links->firsts[place];
            leaders[found] = (uint64_t)(chunk.begin + links->origins[place]);
            counts[found] = (int64_t)(link & ~LEADER);
            links->firsts[place] = link >= LEADER ? leaders[found] : link;
            found += link >= LEADER;
        }
        links->leaders.kernels->ranks(links->leaders.ranks, (const char *)leaders, sizeof *leaders,
                                      found, sink->capacity, (char *)groups, sizeof *groups);
        for (int i = 0; i < found; i++) {
            if (groups[i] >= 0)
                column_set(sink->counts, groups[i], counts[i]);
        }
    }
}

static void emit_inverse(const Links *links, const GroupSink *sink, Step chunk) {
    const int64_t end = chunk.begin + chunk.count;
    const Column out = column_from(sink->inverse, chunk.begin);
    char groups[BLOCK * sizeof(int64_t)];
    /* Clearing in order brings the cache lines in much faster than the scattered writes would. */
    memset(out.data, 0, (size_t)((int64_t)chunk.count * out.width));
    for (int64_t begin = chunk.begin; begin < end; begin += BLOCK) {
        const int count = block_length(begin, end);
        links->leaders.kernels->ranks(links->leaders.ranks, (const char *)(links->firsts + begin),
                                      sizeof *links->firsts, count, sink->capacity, groups,
                                      out.width);
        tsf_store_at((Column){groups, out.width}, links->origins + begin, count, out);
    }
}

static void emit_chunk(void *job, Step chunk) {
    const Groups *groups = job;
    const Bitmap *leaders = &groups->links.leaders;
    GroupSink firsts_sink = groups->sink;
    firsts_sink.counts.data = NULL;
    int64_t firsts[BLOCK];
    for (int64_t block = chunk.begin / BLOCK; block * BLOCK < chunk.begin + chunk.count; block++)
        sink_groups(&firsts_sink, &groups->request.keys, leaders->before[block],
                    tsf_bitmap_list_block(leaders, block, firsts), firsts, NULL);
    if (groups->request.wants_counts)
        emit_counts(&groups->links, &groups->sink, chunk);
    if (groups->sink.inverse.data)
        emit_inverse(&groups->links, &groups->sink, chunk);
}

static void emit(Call *call, Groups *groups) {
    const int64_t count = groups->request.keys.count;
    tsf_for_each(call, partition_workers(call, count), count, CHUNK, emit_chunk, groups);
}

tsf_status tsf_links_finish(Call *call, Groups *groups) {
    Links *links = &groups->links;
    const int64_t count = groups->request.keys.count;
    TSF_TRY(tsf_bitmap_take(call, count, &links->leaders));
    tsf_for_each(call, partition_workers(call, count), count, CHUNK, find_leaders, links);
    tsf_bitmap_count(call, &links->leaders);
    TSF_TRY(tsf_bitmap_add_ranks(call, &links->leaders));
    groups->total = bitmap_total(&links->leaders);
    groups->emit = emit;
    return TSF_OK;
}

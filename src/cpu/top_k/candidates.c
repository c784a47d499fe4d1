/* Only elements whose keys are within a limit become candidates, and one vector test finds those.
 * The limit falls whenever the candidates are cut back to k.
 *
 * Where many elements would still pass, as at the start or on rising input, the search first looks
 * ahead. It deals the coming keys into more than k lanes, and takes each lane's minimum. The k-th
 * least of those minima is a limit that k elements meet, and few more. */
#include "cpu/top_k/candidates.h"

#include "cpu/sort/words.h"

enum {
    /* The search looks at least this far ahead, and at this many keys for each lane, if the line is
     * long enough. */
    LEAST_AHEAD = 16 * BLOCK,
    LANE_DEPTH = 32,
    LEAST_DEPTH = 3,
    /* A block is crowded if more than one in this many pass. */
    CROWDED = 16
};

typedef struct Search {
    const Kernels *kernels;
    const TopKProblem *problem;
    View line;
    Candidates *candidates;
    uint64_t limit;
    RangeTest test; /* for the elements whose keys are at most `limit` */
} Search;

static int64_t lane_count(int64_t k) {
    const int64_t lanes = INT64_C(1) << bit_length((uint64_t)max_i64(k + k / 2, LANE_ROW) - 1);
    return lanes <= BLOCK ? lanes : divide_up(k + k / 2, BLOCK) * BLOCK;
}

int64_t tsf_candidate_room(int64_t k, int64_t length) {
    return min_i64(length, 2 * k + 2 * (int64_t)BLOCK);
}

static RangeTest test_for(Element element, bool smallest, uint64_t limit) {
    const uint64_t ones = all_ones(element.width);
    const uint64_t sign = sign_bit(element.width);
    if (limit == ones)
        return (RangeTest){.span = ones};
    uint64_t low = smallest ? 0 : ones - limit;
    uint64_t high = smallest ? limit : ones;
    if (element.kind == KIND_BOOL && high > 0)
        high = ones;
    if (!is_float(element))
        return (RangeTest){.low = low ^ (element.kind == KIND_SIGNED ? sign : 0),
                           .span = high - low};
    /* NaNs stay out. A negative float's ordered bits are one below its key, as -0 has its own. */
    const uint64_t infinity = infinity_bits(element);
    low = low < sign - infinity ? sign - infinity : low;
    high = high > sign + infinity ? sign + infinity : high;
    if (low > high)
        return (RangeTest){.span = ones, .negate = true};
    low -= low <= sign;
    high -= high < sign;
    return (RangeTest){.flip = sign - 1, .low = low ^ sign, .span = high - low};
}

static void lower_limit(Search *search, uint64_t limit) {
    search->limit = limit < search->limit ? limit : search->limit;
    search->test = test_for(search->line.element, search->problem->smallest, search->limit);
}

static void widen_keys(const char *keys, int width, int64_t count, uint64_t *out) {
    if (width == 8) {
        memcpy(out, keys, (size_t)count * sizeof *out);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        out[i] = load_bits(keys + 4 * i, 4);
}

/* Returns where it stopped. */
static int64_t look_ahead(Search *search, int64_t begin, int64_t end) {
    const Element element = search->line.element;
    const int width = rank_key_width(element);
    const int64_t k = search->problem->k;
    const int64_t lanes = lane_count(k);
    if (end - begin < LEAST_DEPTH * lanes)
        return end;
    end = min_i64(end, begin + max_i64(LEAST_AHEAD, LANE_DEPTH * lanes));
    char *least = (char *)search->candidates->spare;
    _Alignas(CACHE_LINE_BYTES) uint64_t buffer[BLOCK];
    memset(least, -1, (size_t)(lanes * width));
    for (int64_t place = begin; place < end; place += BLOCK) {
        const int count = block_length(place, end);
        search->kernels->sort->least_keys(
            read_view(&search->line, place, count, buffer), element, search->problem->smallest,
            count, (int)min_i64(lanes, BLOCK), least + (place - begin) % lanes * width);
    }
    lower_limit(search,
                tsf_select_word((WordSort){search->kernels, least, least, lanes, width, 0}, k - 1));
    return end;
}

uint64_t tsf_keep_best(const Kernels *kernels, Candidates *candidates, int64_t k) {
    TSF_ASSUME(k >= 1 && candidates->count >= k);
    uint64_t *keys = candidates->keys;
    int64_t *places = candidates->places;
    char *copy = memcpy(candidates->spare, keys, (size_t)candidates->count * sizeof *keys);
    const uint64_t cutoff =
        tsf_select_word((WordSort){kernels, copy, copy, candidates->count, sizeof *keys, 0}, k - 1);
    int64_t ties = 0;
    for (int64_t i = 0; i < k; i++)
        ties += candidates->spare[i] == cutoff;
    for (int64_t i = 0, kept = 0; kept < k; i++) {
        const uint64_t key = keys[i];
        const bool is_tie = key == cutoff;
        keys[kept] = key;
        places[kept] = places[i];
        kept += (key < cutoff) | (is_tie & (ties > 0));
        ties -= is_tie;
    }
    candidates->count = k;
    return cutoff;
}

/* Adds the `passed` elements of a block whose bits are set. */
static void add_block(const Search *search, const char *elements, int64_t begin, int count,
                      const uint64_t *bits, int passed) {
    const Kernels *kernels = search->kernels;
    const Element element = search->line.element;
    Candidates *candidates = search->candidates;
    uint16_t positions[BLOCK + POSITION_SLACK];
    uint64_t kept[BLOCK];
    uint64_t keys[BLOCK];
    kernels->positions(bits, (count + 63) / 64, passed, positions);
    kernels->widen(positions, passed, (uint64_t)begin,
                   (char *)(candidates->places + candidates->count), sizeof(int64_t));
    kernels->compress(elements, element.width, bits, passed, (char *)kept);
    kernels->sort->rank_keys((const char *)kept, element, search->problem->smallest, passed,
                             (char *)keys);
    widen_keys((const char *)keys, rank_key_width(element), passed,
               candidates->keys + candidates->count);
    candidates->count += passed;
}

void tsf_find_candidates(const Kernels *kernels, const TopKProblem *problem, Line line,
                         int64_t begin, int64_t end, Candidates *candidates) {
    const Element element = problem->x.element;
    const int64_t k = problem->k;
    Search search = {kernels,    problem,    {(char *)line.data, element, problem->x.along},
                     candidates, UINT64_MAX, {0}};
    lower_limit(&search, all_ones(element.width));
    int64_t seen = look_ahead(&search, begin, end);
    candidates->count = 0;
    for (int64_t place = begin; place < end; place += BLOCK) {
        const int count = block_length(place, end);
        uint64_t buffer[BLOCK];
        uint64_t bits[BLOCK_WORDS];
        const char *elements = read_view(&search.line, place, count, buffer);
        int passed = kernels->test(elements, element.width, count, &search.test, bits);
        if (passed > BLOCK / CROWDED && place >= seen) {
            seen = look_ahead(&search, place, end);
            passed = kernels->test(elements, element.width, count, &search.test, bits);
        }
        if (passed == 0)
            continue;
        add_block(&search, elements, place, count, bits, passed);
        if (candidates->count < 2 * k + LINE_GROUP || place + count == end)
            continue;
        /* A later element that only ties with the last one kept cannot displace it. */
        const uint64_t last = tsf_keep_best(kernels, candidates, k);
        if (last == 0)
            return;
        lower_limit(&search, last - 1);
    }
    /* Only if another thread has changed the line since it looked ahead. */
    for (; candidates->count < k; candidates->count++) {
        candidates->keys[candidates->count] = all_ones(element.width);
        candidates->places[candidates->count] = end - 1;
    }
}

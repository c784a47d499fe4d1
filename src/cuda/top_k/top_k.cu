/* top_k and sort: the choice of a path. The best k of a line are among the best k of its tiles, so
 * a long line is first thinned to such candidates.
 *
 *   short lines   a team of lanes each, or for many ranks a block
 *   a small k     warps thin, again and again while there are too few lines; then a warp each
 *   a larger k    the grid thins long lines; then a block each, or past what that holds, a sort
 */
#include "cuda/top_k/lines.cuh"

namespace tsf {

/* The sizes at which the path changes. Tests lower them. */
struct TopKLimits {
    int64_t team_items;
    int64_t warp_ranks;
    int64_t block_ranks;
    int64_t block_items; /* past this, a block takes longer over a line than the grid's launches */
};

static TopKLimits limits_for(const Gpu *gpu) {
    const int64_t scale = min_i64(BLOCK_ITEMS / gpu->block_items, 64);
    return {WARP_ITEMS / scale, MOST_WARP_RANKS / scale, MOST_BLOCK_RANKS / scale,
            16 * BLOCK_ITEMS / scale};
}

static int64_t fewest_tiles(int64_t length) {
    return divide_up(length, MOST_TYPED - WARP_ITEMS);
}

static Lines lines_of(const Slices *x, bool smallest) {
    return {x->data,
            x->element,
            smallest,
            8 * x->element.width,
            x->along.count,
            x->along.stride[0] * x->element.width,
            x->outer,
            x->inner,
            divider_for<int64_t>(x->inner.count),
            nullptr};
}

static int key_width(const TopK *job) {
    return job->x.element.width == 8 ? 8 : 4;
}

static Lines lines_of(const TopK *job, Candidates kept, int64_t length) {
    const View keys = {kept.keys,
                       {KIND_UNSIGNED, key_width(job)},
                       {2, job->lines * length, {job->lines, length}, {length, 1}}};
    Slices slices;
    tsf_slices_of(&slices, &keys, 1, 2);
    Lines lines = lines_of(&slices, true);
    lines.key_bits = job->x.key_bits;
    lines.positions = kept.positions;
    return lines;
}

static Candidates take_candidates(Gpu *gpu, const TopK *job, int64_t count) {
    return {(char *)take_bytes(gpu, count, key_width(job)), take<int64_t>(gpu, count)};
}

static bool select_by_warps(Gpu *gpu, const TopK *job, const TopKLimits *limits) {
    constexpr int64_t LEAST_THINNING = 16;
    const int64_t least_tile = LEAST_THINNING * limits->warp_ranks;
    const int64_t enough_warps = gpu->resident_blocks * (BLOCK / WARP) / 2;
    const auto tiles_for = [&](int64_t length) {
        return max_i64(fewest_tiles(length),
                       min_i64(length / least_tile, enough_warps / job->lines));
    };
    Lines lines = job->x;
    /* An upper bound on the first thinning's tiles, which never shrinks when a size grows. */
    const int64_t most_tiles =
        min_i64(job->lines * (lines.length / (2 * least_tile)) * 3,
                enough_warps + job->lines * (lines.length / (MOST_TYPED / 4)));
    const bool thins = gpu->is_bounding || tiles_for(lines.length) > 1;
    const int64_t room = thins ? most_tiles * min_i64(job->k, limits->warp_ranks) : 0;
    const Candidates kept[] = {take_candidates(gpu, job, room),
                               take_candidates(gpu, job, room / LEAST_THINNING)};
    for (int turn = 0; is_live(gpu) && tiles_for(lines.length) > 1; turn ^= 1) {
        const int64_t tiles = tiles_for(lines.length);
        thin_in_warps(gpu, job, tiling_of(job, &lines, tiles), kept[turn]);
        lines = lines_of(job, kept[turn], tiles * job->k);
    }
    rank_in_warps(gpu, job, &lines);
    return true;
}

static void select_by_digits(Gpu *gpu, const TopK *job, const TopKLimits *limits) {
    const bool sorts = job->k > limits->block_ranks;
    const int64_t tiles = fewest_tiles(job->x.length);
    const int64_t room = min_i64(job->k + job->k / 4, job->x.length);
    /* Thinning must halve a line to be worth it before a sort. */
    const int64_t most_sorted = min_i64(job->x.length, saturating_product(2 * tiles, room));
    const bool thins = sorts ? most_sorted < job->x.length : job->x.length > limits->block_items;
    Lines left = job->x;
    if (thins || (sorts && gpu->is_bounding)) {
        const int64_t length = min_i64(job->x.length, saturating_product(tiles, room));
        const Candidates kept = take_candidates(gpu, job, job->lines * length);
        thin_in_grid(gpu, job, tiling_of(job, &job->x, tiles), room, kept);
        left = lines_of(job, kept, length);
    }
    if (sorts)
        rank_by_sorting(gpu, job, &left,
                        job->lines * (gpu->is_bounding ? most_sorted : left.length));
    else
        rank_in_blocks(gpu, job, &left);
}

void solve_top_k(Gpu *gpu, const TopKProblem *problem) {
    const Slices *x = &problem->x;
    const TopK job = {lines_of(x, problem->smallest), x->outer.count * x->inner.count, problem->k,
                      output_of(problem->values), output_of(problem->indices)};
    if (job.lines == 0 || job.k == 0)
        return;
    const TopKLimits limits = limits_for(gpu);
    if (job.x.length <= limits.team_items) {
        /* A team takes a round for each rank. */
        const bool has_few_ranks = job.k <= limits.team_items / 2;
        return has_few_ranks ? rank_in_teams(gpu, &job) : rank_in_blocks(gpu, &job, &job.x);
    }
    const bool is_small = job.k <= limits.warp_ranks;
    if (!try_path(gpu, is_small, [&] { return select_by_warps(gpu, &job, &limits); }) && !is_small)
        select_by_digits(gpu, &job, &limits);
}

} // namespace tsf

/* A segment of several blocks takes each pass over all its tiles, a slab of columns at a time. */
#include "cpu/softmax/tiles.h"

typedef struct Row {
    _Alignas(CACHE_LINE_BYTES) char bytes[SLAB_BYTES + SOFTMAX_SLACK];
} Row;

typedef struct Slab {
    Softmax *softmax;
    TileRange range;
    int64_t tile_length;
    SoftmaxPass pass;
    Row tops;
    Row totals;
    double running_totals[SLAB_BYTES / sizeof(float)];
    /* Only for a hub: a row for each block. In PASS_TOPS, a task's first block takes its tops. */
    char *block_rows;
} Slab;

static int64_t row_bytes(const Slab *slab) {
    return slab->range.columns * slab->softmax->term.width;
}

static void start_tops(const Slab *slab, char *tops, int64_t bytes) {
    const int width = slab->softmax->term.width;
    const Fill first = {
        {width == 8 ? double_to_bits(first_top_f64()) : float_to_bits(first_top_f32())}};
    tsf_fill(tops, width, bytes / width, first);
}

static void start_slab(Slab *slab, Softmax *softmax, TileRange range) {
    *slab = (Slab){softmax, range, .pass = first_pass(softmax->problem->kind)};
    slab->tile_length = min_i64(TILE_BYTES / row_bytes(slab), BLOCK) / SUM_BLOCK * SUM_BLOCK;
    start_tops(slab, slab->tops.bytes, sizeof slab->tops);
}

/* Adds rows of blocks' sums to the totals. */
static void add_blocks(Slab *slab, const char *sums, int64_t blocks) {
    const Element term = slab->softmax->term;
    for (int64_t block = 0; block < blocks; block++) {
        for (int64_t c = 0; c < slab->range.columns; c++, sums += term.width)
            slab->running_totals[c] =
                plus_block(term, slab->running_totals[c], load_bits(sums, term.width));
    }
}

static void round_totals(Slab *slab) {
    const Element term = slab->softmax->term;
    for (int64_t c = 0; c < slab->range.columns; c++)
        store_bits(slab->totals.bytes + c * term.width, term.width,
                   long_sum_bits(TSF_REDUCE_ADD, term, slab->running_totals[c], 1));
}

/* Takes the slab's pass over the tile that starts at `begin`. A tile that is open stays so. */
static void pass_over_tile(Slab *slab, SoftmaxTile *tile, int64_t begin, char *tops, char *sums) {
    const TileRange range = {begin, min_i64(begin + slab->tile_length, slab->range.end),
                             slab->range.column, slab->range.columns};
    if (memcmp(&range, &tile->range, sizeof range) != 0)
        tsf_tile_open(tile, range);
    slab->softmax->kernels->softmax->pass(&tile->rows, slab->pass, range.end - begin, tops,
                                          slab->pass == PASS_SUMS ? sums : slab->totals.bytes);
    if (slab->pass == PASS_RESULTS)
        tsf_tile_store(tile);
}

static TileRange slab_before(const Softmax *softmax, int64_t begin, int64_t end,
                             int64_t column_end) {
    const int64_t most = SLAB_BYTES / softmax->term.width;
    const int64_t column = (column_end - 1) / most * most;
    return (TileRange){begin, end, column, column_end - column};
}

void tsf_softmax_long(SoftmaxTile *tile, int64_t begin, int64_t end) {
    Slab slab;
    for (int64_t column = tile->softmax->columns; column > 0; column = slab.range.column) {
        start_slab(&slab, tile->softmax, slab_before(tile->softmax, begin, end, column));
        for (; slab.pass <= PASS_RESULTS; slab.pass++) {
            for (int64_t place = begin; place < end; place += slab.tile_length) {
                Row sums; /* a tile's blocks have no more than a slab's bytes of sums */
                pass_over_tile(&slab, tile, place, slab.tops.bytes, sums.bytes);
                if (slab.pass == PASS_SUMS)
                    add_blocks(&slab, sums.bytes, divide_up(tile->range.end - place, SUM_BLOCK));
            }
            if (slab.pass == PASS_SUMS)
                round_totals(&slab);
        }
    }
}

/* A task's ends count from the hub's first place. */
static void pass_over_task(void *job, Task task) {
    Slab *slab = job;
    const int64_t begin = slab->range.begin;
    const int64_t bytes = row_bytes(slab);
    SoftmaxTile tile;
    start_tile(&tile, slab->softmax, task.worker, begin + task.end);
    Row tops = slab->tops;
    for (int64_t done = task.begin; done < task.end; done += slab->tile_length)
        pass_over_tile(slab, &tile, begin + done, tops.bytes,
                       slab->block_rows + done / SUM_BLOCK * bytes);
    if (slab->pass == PASS_TOPS)
        memcpy(slab->block_rows + task.begin / SUM_BLOCK * bytes, tops.bytes, (size_t)bytes);
}

void tsf_softmax_hub(Call *call, int workers, Softmax *softmax, int64_t begin, int64_t end,
                     char *block_rows) {
    const int64_t blocks = divide_up(end - begin, SUM_BLOCK);
    Slab slab;
    for (int64_t column = softmax->columns; column > 0; column = slab.range.column) {
        start_slab(&slab, softmax, slab_before(softmax, begin, end, column));
        slab.block_rows = block_rows;
        const int64_t bytes = row_bytes(&slab);
        if (slab.pass == PASS_TOPS) {
            const SoftmaxRows task_tops = {SOFTMAX_PLAIN, softmax->term.width, block_rows,
                                           block_rows,    block_rows,          .pitch = bytes,
                                           .bytes = bytes};
            start_tops(&slab, block_rows, blocks * bytes + SOFTMAX_SLACK);
            tsf_parallel(call, workers, end - begin, slab.tile_length, pass_over_task, &slab);
            softmax->kernels->softmax->pass(&task_tops, PASS_TOPS, blocks, slab.tops.bytes, NULL);
        }
        slab.pass = PASS_SUMS;
        tsf_parallel(call, workers, end - begin, slab.tile_length, pass_over_task, &slab);
        add_blocks(&slab, block_rows, blocks);
        round_totals(&slab);
        slab.pass = PASS_RESULTS;
        tsf_parallel(call, workers, end - begin, slab.tile_length, pass_over_task, &slab);
    }
}

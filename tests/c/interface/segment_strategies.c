/* The strategies of scatter, segment_reduce and top_k, each on the input that it is for, and at the
 * sizes where its batches, windows and strips end. */
#include "cpu_support.h"

static const tsf_dtype FLOATS[] = {{TSF_TYPE_FLOAT, 32, 1},
                                   {TSF_TYPE_FLOAT, 16, 1},
                                   {TSF_TYPE_FLOAT, 64, 1},
                                   {TSF_TYPE_BFLOAT, 16, 1}};
static const tsf_reduce REDUCTIONS[] = {TSF_REDUCE_ADD, TSF_REDUCE_MEAN, TSF_REDUCE_MAX,
                                        TSF_REDUCE_MIN};

/* Returns the tuning afterwards, which says what did the job. */
static Tuning check_in_tier(const Case *call, int threads, Tuning tuning, int tiers_down) {
    tsf_context *context = create_context_with_threads(threads);
    Tuning *own = tsf_context_tuning(context);
    tuning.isa_limit = (IsaLevel)lesser(own->isa_limit, ISA_WIDE_SIMD - tiers_down);
    *own = tuning;
    check_plainly(context, call);
    tuning = *own;
    tsf_context_destroy(context);
    return tuning;
}

static Tuning check_tuned(const Case *call, int threads, Tuning tuning) {
    return check_in_tier(call, threads, tuning, 0);
}

/* Sevenths, so that the order of a sum shows, and few enough of them to tie. */
static Array numbers(tsf_dtype type, Shape shape) {
    Array x = new_array(type, shape);
    for (int64_t i = 0; i < x.count; i++)
        set_number(&x, i, ((Number)(scramble((uint64_t)i) % 200) - 100) / 7);
    return x;
}

/* `hot` in every ten are below `hot_limit`. */
static Array ids(int64_t count, int64_t limit, uint64_t hot, int64_t hot_limit) {
    Array x = new_array(INT64, vector_shape(count));
    for (int64_t i = 0; i < count; i++) {
        const uint64_t random = scramble((uint64_t)(i + limit));
        set_bits(&x, i, random / 10 % (uint64_t)(random % 10 < hot ? hot_limit : limit));
    }
    return x;
}

static Case scatter_of(Array indices, int64_t rows, int64_t columns, tsf_reduce reduce) {
    return (Case){.op = OP_SCATTER,
                  .inputs = {numbers(FLOAT32, (Shape){2, {rows, columns}}), indices,
                             numbers(FLOAT32, (Shape){2, {indices.count, columns}})},
                  .settings = {.reduce = reduce}};
}

static ScatterStrategy strategy_for(Case call, int threads) {
    return check_tuned(&call, threads, (Tuning){.eager_threads = true}).last_scatter;
}

TEST(strategies_scatter_suits_its_data) {
    enum { COUNT = 20000, ROWS = 1000 };
    const Array even = ids(COUNT, ROWS, 0, 1);
    CHECK_EQUAL(strategy_for(scatter_of(even, ROWS, 3, TSF_REDUCE_ADD), 1), SCATTER_IN_ORDER);
    CHECK_EQUAL(strategy_for(scatter_of(even, ROWS, 3, TSF_REDUCE_ADD), 3), SCATTER_IN_ORDER);
    CHECK_EQUAL(strategy_for(scatter_of(even, ROWS, 3, TSF_REDUCE_ADD), 8), SCATTER_PARTITIONED);
    CHECK_EQUAL(strategy_for(scatter_of(ids(COUNT, ROWS, 6, 4), ROWS, 7, TSF_REDUCE_MAX), 8),
                SCATTER_RANGED);
    CHECK_EQUAL(strategy_for(scatter_of(ids(COUNT, ROWS, 9, 1), ROWS, 7, TSF_REDUCE_ADD), 8),
                SCATTER_IN_ORDER);
    CHECK_EQUAL(strategy_for(scatter_of(even, ROWS, 3, TSF_REDUCE_MEAN), 8), SCATTER_FOLDED);
}

/* Each worker copies the base into its own range, which must therefore hold whole rows. */
TEST(strategies_scatter_ranges_split_no_row) {
    const Case call = scatter_of(ids(4000, 1000, 0, 1), 1000, 7, TSF_REDUCE_ADD);
    for (int threads = 2; threads < 16; threads++)
        (void)check_tuned(&call, threads,
                          (Tuning){.eager_threads = true, .scatter = SCATTER_RANGED});
}

TEST(strategies_scatter_tallies_only_a_small_target) {
    const Case dense = scatter_of(ids(5000, 900, 0, 1), 900, 2, TSF_REDUCE_MEAN);
    const Case sparse = scatter_of(ids(500, 90000, 0, 1), 90000, 2, TSF_REDUCE_MEAN);
    CHECK_EQUAL(check_tuned(&dense, 1, (Tuning){0}).last_fold, FOLD_DIRECT);
    CHECK_EQUAL(check_tuned(&sparse, 1, (Tuning){0}).last_fold, FOLD_GROUPED);
}

/* A result is written whole, but a cell that no update touches keeps its bits, even a NaN's. */
TEST(strategies_scatter_of_halves_keeps_untouched_nans) {
    for (size_t i = 1; i < COUNT_OF(FLOATS); i += 2) {
        Case call = scatter_of(ids(5000, 40, 0, 1), 50, 2, TSF_REDUCE_ADD);
        call.inputs[0] = numbers(FLOATS[i], call.inputs[0].shape);
        call.inputs[2] = numbers(FLOATS[i], call.inputs[2].shape);
        set_bits(&call.inputs[0], 98, 0x7f81);
        set_bits(&call.inputs[0], 99, 0xffc5);
        CHECK_EQUAL(check_tuned(&call, 1, (Tuning){0}).last_fold, FOLD_DIRECT);
    }
}

/* Long runs, whose ids do not only rise, and sometimes come back. */
static Array ids_in_runs(int64_t count, int64_t limit) {
    Array x = new_array(INT64, vector_shape(count));
    for (int64_t i = 0; i < count; i++)
        set_bits(&x, i, scramble((uint64_t)(i / 97)) % (uint64_t)limit);
    return x;
}

static Case reduction_of(tsf_dtype type, Array grouping, int64_t segments, int64_t heads,
                         int64_t columns) {
    enum { ROWS = 37 };
    Case call = {.op = OP_SEGMENT_REDUCE, .settings = {.num_segments = tsf_some(segments)}};
    call.inputs[SEGMENT_DATA] = numbers(type, (Shape){3, {ROWS, heads, columns}});
    call.inputs[SEGMENT_IDS] = grouping;
    call.inputs[SEGMENT_INDICES] = ids(grouping.count, ROWS, 0, 1);
    call.inputs[SEGMENT_WEIGHTS] = numbers(type, (Shape){2, {grouping.count, heads}});
    return call;
}

TEST(strategies_fold_suits_its_data) {
    const Case narrow = reduction_of(FLOAT32, ids(700, 50, 0, 1), 50, 1, 8);
    const Case wide = reduction_of(FLOAT32, ids(700, 50, 0, 1), 50, 1, 200);
    const Case sparse = reduction_of(FLOAT32, ids(50, 700, 0, 1), 700, 1, 16);
    CHECK_EQUAL(check_tuned(&narrow, 1, (Tuning){0}).last_fold, FOLD_DIRECT);
    CHECK_EQUAL(check_tuned(&wide, 1, (Tuning){0}).last_fold, FOLD_GROUPED);
    CHECK_EQUAL(check_tuned(&sparse, 1, (Tuning){0}).last_fold, FOLD_GROUPED);
    const Case even = reduction_of(FLOAT32, ids(700, 50, 0, 1), 50, 1, 16);
    const Case hub = reduction_of(FLOAT32, ids(700, 50, 9, 1), 50, 1, 16);
    CHECK_EQUAL(check_tuned(&even, 2, (Tuning){.eager_threads = true}).last_fold, FOLD_DIRECT);
    CHECK_EQUAL(check_tuned(&hub, 2, (Tuning){.eager_threads = true}).last_fold, FOLD_GROUPED);
}

/* One segment has most of the terms, so grouped workers share it. */
TEST(strategies_fold_rows_of_every_width) {
    static const int64_t widths[] = {1, 2, 3, 4, 7, 8, 15, 17, 40, 64, 71, 128, 137, 200, 530};
    for (size_t i = 0; i < 4 * COUNT_OF(widths); i++) {
        const int64_t columns = widths[i / 4];
        Case call = reduction_of(FLOATS[i % 5 % 4], ids(columns < 20 ? 900 : 40, 6, 7, 1), 7,
                                 1 + (int64_t)i % 3, columns);
        call.settings.reduce = REDUCTIONS[i % 4];
        if (i % 8 >= 6)
            call.inputs[SEGMENT_WEIGHTS] = (Array){0};
        for (FoldStrategy fold = FOLD_DIRECT; fold < FOLD_STRATEGY_COUNT; fold++)
            (void)check_tuned(&call, 1 + (int)i % 5, (Tuning){.eager_threads = true, .fold = fold});
    }
}

static void check_every_way(tsf_dtype type, tsf_reduce reduce, int64_t columns, bool is_weighted) {
    const Array list = ids(columns == 1 ? 200 : 70, 3, 0, 1);
    Case fold = reduction_of(type, list, 3, 1, columns);
    Case scatter = scatter_of(list, 3, columns, reduce);
    fold.settings.reduce = reduce;
    fold.inputs[SEGMENT_DATA] = numbers(type, (Shape){3, {list.count, 1, columns}});
    fold.inputs[SEGMENT_INDICES] = (Array){0};
    if (!is_weighted)
        fold.inputs[SEGMENT_WEIGHTS] = (Array){0};
    Case in_runs = scatter;
    in_runs.inputs[0] = scatter.inputs[0] = numbers(type, scatter.inputs[0].shape);
    in_runs.inputs[2] = scatter.inputs[2] = numbers(type, scatter.inputs[2].shape);
    in_runs.inputs[1] = ids_in_runs(list.count, 3);
    for (int tier = 0; tier < ISA_LEVEL_COUNT; tier++) {
        for (FoldStrategy way = FOLD_DIRECT; way < FOLD_STRATEGY_COUNT; way++) {
            (void)check_in_tier(&fold, 1, (Tuning){.fold = way}, tier);
            if (!is_weighted)
                (void)check_in_tier(way == FOLD_DIRECT ? &scatter : &in_runs, 1, (Tuning){0}, tier);
        }
    }
}

/* Each number of vectors in a row has its own copy of a loop, for each type, operation and tier. */
TEST(strategies_fold_copies) {
    static const int64_t widths[] = {1, 2, 3, 4, 8, 16, 23, 32, 39, 47, 55, 64, 79, 95, 111, 128};
    for (size_t i = 0; i < COUNT_OF(FLOATS) * COUNT_OF(widths); i++) {
        const void *mark = test_memory_mark();
        check_every_way(FLOATS[i % 4], TSF_REDUCE_ADD, widths[i / 4], true);
        check_every_way(FLOATS[i % 4], TSF_REDUCE_ADD, widths[i / 4], false);
        if (widths[i / 4] <= (is_half_type(FLOATS[i % 4]) ? 1 : 64)) {
            check_every_way(FLOATS[i % 4], TSF_REDUCE_MIN, widths[i / 4], false);
            check_every_way(FLOATS[i % 4], TSF_REDUCE_MAX, widths[i / 4], false);
        }
        test_memory_release(mark);
    }
}

/* A hub is shared by blocks, in several rounds if its rows are wide; by columns if they are wider
 * still, or if it must be serial. A stretch of skipped terms empties whole blocks. */
TEST(strategies_fold_shares_a_hub) {
    static const tsf_reduce reductions[] = {TSF_REDUCE_MEAN, TSF_REDUCE_MAX, TSF_REDUCE_MIN,
                                            TSF_REDUCE_MUL};
    const Tuning grouped = {.eager_threads = true, .fold = FOLD_GROUPED};
    for (size_t i = 0; i < 5 * COUNT_OF(reductions); i++) {
        const tsf_dtype type = i % 5 < 4 ? FLOATS[i % 5] : INT32;
        Case call = reduction_of(type, ids(30000, 5, 9, 1), 5, 1 + (int64_t)i % 2, 3);
        call.settings.reduce =
            type.code == TSF_TYPE_INT && i < 5 ? TSF_REDUCE_ADD : reductions[i / 5];
        call.settings.out_of_range = TSF_OUT_OF_RANGE_SKIP;
        for (int64_t term = i % 3 ? 9000 : 0, end = term + 10000; term < end; term++)
            set_number(&call.inputs[SEGMENT_INDICES], term, -1);
        if (i % 4 == 0)
            call.inputs[SEGMENT_WEIGHTS] = (Array){0};
        (void)check_tuned(&call, 2 + (int)i % 4, grouped);
    }
    const Case rounds = reduction_of(FLOATS[2], ids(17000, 1, 0, 1), 1, 2, 260);
    const Case columns = reduction_of(FLOAT32, ids(600, 1, 0, 1), 1, 3, 400);
    const Case based = scatter_of(ids(9000, 3, 9, 1), 3, 5, TSF_REDUCE_MEAN);
    (void)check_tuned(&rounds, 2, grouped);
    (void)check_tuned(&columns, 2, grouped);
    (void)check_tuned(&based, 3, grouped);
}

TEST(strategies_reduce_runs_of_ids) {
    static const int64_t widths[] = {1, 2, 4, 9, 70};
    for (size_t i = 0; i < 16 * COUNT_OF(widths); i++) {
        const Array runs = ids_in_runs(1300, 5);
        const int64_t columns = widths[i / 16];
        Case fold = reduction_of(FLOATS[i % 4], runs, i % 3 ? 5 : 40, 1, columns);
        Case scatter = scatter_of(runs, 5, columns, REDUCTIONS[i / 4 % 4]);
        fold.settings.reduce = scatter.settings.reduce;
        if (i % 5 > 0)
            fold.inputs[SEGMENT_WEIGHTS] = (Array){0};
        scatter.inputs[0] = numbers(FLOATS[i % 4], scatter.inputs[0].shape);
        scatter.inputs[2] = numbers(FLOATS[i % 4], scatter.inputs[2].shape);
        (void)check_tuned(&fold, 1, (Tuning){.fold = FOLD_DIRECT});
        (void)check_tuned(&scatter, 1, (Tuning){0});
    }
}

/* Many workers partition narrow terms, in several chunks, and must still meet a bad id. */
TEST(strategies_fold_partitions_for_many_workers) {
    enum { COUNT = 70000, SEGMENTS = 3000 };
    const Tuning eager = {.eager_threads = true};
    Case call = reduction_of(FLOAT32, ids(COUNT, SEGMENTS, 3, 2), SEGMENTS, 1, 1);
    CHECK_EQUAL(check_tuned(&call, 9, eager).last_fold, FOLD_DIRECT);
    set_bits(&call.inputs[SEGMENT_IDS], COUNT - 5, SEGMENTS);
    (void)check_tuned(&call, 9, eager);
    call.settings.out_of_range = TSF_OUT_OF_RANGE_SKIP;
    call.settings.reduce = TSF_REDUCE_MAX;
    (void)check_tuned(&call, 9, eager);
}

/* Workers take parts of the terms if the tallies merge exactly. Ties go to the earlier part. */
TEST(strategies_fold_splits_the_terms_of_few_segments) {
    static const tsf_reduce reductions[] = {TSF_REDUCE_MAX, TSF_REDUCE_MIN, TSF_REDUCE_COUNT};
    for (size_t i = 0; i < 4 * COUNT_OF(reductions); i++) {
        Case call = reduction_of(FLOATS[i % 4], ids(9000, 20, 0, 1), 22, 1, 1 + (int64_t)i % 2 * 7);
        call.settings.reduce = reductions[i / 4];
        call.settings.skip_nan = i % 3 == 0;
        set_bits(&call.inputs[SEGMENT_IDS], 8999, 20);
        CHECK_EQUAL(check_tuned(&call, 2 + (int)i % 5, (Tuning){.eager_threads = true}).last_fold,
                    FOLD_DIRECT);
    }
}

/* Ids whose dimensions do not collapse into one are checked where they lie. */
TEST(strategies_fold_finds_a_bad_id_in_a_transposed_image) {
    int64_t labels[] = {0, 1, 9, 1, 0, 1};
    int64_t transposed[] = {1, 3};
    float pixels[6] = {0};
    float sums[2];
    tsf_tensor image = TENSOR(labels, INT64, 3, 2);
    image.strides = transposed;
    const tsf_segment_reduce_options options = {
        .struct_size = sizeof options, .ids = &image, .num_segments = tsf_some(2)};
    tsf_context *context = create_context_with_threads(1);
    CHECK_EQUAL(tsf_segment_reduce(context, &TENSOR(pixels, FLOAT32, 3, 2), &options,
                                   tsf_output_into(&TENSOR(sums, FLOAT32, 2)), tsf_output_none()),
                TSF_ERROR_INDEX);
    CHECK(strstr(tsf_context_message(context), "9 at position 4,"));
    tsf_context_destroy(context);
}

TEST(strategies_dot_heads_of_every_length) {
    static const int64_t lengths[] = {1, 2, 3, 4, 5, 8, 11, 16, 17, 31, 48};
    for (size_t i = 0; i < 4 * COUNT_OF(lengths); i++) {
        const Array rows =
            numbers(FLOATS[i % 4], (Shape){3, {9, 1 + (int64_t)i % 3, lengths[i / 4]}});
        const Case call = {.op = OP_GATHER_DOT,
                           .inputs = {rows, ids(530, 9, 0, 1), rows, ids(530, 8, 0, 1)},
                           .settings = {.unsummed_dims = 1}};
        (void)check_tuned(&call, 1, (Tuning){0});
    }
}

static TopKStrategy check_top_k(Array x, int axis, int64_t k, int threads) {
    const Case call = {.op = OP_TOP_K, .inputs = {x}, .settings = {.axis = tsf_some(axis), .k = k}};
    return check_tuned(&call, threads, (Tuning){.eager_threads = true}).last_top_k;
}

TEST(strategies_top_k_suits_its_shape) {
    CHECK_EQUAL(check_top_k(numbers(FLOAT32, (Shape){2, {40, 130}}), 1, 8, 2), TOP_K_INSERTED);
    CHECK_EQUAL(check_top_k(numbers(INT64, (Shape){2, {900, 35}}), 0, 5, 2), TOP_K_INSERTED);
    CHECK_EQUAL(check_top_k(numbers(FLOAT32, (Shape){2, {40, 130}}), 1, 33, 2), TOP_K_FILTERED);
    CHECK_EQUAL(check_top_k(numbers(FLOAT32, (Shape){2, {2, 9000}}), 1, 8, 5), TOP_K_FILTERED);
}

/* Each stretch beats the last, or none does, and 64-bit keys differ only in their lowest bits. */
TEST(strategies_top_k_of_ordered_lines) {
    enum { LENGTH = 100000 };
    for (int shape = 0; shape < 3; shape++) {
        Array x = new_array(shape == 0 ? FLOAT32 : INT64, vector_shape(LENGTH));
        for (int64_t i = 0; i < LENGTH; i++)
            set_number(&x, i, (Number)(shape == 2 ? -(i / 3) : i / 2 - LENGTH / 2));
        (void)check_top_k(x, 0, 100, 1);
        (void)check_top_k(x, 0, 1500, 1 + shape);
    }
}

#include "workloads.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OUTPUTS = 5, OUTPUT_BYTES = 256 << 20 };

/* A workload's variant is a set of these, or for a scatter its tsf_reduce. */
enum { BY_FIRST = 1, INDEX = 2, INVERSE = 4, COUNTS = 8, ROWS = 16, ANY_ORDER = 32 };

/* The linked library's function, or its namesake in a loaded one, which may be too old for it. */
#define CALL(library, function, ...)                                                               \
    ((library)->handle && !dlsym((library)->handle, #function)                                     \
         ? MISSING_FUNCTION                                                                        \
         : ((library)->handle ? __extension__(__typeof__(&(function)))                             \
                                    dlsym((library)->handle, #function)                            \
                              : (function))((library)->context, __VA_ARGS__))

/* Outputs reuse their memory, so that page faults do not blur the times. */
static tsf_status reuse(void *user, tsf_context *context, const tsf_tensor *request, void **data) {
    (void)context, (void)request;
    void **memory = user;
    if (!*memory)
        *memory = malloc(OUTPUT_BYTES);
    *data = *memory;
    return TSF_OK;
}

static tsf_output output_if(int wanted, int number) {
    static void *memory[MAX_OUTPUTS];
    return wanted ? tsf_output_from(reuse, &memory[number]) : tsf_output_none();
}

static tsf_output output(int number) {
    return output_if(1, number);
}

static tsf_status nonzero(const Library *library, const tsf_tensor *x, int variant) {
    (void)variant;
    return CALL(library, tsf_nonzero, x, NULL, output(0), tsf_output_none());
}

static tsf_status compress(const Library *library, const tsf_tensor *x, int variant) {
    const tsf_compress_options options = {sizeof options,
                                          .axis = {.is_set = variant & ROWS ? TSF_SET : 0}};
    return CALL(library, tsf_compress, &x[0], &x[1], &options, output(0), tsf_output_none());
}

static tsf_status unique(const Library *library, const tsf_tensor *x, int variant) {
    const tsf_unique_options options = {
        sizeof options, .axis = {.is_set = variant & ROWS ? TSF_SET : 0},
        .order = variant & BY_FIRST ? TSF_ORDER_FIRST : TSF_ORDER_SORTED,
        .where = x[1].shape[0] > 0 ? &x[1] : NULL};
    return CALL(library, tsf_unique, x, &options, output(0), output_if(variant & INDEX, 1),
                output_if(variant & INVERSE, 2), output_if(variant & COUNTS, 3), tsf_output_none());
}

static tsf_status padded(const Library *library, const tsf_tensor *x, int variant) {
    return CALL(library, tsf_unique_with_pad, x, NULL, output(0), output_if(variant & INVERSE, 1),
                tsf_output_none());
}

static tsf_status set_size(const Library *library, const tsf_tensor *x, int variant) {
    const tsf_set_size_options options = {sizeof options, .any_order = variant & ANY_ORDER};
    const int64_t shape[] = {x->shape[0], x->shape[0]};
    return CALL(library, tsf_set_size, &x[0], &x[1], shape, 2, &options, output(0));
}

static tsf_status index_of(const Library *library, const tsf_tensor *x, int variant) {
    (void)variant;
    return CALL(library, tsf_index_of, &x[0], &x[1], NULL, output(0));
}

static tsf_status isin(const Library *library, const tsf_tensor *x, int variant) {
    (void)variant;
    return CALL(library, tsf_isin, &x[0], &x[1], NULL, output(0));
}

static tsf_status destroy_table(const Library *library, tsf_key_table *table) {
    __typeof__(&tsf_key_table_destroy) destroy =
        library->handle ? __extension__(__typeof__(destroy))
                              dlsym(library->handle, "tsf_key_table_destroy")
                        : tsf_key_table_destroy;
    destroy(library->context, table);
    return TSF_OK;
}

/* The variant is the number of batches in which the keys arrive. */
static tsf_status table_insert(const Library *library, const tsf_tensor *x, int variant) {
    int64_t length = 0;
    tsf_tensor batch = *x;
    batch.shape = &length;
    tsf_key_table *table = NULL;
    tsf_status status = CALL(library, tsf_key_table_create, &batch, NULL, &table);
    length = x->shape[0] / variant;
    for (int i = 0; i < variant && status == TSF_OK; i++) {
        batch.byte_offset = (uint64_t)(i * length * x->dtype.bits / 8);
        status = CALL(library, tsf_key_table_insert, table, &batch, NULL, output(0));
    }
    return status == TSF_OK ? destroy_table(library, table) : status;
}

static tsf_status scatter(const Library *library, const tsf_tensor *x, int variant) {
    const tsf_scatter_options options = {sizeof options, .target = TSF_TARGET_ZEROS,
                                         .reduce = variant};
    return CALL(library, tsf_scatter, &x[0], &x[1], &x[2], &options, output(0));
}

static tsf_status gather(const Library *library, const tsf_tensor *x, int variant) {
    (void)variant;
    return CALL(library, tsf_gather, &x[0], &x[1], NULL, output(0));
}

/* Takes the data, ids, and optionally indices and weights. The variant is the number of segments.
 */
static tsf_status sum_by_ids(const Library *library, const tsf_tensor *x, int variant) {
    const tsf_segment_reduce_options options = {
        sizeof options, .ids = &x[1], .num_segments = {.is_set = TSF_SET, .value = variant},
        .indices = x[2].shape[0] > 0 ? &x[2] : NULL, .weights = x[3].shape[0] > 0 ? &x[3] : NULL};
    return CALL(library, tsf_segment_reduce, x, &options, output(0), tsf_output_none());
}

/* Takes the data, and optionally indices and weights. The variant is the length of each segment. */
static tsf_status sum_by_offsets(const Library *library, const tsf_tensor *x, int variant) {
    enum { MOST_SEGMENTS = 1 << 16 };
    static int64_t offsets[MOST_SEGMENTS + 1];
    int64_t count = x[x[1].shape[0] > 0].shape[0] / variant + 1;
    for (int64_t i = 0; i < count; i++)
        offsets[i] = i * variant;
    const tsf_tensor list = {offsets, x->device, 1, {TSF_TYPE_INT, 64, 1}, &count, NULL, 0};
    const tsf_segment_reduce_options options = {sizeof options, .offsets = &list,
                                                .indices = x[1].shape[0] > 0 ? &x[1] : NULL,
                                                .weights = x[2].shape[0] > 0 ? &x[2] : NULL};
    return CALL(library, tsf_segment_reduce, x, &options, output(0), tsf_output_none());
}

static tsf_status group_by(const Library *library, const tsf_tensor *x, int variant) {
    return CALL(library, tsf_group_by, x, variant, NULL, output(0), output(1));
}

static tsf_status top_k(const Library *library, const tsf_tensor *x, int variant) {
    return CALL(library, tsf_top_k, x, variant, NULL, output(0), output(1));
}

#define BOOL {TSF_TYPE_BOOL, 8, 1}
#define I32 {TSF_TYPE_INT, 32, 1}
#define I64 {TSF_TYPE_INT, 64, 1}
#define F16 {TSF_TYPE_FLOAT, 16, 1}
#define F32 {TSF_TYPE_FLOAT, 32, 1}

enum { K = 1000, M = 1000 * K };

/* The operands of a scatter or gather of `count` rows, among `rows` of `columns` each. */
#define INDEXED(type, rows, columns, count, draw)                                                  \
    {{type, {rows, columns}, UNIFORM, 1},                                                          \
     {I64, {count}, draw, rows},                                                                   \
     {type, {count, columns}, NORMAL, 1}}

const Workload WORKLOADS[] = {
    {"nonzero_small", nonzero, 0, {{BOOL, {32, 32}, ONE_IN, 4}}},
    {"nonzero_medium", nonzero, 0, {{BOOL, {M}, ONE_IN, 10}}},
    {"nonzero_sparse", nonzero, 0, {{BOOL, {16 * M}, ONE_IN, 100}}},
    {"nonzero_dense", nonzero, 0, {{BOOL, {2 * K, 2 * K}, ONE_IN, 2}}},
    {"compress_half", compress, 0, {{BOOL, {4 * M}, ONE_IN, 2}, {F32, {4 * M}, NORMAL, 1}}},
    {"compress_rows", compress, ROWS, {{BOOL, {M}, ONE_IN, 2}, {F32, {M, 3}, NORMAL, 1}}},

    {"unique_small", unique, BY_FIRST | INVERSE, {{I64, {4 * K}, HASHED_ZIPF, 10 * M}}},
    {"unique_labels", unique, COUNTS, {{I32, {4 * M}, UNIFORM, K}}},
    {"unique_labels_first", unique, BY_FIRST | INVERSE, {{I32, {4 * M}, UNIFORM, K}}},
    {"unique_node_ids", unique, INVERSE, {{I64, {4 * M}, UNIFORM, M}}},
    {"unique_categories", unique, COUNTS, {{I64, {4 * M}, HASHED, K}}},
    {"unique_categories_first", unique, BY_FIRST | INVERSE, {{I64, {4 * M}, HASHED, K}}},
    {"unique_regions", unique, COUNTS, {{I64, {16 * M}, HASHED_RUNS, 4 * K}}},
    {"unique_regions_first", unique, BY_FIRST | INVERSE, {{I64, {16 * M}, HASHED_RUNS, 4 * K}}},
    {"unique_sampled_ids", unique, 0, {{I64, {M}, UNIFORM, 10 * M}}},
    {"unique_sampled_ids_inverse", unique, INVERSE, {{I64, {M}, UNIFORM, 10 * M}}},
    {"unique_zipf_ids", unique, INVERSE, {{I64, {4 * M}, HASHED_ZIPF, 10 * M}}},
    {"unique_zipf_batch", unique, BY_FIRST | INVERSE, {{I64, {256 * K}, HASHED_ZIPF, 10 * M}}},
    {"unique_zipf_ids_sorted", unique, COUNTS, {{I64, {4 * M}, HASHED_ZIPF, 10 * M}}},
    {"unique_zipf_ids_first", unique, BY_FIRST | INVERSE, {{I64, {4 * M}, HASHED_ZIPF, 10 * M}}},
    {"unique_zipf_ids_counts", unique, BY_FIRST | COUNTS, {{I64, {4 * M}, HASHED_ZIPF, 10 * M}}},
    {"unique_distinct", unique, INDEX | INVERSE, {{I64, {4 * M}, HASHED, INT64_MAX}}},
    {"unique_distinct_first", unique, BY_FIRST | INVERSE, {{I64, {4 * M}, HASHED, INT64_MAX}}},
    {"unique_floats", unique, COUNTS, {{F32, {4 * M}, NORMAL, 1}}},
    {"unique_where", unique, INDEX | INVERSE, {{I32, {M}, UNIFORM, K}, {BOOL, {M}, ONE_IN, 2}}},
    {"unique_voxels", unique, ROWS | INVERSE, {{I32, {M, 3}, NORMAL, 30}}},
    {"unique_wide_rows", unique, ROWS | INVERSE, {{F32, {100 * K, 16}, NORMAL, 1}}},
    {"unique_with_pad", padded, INVERSE, {{I64, {10 * K, 200}, HASHED_ZIPF, M}}},
    {"set_size", set_size, 0, {{I64, {2 * M, 2}, ROW_MAJOR, 20}, {I32, {2 * M}, UNIFORM, 50}}},
    {"set_size_any_order", set_size, ANY_ORDER, {{I64, {M, 2}, UNIFORM, K}, {I32, {M}, ZIPF, M}}},
    {"index_of_tokens", index_of, 0, {{I64, {4 * M}, ZIPF, 50 * K}, {I64, {K}, UNIFORM, 50 * K}}},
    {"index_of_hashes", index_of, 0, {{I64, {4 * M}, HASHED, 50 * K}, {I64, {K}, HASHED, 50 * K}}},
    {"index_of_many", index_of, 0, {{I64, {M}, HASHED, M}, {I64, {M}, HASHED, M}}},
    {"isin_small", isin, 0, {{I64, {100}, HASHED, 100}, {I64, {30}, HASHED, 100}}},
    {"isin_few_keys", isin, 0, {{I64, {M}, HASHED, 100}, {I64, {4}, HASHED, 100}}},
    {"table_insert_small", table_insert, 10, {{I64, {40 * K}, HASHED_CUBE, 40 * K}}},
    {"table_insert_batches", table_insert, 10, {{I64, {8 * M}, HASHED_CUBE, 8 * M}}},
    {"table_insert_distinct", table_insert, 1, {{I64, {M}, HASHED, INT64_MAX}}},

    {"scatter_small", scatter, TSF_REDUCE_ADD, INDEXED(F32, 100, 0, K, UNIFORM)},
    {"scatter_histogram", scatter, TSF_REDUCE_ADD, INDEXED(F32, 10 * K, 0, 4 * M, UNIFORM)},
    {"scatter_points", scatter, TSF_REDUCE_NONE, INDEXED(F32, 16 * M, 0, 4 * M, UNIFORM)},
    {"scatter_add_points", scatter, TSF_REDUCE_ADD, INDEXED(F32, 16 * M, 0, 4 * M, UNIFORM)},
    {"scatter_add_vectors", scatter, TSF_REDUCE_ADD, INDEXED(F32, M, 3, 2 * M, UNIFORM)},
    {"scatter_add_rows", scatter, TSF_REDUCE_ADD, INDEXED(F32, 100 * K, 64, 500 * K, UNIFORM)},
    {"scatter_add_hot_rows", scatter, TSF_REDUCE_ADD, INDEXED(F32, 100 * K, 64, 200 * K, ZIPF)},
    {"scatter_max_rows", scatter, TSF_REDUCE_MAX, INDEXED(F32, 10 * K, 64, 100 * K, ZIPF)},
    {"scatter_mean_rows", scatter, TSF_REDUCE_MEAN, INDEXED(F32, 10 * K, 64, 100 * K, UNIFORM)},
    {"scatter_mean_points", scatter, TSF_REDUCE_MEAN, INDEXED(F32, 100 * K, 0, M, UNIFORM)},
    {"scatter_half_rows", scatter, TSF_REDUCE_ADD, INDEXED(F16, 10 * K, 64, 100 * K, UNIFORM)},
    {"gather_points", gather, 0, INDEXED(F32, M, 0, 4 * M, UNIFORM)},
    {"gather_rows", gather, 0, INDEXED(F32, 100 * K, 64, 200 * K, UNIFORM)},

    {"segment_edges",
     sum_by_ids,
     20 * K,
     {{F32, {20 * K, 64}, NORMAL, 1},
      {I64, {300 * K}, UNIFORM, 20 * K},
      {I64, {300 * K}, ZIPF, 20 * K},
      {F32, {300 * K}, NORMAL, 1}}},
    {"segment_voxels",
     sum_by_ids,
     200 * K,
     {{F32, {M, 3}, NORMAL, 1}, {I64, {M}, UNIFORM, 200 * K}}},
    {"segment_bags", sum_by_offsets, 20, {{F32, {M, 32}, NORMAL, 1}, {I64, {M}, UNIFORM, M}}},
    {"segment_weighted",
     sum_by_offsets,
     15,
     {{F32, {10 * K, 64}, NORMAL, 1},
      {I64, {150 * K}, UNIFORM, 10 * K},
      {F32, {150 * K}, NORMAL, 1}}},
    {"segment_hubs", sum_by_offsets, 2 * M, {{F32, {4 * M, 4}, NORMAL, 1}}},
    {"group_by", group_by, 100 * K, {{I64, {4 * M}, UNIFORM, 100 * K}}},
    {"top_k_scores", top_k, K, {{F32, {8, 672 * K}, NORMAL, 1}}},
    {"top_k_experts", top_k, 8, {{F32, {16384, 128}, NORMAL, 1}}},
};

const int WORKLOAD_COUNT = sizeof WORKLOADS / sizeof *WORKLOADS;

bool is_picked(const char *name, char **words) {
    bool picked = !*words;
    for (; *words; words++)
        picked |= strstr(name, *words) != NULL;
    return picked;
}

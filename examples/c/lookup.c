/* An embedding lookup, as an inference runtime would do it: dedupe a batch of ids, then fetch each
 * distinct row once. Every buffer has a fixed size, and the context and its workspace come from a
 * static arena, so tensift never calls malloc. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <tensift.h>

enum { BATCH = 8, CAPACITY = 6, VOCABULARY = 100, WIDTH = 2 };

static int64_t ids[BATCH] = {42, 7, 42, 99, 7, 7, 3, 42};
static float table[VOCABULARY][WIDTH];
static int64_t distinct_ids[CAPACITY];
static int64_t slots[BATCH]; /* where each id's row is in `rows` */
static int64_t distinct_count;
static float rows[CAPACITY][WIDTH];

static max_align_t arena[1 << 15];
static size_t arena_used;

static const tsf_device cpu = {TSF_DEVICE_CPU, 0};
static const tsf_dtype int64 = {TSF_TYPE_INT, 64, 1};
static const tsf_dtype float32 = {TSF_TYPE_FLOAT, 32, 1};

static tsf_tensor tensor(void *data, tsf_dtype type, int rank, int64_t *shape) {
    return (tsf_tensor){.data = data, .device = cpu, .ndim = rank, .dtype = type, .shape = shape};
}

static void *take(void *user, size_t bytes, tsf_device device, void *stream) {
    (void)user, (void)device, (void)stream;
    const size_t items = bytes / sizeof *arena + 1;
    if (items > sizeof arena / sizeof *arena - arena_used)
        return NULL;
    arena_used += items;
    return &arena[arena_used - items];
}

static void keep(void *user, void *memory, tsf_device device, void *stream) {
    (void)user, (void)memory, (void)device, (void)stream;
}

static tsf_status look_up(tsf_context *context) {
    const tsf_tensor x = tensor(ids, int64, 1, (int64_t[]){BATCH});
    const tsf_tensor values = tensor(distinct_ids, int64, 1, (int64_t[]){CAPACITY});
    const tsf_tensor inverse = tensor(slots, int64, 1, (int64_t[]){BATCH});
    const tsf_tensor total = tensor(&distinct_count, int64, 0, NULL);
    const tsf_unique_options by_first = {.struct_size = sizeof by_first, .order = TSF_ORDER_FIRST};
    const tsf_status status =
        tsf_unique(context, &x, &by_first, tsf_output_into(&values), tsf_output_none(),
                   tsf_output_into(&inverse), tsf_output_none(), tsf_output_into(&total));
    if (status != TSF_OK)
        return status;

    /* The distinct ids are padded with -1, which the gather skips. */
    const tsf_tensor data = tensor(table, float32, 2, (int64_t[]){VOCABULARY, WIDTH});
    const tsf_tensor result = tensor(rows, float32, 2, (int64_t[]){CAPACITY, WIDTH});
    const tsf_gather_options skip = {.struct_size = sizeof skip,
                                     .out_of_range = TSF_OUT_OF_RANGE_SKIP};
    return tsf_gather(context, &data, &values, &skip, tsf_output_into(&result));
}

/* During a query, the same calls only measure their scratch memory. */
static tsf_status prepare(tsf_context *context) {
    tsf_context_set_threads(context, 1);
    tsf_context_begin_workspace_query(context);
    const tsf_status status = look_up(context);
    const size_t bytes = tsf_context_end_workspace_query(context);
    if (status != TSF_OK)
        return status;
    printf("workspace: %zu bytes\n", bytes);
    void *workspace = take(NULL, bytes, cpu, NULL);
    return workspace ? tsf_context_set_workspace(context, cpu, workspace, bytes) : TSF_ERROR_MEMORY;
}

static void print_rows(void) {
    printf("%" PRId64 " distinct ids\n", distinct_count);
    for (int i = 0; i < BATCH; i++) {
        if (slots[i] >= 0) /* -1 for an id past the capacity */
            printf("id %" PRId64 " is row %" PRId64 ": %g %g\n", ids[i], slots[i],
                   rows[slots[i]][0], rows[slots[i]][1]);
    }
}

int main(void) {
    for (int id = 0; id < VOCABULARY; id++) {
        table[id][0] = (float)id;
        table[id][1] = (float)id / 2;
    }
    const tsf_context_options options = {.struct_size = sizeof options,
                                         .host_allocator = {take, keep, NULL}};
    tsf_context *context = NULL;
    tsf_status status = tsf_context_create(&options, &context);
    if (status == TSF_OK)
        status = prepare(context);
    if (status == TSF_OK)
        status = look_up(context);
    if (status == TSF_OK)
        print_rows();
    else
        fprintf(stderr, "%s: %s\n", tsf_status_text(status), tsf_context_message(context));
    tsf_context_destroy(context);
    return status == TSF_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

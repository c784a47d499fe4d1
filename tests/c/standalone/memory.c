/* Tests that replace malloc or cap the address space, neither of which a sanitizer allows. */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/call.h"
#include "cpu_support.h"

static atomic_int mallocs;

/* These stand in for glibc's own, so they also see what it allocates on the library's behalf.
 * NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes) {
    mallocs++;
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes) {
    mallocs++;
    return __libc_calloc(count, bytes);
}

void *realloc(void *memory, size_t bytes) {
    mallocs++;
    return __libc_realloc(memory, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    mallocs++;
    return __libc_memalign(alignment, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    *memory = aligned_alloc(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

/* The ledger makes one malloc for each request, so any other is the library's. */
static void check_no_malloc(tsf_context *unused, const Case *call, Choices *choices) {
    (void)unused;
    Trial trial;
    trial_start(&trial, call, NEWLY_MADE, choices);
    Ledger ledger = {0};
    mallocs = 0;
    tsf_context *context = create_ledger_context(&ledger, (uint32_t)choose_bits(choices));
    CHECK_OK(context, tsf_context_set_threads(context, 1));
    const tsf_status status = invoke(context, &trial.arguments);
    CHECK_EQUAL(mallocs, ledger.requests);

    trial_check(&trial, context, status);
    trial_end(&trial, context);
    tsf_context_destroy(context);
}

TEST(malloc_is_not_called_beside_the_callers_allocator) {
    for_each_case((Series){EVERY_OPERATOR, 1000, 50000}, check_no_malloc);
}

static void check_too_large(tsf_context *context, tsf_status status, const tsf_tensor *result) {
    CHECK_STATUS(context, status, TSF_ERROR_MEMORY);
    CHECK(!result->data && !result->shape);
}

/* Each call would take hours if it worked through its input before it asked for the memory. */
static void ask_for_too_much(void *unused) {
    (void)unused;
    const struct rlimit cap = {1 << 30, 1 << 30};
    CHECK(setrlimit(RLIMIT_AS, &cap) == 0);
    tsf_context *context = create_context_with_threads(2);
    const tsf_output none = tsf_output_none();
    int64_t one = 1;
    const tsf_tensor pair = TENSOR(((int64_t[]){5, 6}), INT64, 2);
    tsf_tensor ones = TENSOR(&one, INT64, INT64_C(1) << 46);
    ones.strides = (int64_t[]){0};
    tsf_tensor result;
    const tsf_output made = tsf_output_new(&result);

    check_too_large(context, tsf_nonzero(context, &ones, NULL, made, none), &result);
    check_too_large(context, tsf_masked_select(context, &ones, &ones, NULL, made, none), &result);
    check_too_large(context, tsf_unique(context, &ones, NULL, none, none, made, none, none),
                    &result);
    check_too_large(context, tsf_unique_with_pad(context, &ones, NULL, made, none, none), &result);
    check_too_large(context, tsf_isin(context, &ones, &pair, NULL, made), &result);
    check_too_large(context, tsf_gather(context, &pair, &ones, NULL, made), &result);
    check_too_large(context, tsf_scatter(context, &ones, &pair, &pair, NULL, made), &result);
    const tsf_segment_reduce_options by_ids = {
        .struct_size = sizeof by_ids, .ids = &ones, .num_segments = tsf_some(INT64_C(1) << 40)};
    check_too_large(context, tsf_segment_reduce(context, &ones, &by_ids, made, none), &result);
    check_too_large(context, tsf_group_by(context, &ones, 2, NULL, made, none), &result);
    check_too_large(context, tsf_top_k(context, &ones, INT64_C(1) << 40, NULL, made, none),
                    &result);
    check_too_large(context,
                    tsf_set_size(context, &TENSOR(pair.data, INT64, 1, 2), &TENSOR(&one, INT64, 1),
                                 (int64_t[]){INT64_C(1) << 40, 9}, 2, NULL, made),
                    &result);

    const Case call = threaded_case();
    check_plainly(context, &call);
    tsf_context_destroy(context);
}

static rlim_t mapped_bytes(void) {
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtoull(text, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
}

static void keep_shared(size_t bytes) {
    void *memory = tsf_shared_scratch_borrow(&bytes);
    CHECK(memory);
    tsf_shared_scratch_return(memory, bytes);
}

/* A kept block and the next allocation never fit under the cap together. */
static void allocate_beside_kept_memory(void *unused) {
    (void)unused;
    const size_t mebibyte = 1 << 20;
    tsf_context *context = create_context_with_threads(1);
    const rlim_t most = mapped_bytes() + 300 * mebibyte;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){most, most}) == 0);
    keep_shared(240 * mebibyte);
    keep_shared(160 * mebibyte);

    Call call; /* its scratch takes the shared block's place, and stays with the context */
    CHECK_OK(context, tsf_call_begin(&call, context, "test"));
    CHECK_OK(context, tsf_scratch_declare(&call, tsf_scratch_size(200 << 20, 1)));
    CHECK(tsf_scratch_take(&call, 200 << 20, 1));
    CHECK_OK(context, tsf_call_end(&call, TSF_OK));
    CHECK_EQUAL(tsf_shared_scratch_release(), 0);

    keep_shared(80 * mebibyte);
    int64_t zero = 0;
    tsf_tensor indices = TENSOR(&zero, INT64, 30 << 20), result;
    indices.strides = (int64_t[]){0};
    CHECK_OK(context, tsf_gather(context, &TENSOR(&zero, INT64, 1), &indices, NULL,
                                 tsf_output_new(&result)));
    tsf_tensor_free(context, &result);
    tsf_context_destroy(context);
}

TEST(malloc_failure_first_frees_what_is_kept) {
    check_in_child(allocate_beside_kept_memory, NULL);
}

TEST(malloc_failure_under_a_cap_is_quick) {
    check_in_child(ask_for_too_much, NULL);
}

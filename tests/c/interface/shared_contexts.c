/* Contexts that share their threads and their kept scratch. */
#include <pthread.h>
#include <stdlib.h>

#include "core/context.h"
#include "cpu_support.h"

enum { THREADS = 3, CALLERS = 5 };

static tsf_context *create_shared(void) {
    const tsf_context_options options = {.struct_size = sizeof options, .shared = 1};
    tsf_context *context = NULL;
    CHECK_OK(context, tsf_context_create(&options, &context));
    CHECK_OK(context, tsf_context_set_threads(context, THREADS));
    tsf_context_tuning(context)->eager_threads = true;
    return context;
}

static void *make_calls(void *seed) {
    tsf_context *context = create_shared();
    Choices choices = {.state = *(uint64_t *)seed, .largest_count = 20000};
    for (int i = 0; i < 60; i++) {
        const Case call = choose_case(&choices, EVERY_OPERATOR);
        check_case(context, &call, &choices);
        test_memory_release(NULL);
        if (i % 16 == 0)
            tsf_context_release_scratch(context);
    }
    tsf_context_destroy(context);
    return NULL;
}

TEST(threads_of_shared_contexts_are_bounded) {
    pthread_t callers[CALLERS];
    uint64_t seeds[CALLERS];
    for (size_t i = 0; i < CALLERS; i++) {
        seeds[i] = scramble(i + 1);
        CHECK(pthread_create(&callers[i], NULL, make_calls, &seeds[i]) == 0);
    }
    for (size_t i = 0; i < CALLERS; i++)
        CHECK(pthread_join(callers[i], NULL) == 0);
    CHECK_EQUAL(tsf_shared_pool()->thread_count, THREADS - 1);
}

static pthread_barrier_t all_busy;
static pthread_barrier_t may_finish;

static void stay_busy(void *argument, size_t index) {
    (void)argument, (void)index;
    pthread_barrier_wait(&all_busy);
    pthread_barrier_wait(&may_finish);
}

static void *occupy_the_pool(void *unused) {
    tsf_pool_run(tsf_shared_pool(), THREADS, stay_busy, unused);
    return NULL;
}

static void make_one_call(void *unused) {
    (void)unused;
    tsf_context *context = create_shared();
    const Case call = threaded_case();
    check_plainly(context, &call);
    tsf_context_destroy(context);
}

/* The other job cannot end until `meanwhile` has. */
static void with_the_pool_occupied(void (*meanwhile)(void *unused)) {
    pthread_t other;
    pthread_barrier_init(&all_busy, NULL, THREADS + 1);
    pthread_barrier_init(&may_finish, NULL, THREADS + 1);
    CHECK(pthread_create(&other, NULL, occupy_the_pool, NULL) == 0);
    pthread_barrier_wait(&all_busy);
    meanwhile(NULL);
    pthread_barrier_wait(&may_finish);
    CHECK(pthread_join(other, NULL) == 0);
    pthread_barrier_destroy(&all_busy);
    pthread_barrier_destroy(&may_finish);
}

TEST(threads_that_are_busy_hold_up_no_other_call) {
    with_the_pool_occupied(make_one_call);
}

static void call_on_fresh_threads(void *unused) {
    CHECK_EQUAL(tsf_shared_pool()->thread_count, 0);
    make_one_call(unused);
    CHECK_EQUAL(tsf_shared_pool()->thread_count, THREADS - 1);
}

static void call_in_child(void *unused) {
    check_in_child(call_on_fresh_threads, unused);
}

TEST(fork_while_the_shared_pool_is_busy) {
    with_the_pool_occupied(call_in_child);
}

/* Takes one piece in a call of its own, and gives its address. */
static uintptr_t scratch_address(tsf_context *context, int64_t bytes) {
    Call call;
    CHECK_OK(context, tsf_call_begin(&call, context, "test"));
    CHECK_OK(context, tsf_scratch_declare(&call, tsf_scratch_size(bytes, 1)));
    const uintptr_t address = (uintptr_t)tsf_scratch_take(&call, bytes, 1);
    CHECK(address != 0);
    CHECK_OK(context, tsf_call_end(&call, TSF_OK));
    return address;
}

static int count_and_free_kept_blocks(void) {
    int count = 0;
    for (ScratchBlock block; (block = tsf_shared_block_take(1, SIZE_MAX)).memory; count++)
        tsf_block_free(block);
    return count;
}

TEST(scratch_of_shared_contexts_is_reused_bounded_and_released) {
    const int64_t mebibyte = 1 << 20;
    tsf_context *first = create_shared();
    tsf_context *second = create_shared();
    tsf_context_release_scratch(first);
    const uintptr_t address = scratch_address(first, mebibyte);
    CHECK(scratch_address(second, mebibyte) == address);
    tsf_context_release_scratch(first);
    CHECK_EQUAL(count_and_free_kept_blocks(), 0);

    for (int64_t size = 100; size <= 102; size++)
        (void)scratch_address(size % 2 ? first : second, size * mebibyte);
    (void)scratch_address(first, 300 * mebibyte);
    tsf_context_destroy(first);
    CHECK_EQUAL(count_and_free_kept_blocks(), 2);
    tsf_context_destroy(second);
}

TEST(interface_shared_scratch_is_reused_only_for_about_its_size) {
    enum { BYTES = 1 << 20 };
    tsf_context *context = create_shared();
    tsf_context_release_scratch(context);
    size_t bytes = BYTES;
    void *kept = tsf_shared_scratch_borrow(&bytes);
    CHECK(kept && (uintptr_t)kept % 64 == 0 && bytes == BYTES);
    tsf_shared_scratch_return(kept, bytes);
    const size_t sizes[] = {BYTES / 2, BYTES + 1, BYTES - BYTES / 10};
    for (int i = 0; i < 3; i++) {
        bytes = sizes[i];
        void *memory = tsf_shared_scratch_borrow(&bytes);
        CHECK(memory && (memory == kept) == (i == 2));
        CHECK_EQUAL(bytes, i == 2 ? BYTES : sizes[i]);
        tsf_shared_scratch_return(memory, bytes);
    }
    CHECK(!tsf_shared_scratch_borrow(NULL));
    tsf_shared_scratch_return(NULL, BYTES);
    CHECK_EQUAL(count_and_free_kept_blocks(), 3);
    tsf_context_destroy(context);
}

TEST(interface_a_shared_context_has_no_memory_options) {
    Ledger ledger = {0};
    tsf_context *context = NULL;
    tsf_context_options options = ledger_options(&ledger);
    options.shared = 1;
    CHECK_STATUS(context, tsf_context_create(&options, &context), TSF_ERROR_VALUE);
    options = (tsf_context_options){sizeof options, .kept_scratch = tsf_some(0), .shared = 1};
    CHECK_STATUS(context, tsf_context_create(&options, &context), TSF_ERROR_VALUE);
    options = (tsf_context_options){sizeof options, .reserved = 1};
    CHECK_STATUS(context, tsf_context_create(&options, &context), TSF_ERROR_VALUE);
}

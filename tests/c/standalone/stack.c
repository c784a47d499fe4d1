/* The header's limit on stack use, which a sanitizer's frames would exceed. */
#include <pthread.h>

#include "cpu_support.h"
#include "harness/key_table.h"

enum {
    STACK_BYTES = 192 << 10,
    GUARD_BYTES = 4 << 20 /* so that a large frame cannot step over it */
};

typedef struct Errand {
    tsf_context *context;
    Trial trial;
    tsf_status status;
} Errand;

static void *run_errand(void *argument) {
    Errand *errand = argument;
    errand->status = invoke(errand->context, &errand->trial.arguments);
    return NULL;
}

static void run_on_a_small_stack(void *(*run)(void *argument), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
    CHECK(pthread_attr_setguardsize(&attributes, GUARD_BYTES) == 0);
    CHECK(pthread_create(&thread, &attributes, run, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    CHECK(pthread_attr_destroy(&attributes) == 0);
}

/* The calling thread runs a task too, on top of the call's own frames. */
static void check_on_a_small_stack(tsf_context *context, const Case *call, Choices *choices) {
    Errand errand = {.context = context};
    trial_start(&errand.trial, call, INTO_BUFFER, choices);
    run_on_a_small_stack(run_errand, &errand);
    trial_check(&errand.trial, context, errand.status);
    trial_end(&errand.trial, context);
}

TEST(stack_use_is_within_the_limit) {
    for_each_case((Series){EVERY_OPERATOR, 1000, 50000}, check_on_a_small_stack);
}

/* Only these reach the deepest frames, which sort long ties in parallel. */
TEST(stack_use_of_large_dedupes_is_within_the_limit) {
    for_each_large_case((Series){DEDUPE_FAMILY, 60, 220000}, 1 << 17, check_on_a_small_stack);
}

static void *check_key_tables(void *unused) {
    for_each_case((Series){TABLE_FAMILY, 100, 20000}, check_key_table);
    return unused;
}

TEST(stack_use_of_key_tables_is_within_the_limit) {
    run_on_a_small_stack(check_key_tables, NULL);
}

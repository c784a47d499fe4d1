#include "cpu_support.h"

static bool has_failed[OPERATOR_COUNT];

/* Refuses from the first allocation on, then from the second, and so on until the call makes no
 * more. */
static void check_each_failure(tsf_context *unused, const Case *call, Choices *choices) {
    (void)unused;
    const uint32_t variant = (uint32_t)choose_bits(choices);
    Trial trial;
    trial_start(&trial, call, NEWLY_MADE, choices);
    for (int64_t request = 1;; request++) {
        Ledger ledger = {0};
        tsf_context *context = create_ledger_context(&ledger, variant);
        ledger.refused_request = ledger.requests + request;
        const tsf_status status = invoke(context, &trial.arguments);
        const bool was_refused = ledger.requests >= ledger.refused_request;
        if (was_refused) {
            CHECK_STATUS(context, status, TSF_ERROR_MEMORY);
            trial_check_refused(&trial, context);
            has_failed[call->op] = true;
        } else {
            trial_check(&trial, context, status);
            trial_end(&trial, context);
        }
        tsf_context_destroy(context);
        CHECK_EQUAL(ledger.live_bytes, 0);
        if (!was_refused)
            return;
    }
}

TEST(allocation_fails_at_each_step) {
    for_each_case((Series){EVERY_OPERATOR, 1200, 0}, check_each_failure);
    for (int op = 0; op < OPERATOR_COUNT; op++)
        CHECK(has_failed[op]);
}

static void check_recovery(tsf_context *unused, const Case *call, Choices *choices) {
    (void)unused;
    Ledger ledger = {0};
    tsf_context *context = create_ledger_context(&ledger, (uint32_t)choose_bits(choices));
    Trial trial;
    trial_start(&trial, call, NEWLY_MADE, choices);
    ledger.refused_request = ledger.requests + choose_between(choices, 1, 3);
    tsf_status status = invoke(context, &trial.arguments);
    ledger.refused_request = 0;
    if (status == TSF_ERROR_MEMORY)
        status = invoke(context, &trial.arguments);
    trial_check(&trial, context, status);
    trial_end(&trial, context);
    tsf_context_destroy(context);
    CHECK_EQUAL(ledger.live_bytes, 0);
}

TEST(allocation_failure_leaves_the_context_usable) {
    for_each_case((Series){EVERY_OPERATOR, 300, 50000}, check_recovery);
}

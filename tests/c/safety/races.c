/* The inputs change during the call. The result is then unspecified, but every access must stay
 * inside its buffer: guard pages see to the tensors, and ASan to the scratch memory. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "cpu_support.h"
#include "safety/guard_pages.h"

typedef struct Vandal {
    Trial *trial;
    Choices choices;
    int chances_to_pass_up;
    tsf_output outputs[MAX_OUTPUTS]; /* the trial's own */
    atomic_bool has_started;
    atomic_bool must_stop;
} Vandal;

static void rewrite_input(const Placed *input, Choices *choices) {
    static const uint8_t fills[] = {0, 0, 1, 0x7f, 0x80, 0xff};
    const size_t bytes = input->block_bytes;
    const size_t start =
        choose_one_in(choices, 2) ? 0 : (size_t)choose_below(choices, (int64_t)bytes);
    switch (choose_below(choices, 4)) {
    case 0:
        memcpy(input->block, input->image, bytes);
        break;
    case 1:
        for (size_t i = start; i < bytes; i++)
            input->block[i] = (uint8_t)scramble(choices->state + i);
        break;
    case 2: { /* the same elements in other places, which keeps most indices in range */
        const size_t shift = start - start % width_of(input->tensor.dtype);
        memcpy(input->block, input->image + shift, bytes - shift);
        break;
    }
    default:
        memset(input->block + start, CHOOSE_FROM(choices, fills), bytes - start);
    }
}

static void vandalise(Vandal *vandal) {
    if (vandal->chances_to_pass_up-- > 0)
        return;
    for (int i = is_in_place(&vandal->trial->call); i < MAX_INPUTS; i++)
        if (vandal->trial->inputs[i].block && !choose_one_in(&vandal->choices, 4))
            rewrite_input(&vandal->trial->inputs[i], &vandal->choices);
}

static void call_and_check_margins(tsf_context *context, Trial *trial) {
    const tsf_status status = invoke(context, &trial->arguments);
    if (status != TSF_ERROR_INDEX && status != TSF_ERROR_VALUE)
        CHECK_OK(context, status);
    if (is_in_place(&trial->call))
        read_placed(&trial->inputs[0]);
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        if (trial->outputs[i].placed.image)
            read_placed(&trial->outputs[i].placed);
        trial->outputs[i].requests = 0;
    }
}

static void vandalise_then_loop(void *user, size_t count, tsf_task_fn task, void *argument) {
    vandalise(user);
    run_tasks_backwards(NULL, count, task, argument);
}

static Vandal *callback_vandal;

static tsf_status vandalise_then_allocate(void *user, tsf_context *context,
                                          const tsf_tensor *request, void **data) {
    const tsf_output *output = user;
    vandalise(callback_vandal);
    return output->allocate(output->user, context, request, data);
}

/* The host's callbacks run between the phases of a call, such as counting and writing. Striking
 * from there finds the worst moments every time. */
static void check_changes_between_phases(tsf_context *context, const Case *call, Choices *choices) {
    Trial trial;
    trial_start(&trial, call, FROM_CALLBACK, choices);
    Vandal vandal = {.trial = &trial, .choices = {.state = choose_bits(choices)}};
    vandal.chances_to_pass_up = choose_between(choices, 0, 4);
    callback_vandal = &vandal;
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        vandal.outputs[i] = trial.arguments.outputs[i];
        if (vandal.outputs[i].allocate)
            trial.arguments.outputs[i] =
                tsf_output_from(vandalise_then_allocate, &vandal.outputs[i]);
    }
    tsf_context_tuning(context)->eager_threads = true;
    CHECK_OK(context, tsf_context_set_parallel_for(context, vandalise_then_loop, &vandal));
    call_and_check_margins(context, &trial);
    callback_vandal = NULL;
    trial_end(&trial, context);
}

TEST(races_between_phases) {
    for_each_guarded_case((Series){EVERY_OPERATOR, 3000, 200000}, check_changes_between_phases);
}

static void loop_then_mend(void *index, size_t count, tsf_task_fn task, void *argument) {
    run_tasks_backwards(NULL, count, task, argument);
    *(int64_t *)index = 0;
}

/* The copy stops at a bad index, which is good again by the time that it would be reported. */
TEST(races_leave_no_gathered_element_unwritten) {
    enum { TUPLES = 5000, MAX_LENGTH = 3 };
    int32_t data[MAX_LENGTH] = {7, 7, 7};
    int64_t *indices = test_memory(TUPLES, sizeof *indices);
    tsf_context *context = create_context_with_threads(2);
    tsf_context_tuning(context)->eager_threads = true;
    CHECK_OK(context, tsf_context_set_parallel_for(context, loop_then_mend, &indices[TUPLES / 2]));
    for (int64_t length = 1; length <= MAX_LENGTH; length++) {
        int32_t *result = test_memory(TUPLES * length, sizeof *result);
        indices[TUPLES / 2] = 1;
        CHECK_OK(context, tsf_gather(context, &TENSOR(data, INT32, 1, length),
                                     &TENSOR(indices, INT64, TUPLES), NULL,
                                     tsf_output_into(&TENSOR(result, INT32, TUPLES, length))));
        for (int64_t i = 0; i < TUPLES * length; i++)
            CHECK_EQUAL(result[i], 7);
    }
    tsf_context_destroy(context);
}

static void *keep_vandalising(void *argument) {
    Vandal *vandal = argument;
    vandal->has_started = true;
    for (int round = 0; round < 1000000 && !vandal->must_stop; round++)
        vandalise(vandal);
    return NULL;
}

static void check_changes_at_any_time(tsf_context *context, const Case *call, Choices *choices) {
    if (call->inputs[0].count < 500)
        return;
    Trial trial;
    trial_start(&trial, call, INTO_BUFFER, choices);
    Vandal vandal = {.trial = &trial, .choices = {.state = choose_bits(choices)}};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, keep_vandalising, &vandal) == 0);
    while (!vandal.has_started)
        sched_yield();
    for (int i = 0; i < 6; i++)
        call_and_check_margins(context, &trial);
    vandal.must_stop = true;
    CHECK(pthread_join(thread, NULL) == 0);
    trial_end(&trial, context);
}

TEST(races_with_another_thread) {
    for_each_guarded_case((Series){EVERY_OPERATOR, 1200, 100000}, check_changes_at_any_time);
}

typedef struct Churn {
    volatile int64_t *words;
    int64_t count;
    atomic_bool has_started;
    atomic_bool must_stop;
} Churn;

static void *keep_churning(void *argument) {
    Churn *churn = argument;
    churn->has_started = true;
    for (uint64_t i = 0; !churn->must_stop; i++)
        churn->words[i % (uint64_t)churn->count] = (int64_t)(scramble(i) % 50000);
    return NULL;
}

/* Which keys go in is unspecified, but the table outlasts the call: each key must have its own id.
 */
TEST(races_leave_a_key_table_consistent) {
    enum { ITEMS = 3000, INSERTS = 100 };
    tsf_context *context = create_context_with_threads(2);
    tsf_context_tuning(context)->eager_threads = true;
    for (int64_t columns = 1; columns <= 2; columns++) {
        int64_t *words = test_memory(ITEMS * columns, sizeof *words);
        const tsf_tensor x = TENSOR(words, INT64, ITEMS, columns);
        const tsf_key_table_options options = {.struct_size = sizeof options, .rows = 1};
        tsf_key_table *table = NULL;
        CHECK_OK(context, tsf_key_table_create(context, &x, &options, &table));
        Churn churn = {.words = words, .count = ITEMS * columns};
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, keep_churning, &churn) == 0);
        while (!churn.has_started)
            sched_yield();
        for (int i = 0; i < INSERTS; i++)
            CHECK_OK(context, tsf_key_table_insert(context, table, &x, NULL, tsf_output_none()));
        churn.must_stop = true;
        CHECK(pthread_join(thread, NULL) == 0);
        tsf_tensor keys;
        tsf_tensor ids;
        CHECK_OK(context, tsf_key_table_keys(context, table, tsf_output_new(&keys)));
        CHECK_OK(context, tsf_key_table_lookup(context, table, &keys, NULL, tsf_output_new(&ids)));
        for (int64_t id = 0; id < ids.shape[0]; id++)
            CHECK_EQUAL(((const int64_t *)ids.data)[id], id);
        tsf_tensor_free(context, &keys);
        tsf_tensor_free(context, &ids);
        tsf_key_table_destroy(context, table);
    }
    tsf_context_destroy(context);
}

/* A libFuzzer target for strings of any length. The fuzzer's bytes choose the columns' layouts, and
 * what is written over their offsets, views, codes and text. */
#include "harness/strings.h"

#include "cpu_device.h"
#include "harness/cases.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Choices choices = {.bytes = bytes, .bytes_left = size};
    /* Enough for a few batches, which few inputs get. */
    choices.largest_count = choose_one_in(&choices, 64) ? 2000 : 60;
    tsf_context *context = create_test_context((uint32_t)choose_below(&choices, 1 << 16));
    CHECK_OK(context, tsf_context_set_parallel_for(context, run_tasks_backwards, NULL));
    check_chosen_strings(context, &choices);
    tsf_context_destroy(context);
    test_memory_release(NULL);
    return 0;
}

/* A libFuzzer target for the family that FAMILY names. The fuzzer's bytes are the choices of the
 * conformance suite's generators, so each input is a valid call with a known outcome. */
#include "cpu_device.h"
#include "harness/cases.h"

/* Enough for several chunks, which few inputs get. */
enum { LARGEST_COUNT = 150000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Choices choices = {.bytes = bytes, .bytes_left = size};
    choices.largest_count = choose_one_in(&choices, 256) ? LARGEST_COUNT : 600;
    if (choices.largest_count == LARGEST_COUNT && choose_one_in(&choices, 2))
        choices.least_count = LARGEST_COUNT / 2;
    tsf_context *context = create_test_context((uint32_t)choose_below(&choices, 1 << 16));
    /* Real threads would make an input's coverage differ from run to run. */
    CHECK_OK(context, tsf_context_set_parallel_for(context, run_tasks_backwards, NULL));

    Case call = choose_case(&choices, FAMILY);
    if ((call.op == OP_SEGMENT_REDUCE || call.op == OP_SCATTER) && choose_one_in(&choices, 16))
        call = choose_long_segments(&choices, call.op);
    check_case(context, &call, &choices);
    tsf_context_destroy(context);
    test_memory_release(NULL);
    return 0;
}

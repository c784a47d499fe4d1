/* What the tests that run on the CPU alone have in common. */
#ifndef TESTS_CPU_SUPPORT_H
#define TESTS_CPU_SUPPORT_H

#include "core/tuning.h"
#include "cpu_device.h"
#include "harness/cases.h"

/* The books of an allocator. */
typedef struct Ledger {
    int64_t requests;
    int64_t refused_request; /* the first of those refused, counting from 1; 0 refuses none */
    int64_t live_bytes;
    int64_t peak_bytes;
} Ledger;

tsf_context_options ledger_options(Ledger *ledger);

/* It allocates through `ledger`, and `variant` picks its threads and strategies. */
tsf_context *create_ledger_context(Ledger *ledger, uint32_t variant);

tsf_context *create_context_with_threads(int threads);

/* A row-major CPU tensor with the given extents. */
#define TENSOR(memory, type, ...)                                                                  \
    ((tsf_tensor){.data = (memory),                                                                \
                  .device = {TSF_DEVICE_CPU, 0},                                                   \
                  .ndim = (int32_t)COUNT_OF(((int64_t[]){__VA_ARGS__})),                           \
                  .dtype = (type),                                                                 \
                  .shape = (int64_t[]){__VA_ARGS__}})

/* A nonzero that is large enough for several threads. */
Case threaded_case(void);

/* Compares with the reference, with no variation in how the call is made. */
void check_plainly(tsf_context *context, const Case *call);

/* The scratch that this thread's last call held just after it took its last piece. */
int64_t audited_scratch_bytes(void);

/* Checks that `run` returns normally in a forked child. */
void check_in_child(void (*run)(void *argument), void *argument);

#endif

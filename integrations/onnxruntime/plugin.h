/* tensift's operators for ONNX Runtime's CPU provider. register.c describes them to the runtime,
 * kernel.c runs one node, and operators.c maps each operator onto the public C interface. What a
 * node means is a stored format: see docs/onnx-runtime.md before changing it. */
#ifndef TSF_ONNXRUNTIME_PLUGIN_H
#define TSF_ONNXRUNTIME_PLUGIN_H

#include <stdbool.h>

#include "runtime_abi.h"
#include "tensift.h"

#define ORT_TRY(expression)                                                                        \
    do {                                                                                           \
        OrtStatus *failure = (expression);                                                         \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

/* Set before any node can exist. */
extern const RuntimeApi *ort;

enum { MAX_INPUTS = 3, MAX_OUTPUTS = 4, OPERATOR_COUNT = 7, ELEMENT_TYPE_COUNT = 13 };

typedef struct ElementType {
    OnnxType onnx;
    tsf_dtype tensift;
} ElementType;

extern const ElementType element_types[ELEMENT_TYPE_COUNT];

typedef struct Attributes {
    tsf_optional axis;
    tsf_optional batch_dims;
    tsf_optional sorted;
    tsf_reduce reduction;
} Attributes;

/* One run of a node, with its inputs and outputs in ONNX's order. */
typedef struct Arguments {
    tsf_context *context;
    const Attributes *attributes;
    tsf_tensor inputs[MAX_INPUTS];
    tsf_output outputs[MAX_OUTPUTS];
} Arguments;

/* What an input or output holds. ABSENT ends a list. */
typedef enum Role { ABSENT, DATA, CONDITION, ANY_INDICES, INT64_INDICES } Role;

typedef struct Operator {
    const char *name;
    Role inputs[MAX_INPUTS + 1];
    Role outputs[MAX_OUTPUTS + 1]; /* all but the first are optional */
    /* The output is a changed copy of the first input, and comes to `run` as a buffer. If nothing
     * else needs that input, the runtime may give the two the same memory. */
    bool may_run_in_place;
    tsf_status (*run)(const Arguments *arguments);
    /* May be null. It refuses what tensift would take, but ONNX does not. */
    OrtStatus *(*check)(const tsf_tensor *inputs);
} Operator;

extern const Operator operators[OPERATOR_COUNT];

typedef tsf_status ScatterFn(tsf_context *, const tsf_tensor *, const tsf_tensor *,
                             const tsf_tensor *, const tsf_scatter_options *, tsf_output);

/* One run of a scatter node. `result` may have the memory of `base`. */
typedef struct Scatter {
    ScatterFn *function;
    const Arguments *given;
    const tsf_tensor *base, *updates, *result;
} Scatter;

/* Scatters by the node's indices and axis. */
tsf_status scatter_into(const Scatter *job, tsf_reduce reduce, const tsf_tensor *base,
                        const tsf_tensor *updates, const tsf_tensor *result);
tsf_status scatter_mean(const Scatter *job);

__attribute__((format(printf, 2, 3))) OrtStatus *fail(ErrorCode code, const char *format, ...);

OrtStatus *kernel_create(const Operator *operation, const OrtKernelInfo *node, void **kernel);
OrtStatus *kernel_compute(void *kernel, OrtKernelContext *run);
void kernel_destroy(void *kernel);

/* All nodes share their contexts, and one bound on kept scratch memory. Idle contexts and that
 * memory last until every hold has been dropped. */
void contexts_hold(void);
void contexts_drop(void);
tsf_context *context_borrow(void); /* null if out of memory */
void context_give_back(tsf_context *context);

#endif

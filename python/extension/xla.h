/* The functions as custom calls of XLA, which JAX compiles into its programs.
 *
 *   xla_plan.c     while JAX traces: checks a call as usual, and returns its Plan
 *   xla_handler.c  when the program runs: follows that Plan, on XLA's thread and without Python */
#ifndef TENSIFT_XLA_H
#define TENSIFT_XLA_H

#include "invocation.h"
#include "xla_abi.h"

/* All that is known of a call before its arrays are. Its bytes are the custom call's one attribute,
 * so it holds no address, and its padding is zero. */
typedef struct Plan {
    char version[16]; /* of the package, since a program can be stored */
    char function[32];
    int8_t ranks[ARRAY_PARAMETER_COUNT]; /* -1 if absent. The others are the operands, in order. */
    bool has_result[MAX_RESULTS];
    /* The parameter whose leading dimensions only become those of the results, or -1. */
    int8_t elementwise;
    Options options;
    int64_t lengths[TSF_MAX_RANK]; /* of the shape or the axes among the options */
} Plan;

/* Adds `xla_plan` and `xla_handlers` to the module. */
bool xla_open(PyObject *module);

bool xla_has_type(tsf_dtype type);

XlaError *xla_handle_on_cpu(XlaFrame *frame);
XlaError *xla_handle_on_cuda(XlaFrame *frame);

#endif

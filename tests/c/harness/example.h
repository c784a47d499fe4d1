/* A call with its results written out, which pins the reference as well as the library. */
#ifndef TESTS_HARNESS_EXAMPLE_H
#define TESTS_HARNESS_EXAMPLE_H

#include "harness/cases.h"

#define SOME(number) {.is_set = TSF_SET, .value = (number)}
#define SIGNED(number) {.kind = TSF_SCALAR_SIGNED, .as.signed_value = (number)}
#define UNSIGNED(number) {.kind = TSF_SCALAR_UNSIGNED, .as.unsigned_value = (number)}
#define REAL(number) {.kind = TSF_SCALAR_REAL, .as.real_value = (number)}

typedef struct Example {
    Operator op;
    const char *inputs[MAX_INPUTS];
    Settings settings;
    const char *outputs[MAX_OUTPUTS]; /* null leaves one to the reference */
    tsf_status_record error;
} Example;

void check_example(const Example *example);

#define EXAMPLE(operator, ...) check_example(&(Example){.op = (operator), .inputs = __VA_ARGS__})

#endif

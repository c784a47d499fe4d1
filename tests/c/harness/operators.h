/* Calls any operator through one signature. */
#ifndef TESTS_HARNESS_OPERATORS_H
#define TESTS_HARNESS_OPERATORS_H

#include "reference/reference.h"

typedef struct OperatorFacts {
    const char *name;
    Outcome (*reference)(const Case *call);
    size_t options_size;
    const char *inputs[MAX_INPUTS];

    /* A letter for each output: `v` for values and `i` for indices. A capital means that its length
     * depends on the data. */
    const char *outputs;
} OperatorFacts;

extern const OperatorFacts operator_facts[OPERATOR_COUNT];

typedef union Options {
    size_t struct_size;
    tsf_nonzero_options nonzero;
    tsf_count_nonzero_options count_nonzero;
    tsf_cond_take_options cond_take;
    tsf_compress_options compress;
    tsf_masked_select_options masked_select;
    tsf_unique_options unique;
    tsf_unique_with_pad_options unique_with_pad;
    tsf_unique_segments_options unique_segments;
    tsf_set_size_options set_size;
    tsf_index_of_options index_of;
    tsf_isin_options isin;
    tsf_scatter_options scatter;
    tsf_gather_options gather;
    tsf_group_by_options group_by;
    tsf_segment_reduce_options segment_reduce;
    tsf_gather_dot_options gather_dot;
    tsf_segment_softmax_options softmax;
    tsf_top_k_options top_k;
    tsf_sort_options sort;
    tsf_searchsorted_options searchsorted;
} Options;

#define INPUTS(...) ((const tsf_tensor *[MAX_INPUTS]){__VA_ARGS__})

typedef struct Arguments {
    Operator op;
    const tsf_tensor *inputs[MAX_INPUTS];
    Shape shape;    /* for set_size */
    int64_t number; /* `num_groups` or `k` */
    const void *options;
    tsf_output outputs[MAX_OUTPUTS];
} Arguments;

/* With the arguments that `settings` holds, and no others. */
Arguments arguments_for(Operator op, const Settings *settings);

/* `inputs` may be null, if none of them is an option. */
Options options_for(Operator op, const Settings *settings, const tsf_tensor *const *inputs);

tsf_status invoke(tsf_context *context, const Arguments *arguments);

void print_case(const Case *call);

#endif

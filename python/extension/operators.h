/* The functions of the package, by family. Each table ends with a zeroed entry. */
#ifndef TENSIFT_OPERATORS_H
#define TENSIFT_OPERATORS_H

#include "invocation.h"

extern const Function SELECT_FUNCTIONS[];
extern const Function SORT_FUNCTIONS[];
extern const Function DEDUPE_FUNCTIONS[];
extern const Function SCATTER_FUNCTIONS[];
extern const Function SEGMENT_FUNCTIONS[];
extern const Function SOFTMAX_FUNCTIONS[];

/* The scatters that gradients are made of. They are no part of the package's interface. */
extern const Function GRADIENT_FUNCTIONS[];

/* Puts a table's functions into the dict `names`. */
bool add_functions(PyObject *names, const Function *table, bool are_kernels);

/* Adds what tensift/_key_table.py builds its class on to the module. */
bool key_table_open(PyObject *module);

/* The same for tensift/_inputs/strings.py. */
bool strings_open(PyObject *module);

/* Ends the signature at the start of a docstring, for `inspect.signature`. */
#define END_SIGNATURE "\n--\n\n"

#define OUT_DOC                                                                                    \
    "`out` takes the result: it is contiguous, has the result's shape and type, and\n"             \
    "overlaps no input."

/* The fields that the options of every operator with a fixed size have. */
#define SIZE_OPTIONS(given)                                                                        \
    .size = (given)->size, .fill = (given)->fill, .index_dtype = (given)->index_dtype

static inline tsf_output index_output_if(bool is_wanted, Invocation *call, int place) {
    return is_wanted ? index_output(call, place) : tsf_output_none();
}

/* The last result of a fixed-size call. */
static inline tsf_output total_output(Invocation *call) {
    return index_output_if(call->options.size.is_set, call, MAX_RESULTS - 1);
}

#endif

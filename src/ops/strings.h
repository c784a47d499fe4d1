/* Checking an argument that may be strings of any length. */
#ifndef TSF_OPS_STRINGS_H
#define TSF_OPS_STRINGS_H

#include "core/strings.h"
#include "ops/arguments.h"

/* Reads an input of any ordered type, or of strings. An Arrow column takes the type of a
 * tsf_string. `strings` is set only if the input's type is_string. */
tsf_status tsf_read_compared(Call *call, const char *name, const tsf_tensor *tensor,
                             const Input **input, Strings *strings);

/* Strings are compared one by one. `option` would compare several as one item. */
tsf_status tsf_check_no_rows(Call *call, const Input *input, const char *option, bool is_set);

#endif

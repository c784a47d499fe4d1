/* Compiles cleanly as it stands. If FIELD sets an option to a bare number, the compiler objects. */
#include <tensift.h>

#ifndef FIELD
#define FIELD .size = {.is_set = TSF_SET, .value = 1}
#endif

int main(void) {
    static const tsf_unique_options options = {.struct_size = sizeof options, FIELD};
    return options.size.value != 1;
}

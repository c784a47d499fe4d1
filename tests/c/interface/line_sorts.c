/* top_k and sort on the CPU, on the inputs that their short cuts are for, or must notice. */
#include "cpu_support.h"

/* In one line, ranks `rank` and `rank + 1` differ only in their last bit, and the better is later.
 */
static Array lines_with_close_pair(int64_t length, int64_t rank) {
    enum { LINES = 40 };
    Array x = new_array(FLOAT32, (Shape){2, {LINES, length}});
    for (int64_t i = 0; i < x.count; i++)
        set_number(&x, i, (Number)(length - i % length));
    const int64_t first = (7 * rank + 5) % LINES * length + rank;
    set_bits(&x, first + 1, bits_at(&x, first) + 1);
    return x;
}

TEST(strategies_top_k_tells_close_keys_apart) {
    const int64_t lengths[] = {33, 200};
    tsf_context *context = create_context_with_threads(1);
    tsf_context_tuning(context)->top_k = TOP_K_INSERTED;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (int64_t k = 3; k <= 32; k += k < 9 ? 1 : 23) {
            for (int64_t rank = 0; rank < k; rank++) {
                const Case call = {.op = OP_TOP_K,
                                   .inputs = {lines_with_close_pair(lengths[i], rank)},
                                   .settings = {.k = k}};
                check_plainly(context, &call);
            }
        }
    }
    tsf_context_destroy(context);
}

#include "core/hash.h"

#include <sys/random.h>

HashSeed tsf_draw_seed(void) {
    HashSeed seed;
    /* A sandbox may forbid the call. Any seed gives the same results, and addresses vary too. */
    if (getentropy(&seed, sizeof seed) != 0)
        seed = (HashSeed){(uintptr_t)&seed * GOLDEN, (uintptr_t)tsf_draw_seed * GOLDEN};
    return (HashSeed){seed.offset | 1, seed.multiplier | 1};
}

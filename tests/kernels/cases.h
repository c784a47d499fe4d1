/* How to call each kernel on random input. */
#ifndef TSF_TESTS_KERNELS_CASES_H
#define TSF_TESTS_KERNELS_CASES_H

#include "cpu/kernels.h"

enum { TRIAL_BYTES = 16 * BLOCK };

typedef struct Trial {
    Element element;
    int count; /* 1 to BLOCK */
    uint64_t knobs[3];
    char *x;                    /* `count` elements, which end where unreadable memory starts */
    uint64_t keys[BLOCK + 1];   /* runs and small steps, with some jumps */
    uint64_t bits[BLOCK_WORDS]; /* `count` of them */
    int set_bits;
    uint16_t positions[BLOCK]; /* of those */
    /* Both start the same for each tier, and must end the same. */
    _Alignas(64) char out[2 * TRIAL_BYTES];
    int64_t returned;
} Trial;

typedef enum Accepts { NUMBERS, FLOATS, HALVES, ANY_WIDTH, INDEX_WIDTHS, WORDS } Accepts;

typedef struct KernelCase {
    const char *name;
    Accepts accepts;
    bool depends_on_density;
    void (*run)(const Kernels *kernels, Trial *trial);
} KernelCase;

static inline KeyBlock key_block(const Trial *trial) {
    const int width = trial->element.width;
    return (KeyBlock){trial->x, width, trial->knobs[0] & sign_bit(width)};
}

typedef struct CaseFamily {
    const KernelCase *cases;
    int count;
} CaseFamily;

/* Defines one from the file's array CASES, for a table with so many bytes of kernels. */
#define FAMILY_OF_CASES(name, bytes)                                                               \
    _Static_assert(sizeof CASES / sizeof *CASES == (bytes) / sizeof(void *),                       \
                   "every kernel needs a case");                                                   \
    const CaseFamily name = {CASES, sizeof CASES / sizeof *CASES}

extern const CaseFamily MAIN_CASES, SOFTMAX_CASES, SORT_CASES, TABLE_CASES;

#endif

/* Realistic calls, made through the public interface of any build of the library. */
#ifndef TSF_BENCH_WORKLOADS_H
#define TSF_BENCH_WORKLOADS_H

#include <stdbool.h>

#include "tensift.h"

/* A context, and a way to find the functions of the library that it belongs to. */
typedef struct Library {
    tsf_context *context;
    void *handle; /* from dlopen; null for the library that is linked in */
} Library;

/* How a tensor's elements are drawn. */
typedef enum Draw {
    UNIFORM,     /* integers below the range */
    HASHED,      /* the same, spread over all the bits */
    ZIPF,        /* ranks below the range, with exponent 1.1 */
    HASHED_ZIPF, /* the same, spread over all the bits */
    HASHED_CUBE, /* the cubes of uniform fractions of the range, spread likewise */
    HASHED_RUNS, /* as HASHED, in runs of 20 on average, as in a volume of labels */
    NORMAL,      /* with the range as standard deviation */
    ONE_IN,      /* 1 with a chance of one in the range, and else 0 */
    ROW_MAJOR    /* the coordinates of a dense matrix, whose rows have the range as length */
} Draw;

typedef struct Operand {
    tsf_dtype type;
    int64_t shape[2]; /* a vector if the second is 0, and absent if the first is too */
    Draw draw;
    int64_t range;
} Operand;

enum { MAX_OPERANDS = 4 };

/* What a workload returns if the library lacks its function. No workload has a workspace. */
#define MISSING_FUNCTION TSF_ERROR_WORKSPACE

typedef struct Workload {
    const char *name;
    tsf_status (*run)(const Library *library, const tsf_tensor *operands, int variant);
    int variant;
    Operand operands[MAX_OPERANDS];
} Workload;

extern const Workload WORKLOADS[];
extern const int WORKLOAD_COUNT;

/* Whether the name holds one of the words, which end with null. With none, every name does. */
bool is_picked(const char *name, char **words);

/* The same values on every run. The caller frees `data`. */
tsf_tensor draw_tensor(const Operand *operand);

#endif

/* Reduces terms one by one, for the scatters and the segments. */
#ifndef TESTS_REFERENCE_REDUCTION_H
#define TESTS_REFERENCE_REDUCTION_H

#include "reference/array.h"

/* A reduction under way. Float sums and products are in `real`; all else is in `bits`. */
typedef struct Partial {
    int64_t terms;
    uint64_t bits;
    double real;
    int64_t places; /* from here on, only for a sum in blocks, whose last is in `real` */
    double total;   /* of the blocks before that */
} Partial;

bool is_float_arithmetic(tsf_dtype type, tsf_reduce reduce);

/* Returns whether a min or a max now stands at this term. */
bool add_term(Partial *partial, tsf_dtype type, tsf_reduce reduce, uint64_t bits);

/* Makes a float sum or mean go in blocks. It comes before each term, even one that is skipped. */
void take_place(Partial *partial);

/* The terms had `type`, and the result has `result_type`. */
uint64_t finished_bits(const Partial *partial, tsf_dtype type, tsf_reduce reduce,
                       tsf_dtype result_type);

/* Times, added exactly. All zeros at first. */
typedef struct Durations {
    __extension__ __int128 sum;
    bool has_nat;
} Durations;

void add_duration(Durations *durations, uint64_t bits);
uint64_t finished_durations(const Durations *durations, tsf_reduce reduce, int64_t terms);

/* A variance under way, as tensift.h describes it. All zeros at first. */
typedef struct Scattering {
    int64_t places;
    int in_block; /* this and the next three are of the last block */
    double block_first;
    double block_sum;
    double block_squares;
    double count; /* from here on, of the blocks before the last */
    double first;
    double mean; /* less the first term */
    double squares;
} Scattering;

/* Comes before each term, even one that is skipped. */
void take_scattered_place(Scattering *scattering);
void add_scattered(Scattering *scattering, double term);
double finished_variance(Scattering *scattering, double correction);

/* One sum or product, rounded to `type`. */
uint64_t reduce_two(tsf_dtype type, tsf_reduce reduce, uint64_t earlier, uint64_t later);

#endif

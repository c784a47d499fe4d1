/* Every kernel in plain C. Each tier includes this, so that the compiler vectorises it with that
 * tier's instructions, and then replaces the kernels that the compiler cannot vectorise. */
#ifndef TSF_CPU_KERNELS_PORTABLE_H
#define TSF_CPU_KERNELS_PORTABLE_H

#include "cpu/kernels/fold_dispatch.h"
#include "cpu/kernels/portable_dedupe.h"
#include "cpu/kernels/portable_dots.h"
#include "cpu/kernels/portable_select.h"
#include "cpu/kernels/portable_terms.h"

static void use_portable_kernels(Kernels *kernels, const char *name) {
    *kernels = (Kernels){
        .name = name,
        .test = portable_test,
        .count_bits = portable_count_bits,
        .positions = portable_positions,
        .compress = portable_compress,
        .widen = portable_widen,
        .unravel = portable_unravel,
        .store_indices = portable_store_indices,
        .keys = portable_keys,
        .elements = portable_elements,
        .key_ranges = portable_key_ranges,
        .bins = portable_bins,
        .differences = portable_differences,
        .rises = portable_rises,
        .count_members = portable_count_members,
        .rank_words = portable_rank_words,
        .ranks = portable_ranks,
        .fold = portable_fold,
        .read_indices = portable_read_indices,
        .take_means = portable_take_means,
        .convert = portable_convert,
        .flag_numbers = portable_flag_numbers,
        .widen_halves = portable_widen_halves,
        .round_halves = portable_round_halves,
        .dot_rows = portable_dot_rows,
    };
}

#endif

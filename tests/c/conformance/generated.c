#include "harness/cases.h"

enum { CASES = 2000 };

TEST(generated_select) {
    for_each_case((Series){.family = SELECT_FAMILY, .cases = CASES}, check_case);
}

TEST(generated_dedupe) {
    for_each_case((Series){.family = DEDUPE_FAMILY, .cases = CASES}, check_case);
}

TEST(generated_scatter) {
    for_each_case((Series){.family = SCATTER_FAMILY, .cases = CASES}, check_case);
}

TEST(generated_gather) {
    for_each_case((Series){.family = GATHER_FAMILY, .cases = CASES}, check_case);
}

TEST(generated_segment_groups) {
    for_each_case((Series){.family = {OP_GROUP_BY, OP_GROUP_BY}, .cases = CASES / 4}, check_case);
}

TEST(generated_segment_reduce) {
    for_each_case((Series){.family = {OP_SEGMENT_REDUCE, OP_SEGMENT_REDUCE}, .cases = CASES},
                  check_case);
}

TEST(generated_segment_dot) {
    for_each_case((Series){.family = {OP_GATHER_DOT, OP_GATHER_DOT}, .cases = CASES / 4},
                  check_case);
}

TEST(generated_top_k_and_sorts) {
    for_each_case((Series){.family = SORT_FAMILY, .cases = CASES}, check_case);
}

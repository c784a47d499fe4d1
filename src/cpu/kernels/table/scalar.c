#define TIER_SLOT portable_slot
#include "cpu/kernels/table/loops.h"

const TableKernels tsf_table_scalar = TIER_KERNELS(tier_hash);

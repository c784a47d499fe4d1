#include "cpu/kernels/softmax/loops.h"

const SoftmaxKernels tsf_softmax_avx512 = {softmax_segments, softmax_pass, softmax_elements};

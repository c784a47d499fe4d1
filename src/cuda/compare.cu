/* Compares each complex number with one value. */
#include "core/comparison.h"
#include "cuda/gpu.cuh"

namespace tsf {

/* The real and the imaginary. */
constexpr int COMPARED_PARTS = 2;

template <int WIDTH>
static __global__ void compare_numbers(BY_VALUE View x, Fill parts, tsf_mode mode, char *passes) {
    for (int64_t i = thread_index(); i < x.layout.count; i += thread_count()) {
        const char *number = x.data + layout_offset(&x.layout, i) * WIDTH;
        Comparison comparison = {0, false};
#pragma unroll
        for (int part = 0; part < COMPARED_PARTS; part++)
            compare_parts(&comparison, {KIND_FLOAT, WIDTH},
                          load_bits(number + int64_t{part} * WIDTH, WIDTH), parts.word[part]);
        passes[i] = (char)comparison_passes(comparison, mode);
    }
}

void solve_compare(Gpu *gpu, const CompareProblem *problem) {
    const Slices *x = &problem->x;
    const int width = x->element.width;
    Fill parts = {};
    for (int part = 0; part < COMPARED_PARTS; part++)
        memcpy(&parts.word[part], (const char *)&problem->value + int64_t{part} * width,
               (size_t)width);
    launch(gpu,
           width == 2   ? compare_numbers<2>
           : width == 4 ? compare_numbers<4>
                        : compare_numbers<8>,
           x->along.count, View{x->data, x->element, x->along}, parts, problem->mode,
           problem->passes->view.data);
}

} // namespace tsf

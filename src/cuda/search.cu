/* searchsorted: each thread bisects for one element. The first steps of all threads read the same
 * few elements, which stay in the cache. */
#include "core/search.h"
#include "cuda/gpu.cuh"

namespace tsf {

struct Search {
    View sorted;
    View x;
    bool right;
    Output positions;
};

ON_DEVICE Bound bound_of(const Search *job, int64_t item) {
    return bound_among(job->sorted.element, job->x.element, load_element(&job->x, item),
                       job->right);
}

/* For a dense array that is not empty. Every thread takes the same steps, with no branch. */
template <Kind KIND, class Bits> static __global__ void search_array(BY_VALUE Search job) {
    const auto *sorted = (const Bits *)job.sorted.data;
    for (int64_t i = thread_index(); i < job.x.layout.count; i += thread_count()) {
        const Bound bound = bound_of(&job, i);
        const Bits last = (Bits)bound.key - !bound.is_inclusive;
        uint32_t at = 0;
        for (uint32_t left = (uint32_t)job.sorted.layout.count + 1; left > 1; left -= left / 2) {
            const Bits seen = __ldg(&sorted[at + left / 2 - 1]);
            at += (Bits)element_key({KIND, sizeof(Bits)}, seen) <= last ? left / 2 : 0;
        }
        store_number(job.positions, i, is_within(bound, 0) ? at : 0);
    }
}

static __global__ void search_view(BY_VALUE Search job) {
    for (int64_t i = thread_index(); i < job.x.layout.count; i += thread_count()) {
        const Bound bound = bound_of(&job, i);
        store_number(job.positions, i, bisect<int64_t>(0, job.sorted.layout.count, [&](int64_t at) {
                         return is_within(
                             bound, element_key(job.sorted.element, load_element(&job.sorted, at)));
                     }));
    }
}

template <Kind KIND> static auto search_of_width(int width) {
    return width == 8 ? search_array<KIND, Word> : search_array<KIND, uint32_t>;
}

void solve_search(Gpu *gpu, const SearchProblem *problem) {
    const Element element = problem->sorted.element;
    const bool is_typed =
        is_dense(&problem->sorted) && element.width >= 4 && element.kind != KIND_UNSIGNED;
    const auto kernel = !is_typed           ? search_view
                        : is_float(element) ? search_of_width<KIND_FLOAT>(element.width)
                                            : search_of_width<KIND_SIGNED>(element.width);
    launch_spread(
        gpu, kernel, problem->x.layout.count,
        Search{problem->sorted, problem->x, problem->right, output_of(problem->positions)});
}

} // namespace tsf

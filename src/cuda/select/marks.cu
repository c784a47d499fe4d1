#include "cuda/select/marks.cuh"

namespace tsf {

struct Listing {
    int64_t *positions;
    int64_t capacity;
};

ON_DEVICE uint64_t load_ahead(const Listing *, int64_t) {
    return 0;
}

ON_DEVICE void visit(const Listing *listing, int64_t rank, int64_t position, uint64_t) {
    if (rank < listing->capacity)
        listing->positions[rank] = position;
}

void list_marks(Gpu *gpu, const Marks *marks, int64_t *positions, int64_t capacity) {
    visit_marks(gpu, marks, Listing{positions, capacity});
}

static __global__ void rank_batches(BY_VALUE Marks marks, int64_t batches, int64_t length,
                                    int64_t *starts, Output totals) {
    for (int64_t batch = thread_index(); batch < batches; batch += thread_count()) {
        const int64_t start = rank_of(&marks, batch * length);
        const int64_t end = rank_of(&marks, (batch + 1) * length);
        starts[batch] = start;
        if (batch == batches - 1)
            starts[batches] = end;
        store_number(totals, batch, end - start);
    }
}

void split_marks(Gpu *gpu, const Marks *marks, int64_t batches, int64_t length, int64_t *starts,
                 Output totals) {
    launch(gpu, rank_batches, batches, *marks, batches, length, starts, totals);
}

} // namespace tsf

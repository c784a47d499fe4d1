/* Scatter without a reduction: only the last slot of each cell writes. */
#include "cuda/dedupe/links.cuh"
#include "cuda/scatter/scatter.cuh"

namespace tsf {

ON_DEVICE void write_pack(const Scattering *job, int64_t slot, int64_t cell, int64_t pack,
                          int length) {
    copy_pack(target_address(job, cell, pack * length), update_address(job, slot, pack * length),
              length * job->updates.element.width);
}

/* Up to this many slots, each can afford to look at all later ones. That needs one launch and no
 * scratch, which is what counts for a small update to a cache. */
constexpr int64_t FEW_SLOTS = 4 * BLOCK;

/* A block takes this much of a slot, so that a few long slices still fill the device. */
constexpr int64_t PACKS_PER_PART = 4 * BLOCK;

static __global__ void overwrite_few(BY_VALUE Scattering job, int pack_length, int64_t packs,
                                     Divider parts_per_slot) {
    const int64_t slots = job.places.slots;
    for (int64_t i = blockIdx.x; i < slots * parts_per_slot.divisor; i += gridDim.x) {
        const Division part = divide(i, &parts_per_slot);
        const int64_t slot = part.quotient;
        const int64_t cell = cell_of(&job, slot);
        bool is_void = cell < 0;
        for (int64_t later = slot + 1 + threadIdx.x; later < slots; later += BLOCK)
            is_void |= cell_of(&job, later) == cell;
        if (__syncthreads_or(is_void))
            continue;
        const int64_t begin = part.remainder * PACKS_PER_PART;
        const int64_t end = min_i64(begin + PACKS_PER_PART, packs);
        for (int64_t pack = begin + threadIdx.x; pack < end; pack += BLOCK)
            write_pack(&job, slot, cell, pack, pack_length);
    }
}

/* Backwards, so that dedupe's first member of a cell is its last slot. */
static __global__ void list_cells_backwards(BY_VALUE Scattering job, int64_t *cells) {
    static_assert(LEFT_OUT == -1, "a skipped slot must be left out");
    for (int64_t slot = thread_index(); slot < job.places.slots; slot += thread_count())
        cells[job.places.slots - 1 - slot] = cell_of(&job, slot);
}

static __global__ void overwrite_with_last(BY_VALUE Scattering job, const int64_t *cells,
                                           const Word *links, int pack_length,
                                           Divider packs_per_slot) {
    const int64_t count = job.places.slots * packs_per_slot.divisor;
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        const Division pack = divide(i, &packs_per_slot);
        const int64_t item = job.places.slots - 1 - pack.quotient;
        if (is_first_member(links, item))
            write_pack(&job, pack.quotient, cells[item], pack.remainder, pack_length);
    }
}

void overwrite_cells(Gpu *gpu, const ScatterProblem *problem, Scattering *job) {
    const int64_t slots = job->places.slots;
    const int width = job->updates.element.width;
    const auto length = (int)min_i64(pack_length(&job->places.slice, width),
                                     pack_length(&job->updates.layout, width));
    const int64_t packs = job->places.slice.count / length;
    if (slots <= FEW_SLOTS) {
        const int64_t parts = divide_up(packs, PACKS_PER_PART);
        if (start_target(gpu, problem, job))
            launch(gpu, overwrite_few, slots * parts * BLOCK, *job, length, packs,
                   divider_for(parts));
        return;
    }
    int64_t *cells = take<int64_t>(gpu, slots);
    launch(gpu, list_cells_backwards, slots, *job, cells);
    const Items items = items_of_segments(cells, slots);
    const Word *links = link_equal_items(gpu, &items);
    if (start_target(gpu, problem, job))
        launch(gpu, overwrite_with_last, slots * packs, *job, cells, links, length,
               divider_for(packs));
}

} // namespace tsf

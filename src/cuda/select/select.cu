/* Select: marks the mask, then writes coordinates and values in one visit of the marks. */
#include "cuda/outcome.cuh"
#include "cuda/select/mask.cuh"
#include "cuda/slices.cuh"

namespace tsf {

struct Emitter {
    int64_t batches;
    Divider mask_length;
    Divider length;        /* of each batch's results */
    const int64_t *starts; /* each batch's first rank */

    View data; /* empty, unless values are wanted and an item is one element */
    Fill value_fill;
    Output values;

    int coordinate_count;
    Divider coordinate_limit[TSF_MAX_RANK];
    bool interleaved;
    int64_t coordinate_fill;
    Output coordinates;
};

ON_DEVICE void store_coordinate(const Emitter *emitter, int64_t batch, int64_t slot, int axis,
                                int64_t coordinate) {
    const int64_t length = emitter->length.divisor;
    const int count = emitter->coordinate_count;
    const int64_t within = emitter->interleaved ? slot * count + axis : axis * length + slot;
    store_number(emitter->coordinates, batch * count * length + within, coordinate);
}

/* A faulty mask has marks past the data. */
ON_DEVICE bool has_value(const Emitter *emitter, int64_t position) {
    return position < emitter->data.layout.count;
}

ON_DEVICE uint64_t load_ahead(const Emitter *emitter, int64_t position) {
    const bool fits = emitter->values.width < VECTOR_BYTES;
    return has_value(emitter, position) && fits ? load_element(&emitter->data, position) : 0;
}

ON_DEVICE void store_value(const Emitter *emitter, int64_t place, int64_t position,
                           uint64_t loaded) {
    char *to = emitter->values.data + place * emitter->values.width;
    if (emitter->values.width < VECTOR_BYTES)
        store_bits(to, emitter->values.width, loaded);
    else
        copy_pack(to, address_of(&emitter->data, position), VECTOR_BYTES);
}

ON_DEVICE void visit(const Emitter *emitter, int64_t rank, int64_t position, uint64_t loaded) {
    Division place = {0, position};
    int64_t slot = rank;
    if (emitter->batches > 1) {
        place = divide(position, &emitter->mask_length);
        slot -= emitter->starts[place.quotient];
    }
    if (slot >= emitter->length.divisor)
        return;
    if (has_value(emitter, position))
        store_value(emitter, place.quotient * emitter->length.divisor + slot, position, loaded);
    if (!emitter->coordinates.data)
        return;
    int64_t rest = place.remainder;
    for (int axis = emitter->coordinate_count - 1; axis > 0; axis--) {
        const Division step = divide(rest, &emitter->coordinate_limit[axis]);
        store_coordinate(emitter, place.quotient, slot, axis, step.remainder);
        rest = step.quotient;
    }
    store_coordinate(emitter, place.quotient, slot, 0, rest);
}

static __global__ void pad_results(BY_VALUE Emitter emitter) {
    const int64_t count = emitter.batches * emitter.length.divisor;
    for (int64_t i = thread_index(); i < count; i += thread_count()) {
        const Division place = divide(i, &emitter.length);
        const int64_t batch = place.quotient;
        if (place.remainder < emitter.starts[batch + 1] - emitter.starts[batch])
            continue;
        if (emitter.values.data)
            fill_pack(emitter.values.data + i * emitter.values.width, emitter.value_fill,
                      emitter.values.width);
        for (int axis = 0; axis < emitter.coordinate_count; axis++)
            store_coordinate(&emitter, batch, place.remainder, axis, emitter.coordinate_fill);
    }
}

static void emit(Gpu *gpu, const SelectProblem *problem, const Marks *marks, const int64_t *starts,
                 int64_t length) {
    Emitter emitter = {};
    emitter.batches = problem->batches;
    emitter.mask_length = divider_for(problem->length);
    emitter.length = divider_for(length);
    emitter.starts = starts;
    if (problem->values && item_length(&problem->data) == 1) {
        emitter.data = {problem->data.data, problem->data.element, problem->data.along};
        emitter.value_fill = problem->value_fill;
        emitter.values = output_of(problem->values);
    }
    if (problem->coordinates && problem->coordinate_count > 0) {
        emitter.coordinate_count = problem->coordinate_count;
        for (int axis = 0; axis < problem->coordinate_count; axis++)
            emitter.coordinate_limit[axis] = divider_for(problem->coordinate_limit[axis]);
        emitter.interleaved = problem->interleaved;
        emitter.coordinate_fill = problem->coordinate_fill;
        emitter.coordinates = output_of(problem->coordinates);
    }
    if (length == 0 || (!emitter.values.data && !emitter.coordinates.data))
        return;
    visit_marks(gpu, marks, emitter);
    if (problem->capacity != OPEN_LENGTH)
        launch(gpu, pad_results, problem->batches * length, emitter);
}

static __global__ void find_mark_past(BY_VALUE Marks marks, int64_t limit, Outcome *outcome) {
    const int64_t words = marks.tiles * WARP;
    for (int64_t i = limit / WARP + thread_index(); i < words; i += thread_count()) {
        const auto allowed = (uint32_t)low_bits(i == limit / WARP ? (int)(limit % WARP) : 0);
        const uint32_t word = marks.words[i] & ~allowed;
        if (word != 0)
            note_fault(outcome, i * WARP + __ffs((int)word) - 1, TSF_FAULT_OUT_OF_RANGE);
    }
}

static int64_t settle_selection(Gpu *gpu, const SelectProblem *problem, const Marks *marks) {
    const int64_t limit = problem->data.along.count;
    const bool can_fault = problem->capacity == OPEN_LENGTH && problem->length > limit;
    if (!can_fault) {
        /* With less data there could be a fault, and the bound must cover that shape too. */
        if (gpu->is_planning)
            take<Outcome>(gpu, 1);
        return settle_length(gpu, problem->capacity, total_of(marks), problem->length, nullptr);
    }
    const Faults faults = watch_for_faults(gpu, nullptr, "give `size`");
    launch(gpu, find_mark_past, divide_up(marks->count - limit, WARP), *marks, limit,
           faults.outcome);
    return settle_length(gpu, problem->capacity, total_of(marks), problem->length, &faults);
}

void solve_select(Gpu *gpu, const SelectProblem *problem) {
    const Marks marks =
        mark_mask(gpu, &problem->mask, problem->batches * problem->length, problem->test);
    int64_t *starts = take<int64_t>(gpu, problem->batches + 1);
    const int64_t length = settle_selection(gpu, problem, &marks);
    const bool takes_slices = problem->values && item_length(&problem->data) > 1;
    const int64_t listed = min_i64(length, problem->length);
    int64_t *positions = takes_slices ? take<int64_t>(gpu, listed) : nullptr;
    if (!obtain_results(gpu, length))
        return;

    if (problem->total || problem->capacity != OPEN_LENGTH)
        split_marks(gpu, &marks, problem->batches, problem->length, starts,
                    output_of(problem->total));
    emit(gpu, problem, &marks, starts, length);
    if (takes_slices) {
        list_marks(gpu, &marks, positions, listed);
        copy_slices(gpu, &problem->data,
                    {positions, total_of(&marks), listed, length, problem->value_fill, false},
                    problem->values);
    }
}

} // namespace tsf

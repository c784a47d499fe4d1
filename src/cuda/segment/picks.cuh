/* PickedRows as kernels see them. Each of the two forms has overloads of pick_rows and
 * picked_address. */
#ifndef TSF_CUDA_SEGMENT_PICKS_CUH
#define TSF_CUDA_SEGMENT_PICKS_CUH

#include "cuda/fold/terms.cuh"
#include "cuda/scatter/cells.cuh"

namespace tsf {

static inline Addressing addressing_of(const PickedRows *picked, bool skip) {
    return addressing_of_list(picked->has_indices ? &picked->indices : nullptr,
                              picked->matrix.along.count, skip);
}

/* A list of numbers that should be at most `most`. */
struct TypedList {
    Rows numbers; /* one in each row; no data if each is its own position */
    bool is_wide;
    uint32_t most;
};

/* False if the view, which may be null, cannot be a TypedList. */
static inline bool make_typed_list(TypedList *list, const View *view, int64_t most) {
    *list = {{}, view && view->element.width == 8, (uint32_t)most};
    return most >= 0 && most <= MOST_TYPED &&
           (!view || (has_typed_indices(view) && view->layout.count <= MOST_TYPED &&
                      rows_of_view(&list->numbers, view, 1)));
}

/* A number above `most` is marked invalid and comes out as a valid number. The two halves of each
 * number are loaded separately, since a choice of width would keep the loads from overlapping. */
template <int COUNT>
ON_DEVICE void load_listed(const TypedList *list, const uint32_t *positions, uint32_t *numbers,
                           bool *is_valid) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const auto *number = (const uint32_t *)row_address(&list->numbers, positions[i]);
        const uint32_t low = list->numbers.data ? __ldg(number) : positions[i];
        const uint32_t high = list->is_wide ? __ldg(number + 1) : 0;
        is_valid[i] = (low <= list->most) & (high == 0);
        numbers[i] = min(low, list->most);
    }
}

struct TypedPicks {
    Rows matrix;
    TypedList indices;
};

/* False if the picked rows cannot be TypedPicks. */
static inline bool make_typed_picks(TypedPicks *picks, const PickedRows *picked) {
    const Slices *matrix = &picked->matrix;
    *picks = {};
    return matrix->along.rank == 1 && matrix->inner.rank == 1 &&
           matrix->inner.count <= MOST_TYPED &&
           make_rows(&picks->matrix, matrix->data, matrix->element.width, matrix->along.stride[0],
                     matrix->inner.stride[0]) &&
           make_typed_list(&picks->indices, picked->has_indices ? &picked->indices : nullptr,
                           matrix->along.count - 1);
}

/* The widest access to groups of `columns` columns that start at multiples of `columns`. */
static inline Access access_to(const Rows *rows, int64_t columns, int width) {
    const uint64_t starts = (uintptr_t)rows->data | rows->pitch | (uint64_t)(columns * width);
    if (!is_aligned(rows->data, width))
        return ACCESS_BYTES;
    return rows->column_step == (uint32_t)width && starts % VECTOR_BYTES == 0 ? ACCESS_VECTORS
                                                                              : ACCESS_ELEMENTS;
}

/* A row that is not kept can still be read. */
template <int COUNT>
ON_DEVICE void pick_rows(const TypedPicks *picks, const uint32_t *positions, uint32_t *rows,
                         bool *is_kept) {
    load_listed<COUNT>(&picks->indices, positions, rows, is_kept);
}

ON_DEVICE const char *picked_address(const TypedPicks *picks, uint32_t row, uint32_t column) {
    return element_address(&picks->matrix, row, column);
}

struct GenericPicks {
    View first_row;
    Layout rows;
    bool has_indices;
    View indices;
};

static inline GenericPicks generic_picks(const PickedRows *picked) {
    const Slices *matrix = &picked->matrix;
    return {{matrix->data, matrix->element, matrix->inner},
            matrix->along,
            picked->has_indices,
            picked->has_indices ? picked->indices : View{}};
}

template <int COUNT>
ON_DEVICE void pick_rows(const GenericPicks *picks, const int64_t *positions, int64_t *rows,
                         bool *is_kept) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        rows[i] = picks->has_indices ? load_index(&picks->indices, positions[i]) : positions[i];
        is_kept[i] = checked_index(rows[i], picks->rows.count, false) >= 0;
    }
}

ON_DEVICE const char *picked_address(const GenericPicks *picks, int64_t row, int64_t column) {
    return address_of(&picks->first_row, column) +
           layout_offset(&picks->rows, row) * picks->first_row.element.width;
}

/* Typed terms go with typed picks, so they need no branch. */
template <class Terms, class Picks, class Index>
ON_DEVICE typename Terms::Pack load_picked(const Picks *picks, Element element, Index row,
                                           Index column, bool is_kept) {
    if (!Terms::IS_TYPED && !is_kept)
        return {};
    return Terms::load(picked_address(picks, row, column), element);
}

} // namespace tsf

#endif

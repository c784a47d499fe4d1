#include "cpu/select/emit.h"

/* If fewer than one element in this many is selected, fetching each beats scanning them all. */
enum { SPARSE_RATIO = 12 };

void tsf_emit_block_values(const Bitmap *bitmap, int64_t block, int count, const View *data,
                           char *out) {
    const int width = data->element.width;
    const int length = block_length(block * BLOCK, min_i64(bitmap->length, data->layout.count));
    if (count == length) {
        tsf_copy_strided(data->data, width, &data->layout, block * BLOCK, count, out);
        return;
    }
    const bool reads_cheaply = layout_is_contiguous(&data->layout) || data->layout.rank > 1;
    if (reads_cheaply && count * SPARSE_RATIO >= length &&
        count == bitmap_block_count(bitmap, block)) {
        Fill buffer[BLOCK];
        bitmap->kernels->compress(read_view(data, block * BLOCK, length, buffer), width,
                                  bitmap->words + block * BLOCK_WORDS, count, out);
    } else {
        int64_t positions[BLOCK];
        (void)tsf_bitmap_list_block(bitmap, block, positions);
        tsf_take_elements(data, 0, positions, count, out);
    }
}

typedef struct Compaction {
    const Bitmap *bitmap;
    const View *data;
    char *out;
} Compaction;

static void compact_block(void *job, Step block) {
    const Compaction *compaction = job;
    const Bitmap *bitmap = compaction->bitmap;
    char *out = compaction->out + bitmap->before[block.index] * compaction->data->element.width;
    tsf_emit_block_values(bitmap, block.index, bitmap_block_count(bitmap, block.index),
                          compaction->data, out);
}

void tsf_emit_values(Call *call, const Bitmap *bitmap, const View *data, void *out) {
    tsf_for_each(call, tsf_workers(call, bitmap->length * data->element.width, STREAM_GRAIN),
                 bitmap->length, BLOCK, compact_block, &(Compaction){bitmap, data, out});
}

TSF_INLINE void store_at(int width, Column from, const uint16_t *positions, int count, char *out) {
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        store_bits(out + (int64_t)positions[i] * width, width, (uint64_t)column_get(from, i));
}

void tsf_store_at(Column indices, const uint16_t *positions, int count, Column out) {
    TSF_ASSUME(indices.data || count == 0);
    WITH_INDEX_WIDTH(out.width, store_at, indices, positions, count, out.data);
}

void tsf_expand_block(const Bitmap *bitmap, int64_t block, Column compact, Column out) {
    BlockPositions positions;
    const int count = tsf_bitmap_positions(bitmap, block, positions);
    tsf_store_at(column_from(compact, bitmap->before[block]), positions, count, out);
}

typedef struct IndexExpansion {
    Column index;
    const int64_t *positions;
} IndexExpansion;

static void expand_index(void *job, Task task) {
    const IndexExpansion expansion = *(const IndexExpansion *)job;
    for (int64_t i = task.begin; i < task.end; i++)
        column_set(expansion.index, i, expansion.positions[column_get(expansion.index, i)]);
}

void tsf_expand_index(Call *call, const Bitmap *bitmap, Column index, int64_t count,
                      int64_t *room) {
    tsf_bitmap_list(call, bitmap, room);
    tsf_parallel(call, tsf_workers(call, count, ITEM_GRAIN), count, BLOCK, expand_index,
                 &(IndexExpansion){index, room});
}

/* Unravels the first position by division, and the rest by adding their small distances from it and
 * carrying. Once no carry is left, the outer coordinates are constants. */
void tsf_emit_coordinates(const Kernels *kernels, const CoordinateFormat *format, int64_t base,
                          const uint16_t *positions, int count, Column out) {
    if (format->rank == 1) {
        kernels->widen(positions, count, base, out.data, out.width);
        return;
    }
    uint16_t carries[BLOCK];
    int64_t line[BLOCK];
    /* The carries are `biased` minus `bias`. They are copied only if they have to change. */
    const uint16_t *biased = positions;
    int64_t bias = positions[0];
    int64_t first = base + bias;
    int64_t greatest_carry = positions[count - 1] - bias;

    for (int axis = format->rank - 1; axis >= 0; axis--) {
        const int64_t extent = format->shape[axis];
        const int64_t start = first % extent;
        char *place = column_from(out, axis * format->axis_step).data;
        char *written = format->result_step == 1 ? place : (char *)line;
        if (greatest_carry == 0) {
            tsf_fill(written, out.width, count, index_fill(start, out.width));
        } else if (start + greatest_carry < extent) {
            kernels->widen(biased, count, (uint64_t)(start - bias), written, out.width);
        } else {
            for (int i = 0; i < count && biased == positions; i++)
                carries[i] = (uint16_t)(positions[i] - bias);
            biased = carries;
            bias = 0;
            kernels->unravel(carries, count, start, extent, written, out.width);
        }
        if (format->result_step != 1)
            tsf_spread(written, out.width, count, format->result_step, place);
        first /= extent;
        greatest_carry = (start + greatest_carry) / extent;
    }
}

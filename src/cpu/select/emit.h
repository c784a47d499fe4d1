/* Writing out what a bitmap selects. */
#ifndef TSF_CPU_SELECT_EMIT_H
#define TSF_CPU_SELECT_EMIT_H

#include "cpu/select/bitmap.h"

/* Copies the first `count` selected elements in one block of `data`. Bit i selects element i. */
void tsf_emit_block_values(const Bitmap *bitmap, int64_t block, int count, const View *data,
                           char *out);

/* Copies all the selected elements. */
void tsf_emit_values(Call *call, const Bitmap *bitmap, const View *data, void *out);

/* out[positions[i]] = indices[i] */
void tsf_store_at(Column indices, const uint16_t *positions, int count, Column out);

/* The reverse of selecting: writes the indices in `compact` to a block's selected positions in
 * `out`, which starts where the block does. */
void tsf_expand_block(const Bitmap *bitmap, int64_t block, Column compact, Column out);

/* Turns `count` positions among the selected elements into positions among all elements. `room` is
 * scratch of one entry for each selected element. */
void tsf_expand_index(Call *call, const Bitmap *bitmap, Column index, int64_t count, int64_t *room);

/* Coordinates of positions in a shape. Coordinate d of result i goes to element
 * d * axis_step + i * result_step of the output. */
typedef struct CoordinateFormat {
    int rank;
    const int64_t *shape;
    int64_t axis_step;
    int64_t result_step;
} CoordinateFormat;

/* Writes the coordinates of `base + positions[i]`, for at least one rising position in a block. */
void tsf_emit_coordinates(const Kernels *kernels, const CoordinateFormat *format, int64_t base,
                          const uint16_t *positions, int count, Column out);

#endif

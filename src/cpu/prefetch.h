/* Prefetch distances. The aim is a few dozen cache lines in flight, which is all that a core can
 * track. A prefetch cannot fault, so it may go past a buffer's end. */
#ifndef TSF_CPU_PREFETCH_H
#define TSF_CPU_PREFETCH_H

#include "cpu/bits.h"

enum {
    POINTS_AHEAD = 32,
    STREAM_AHEAD_BYTES = 2048,
    /* After this many bytes of a row, the hardware prefetcher takes over. */
    ROW_HEAD_BYTES = 512
};

TSF_INLINE void prefetch_past(const void *place, int64_t bytes) {
    __builtin_prefetch((const char *)place + bytes);
}

/* Call for each cache line of an array that is read in order. The hardware prefetcher stops at the
 * end of each small page. */
TSF_INLINE void prefetch_stream(const void *line) {
    prefetch_past(line, STREAM_AHEAD_BYTES);
}

TSF_INLINE int rows_ahead(int64_t row_bytes) {
    return row_bytes <= CACHE_LINE_BYTES ? 16 : 8;
}

TSF_INLINE void prefetch_lines(const char *first, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += CACHE_LINE_BYTES)
        __builtin_prefetch(first + i);
}

/* `bytes` is at least 1. The row may start anywhere in a line. */
TSF_INLINE void prefetch_row(const char *row, int64_t bytes) {
    const int64_t head = min_i64(bytes, ROW_HEAD_BYTES);
    prefetch_lines(row, head);
    if (!__builtin_constant_p(bytes) || bytes > 16)
        __builtin_prefetch(row + head - 1);
}

#endif

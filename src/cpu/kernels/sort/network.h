/* Sorting networks on an array of vectors, or rows. Every loop unrolls, so that the rows stay in
 * registers. A tier's file defines SORT_VECTOR_BYTES first, and `order_lanes` afterwards. */
#ifndef TSF_CPU_KERNELS_SORT_NETWORK_H
#define TSF_CPU_KERNELS_SORT_NETWORK_H

#include "cpu/kernels/sort/kernels.h"

#if defined(TSF_UNSPECIALISED) || !defined(__OPTIMIZE__)
#define UNROLLED for
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define UNROLLED _Pragma("GCC unroll 16") for
#endif

enum {
    VECTOR = SORT_VECTOR_BYTES,
    PARTS = VECTOR / 4,
    MAX_ROWS = 16,
    FEW_BYTES = MAX_ROWS * VECTOR
};

/* Lanes of either width travel as a Vector, whose parts have 4 bytes. */
typedef int32_t Vector __attribute__((vector_size(VECTOR)));
typedef int64_t Vector64 __attribute__((vector_size(VECTOR)));

/* Besides 4 and 8, for signed integers, `order_lanes` takes these values as a width.
 * POSITIVE_DOUBLE compares as doubles, for which more tiers have a minimum instruction.
 * KEY_AND_PLACE breaks ties by a position that lies MAX_ROWS rows after the key. */
enum { POSITIVE_DOUBLE = 1, KEY_AND_PLACE = 2 };

/* Leaves each lane's lesser in `low` and its greater in `high`. */
TSF_INLINE void order_lanes(int width, Vector *low, Vector *high);

TSF_INLINE Vector load_vector(const void *from) {
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

TSF_INLINE void store_vector(void *to, Vector vector) {
    memcpy(to, &vector, sizeof vector);
}

/* Half a vector of unsigned parts, as lanes of 8 bytes. GCC would convert them in pieces. */
TSF_INLINE Vector64 load_widened(const char *from) {
#if SORT_VECTOR_BYTES == 64
    return (Vector64)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)from));
#elif SORT_VECTOR_BYTES == 32
    return (Vector64)_mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)from));
#else
    return (Vector64){(int64_t)load_bits(from, 4), (int64_t)load_bits(from + 4, 4)};
#endif
}

TSF_INLINE Vector broadcast(int width, uint64_t word) {
    return width == 8 ? (Vector)((Vector64){0} + (int64_t)word) : (Vector){0} + (int32_t)word;
}

TSF_INLINE Vector part_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_vector(numbers);
}

TSF_INLINE Vector blend(Vector takes_first, Vector first, Vector second) {
#if SORT_VECTOR_BYTES == 32
    return (Vector)_mm256_blendv_ps((__m256)second, (__m256)first, (__m256)takes_first);
#else
    return second ^ ((first ^ second) & takes_first);
#endif
}

/* `order_lanes` by comparing, where a tier has no quicker way. */
TSF_INLINE void compare_and_swap(int width, Vector *low, Vector *high) {
    typedef double Reals __attribute__((vector_size(VECTOR)));
    const Vector64 a = (Vector64)*low;
    const Vector64 b = (Vector64)*high;
    Vector swaps = width == 4                 ? *low > *high
                   : width == POSITIVE_DOUBLE ? (Vector)((Reals)a > (Reals)b)
                                              : (Vector)(a > b);
    if (width == KEY_AND_PLACE)
        swaps |= (Vector)((a == b) & ((Vector64)low[MAX_ROWS] > (Vector64)high[MAX_ROWS]));
    for (int row = 0; row <= (width == KEY_AND_PLACE) * MAX_ROWS; row += MAX_ROWS) {
        const Vector lesser = blend(swaps, high[row], low[row]);
        high[row] = blend(swaps, low[row], high[row]);
        low[row] = lesser;
    }
}

/* Interleaves the lower or upper halves of each group of lanes of `a` and `b`, and then may reverse
 * each group. The compiler finds the tier's instructions. */
TSF_INLINE Vector zip(int width, Vector a, Vector b, int group, int is_upper, bool reverses) {
    const int is_wide = width == 8;
    const Vector lane = (part_numbers() >> is_wide) ^ (reverses ? group - 1 : 0);
    const Vector within = lane & (group - 1);
    const Vector from = ((lane - within + is_upper * group / 2 + (within >> 1)) << is_wide) +
                        (part_numbers() & is_wide) + (within & 1) * PARTS;
#if defined(__clang__) && SORT_VECTOR_BYTES == 64
    return (Vector)_mm512_permutex2var_epi32((__m512i)a, (__m512i)from, (__m512i)b);
#elif defined(__clang__)
    Vector zipped = a;
    UNROLLED (int i = 0; i < PARTS; i++)
        zipped[i] = from[i] < PARTS ? a[from[i]] : b[from[i] - PARTS];
    return zipped;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

/* Sorts each lane down a power of two of rows, by Batcher's odd-even merges. */
TSF_INLINE void sort_columns(int width, Vector *rows, int count) {
    UNROLLED (int level = 0; level < __builtin_ctz(count); level++)
        UNROLLED (int step = level; step >= 0; step--)
            UNROLLED (int i = 0; i < count; i++) {
                const int partner = i + (1 << step);
                if ((i ^ partner) < 2 << level && (i >> step & 1) == (step < level))
                    order_lanes(width, &rows[i], &rows[partner]);
            }
}

/* The same for lanes that are bitonic: they rise and then fall, or the reverse. */
TSF_INLINE void merge_columns(int width, Vector *rows, int count) {
    UNROLLED (int step = __builtin_ctz(count) - 1; step >= 0; step--)
        UNROLLED (int i = 0; i < count; i++) {
            if (!(i >> step & 1))
                order_lanes(width, &rows[i], &rows[i + (1 << step)]);
        }
}

/* Rearranges the words so that what ran down the columns runs along the rows. */
TSF_INLINE void transpose(int width, Vector *rows, int count) {
    UNROLLED (int step = 0; step < __builtin_ctz(count); step++) {
        Vector zipped[MAX_ROWS];
        UNROLLED (int i = 0; i < count; i++)
            zipped[i] =
                zip(width, rows[i / 2], rows[(count + i) / 2], VECTOR / width, i & 1, false);
        UNROLLED (int i = 0; i < count; i++)
            rows[i] = zipped[i];
    }
}

/* A bitonic merge of the sorted halves of each `group` of columns. A zip turns a step across lanes
 * into a step across rows. The first step mirrors one half. */
TSF_INLINE void merge_groups(int width, Vector *rows, int count, int group) {
    const int half = count / 2;
    UNROLLED (int step = 0; step <= __builtin_ctz(group); step++) {
        Vector zipped[MAX_ROWS];
        UNROLLED (int i = 0; i < half; i++) {
            const int partner = step == 0 ? half - 1 - i : i;
            zipped[i] = zip(width, rows[i], rows[half + i], group, 0, false);
            zipped[half + i] = zip(width, rows[partner], rows[half + partner], group, 1, step == 0);
            order_lanes(width, &zipped[i], &zipped[half + i]);
        }
        UNROLLED (int i = 0; i < count; i++)
            rows[i] = zipped[i];
    }
    merge_columns(width, rows, half);
    merge_columns(width, rows + half, half);
}

TSF_INLINE void sort_vectors(int width, char *words, int count) {
    const Vector sign = broadcast(width, sign_bit(width));
    Vector rows[MAX_ROWS];
    UNROLLED (int64_t i = 0; i < count; i++)
        rows[i] = load_vector(words + i * VECTOR) ^ sign;
    sort_columns(width, rows, count);
    UNROLLED (int level = 1; level <= __builtin_ctz(VECTOR / width); level++)
        merge_groups(width, rows, count, 1 << level);
    transpose(width, rows, count);
    UNROLLED (int64_t i = 0; i < count; i++)
        store_vector(words + i * VECTOR, rows[i] ^ sign);
}

static void sort_few(char *words, int width, int64_t count, int64_t room) {
    const int rows = 2 << bit_length((uint64_t)max_i64(count * width - 1, 0) / VECTOR / 2);
    _Alignas(VECTOR) char padded[FEW_BYTES];
    char *window = room * width < (int64_t)rows * VECTOR ? padded : words;
    if (window == padded)
        memcpy(memset(padded, -1, (size_t)rows * VECTOR), words, (size_t)(count * width));
    if (rows == 2)
        WITH_INDEX_WIDTH(width, sort_vectors, window, 2);
    else if (rows == 4)
        WITH_INDEX_WIDTH(width, sort_vectors, window, 4);
    else if (rows == 8)
        WITH_INDEX_WIDTH(width, sort_vectors, window, 8);
    else
        WITH_INDEX_WIDTH(width, sort_vectors, window, MAX_ROWS);
    if (window == padded)
        memcpy(words, padded, (size_t)(count * width));
}

#endif

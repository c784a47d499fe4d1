/* Checks every kernel of every tier that this processor can run against its scalar twin.
 * With --time [NAME], also prints each one's nanoseconds per element, or only that one's. With
 * --expect NAME, fails unless that tier is the highest. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "cases.h"

enum { TRIALS = 150, TIMED_CALLS = 200, TIMED_ROUNDS = 9, GUARD_BYTES = 1 << 16 };

static const struct {
    const char *name;
    Element element;
} TYPES[] = {
    {"bool", {KIND_BOOL, 1}},       {"int8", {KIND_SIGNED, 1}},     {"uint8", {KIND_UNSIGNED, 1}},
    {"int16", {KIND_SIGNED, 2}},    {"uint16", {KIND_UNSIGNED, 2}}, {"float16", {KIND_FLOAT, 2}},
    {"bfloat16", {KIND_BFLOAT, 2}}, {"int32", {KIND_SIGNED, 4}},    {"uint32", {KIND_UNSIGNED, 4}},
    {"float32", {KIND_FLOAT, 4}},   {"int64", {KIND_SIGNED, 8}},    {"uint64", {KIND_UNSIGNED, 8}},
    {"float64", {KIND_FLOAT, 8}},   {"16 bytes", {KIND_PLAIN, 16}},
};

static const int DENSITIES[] = {2, 24, 128, 250, 0, 256};

static char *guard;

static uint64_t random_word(void) {
    static uint64_t counter;
    const uint64_t word = mix_key(++counter);
    return word ^ word >> 29;
}

static bool accepts(Accepts accepted, Element element) {
    switch (accepted) {
    case NUMBERS:
        return element.kind != KIND_PLAIN;
    case FLOATS:
        return is_float(element);
    case HALVES:
        return is_float(element) && element.width == 2;
    case ANY_WIDTH:
        return element.kind == KIND_UNSIGNED || element.kind == KIND_PLAIN;
    case INDEX_WIDTHS:
        return element.kind == KIND_SIGNED && element.width >= 4;
    default:
        return element.kind == KIND_UNSIGNED && element.width == 8;
    }
}

/* A quarter of the elements are zeros, infinities, or next to them. */
static void fill_elements(char *x, int count, Element element) {
    const int width = (int)min_i64(element.width, 8);
    for (int64_t i = 0; i < (int64_t)count * element.width; i += width) {
        const uint64_t choice = random_word();
        const uint64_t special = (choice & 4 ? sign_bit(width) : 0) +
                                 (choice & 8 ? infinity_bits(element) : 0) + (choice >> 4) % 3 - 1;
        store_bits(x + i, width, choice % 4 == 0 ? special : random_word());
    }
}

/* `density` is that of the bits, in 256ths. */
static void prepare(Trial *trial, Element element, int count, int density) {
    memset(trial, 0, sizeof *trial);
    trial->element = element;
    trial->count = count;
    for (int i = 0; i < 3; i++)
        trial->knobs[i] = random_word();
    trial->x = guard - (int64_t)count * element.width;
    fill_elements(trial->x, count, element);
    fill_elements(trial->out + 1, TRIAL_BYTES / element.width, element);
    uint64_t key = random_word();
    for (int i = 0; i <= BLOCK; i++)
        trial->keys[i] = key += random_word() % 16 == 0 ? random_word() : random_word() % 3;
    for (int i = 0; i < count; i++) {
        if ((int)(random_word() % 256) < density) {
            trial->bits[i / 64] |= UINT64_C(1) << (i % 64);
            trial->positions[trial->set_bits++] = (uint16_t)i;
        }
    }
}

static bool agrees(const KernelCase *kernel, Element element, const Kernels *tier) {
    static Trial expected;
    static Trial found;
    for (int i = 0; i < TRIALS; i++) {
        const int count = i == 0 ? BLOCK : 1 + (int)(random_word() % (i % 2 ? BLOCK : 130));
        prepare(&expected, element, count, DENSITIES[i / 2 % (sizeof DENSITIES / sizeof(int))]);
        found = expected;
        kernel->run(tsf_kernels_up_to(ISA_SCALAR), &expected);
        kernel->run(tier, &found);
        if (found.returned != expected.returned ||
            memcmp(found.out, expected.out, sizeof found.out) != 0)
            return false;
    }
    return true;
}

static double seconds(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void print_times(const KernelCase *kernel, int type, int density, const Kernels **tiers,
                        int tier_count) {
    static Trial trial;
    prepare(&trial, TYPES[type].element, BLOCK, density);
    trial.knobs[0] = OPERATION_MAX;
    trial.knobs[1] = trial.knobs[2] = 0;
    printf("%-15s %-9s %3d%% set", kernel->name, TYPES[type].name, (density * 100 + 128) / 256);
    for (int tier = 0; tier < tier_count; tier++) {
        double best = 1;
        for (int round = 0; round < TIMED_ROUNDS; round++) {
            const double start = seconds();
            for (int i = 0; i < TIMED_CALLS; i++)
                kernel->run(tiers[tier], &trial);
            const double taken = seconds() - start;
            best = taken < best ? taken : best;
        }
        printf("  %s %6.3f", tiers[tier]->name, best * 1e9 / TIMED_CALLS / BLOCK);
    }
    putchar('\n');
}

/* Returns how many tiers differ from the scalar one. */
static int check(const KernelCase *kernel, int type, const Kernels **tiers, int tier_count,
                 bool timed) {
    int failures = 0;
    for (int tier = 1; tier < tier_count; tier++) {
        if (!agrees(kernel, TYPES[type].element, tiers[tier])) {
            printf("FAILED: %s %s on %s\n", tiers[tier]->name, kernel->name, TYPES[type].name);
            failures++;
        }
    }
    for (int i = kernel->depends_on_density ? 0 : 2; timed && i < 3; i++)
        print_times(kernel, type, DENSITIES[i], tiers, tier_count);
    return failures;
}

int main(int argc, char **argv) {
    const bool timed = argc > 1 && strcmp(argv[1], "--time") == 0;
    char *pages = mmap(NULL, (size_t)2 * GUARD_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + GUARD_BYTES, GUARD_BYTES, PROT_NONE) != 0)
        return EXIT_FAILURE;
    guard = pages + GUARD_BYTES;

    const Kernels *tiers[ISA_LEVEL_COUNT] = {tsf_kernels_up_to(ISA_SCALAR)};
    int tier_count = 1;
    for (IsaLevel level = ISA_SIMD; level < ISA_LEVEL_COUNT; level++) {
        if (tsf_kernels_up_to(level)->name != tiers[tier_count - 1]->name)
            tiers[tier_count++] = tsf_kernels_up_to(level);
    }
    int failures = argc > 2 && strcmp(argv[1], "--expect") == 0 &&
                   strcmp(argv[2], tiers[tier_count - 1]->name) != 0;
    const CaseFamily families[] = {MAIN_CASES, SOFTMAX_CASES, SORT_CASES, TABLE_CASES};
    int kernels = 0;
    for (size_t family = 0; family < sizeof families / sizeof *families; family++) {
        for (int i = 0; i < families[family].count; i++, kernels++) {
            const KernelCase *kernel = &families[family].cases[i];
            const bool is_timed = timed && (argc == 2 || strstr(kernel->name, argv[2]));
            for (int type = 0; type < (int)(sizeof TYPES / sizeof *TYPES); type++) {
                if (accepts(kernel->accepts, TYPES[type].element))
                    failures += check(kernel, type, tiers, tier_count, is_timed);
            }
        }
    }
    printf("%d kernels in %d tiers, up to %s: %d failures\n", kernels, tier_count,
           tiers[tier_count - 1]->name, failures);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "safety/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cpu_device.h"

/* Kept on a page of its own, before the first guard. */
typedef struct Mapping {
    size_t bytes;
} Mapping;

static CaseTest guarded_test;
static Choices sides;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void *allocate_guarded(size_t bytes) {
    const size_t page = page_size();
    const size_t usable = (bytes + page - 1) / page * page;
    char *start =
        mmap(NULL, usable + 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    *(Mapping *)start = (Mapping){usable + 3 * page};
    char *memory = start + 2 * page;
    CHECK(mprotect(memory - page, page, PROT_NONE) == 0);
    CHECK(mprotect(memory + usable, page, PROT_NONE) == 0);
    return choose_one_in(&sides, 4) ? memory : memory + usable - bytes;
}

static void release_guarded(void *memory) {
    char *start = (char *)memory - (uintptr_t)memory % page_size() - 2 * page_size();
    CHECK(munmap(start, ((Mapping *)start)->bytes) == 0);
}

static void run_guarded(tsf_context *context, const Case *call, Choices *choices) {
    sides = (Choices){.state = choose_bits(choices)};
    guarded_test(context, call, choices);
}

void for_each_guarded_case(Series series, CaseTest test) {
    const TestDevice plain = cpu_device;
    cpu_device.allocate = allocate_guarded;
    cpu_device.release = release_guarded;
    guarded_test = test;
    for_each_case(series, run_guarded);
    cpu_device = plain;
}

TEST(guard_pages_around_generated_cases) {
    for_each_guarded_case((Series){EVERY_OPERATOR, 3000, 70000}, check_case);
}

/* A contiguous tensor that ends at a guard starts at every alignment as its length grows. */
static void check_every_length(tsf_context *context, const Case *unused, Choices *choices) {
    (void)unused;
    const tsf_dtype type = choose_type(choices, NUMERIC_TYPES);
    Case call = {.op = choose_one_in(choices, 2) ? OP_COND_TAKE : OP_UNIQUE,
                 .settings = {.index_dtype = choose_index_type(choices)}};
    for (int64_t length = 1; length <= 130; length++) {
        call.inputs[0] = choose_mask(choices, type, vector_shape(length));
        if (call.op == OP_COND_TAKE)
            call.inputs[1] = call.inputs[0];
        check_case(context, &call, choices);
    }
}

TEST(guard_pages_at_every_length) {
    for_each_guarded_case((Series){SELECT_FAMILY, 100, 1}, check_every_length);
}

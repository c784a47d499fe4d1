/* Strings of any length: against the reference, and with failures and bad descriptors.
 */
#include "harness/strings.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/key_table.h"
#include "cpu/strings/bytes.h"
#include "cpu_support.h"
#include "reference/strings.h"
#include "tensift_arrow.h"

#define BINARY ((tsf_dtype){TSF_TYPE_BINARY, 128, 1})
#define STRING ((tsf_dtype){TSF_TYPE_STRING, 128, 1})
#define ARROW ((tsf_dtype){TSF_TYPE_ARROW, 0, 1})

static void explain_case(const void *number) {
    (void)fprintf(stderr, "replay with --first %" PRId64 " --seed %" PRId64 "\n",
                  *(const int64_t *)number, test_flags.seed);
}

static void for_each_choice(int64_t cases, void (*check)(Choices choices, uint32_t variant)) {
    const int64_t end = test_flags.first + (test_flags.cases ? test_flags.cases : cases);
    for (int64_t number = test_flags.first; number < end; number++) {
        const void *mark = test_memory_mark();
        const uint64_t seed = scramble((uint64_t)number + scramble((uint64_t)test_flags.seed));
        explain_failures(explain_case, &number);
        check((Choices){seed, .largest_count = number % 100 == 99 ? 100000 : 1200}, (uint32_t)seed);
        test_memory_release(mark);
    }
    explain_failures(NULL, NULL);
}

static void check_generated(Choices choices, uint32_t variant) {
    tsf_context *context = create_test_context(variant);
    check_chosen_strings(context, &choices);
    tsf_context_destroy(context);
}

TEST(generated_strings) {
    for_each_choice(1500, check_generated);
}

static void check_each_failure(Choices choices, uint32_t variant) {
    for (int64_t request = 1, requests = 1; request <= requests; request++) {
        Ledger ledger = {0};
        Choices same = choices;
        tsf_context *context = create_ledger_context(&ledger, variant);
        const int64_t before = ledger.requests;
        ledger.refused_request = before + request;
        first_refused_request = &ledger.refused_request;
        check_chosen_strings(context, &same);
        first_refused_request = NULL;
        requests = ledger.requests - before;
        tsf_context_destroy(context);
        CHECK_EQUAL(ledger.live_bytes, 0);
    }
}

TEST(allocation_fails_at_each_step_with_strings) {
    for_each_choice(40, check_each_failure);
}

TEST(guard_pages_beside_strings) {
    enum { LONGEST = 70 };
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + page, page, PROT_READ | PROT_WRITE) == 0);
    tsf_string strings[2 * LONGEST];
    for (int64_t length = 0; length < LONGEST; length++) {
        strings[2 * length] = (tsf_string){memory + page, length};
        strings[2 * length + 1] = (tsf_string){memory + 2 * page - length, length};
    }
    const tsf_tensor x = TENSOR(strings, STRING, COUNT_OF(strings));
    for (uint32_t variant = 0; variant < 20; variant++) {
        tsf_context *context = create_test_context(variant);
        check_strings(context, &x, &x, &(Choices){variant, .largest_count = LONGEST});
        tsf_context_destroy(context);
    }
    CHECK(munmap(memory, 3 * page) == 0);
}

/* Every sequence of up to four bytes from the edges of UTF-8's ranges. */
TEST(examples_strings_that_are_not_utf8) {
    static const uint8_t EDGES[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1,
                                    0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5, 0xff};
    for (int picks = 0; picks < 1 << 16; picks++) {
        const uint8_t bytes[] = {EDGES[picks & 15], EDGES[picks >> 4 & 15], EDGES[picks >> 8 & 15],
                                 EDGES[picks >> 12]};
        for (tsf_string string = {(const char *)bytes, 1}; string.length <= 4; string.length++)
            CHECK_EQUAL(tsf_is_utf8(string),
                        list_strings(&TENSOR(&string, STRING, 1)).first_bad < 0);
    }
}

/* One key to an insert is the worst case, since each insert has a block of its own. */
TEST(examples_strings_take_their_bytes_and_48_more) {
    enum { OF_A_SMALL_TABLE = 1500 };
    Ledger ledger = {0};
    tsf_context *context = create_context_with_threads(1);
    const tsf_key_table_options options = {sizeof options,
                                           .allocator = ledger_options(&ledger).host_allocator};
    int64_t *bytes = test_memory(100000, sizeof *bytes);
    tsf_string string = {(const char *)bytes, 100000 * sizeof *bytes};
    const tsf_tensor x = TENSOR(&string, BINARY, 1);
    tsf_key_table *table = NULL;
    CHECK_OK(context, tsf_key_table_create(context, &x, &options, &table));
    for (int64_t size = 2, held = string.length; size < 20000; size++) {
        *bytes = size;
        held += string.length = 8 + size % 200;
        CHECK_OK(context, tsf_key_table_insert(context, table, &x, NULL, tsf_output_none()));
        CHECK(ledger.live_bytes <= held + 48 * size + OF_A_SMALL_TABLE);
    }
    CHECK_EQUAL(table->size, 19999);
    tsf_key_table_destroy(context, table);
    tsf_context_destroy(context);
    CHECK_EQUAL(ledger.live_bytes, 0);
}

static void keep_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static void keep_array(struct ArrowArray *array) {
    (void)array;
}

static void check_refused(const tsf_tensor *x, const tsf_unique_options *options,
                          const char *words) {
    tsf_context *context = create_context_with_threads(1);
    const tsf_output none = tsf_output_none();
    CHECK(tsf_unique(context, x, options, none, none, none, none, none) != TSF_OK);
    CHECK_CONTAINS(tsf_context_message(context), words);
    tsf_context_destroy(context);
}

/* Sets a field, checks the refusal, and sets the field back. */
#define CHECK_REFUSED_WITH(field, value, words)                                                    \
    do {                                                                                           \
        const __typeof__(field) before = (field);                                                  \
        (field) = (value);                                                                         \
        check_refused(&x, NULL, words);                                                            \
        (field) = before;                                                                          \
    } while (0)

TEST(a_string_type_of_the_wrong_size_is_told_the_right_one) {
    tsf_string name = {"fig", 3};
    tsf_tensor x = TENSOR(&name, STRING, 1);
    CHECK_REFUSED_WITH(x.dtype.bits, sizeof name, "must be {TSF_TYPE_STRING, 128, 1}");
    CHECK_REFUSED_WITH(x.dtype.code, TSF_TYPE_TEXT, "for a tsf_string {TSF_TYPE_STRING, 128, 1}");
    x.dtype.code = TSF_TYPE_BINARY;
    CHECK_REFUSED_WITH(x.dtype.bits, 64, "must be {TSF_TYPE_BINARY, 128, 1}");
}

TEST(descriptors_of_arrow_columns) {
    const void *buffers[] = {NULL, (int32_t[]){0, 1, 2}, "ab"};
    struct ArrowSchema schema = {.format = "u", .release = keep_schema};
    struct ArrowArray array = {2, .n_buffers = 3, .buffers = buffers, .release = keep_array};
    tsf_arrow_column column = {&schema, &array, 1};
    tsf_tensor x = TENSOR(&column, ARROW, 2, 1);
    check_refused(&x, &(tsf_unique_options){sizeof(tsf_unique_options), .axis = tsf_some(0)},
                  "by axis");
    CHECK_REFUSED_WITH(x.dtype.bits, 8, "must be {TSF_TYPE_ARROW, 0, 1}");
    CHECK_REFUSED_WITH(x.dtype.lanes, 0, "must be {TSF_TYPE_ARROW, 0, 1}");
    CHECK_REFUSED_WITH(x.data, NULL, "needs data");
    CHECK_REFUSED_WITH(x.shape[0], 3, "chunks hold 2 items");
    CHECK_REFUSED_WITH(schema.release, NULL, "released schema");
    CHECK_REFUSED_WITH(schema.format, "g", "format \"g\"");
    CHECK_REFUSED_WITH(schema.format, "w:-1", "format \"w:-1\"");
    CHECK_REFUSED_WITH(schema.dictionary, &schema, "format \"u\"");
    CHECK_REFUSED_WITH(column.chunk_count, -1, "negative number");
    CHECK_REFUSED_WITH(array.release, NULL, "chunk 0 of x is released");
    CHECK_REFUSED_WITH(array.offset, -1, "chunk 0");
    CHECK_REFUSED_WITH(array.length, INT64_MAX, "chunk 0");
    CHECK_REFUSED_WITH(array.n_buffers, 2, "chunk 0");
    CHECK_REFUSED_WITH(buffers[1], NULL, "chunk 0");
    CHECK_REFUSED_WITH(buffers[2], NULL, "position 0 that points outside");

    tsf_context *context = create_context_with_threads(1);
    tsf_key_table *table = NULL;
    const tsf_key_table_options small = {sizeof small, .capacity = tsf_some(1)};
    CHECK_STATUS(context, tsf_key_table_create(context, &x, &small, &table), TSF_ERROR_VALUE);
    CHECK_CONTAINS(tsf_context_message(context), "2 distinct keys");
    CHECK_STATUS(context, tsf_isin(context, &x, &TENSOR(NULL, BINARY, 0), NULL, tsf_output_none()),
                 TSF_ERROR_TYPE);
    tsf_context_destroy(context);
}

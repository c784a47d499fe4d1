/* Holds every call in every CPU test to the scratch bound that it declared, with or without a
 * workspace. The linker puts these functions in front of the library's own. */
#include <inttypes.h>

#include "core/call.h"
#include "cpu_support.h"

/* A fold may take a few pieces for each of 64 workers. */
enum { MAX_PIECES = 512 };

typedef struct Piece {
    ScratchMark start;
    int64_t held; /* by this piece and all those before it */
} Piece;

static _Thread_local struct {
    int64_t bound;
    int count;
    Piece pieces[MAX_PIECES];
} audit;

int64_t audited_scratch_bytes(void) {
    return audit.count > 0 ? audit.pieces[audit.count - 1].held : 0;
}

static bool is_before(ScratchMark a, ScratchMark b) {
    return a.block < b.block || (a.block == b.block && a.used < b.used);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(tsf_call_begin) __real_tsf_call_begin, __wrap_tsf_call_begin;
__typeof__(tsf_scratch_declare) __real_tsf_scratch_declare, __wrap_tsf_scratch_declare;
__typeof__(tsf_scratch_take) __real_tsf_scratch_take, __wrap_tsf_scratch_take;

tsf_status __wrap_tsf_call_begin(Call *call, tsf_context *context, const char *name) {
    audit.bound = 0;
    audit.count = 0;
    return __real_tsf_call_begin(call, context, name);
}

tsf_status __wrap_tsf_scratch_declare(Call *call, int64_t bytes) {
    audit.bound = bytes + call->staged_bytes;
    return __real_tsf_scratch_declare(call, bytes);
}

void *__wrap_tsf_scratch_take(Call *call, int64_t count, int64_t item_bytes) {
    /* Restoring a mark has freed every piece that starts at it or after it. */
    const ScratchMark top = tsf_scratch_mark(call);
    while (audit.count > 0 && !is_before(audit.pieces[audit.count - 1].start, top))
        audit.count--;
    const int64_t held = audited_scratch_bytes() + tsf_scratch_size(count, item_bytes);
    if (held > audit.bound)
        FAIL("%s holds %" PRId64 " bytes of scratch, but declared %" PRId64, call->name, held,
             audit.bound);
    CHECK(audit.count < MAX_PIECES);
    audit.pieces[audit.count++] = (Piece){top, held};
    return __real_tsf_scratch_take(call, count, item_bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */

#include "cpu/segment/lists.h"

#include "cpu/gather/slices.h"

tsf_status tsf_check_list(Call *call, const View *list, int64_t begin, int64_t end, int64_t limit,
                          int argument) {
    if (begin >= end)
        return TSF_OK;
    Addressing at = {.depth = 1, .limit = {limit}};
    at.listed = *list;
    if (end - begin < list->layout.count) {
        at.listed.data = (char *)element_at(list, begin);
        tsf_layout_start(&at.listed.layout);
        tsf_layout_append(&at.listed.layout, end - begin, list->layout.stride[0]);
    }
    const tsf_status status = tsf_check_indices(call, &at);
    if (status != TSF_OK) {
        call->fault.position += begin;
        call->fault.argument = argument;
    }
    return status;
}

bool tsf_read_list(const Kernels *kernels, const View *list, int64_t begin, const int64_t *places,
                   int count, int64_t limit, int64_t *out) {
    int64_t buffer[BLOCK];
    const char *entries = (const char *)buffer;
    if (places)
        tsf_take_elements(list, 0, places, count, (char *)buffer);
    else
        entries = read_view(list, begin, count, buffer);
    const bool any_outside = kernels->read_indices(entries, list->element, count, limit, out);
    for (int i = 0; any_outside && i < count; i++)
        out[i] = (uint64_t)out[i] < (uint64_t)limit ? out[i] : limit;
    return any_outside;
}

typedef struct Copying {
    const View *given;
    int64_t length;
    const Kernels *kernels;
    int64_t *offsets;
    atomic_bool is_unsound;
} Copying;

static void copy_block(void *job, Step block) {
    Copying *copying = job;
    int64_t *offsets = copying->offsets + block.begin;
    uint64_t signs = 0;
    const bool any_outside = tsf_read_list(copying->kernels, copying->given, block.begin, NULL,
                                           block.count, copying->length + 1, offsets);
    for (int i = 1; i < block.count; i++)
        signs |= (uint64_t)(offsets[i] - offsets[i - 1]);
    if (any_outside || signs >> 63)
        copying->is_unsound = true;
}

tsf_status tsf_read_offsets(Call *call, const View *given, int64_t length, bool mends,
                            bool must_end, int64_t *offsets) {
    const int64_t count = given->layout.count;
    Copying copying = {given, length, kernels_of(call), offsets, false};
    tsf_for_each(call, tsf_workers(call, count, 2 * LIGHT_ITEM_GRAIN), count, BLOCK, copy_block,
                 &copying);
    bool is_unsound = copying.is_unsound;
    for (int64_t i = BLOCK; i < count; i += BLOCK)
        is_unsound |= offsets[i] < offsets[i - 1];
    const bool is_signed = given->element.kind == KIND_SIGNED;
    for (int64_t i = 0, least = 0; is_unsound && i < count; least = offsets[i++]) {
        const int64_t offset = index_at(given, i);
        const bool is_outside = (uint64_t)offset > (uint64_t)length;
        if (!mends && (is_outside || offset < least))
            return tsf_call_fault(
                call, (Fault){is_outside ? TSF_FAULT_OUT_OF_RANGE : TSF_FAULT_OUT_OF_ORDER, i,
                              offset, 0});
        offsets[i] = offset < 0 && !is_signed ? length : clamp_i64(offset, least, length);
    }
    if (must_end && !mends && offsets[count - 1] < length)
        return tsf_call_fault(call,
                              (Fault){TSF_FAULT_ENDS_EARLY, count - 1, offsets[count - 1], 0});
    return TSF_OK;
}

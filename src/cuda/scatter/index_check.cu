#include "cuda/scatter/index_check.cuh"

#include "cuda/divider.cuh"

namespace tsf {

constexpr const char *REMEDY = "give out_of_range=\"skip\", or set a status record in the context";

struct ListedIndices {
    View listed;
    Divider<int64_t> depth;
    int64_t limit[TSF_MAX_RANK];
    bool wrap_negative;
    bool must_not_fall;
    bool must_end;
    int argument;
    View span; /* empty, or the offsets between whose first and last the indices count */
};

ON_DEVICE tsf_fault fault_at(const ListedIndices *job, int64_t position) {
    const int64_t index = load_index(&job->listed, position);
    if (checked_index(index, job->limit[divide(position, &job->depth).remainder],
                      job->wrap_negative) < 0)
        return TSF_FAULT_OUT_OF_RANGE;
    const bool falls =
        job->must_not_fall && position > 0 && index < load_index(&job->listed, position - 1);
    if (falls)
        return TSF_FAULT_OUT_OF_ORDER;
    const bool is_last = position == job->listed.layout.count - 1;
    return job->must_end && is_last && index < job->limit[0] - 1 ? TSF_FAULT_ENDS_EARLY
                                                                 : TSF_FAULT_NONE;
}

/* `first_fault` and `alarm` may be null. */
static __global__ void find_bad_index(BY_VALUE ListedIndices job, Word *first_fault,
                                      unsigned *alarm) {
    int64_t begin = 0;
    int64_t end = job.listed.layout.count;
    if (job.span.layout.count > 0) {
        begin = clamp_i64(load_index(&job.span, 0), 0, end);
        end = min_i64(load_index(&job.span, job.span.layout.count - 1), end);
    }
    bool has_found = false;
    for (int64_t i = begin + thread_index(); i < end && !has_found; i += thread_count()) {
        const tsf_fault fault = fault_at(&job, i);
        has_found = fault != TSF_FAULT_NONE;
        if (has_found && first_fault)
            note_fault(first_fault, i, fault, job.argument);
    }
    raise_if_any(alarm, has_found);
}

/* Null if that argument has nothing to check. */
static const Addressing *checked_argument(const IndexCheck *check, int argument) {
    const Addressing *at = argument == 0 ? check->at : check->second;
    return at && !at->skip && at->depth > 0 && at->listed.layout.count > 0 ? at : nullptr;
}

static void read_indices(Gpu *gpu, const IndexCheck *check, int argument, Word *first_fault,
                         unsigned *alarm) {
    const Addressing *at = checked_argument(check, argument);
    if (!at)
        return;
    ListedIndices job = {at->listed,
                         divider_for<int64_t>(at->depth),
                         {},
                         at->wrap_negative,
                         check->has_offsets && argument == 0,
                         check->must_end && argument == 0,
                         argument,
                         check->has_offsets && argument == 1 ? check->at->listed : View{}};
    memcpy(job.limit, at->limit, sizeof(int64_t) * (size_t)at->depth);
    launch(gpu, find_bad_index, at->listed.layout.count, job, first_fault, alarm);
}

static const Word *report_first(Gpu *gpu, const IndexCheck *check) {
    Faults faults = watch_for_faults(gpu, &check->at->listed, REMEDY);
    faults.arguments[1] = check->second ? &check->second->listed : nullptr;
    faults.dropped_repeats = check->at->dropped_repeats;
    for (int argument = 0; argument < 2; argument++)
        read_indices(gpu, check, argument, faults.first, nullptr);
    report_faults(gpu, &faults);
    return faults.first;
}

IndexCheck open_index_check(Gpu *gpu, const Addressing *at, const Addressing *second,
                            bool has_offsets, bool must_end) {
    IndexCheck check = {at, second, has_offsets, must_end, false, {}, nullptr};
    if (!checked_argument(&check, 0) && !checked_argument(&check, 1))
        return check;
    if (gpu->call->status_record || gpu->is_bounding)
        check.first_fault = report_first(gpu, &check);
    else
        check.is_open = true;
    return check;
}

Addressing addressing_of_list(const View *list, int64_t limit, bool skip) {
    Addressing at = {};
    if (!list)
        return at;
    at.indices = at.listed = *list;
    at.tuples = list->layout.count;
    at.depth = 1;
    at.limit[0] = limit;
    at.step[0] = 1;
    at.skip = skip;
    tsf_layout_start(&at.origin);
    tsf_layout_append(&at.origin, at.tuples, 0);
    tsf_layout_start(&at.slice);
    return at;
}

unsigned *take_alarm(Gpu *gpu, IndexCheck *check, int argument) {
    if (!check->is_open || check->is_watched[argument] || !checked_argument(check, argument))
        return nullptr;
    check->is_watched[argument] = true;
    return readback_address(gpu, &Readback::has_bad_index);
}

Readback close_index_check(Gpu *gpu, IndexCheck *check) {
    if (!check->is_open)
        return {};
    for (int argument = 0; argument < 2; argument++) {
        if (unsigned *alarm = take_alarm(gpu, check, argument))
            read_indices(gpu, check, argument, nullptr, alarm);
    }
    check->is_open = false;
    const Readback readback = await_readback(gpu, REMEDY);
    if (readback.has_bad_index)
        report_first(gpu, check);
    return readback;
}

} // namespace tsf

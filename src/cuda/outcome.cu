#include "cuda/outcome.cuh"

namespace tsf {

TSF_SHARED Fault fault_of(const Outcome *outcome) {
    return {(tsf_fault)(outcome->first_fault & low_bits(FAULT_KIND_BITS)),
            (int64_t)(outcome->first_fault >> FAULT_KIND_BITS), outcome->value};
}

static __global__ void complete_outcome(Outcome *outcome, BY_VALUE View argument,
                                        const int64_t *found, tsf_status_record *record) {
    if (thread_index() > 0)
        return;
    if (found)
        outcome->length = *found;
    if (outcome->first_fault == NO_FAULT)
        return;
    const Fault fault = fault_of(outcome);
    outcome->value = argument.data ? load_index(&argument, fault.position) : fault.position;
    /* Calls on several streams may share a record. */
    if (!record || atomicCAS(&record->status, int{TSF_OK}, int{fault_status(fault.kind)}) != TSF_OK)
        return;
    record->fault = fault.kind;
    record->position = fault.position;
    record->value = outcome->value;
}

/* The only place where the back end waits. */
static void fetch(Gpu *gpu, void *to, const void *from, size_t bytes, const char *remedy) {
    gpu->wait_remedy = remedy;
    if (is_live(gpu))
        check(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, gpu->stream));
    if (is_live(gpu))
        check(gpu, cudaStreamSynchronize(gpu->stream));
}

Faults watch_for_faults(Gpu *gpu, const View *argument, const char *remedy) {
    return {take_filled<Outcome>(gpu, 1, 0xff), argument, remedy};
}

static void finish_watching(Gpu *gpu, const Faults *faults, const int64_t *found) {
    launch(gpu, complete_outcome, 1, faults->outcome, faults->argument ? *faults->argument : View{},
           found, gpu->call->status_record);
}

static int64_t fetch_outcome(Gpu *gpu, const Faults *faults) {
    Outcome outcome = {NO_FAULT, 0, 0};
    fetch(gpu, &outcome, faults->outcome, sizeof outcome, faults->remedy);
    if (is_live(gpu) && outcome.first_fault != NO_FAULT && !gpu->call->status_record)
        gpu->status = tsf_call_fault(gpu->call, fault_of(&outcome));
    return outcome.length;
}

void report_faults(Gpu *gpu, const Faults *faults) {
    finish_watching(gpu, faults, nullptr);
    if (!gpu->call->status_record)
        fetch_outcome(gpu, faults);
}

int64_t settle_length(Gpu *gpu, int64_t capacity, const int64_t *found, int64_t most,
                      const Faults *faults) {
    if (!has_open_result(gpu)) {
        if (faults)
            report_faults(gpu, faults);
        return capacity == OPEN_LENGTH ? most : capacity;
    }
    int64_t length = 0;
    if (faults) {
        finish_watching(gpu, faults, found);
        length = fetch_outcome(gpu, faults);
    } else {
        fetch(gpu, &length, found, sizeof length, "give `size`");
    }
    return is_live(gpu) ? min_i64(length, most) : most;
}

} // namespace tsf

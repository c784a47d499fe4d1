#include "core/key_table.h"

#include <inttypes.h>

#include "core/context.h"

void tsf_key_table_place(const Call *call, tsf_allocator allocator, tsf_key_table *table) {
    table->host_allocator = call->context->host_allocator;
    table->allocator =
        allocator.allocate ? allocator : *tsf_allocator_for(call->context, call->device);
    table->device = call->device;
}

tsf_status tsf_key_table_enlarge(Call *call, const tsf_key_table *table, int64_t size,
                                 TableLayout layout, tsf_key_table *larger) {
    const int64_t room = room_for(table, size);
    if (size > room)
        return TSF_FAIL(call, TSF_ERROR_VALUE,
                        "keys has %" PRId64 " distinct keys, but the capacity is %" PRId64, size,
                        room);
    /* The memory holds the table's size, then the keys, then the entries. Each starts on a cache
     * line if the memory does. */
    const int64_t keys_at = SCRATCH_ALIGNMENT;
    const int64_t entries_at = keys_at + tsf_scratch_size(room, layout.key_bytes);
    const int64_t bytes = entries_at + tsf_scratch_size(layout.slots, layout.slot_bytes);
    *larger = *table;
    larger->room = room;
    larger->memory = NULL;
    if (bytes < tsf_scratch_size(INT64_MAX, 1)) /* where those sizes saturate */
        larger->memory = tsf_memory_allocate_with(call->context, &table->allocator, table->device,
                                                  (size_t)bytes);
    if (!larger->memory)
        return TSF_FAIL(call, TSF_ERROR_MEMORY, "out of memory for a table of %" PRId64 " keys",
                        room);
    larger->index.keys = larger->memory + keys_at;
    larger->index.entries = (uint64_t *)(larger->memory + entries_at);
    larger->index.slots = layout.slots;
    return TSF_OK;
}

void tsf_key_table_release(const tsf_context *context, const tsf_key_table *table) {
    if (table->memory)
        table->allocator.release(table->allocator.user, table->memory, table->device,
                                 context ? tsf_stream_for(context, table->device) : NULL);
}

char *tsf_key_table_add_block(Call *call, tsf_key_table *table, int64_t bytes) {
    void **block = (void **)tsf_memory_allocate_with(call->context, &table->allocator,
                                                     table->device, sizeof *block + (size_t)bytes);
    if (!block)
        return TSF_FAIL(call, NULL, "out of memory for %" PRId64 " bytes of strings", bytes);
    *block = table->blocks;
    table->blocks = (void *)block;
    return (char *)(block + 1);
}

void tsf_key_table_release_blocks(const tsf_key_table *table) {
    for (void *block = table->blocks, *next = NULL; block; block = next) {
        next = *(void **)block;
        table->allocator.release(table->allocator.user, block, table->device, NULL);
    }
}

tsf_status tsf_key_table_keep(Call *call, const tsf_key_table *table, tsf_key_table **kept) {
    *kept = tsf_memory_allocate(call->context, HOST_DEVICE, sizeof *table);
    if (!*kept)
        return TSF_FAIL(call, TSF_ERROR_MEMORY, "out of memory for the table");
    **kept = *table;
    return TSF_OK;
}

void tsf_key_table_destroy(tsf_context *context, tsf_key_table *table) {
    if (!table)
        return;
    tsf_key_table_release(context, table);
    tsf_key_table_release_blocks(table);
    table->host_allocator.release(table->host_allocator.user, table, HOST_DEVICE, NULL);
}

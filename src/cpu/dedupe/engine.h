/* The dedupe engine, as its users see it: tsf_group, and then groups_write. */
#ifndef TSF_CPU_DEDUPE_ENGINE_H
#define TSF_CPU_DEDUPE_ENGINE_H

#include "cpu/dedupe/groups.h"

int64_t tsf_group_scratch(const Call *call, int64_t count, bool may_thin);
tsf_status tsf_group(Call *call, const GroupRequest *request, Groups *groups);

/* Groups by first occurrence, writes the groups out at once, and frees the scratch. */
tsf_status tsf_group_into(Call *call, Keys keys, const GroupSink *sink, int64_t *total);

#endif

/* Casting numbers to another type, in scratch. */
#ifndef TSF_OPS_CAST_H
#define TSF_OPS_CAST_H

#include "ops/arguments.h"

/* Of real types. */
bool tsf_holds_every_value(Element to, Element from);

tsf_status tsf_check_cast(Call *call, const Input *from, const Input *to);

/* Describes the copy that tsf_stage_cast will make, which has no data until then. */
void tsf_plan_cast(const Call *call, const Input *from, Element to, View *copy);
tsf_status tsf_stage_cast(Call *call, const Input *from, tsf_dtype to, char **data);

#endif

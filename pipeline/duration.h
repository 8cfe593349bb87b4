/* Roughly how long a job takes. */
#pragma once
#include "load/load.h"
#include <whittle/plan.h>

/* `plan` has all but its seconds. */
double duration_of(const whittle_plan *plan, const whittle_plan_options *options, const input_size *input,
                   bool writes_text);

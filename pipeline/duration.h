/* Roughly how long a job takes. */
#pragma once
#include "pipeline/texture_forecast.h"

/* `plan` has all but its seconds. */
double duration_of(const whittle_plan *plan, const whittle_plan_options *options, const input_size *input,
                   const texture_forecast *textures, bool writes_text);

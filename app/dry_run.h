/* What --dry-run prints and reports. */
#pragma once
#include <jansson.h>
#include <whittle/plan.h>

void plan_print(const whittle_plan *plan);
json_t *plan_json(const whittle_plan *plan);

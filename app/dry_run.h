/* What --dry-run prints and reports. */
#pragma once
#include "app/command.h"
#include <jansson.h>

whittle_status plan_make(const session *session, whittle_plan *plan);
void plan_print(const whittle_plan *plan);
json_t *plan_json(const whittle_plan *plan);

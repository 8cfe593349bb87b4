/* The file that --report names. Both calls are for rank 0, and are false after printing a failure. */
#pragma once
#include "app/command.h"
#include <jansson.h>

/* Finds out before the work whether the report can be written, and would replace none of the meshes. */
bool report_check(const session *session);
bool report_write(const session *session, const whittle_outcome *outcome, json_t *figures);

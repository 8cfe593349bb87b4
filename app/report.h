/* A run's report, and the file that --report names. */
#pragma once
#include "app/command.h"
#include <jansson.h>

/* A new object: the command's own `figures`, which may be NULL, and those that all commands have. */
json_t *report_of(const session *session, const whittle_outcome *outcome, json_t *figures);

/* These two are for rank 0, and are false after filling `message`. The first finds out before the work
 * whether the report can be written, and would replace none of the meshes. */
bool report_check(const session *session, char message[WHITTLE_MESSAGE_SIZE]);
bool report_write(const session *session, const json_t *report, char message[WHITTLE_MESSAGE_SIZE]);

/* The file that --report names. Both calls are for rank 0, and give false and a message on failure. */
#pragma once
#include "app/command.h"
#include <jansson.h>

/* Finds out before the work whether the report can be written, and would replace none of the meshes. */
bool report_check(const session *session, char message[WHITTLE_MESSAGE_SIZE]);
bool report_write(const session *session, const whittle_outcome *outcome, json_t *figures,
                  char message[WHITTLE_MESSAGE_SIZE]);

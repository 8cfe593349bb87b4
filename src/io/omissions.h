/* What a reader or writer leaves out, gathered so that one warning names it all. The set is a JSON object. */
#pragma once
#include "store/progress.h"
#include <jansson.h>

/* Adds a name, unless the set has had it. A set that is NULL takes nothing. */
void omit(json_t *omissions, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Warns of the names, if there are any. As with any warning, only rank 0's count. */
void warn_of_omissions(task *task, const char *path, json_t *omissions);

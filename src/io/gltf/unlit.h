/* KHR_materials_unlit. */
#pragma once
#include "store/task.h"
#include <jansson.h>

/* Changes an array of materials for the file at `path`, and warns of what no longer shows. */
void make_unlit(task *task, const char *path, json_t *materials);

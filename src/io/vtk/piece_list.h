/* A .pvtp or .pvtu file, which names the files of its pieces. Those are then inputs like any others. */
#pragma once
#include "mesh/error.h"
#include <jansson.h>
#include <stdbool.h>

bool is_piece_list(const char *path);

/* A new array of their paths, after a failure too. */
json_t *piece_paths(const char *path, error_info *error);

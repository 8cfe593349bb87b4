/* A hierarchy's file, mapped into memory for the runtime. Failures are left in the task's error. */
#pragma once
#include "io/extras.h"
#include <whittle/cut.h>

/* Can be closed after any failure. */
typedef struct hierarchy_file {
    task *task;
    const char *path;
    char *map;
    size_t size, touched; /* of the map: all, and about how much is resident */
    whittle_hierarchy *hierarchy;
} hierarchy_file;

/* All are local, and false on failure. */
bool hierarchy_file_open(hierarchy_file *file, task *task, const char *path);
void hierarchy_file_close(hierarchy_file *file);

/* Turns a status of the runtime into the task's error. */
bool hierarchy_file_check(hierarchy_file *file, whittle_cut_status status);

/* Tells that `bytes` more of the map were read, so that it can be given back to the page cache in time. */
void hierarchy_file_touch(hierarchy_file *file, uint64_t bytes);

bool hierarchy_file_add_page(hierarchy_file *file, uint64_t offset, whittle_cut_page *added);
bool hierarchy_file_verify_assets(hierarchy_file *file);
void hierarchy_file_verify_pages(hierarchy_file *file);

/* Every rank calls it. A new object for asset 0; NULL on failure. */
json_t *hierarchy_file_description(hierarchy_file *file);
/* Adds its materials and comments, and gives each material's label, in `arena`. */
const uint32_t *hierarchy_file_extras(hierarchy_file *file, const json_t *description, extras *extras,
                                      arena *arena);

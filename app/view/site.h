/* The fixed list of files that make up a viewer's site, whether it is served or exported. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <whittle/job.h>

enum {
    SITE_MAX_MODELS = 4,
    SITE_PAGE_FILES = 6,
    SITE_MAX_FILES = SITE_PAGE_FILES + 1 + 2 * SITE_MAX_MODELS,
    SITE_NAME_SIZE = 24
};

#define SITE_INDEX "index.html"
#define SITE_LISTING "models.json"

typedef struct site_name {
    char text[SITE_NAME_SIZE];
} site_name;

typedef struct site_file {
    site_name name;
    const char *media_type;
    int descriptor;
    uint64_t size;
} site_file;

/* Starts as all zeroes. The files stay open until the program ends, so they may be unlinked or replaced
 * meanwhile. */
typedef struct site {
    site_file files[SITE_MAX_FILES];
    size_t count;
    whittle_status status;   /* the first failure, */
    whittle_outcome outcome; /* and its message */
} site;

/* Always false, as the calls below are after a failure. */
bool site_fail(site *site, whittle_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

site_name site_model_name(size_t number);
site_name site_distance_name(size_t number);

static inline const site_file *site_find_file(const site *site, const char *name)
{
    for (size_t i = 0; i < site->count; i++)
        if (strcmp(site->files[i].name.text, name) == 0)
            return &site->files[i];
    return NULL;
}

/* The path of one of the viewer's own files, in the build folder or where it was installed. */
bool site_find_part(site *site, const char *name, char path[PATH_MAX]);

bool site_add_page(site *site);
bool site_add_hierarchy(site *site, site_name name, const char *path);
/* Takes over `descriptor`, which is negative if opening `source` failed. */
bool site_add(site *site, const char *name, const char *media_type, int descriptor, const char *source);

/* Writes the site into `folder`, which is made if need be: all of its files, or none. */
bool site_export(site *site, const char *folder);
/* Whether exporting would replace nothing but an earlier export. Call it with the page alone added. */
bool site_may_export(site *site, const char *folder);

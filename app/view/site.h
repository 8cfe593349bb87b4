/* The fixed list of files that make up a viewer's site, whether it is served or exported. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <whittle/job.h>

enum { SITE_MAX_MODELS = 4, SITE_MAX_FILES = SITE_MAX_MODELS + 4, SITE_NAME_SIZE = 24 };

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

/* The path of one of the viewer's own files, in the build folder or where it was installed. */
bool site_find_part(site *site, const char *name, char path[PATH_MAX]);

bool site_add_page(site *site);
/* Models are added last, in order. */
bool site_add_model(site *site, size_t number, const char *hierarchy_path);
/* Adds the list that tells the page of its models, which it calls by the last part of `paths`. */
bool site_add_listing(site *site, const char *const *paths, size_t count);

/* Writes the site into `folder`, which is made if need be: all of its files, or none. */
bool site_export(site *site, const char *folder);
/* Whether exporting would replace nothing but an earlier export. The models need not be added yet. */
bool site_may_export(site *site, const char *folder);

#include "app/view/site.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <whittle/folder.h>

static bool path_within(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_within(path, folder, name) && access(path, F_OK) == 0;
}

/* The names that a site's hierarchies may have, from 0 to HIERARCHY_NAMES. */
enum { HIERARCHY_NAMES = 2 * SITE_MAX_MODELS - 1 };

static site_name hierarchy_name(size_t index)
{
    return index % 2 ? site_distance_name(index / 2 + 1) : site_model_name(index / 2);
}

static bool lacks(site *site, const char *folder, const char *name)
{
    return !holds(folder, name) ||
           site_fail(site, WHITTLE_IO_FAILED, "%s: its %s is not from an export; choose a folder of its own",
                     folder, name);
}

bool site_may_export(site *site, const char *folder)
{
    if (holds(folder, SITE_LISTING) && holds(folder, site_model_name(0).text))
        return true;
    bool may = true;
    for (size_t i = 0; may && i < site->count; i++)
        may = lacks(site, folder, site->files[i].name.text);
    for (size_t i = 0; may && i < HIERARCHY_NAMES; i++)
        may = lacks(site, folder, hierarchy_name(i).text);
    return may && lacks(site, folder, SITE_LISTING);
}

/* An earlier export's further models would otherwise be published unawares. */
static void remove_stale_models(const site *site, const char *folder)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < HIERARCHY_NAMES; i++) {
        const site_name name = hierarchy_name(i);
        if (!site_find_file(site, name.text) && path_within(path, folder, name.text))
            unlink(path);
    }
}

bool site_export(site *site, const char *folder)
{
    const char *names[SITE_MAX_FILES];
    int descriptors[SITE_MAX_FILES];
    for (size_t i = 0; i < site->count; i++) {
        names[i] = site->files[i].name.text;
        descriptors[i] = site->files[i].descriptor;
    }
    site->status = whittle_fill_folder(folder, names, descriptors, site->count, &site->outcome);
    if (site->status == WHITTLE_OK)
        remove_stale_models(site, folder);
    return site->status == WHITTLE_OK;
}

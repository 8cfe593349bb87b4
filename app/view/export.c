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

bool site_may_export(site *site, const char *folder)
{
    if (holds(folder, SITE_LISTING) && holds(folder, site_model_name(0).text))
        return true;
    for (size_t i = 0; i < site->count + SITE_MAX_MODELS; i++) {
        const site_name name = i < site->count ? site->files[i].name : site_model_name(i - site->count);
        if (holds(folder, name.text))
            return site_fail(site, WHITTLE_IO_FAILED,
                             "%s: its %s is not from an export; choose a folder of its own", folder,
                             name.text);
    }
    return true;
}

/* An earlier export's further models would otherwise be published unawares. */
static void remove_stale_models(const site *site, const char *folder)
{
    char path[PATH_MAX];
    for (size_t i = SITE_MAX_MODELS; i-- > 0;) {
        const site_name name = site_model_name(i);
        if (strcmp(name.text, site->files[site->count - 1].name.text) == 0)
            return;
        if (path_within(path, folder, name.text))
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

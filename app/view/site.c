#include "app/view/site.h"
#include "io/extras.h"
#include "io/paths.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool site_find_part(const char *name, char path[PATH_MAX], error_info *error)
{
    static const char *const folders[] = {"viewer", WHITTLE_INSTALLED_VIEWER};
    char program[PATH_MAX] = "", relative[PATH_MAX];
    const bool known = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    for (size_t i = 0; known && i < sizeof folders / sizeof *folders; i++) {
        snprintf(relative, sizeof relative, "%s/%s", folders[i], name);
        if (path_beside(path, program, relative) && access(path, R_OK) == 0)
            return true;
    }
    fail(error, WHITTLE_BAD_INPUT,
         "this build has no viewer (%s is missing). It needs Node.js 18 or later, npm, clang with lld and "
         "wasi-libc, and libmicrohttpd: run ./dev build, or configure with -DWHITTLE_VIEWER=ON",
         name);
    return false;
}

/* Takes over `descriptor`, which is negative if opening `source` failed. */
static bool add(site *site, const char *name, const char *media_type, int descriptor, const char *source,
                error_info *error)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        fail(error, WHITTLE_BAD_INPUT, "%s: %s", source, strerror(errno));
        return false;
    }
    site_file *file = &site->files[site->count++];
    *file = (site_file){.media_type = media_type, .descriptor = descriptor, .size = (uint64_t)status.st_size};
    snprintf(file->name, sizeof file->name, "%s", name);
    return true;
}

bool site_add_page(site *site, error_info *error)
{
    static const char *const parts[][2] = {{SITE_INDEX, "text/html; charset=utf-8"},
                                           {"viewer.js", "text/javascript; charset=utf-8"},
                                           {"viewer.css", "text/css; charset=utf-8"}};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!site_find_part(parts[i][0], path, error) ||
            !add(site, parts[i][0], parts[i][1], open(path, O_RDONLY | O_CLOEXEC), path, error))
            return false;
    return true;
}

site_name site_model_name(size_t number)
{
    site_name name;
    snprintf(name.text, sizeof name.text, "model-%u.h5", (unsigned)number + 1);
    return name;
}

bool site_add_model(site *site, size_t number, const char *hierarchy_path, error_info *error)
{
    return add(site, site_model_name(number).text, "application/octet-stream",
               open(hierarchy_path, O_RDONLY | O_CLOEXEC), hierarchy_path, error);
}

bool site_add_listing(site *site, const char *const *paths, size_t count, error_info *error)
{
    json_t *listing = json_array();
    for (size_t i = 0; i < count; i++) {
        const char *name = path_base_name(paths[i]);
        json_array_append_new(listing, json_pack("{so ss}", "name", extras_text(name, strlen(name)), "url",
                                                 site_model_name(i).text));
    }
    int descriptor = memfd_create(SITE_LISTING, MFD_CLOEXEC);
    if (descriptor >= 0 && json_dumpfd(listing, descriptor, JSON_INDENT(2)) != 0) {
        close(descriptor);
        descriptor = -1;
    }
    json_decref(listing);
    return add(site, SITE_LISTING, "application/json", descriptor, SITE_LISTING, error);
}

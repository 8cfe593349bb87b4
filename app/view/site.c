#include "app/view/site.h"
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool site_fail(site *site, whittle_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(site->outcome.message, sizeof site->outcome.message, format, arguments);
    va_end(arguments);
    site->status = status;
    return false;
}

bool site_find_part(site *site, const char *name, char path[PATH_MAX])
{
    static const char *const folders[] = {"viewer", WHITTLE_INSTALLED_VIEWER};
    char program[PATH_MAX] = "";
    const bool known = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    const int folder = (int)(basename(program) - program);
    for (size_t i = 0; known && i < sizeof folders / sizeof *folders; i++)
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", folder, program, folders[i], name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return true;
    return site_fail(
        site, WHITTLE_BAD_INPUT,
        "this build has no viewer (%s is missing). It needs Node.js 18 or later, npm, clang with lld and "
        "wasi-libc, and libmicrohttpd: run ./dev build, or configure with -DWHITTLE_VIEWER=ON",
        name);
}

/* Takes over `descriptor`, which is negative if opening `source` failed. */
static bool add(site *site, const char *name, const char *media_type, int descriptor, const char *source)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return site_fail(site, WHITTLE_BAD_INPUT, "%s: %s", source, strerror(errno));
    site_file *file = &site->files[site->count++];
    *file = (site_file){.media_type = media_type, .descriptor = descriptor, .size = (uint64_t)status.st_size};
    snprintf(file->name.text, sizeof file->name.text, "%s", name);
    return true;
}

bool site_add_page(site *site)
{
    static const char *const parts[][2] = {{SITE_INDEX, "text/html; charset=utf-8"},
                                           {"viewer.js", "text/javascript; charset=utf-8"},
                                           {"viewer.css", "text/css; charset=utf-8"}};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!site_find_part(site, parts[i][0], path) ||
            !add(site, parts[i][0], parts[i][1], open(path, O_RDONLY | O_CLOEXEC), path))
            return false;
    return true;
}

site_name site_model_name(size_t number)
{
    site_name name;
    snprintf(name.text, sizeof name.text, "model-%u.h5", (unsigned)number + 1);
    return name;
}

bool site_add_model(site *site, size_t number, const char *hierarchy_path)
{
    return add(site, site_model_name(number).text, "application/octet-stream",
               open(hierarchy_path, O_RDONLY | O_CLOEXEC), hierarchy_path);
}

/* JSON must be UTF-8, so a name that is not is taken as Latin-1. */
static json_t *name_json(char *name)
{
    json_t *text = json_string(name);
    if (text)
        return text;
    char utf8[2 * NAME_MAX + 1] = "", *end = utf8;
    iconv_t latin1 = iconv_open("UTF-8", "ISO-8859-1");
    if ((intptr_t)latin1 == -1)
        return json_string("model");
    iconv(latin1, &name, &(size_t){strlen(name)}, &end, &(size_t){sizeof utf8 - 1});
    iconv_close(latin1);
    return json_string(utf8);
}

bool site_add_listing(site *site, const char *const *paths, size_t count)
{
    json_t *listing = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(listing, json_pack("{so ss}", "name", name_json(basename(paths[i])), "url",
                                                 site_model_name(i).text));
    int descriptor = memfd_create(SITE_LISTING, MFD_CLOEXEC);
    if (descriptor >= 0 && json_dumpfd(listing, descriptor, JSON_INDENT(2)) != 0) {
        close(descriptor);
        descriptor = -1;
    }
    json_decref(listing);
    return add(site, SITE_LISTING, "application/json", descriptor, SITE_LISTING);
}

#include "app/view/site.h"
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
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
        "wasi-libc, and libmicrohttpd: run ./dev build, or configure with -DWHITTLE_VIEWER=ON. With pip, "
        "install again with CMAKE_ARGS=-DWHITTLE_VIEWER=ON in the environment",
        name);
}

bool site_add(site *site, const char *name, const char *media_type, int descriptor, const char *source)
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
    static const char script[] = "text/javascript; charset=utf-8";
    static const char *const parts[SITE_PAGE_FILES][2] = {
        {SITE_INDEX, "text/html; charset=utf-8"},  {"viewer.js", script},
        {"viewer.css", "text/css; charset=utf-8"}, {"KTX2Loader.js", script},
        {"basis_transcoder.js", script},           {"basis_transcoder.wasm", "application/wasm"}};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!site_find_part(site, parts[i][0], path) ||
            !site_add(site, parts[i][0], parts[i][1], open(path, O_RDONLY | O_CLOEXEC), path))
            return false;
    return true;
}

static site_name numbered_name(const char *stem, size_t number)
{
    site_name name;
    snprintf(name.text, sizeof name.text, "%s-%u.h5", stem, (unsigned)number + 1);
    return name;
}

site_name site_model_name(size_t number)
{
    return numbered_name("model", number);
}

site_name site_distance_name(size_t number)
{
    return numbered_name("distance", number);
}

bool site_add_hierarchy(site *site, site_name name, const char *path)
{
    return site_add(site, name.text, "application/octet-stream", open(path, O_RDONLY | O_CLOEXEC), path);
}

#include "io/paths.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_beside(char path[PATH_MAX], const char *file, const char *name)
{
    const int kept = name[0] == '/' ? 0 : (int)(path_base_name(file) - file);
    return snprintf(path, PATH_MAX, "%.*s%s", kept, file, name) < PATH_MAX;
}

void path_with_slashes(char path[PATH_MAX], const char *name)
{
    snprintf(path, PATH_MAX, "%s", name);
    for (char *at = strchr(path, '\\'); at; at = strchr(at, '\\'))
        *at = '/';
}

bool path_is_file_beside(char path[PATH_MAX], const char *file, const char *name)
{
    struct stat status;
    return path_beside(path, file, name) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_find_named(char path[PATH_MAX], const char *named_in, const char *name)
{
    char spelt[PATH_MAX];
    path_with_slashes(spelt, name);
    return path_is_file_beside(path, named_in, name) || path_is_file_beside(path, named_in, spelt) ||
           path_is_file_beside(path, named_in, path_base_name(spelt));
}

bool path_for_text(char path[PATH_MAX], const char *name)
{
    return snprintf(path, PATH_MAX, "%s%s", (unsigned char)name[0] <= ' ' || name[0] == '-' ? "./" : "",
                    name) < PATH_MAX;
}

bool path_with_extension(char path[PATH_MAX], const char *file, const char *extension)
{
    const char *dot = strrchr(path_base_name(file), '.');
    return snprintf(path, PATH_MAX, "%.*s%s", dot ? (int)(dot - file) : PATH_MAX, file, extension) < PATH_MAX;
}

bool path_of_level(char path[PATH_MAX], const char *pattern, size_t number)
{
    const char *mark = strstr(pattern, "{}");
    return (mark ? snprintf(path, PATH_MAX, "%.*s%zu%s", (int)(mark - pattern), pattern, number, mark + 2)
                 : snprintf(path, PATH_MAX, "%s", pattern)) < PATH_MAX;
}

bool path_leaves_folder(const char *name)
{
    return name[0] == '/' || !strncmp(name, "../", 3) || strstr(name, "/../");
}

bool path_of_companion(char path[PATH_MAX], const char *output)
{
    static const char *const pairs[][2] = {
        {".gltf", ".bin"}, {".h5", ".xdmf"}, {".hdf5", ".xdmf"}, {".xdmf", ".h5"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (path_has_extension(output, pairs[i][0]))
            return path_with_extension(path, output, pairs[i][1]);
    return false;
}

json_t *uri_from_path(const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~/";
    char uri[3 * PATH_MAX + 1];
    size_t length = 0;
    for (const char *at = path; *at && at < path + PATH_MAX; at++) {
        if (strchr(plain, *at))
            uri[length++] = *at;
        else
            length += (size_t)snprintf(uri + length, 4, "%%%02X", (unsigned char)*at);
    }
    return json_stringn(uri, length);
}

bool uri_to_path(char path[PATH_MAX], const char *uri)
{
    for (size_t length = 0; length < PATH_MAX; length++) {
        const bool escaped =
            uri[0] == '%' && isxdigit((unsigned char)uri[1]) && isxdigit((unsigned char)uri[2]);
        path[length] = escaped ? (char)strtol((const char[]){uri[1], uri[2], 0}, NULL, 16) : uri[0];
        if (!path[length])
            return true;
        uri += escaped ? 3 : 1;
    }
    path[0] = '\0';
    return false;
}

bool path_has_extension(const char *path, const char *extension)
{
    return strlen(path) >= strlen(extension) &&
           !strcasecmp(path + strlen(path) - strlen(extension), extension);
}

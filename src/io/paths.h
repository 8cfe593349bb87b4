/* The paths and URIs by which one file names another. Those that give a path are false if it is too long. */
#pragma once
#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

bool path_has_extension(const char *path, const char *extension); /* in any case */
const char *path_base_name(const char *path);
/* `name` as found from the folder that holds `file`; an absolute one stays as it is. */
bool path_beside(char path[PATH_MAX], const char *file, const char *name);
/* Sets `path` as path_beside does, and tells whether a regular file is there. */
bool path_is_file_beside(char path[PATH_MAX], const char *file, const char *name);
/* Looks for the regular file that `named_in` calls `name`: as it is, with backslashes as slashes, and then
 * without its folders, which are often those of the exporter's machine. False if there is none. */
bool path_find_named(char path[PATH_MAX], const char *named_in, const char *name);
void path_with_slashes(char path[PATH_MAX], const char *name);
/* A relative path that keeps its meaning where blanks before it are skipped, or a dash starts an option. */
bool path_for_text(char path[PATH_MAX], const char *name);
/* `file` with another extension. */
bool path_with_extension(char path[PATH_MAX], const char *file, const char *extension);
/* `pattern` with the level's number in place of any "{}". */
bool path_of_level(char path[PATH_MAX], const char *pattern, size_t number);
/* Whether `name` is absolute or has a ".." in it. */
bool path_leaves_folder(const char *name);

/* The file that is written beside a .gltf, .h5 or .xdmf output; false for other formats. */
bool path_of_companion(char path[PATH_MAX], const char *output);

/* A new string. It is ASCII, so it is valid JSON whatever bytes the path has. */
json_t *uri_from_path(const char *path);
bool uri_to_path(char path[PATH_MAX], const char *uri);

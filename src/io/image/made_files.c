#include "io/image/made_files.h"
#include "io/formats.h"
#include "io/json.h"
#include "io/paths.h"
#include <dirent.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHECK_DIGITS = 8, MOST_STEM = 120, MOST_LABEL = 100 };

uint32_t made_file_first_check(const char *owner)
{
    return libdeflate_crc32(0, owner, strlen(owner));
}

/* MTL readers take a blank to end a name. */
static size_t append_plainly(char *name, size_t length, const char *text, size_t count)
{
    for (size_t i = 0; i < count && text[i]; i++) {
        const bool is_odd = (unsigned char)text[i] <= ' ' || strchr("/\\#", text[i]);
        if (text[i] != '{' && text[i] != '}' && (length || !(is_odd || strchr("._-", text[i]))))
            name[length++] = (char)(is_odd ? '_' : text[i]);
    }
    while (length && strchr("._-", name[length - 1]))
        length--;
    if (length)
        name[length++] = '-';
    name[length] = '\0';
    return length;
}

static size_t put_stem(char name[NAME_MAX + 1], const char *owner)
{
    const char *dot = strrchr(owner, '.');
    return append_plainly(name, 0, owner, dot && dot - owner < MOST_STEM ? (size_t)(dot - owner) : MOST_STEM);
}

void made_file_name(char name[NAME_MAX + 1], const char *owner, const char *label, uint32_t check,
                    const char *extension)
{
    const size_t length = append_plainly(name, put_stem(name, owner), label, MOST_LABEL);
    snprintf(name + length, NAME_MAX + 1 - length, "%08x%s", check, extension);
}

/* Both are empty unless the image is a made one. */
typedef struct made_file {
    char name[PATH_MAX], owner[PATH_MAX];
} made_file;

static bool made_file_of(const extras *extras, size_t image, made_file *file)
{
    const json_t *held = json_object_get(json_item(extras->materials, "images", image), "held");
    return uri_to_path(file->name, json_text(held, "file")) && file->name[0] &&
           uri_to_path(file->owner, json_text(held, "owner")) && file->owner[0];
}

folder_before made_files_note(const task *task, const extras *extras, const char *output)
{
    json_t *absent = json_array();
    made_file file;
    char path[PATH_MAX];
    for (size_t i = 0; task->comm.rank == 0 && json_item(extras->materials, "images", i); i++)
        if (made_file_of(extras, i, &file) && path_beside(path, output, file.name) && access(path, F_OK) != 0)
            json_array_append_new(absent, json_string_nocheck(path));
    return (folder_before){absent, task->comm.rank == 0 && access(output, F_OK) == 0};
}

static bool was_made_for(const char *owner, const char *path)
{
    char stem[NAME_MAX + 1], buffer[1 << 16], digits[CHECK_DIGITS + 1];
    const char *name = path_base_name(path), *dot = strrchr(name, '.');
    const size_t length = put_stem(stem, owner);
    if (strncmp(name, stem, length) != 0 || !dot || dot < name + length + CHECK_DIGITS ||
        strspn(dot - CHECK_DIGITS, "0123456789abcdef") != CHECK_DIGITS)
        return false;
    span bytes;
    error_info error = {0};
    uint32_t check = made_file_first_check(owner);
    if (!span_of_file(&bytes, path))
        return false;
    for (uint64_t done = 0; done < bytes.size; done += sizeof buffer) {
        const size_t step = bytes.size - done < sizeof buffer ? bytes.size - done : sizeof buffer;
        if (!span_read(&bytes, done, step, buffer, &error))
            return false;
        check = libdeflate_crc32(check, buffer, step);
    }
    snprintf(digits, sizeof digits, "%08x", check);
    return !memcmp(digits, dot - CHECK_DIGITS, CHECK_DIGITS);
}

static bool is_input(const task *task, const char *path)
{
    char absolute[PATH_MAX];
    return !realpath(path, absolute) || json_object_get(task->watched[WATCH_WRITING], absolute);
}

typedef struct check_text {
    char digits[CHECK_DIGITS + 1];
} check_text;

static check_text check_before(const char *dot)
{
    check_text text = {0};
    memcpy(text.digits, dot - CHECK_DIGITS, CHECK_DIGITS);
    return text;
}

/* `stale` lists paths under their digits, which equal images share. */
static void add_stale(json_t *stale, const char *path)
{
    const check_text key = check_before(strrchr(path, '.'));
    if (!json_object_get(stale, key.digits))
        json_object_set_new(stale, key.digits, json_array());
    json_array_append_new(json_object_get(stale, key.digits), json_string_nocheck(path));
}

/* A PLY names its images in its header, and MTL and glTF anywhere. */
static size_t bytes_with_names(const char *name)
{
    enum { LONGEST_HEADER = 1 << 20 };
    if (path_has_extension(name, ".ply"))
        return LONGEST_HEADER;
    return path_has_extension(name, ".mtl") || path_has_extension(name, ".gltf") ? SIZE_MAX : 0;
}

/* Takes the images that the file names out of `stale`. It looks only for their digits, which no format
 * escapes. */
static void spare_named(const char *path, json_t *stale)
{
    enum { STEP = 1 << 16, OVERLAP = 32 };
    char buffer[STEP + OVERLAP];
    const size_t most = bytes_with_names(path);
    span bytes;
    if (!most || !span_of_file(&bytes, path))
        return;
    for (uint64_t done = 0; done < bytes.size && done < most && json_object_size(stale); done += STEP) {
        const size_t size = bytes.size - done < sizeof buffer ? bytes.size - done : sizeof buffer;
        if (!span_read(&bytes, done, size, buffer, &(error_info){0}))
            return;
        for (const char *dot = buffer; (dot = memchr(dot, '.', size - (size_t)(dot - buffer))); dot++)
            if (dot >= buffer + CHECK_DIGITS)
                json_object_del(stale, check_before(dot).digits);
    }
}

/* A mesh that was renamed, copied or converted in the folder still needs the images that it names. */
static void remove_earlier(const task *task, const char *output, const char *owner, const json_t *in_use)
{
    char path[PATH_MAX];
    DIR *folder = path_beside(path, output, ".") ? opendir(path) : NULL;
    if (!folder)
        return;
    json_t *stale = json_object();
    /* NOLINTBEGIN(concurrency-mt-unsafe): no other thread has this stream */
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        if (!json_object_get(in_use, entry->d_name) && path_beside(path, output, entry->d_name) &&
            was_made_for(owner, path) && !is_input(task, path))
            add_stale(stale, path);
    rewinddir(folder);
    for (const struct dirent *entry = NULL; json_object_size(stale) && (entry = readdir(folder));)
        if (path_beside(path, output, entry->d_name))
            spare_named(path, stale);
    /* NOLINTEND(concurrency-mt-unsafe) */
    closedir(folder);
    const char *digits = NULL;
    json_t *paths = NULL;
    json_object_foreach (stale, digits, paths)
        for (size_t i = 0; i < json_array_size(paths); i++)
            unlink(json_string_value(json_array_get(paths, i)));
    json_decref(stale);
}

/* A folder may hold the outputs of many jobs, so it is listed only where older images are likely. */
void made_files_settle(task *task, const extras *extras, const char *output, folder_before before)
{
    for (size_t i = 0; task_failed(task) && i < json_array_size(before.absent); i++)
        unlink(json_string_value(json_array_get(before.absent, i)));
    json_decref(before.absent);
    if (task_failed(task) || task->comm.rank != 0 || !names_its_images(output))
        return;
    json_t *in_use = json_object(), *owners = json_object(), *unused = NULL;
    if (before.had_output)
        json_object_set_new_nocheck(owners, path_base_name(output), json_true());
    made_file file;
    for (size_t i = 0; json_item(extras->materials, "images", i); i++)
        if (made_file_of(extras, i, &file)) {
            json_object_set_new_nocheck(in_use, file.name, json_true());
            json_object_set_new_nocheck(owners, file.owner, json_true());
        }
    const char *owner = NULL;
    json_object_foreach (owners, owner, unused)
        remove_earlier(task, output, owner, in_use);
    json_decref(in_use);
    json_decref(owners);
}

#include "io/tileset/folder.h"
#include "io/paths.h"
#include "io/tileset/walk.h"
#include "store/file_range.h"
#include "store/progress.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the hidden folder's name, and those of the files in it. */
enum { NAME_ROOM = 96 };

static bool cannot(const tileset_folder *folder, const char *action)
{
    fail(&folder->task->error, WHITTLE_IO_FAILED, "%s: cannot %s the folder: %s", folder->name, action,
         strerror(errno));
    return false;
}

static bool refuse(const tileset_folder *folder, const char *cause, const char *file)
{
    fail(&folder->task->error, WHITTLE_IO_FAILED, "%s: %s%.300s; name a new folder", folder->name, cause,
         file);
    return false;
}

/* Whether whittle gives such names: "2/17.glb" and "images/0.png", and their folders. */
static bool is_own_name(const char *name, bool is_folder)
{
    static const char digits[] = "0123456789";
    const bool is_image = !strncmp(name, IMAGES_FOLDER, strlen(IMAGES_FOLDER));
    const char *slash = name + (is_image ? strlen(IMAGES_FOLDER) : strspn(name, digits));
    if (is_folder || slash == name || *slash != '/')
        return is_folder ? slash > name && !*slash : !strcmp(name, TILESET_NAME);
    const char *dot = slash + 1 + strspn(slash + 1, digits);
    return dot > slash + 1 && (is_image ? *dot == '.' : !strcmp(dot, ".glb") || !strcmp(dot, ".json"));
}

typedef struct folder_walk {
    const char *root;
    bool (*visit)(const struct folder_walk *walk, const char *path, const char *name, mode_t mode);
    const tileset_folder *folder;
    const json_t *named; /* an object with the files of an older tileset */
} folder_walk;

/* Visits a tileset's own folders after what they hold, and follows no link. False once a visit is, or a
 * folder cannot be read. */
/* NOLINTNEXTLINE(misc-no-recursion): the folders that it enters are one deep */
static bool walk_folder(const folder_walk *walk, const char *folder)
{
    DIR *stream = opendir(folder);
    bool goes_on = stream != NULL;
    for (const struct dirent *entry; goes_on && (entry = readdir(stream));) {
        char path[PATH_MAX + sizeof entry->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        const char *name = path + strlen(walk->root) + 1;
        struct stat found;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            goes_on = lstat(path, &found) == 0 &&
                      (!S_ISDIR(found.st_mode) || !is_own_name(name, true) || walk_folder(walk, path)) &&
                      walk->visit(walk, path, name, found.st_mode);
    }
    if (stream)
        closedir(stream);
    return goes_on;
}

static bool check_entry(const folder_walk *walk, const char *path, const char *name, mode_t mode)
{
    (void)path;
    const bool is_own = walk->named && is_own_name(name, S_ISDIR(mode)) &&
                        (S_ISDIR(mode) || (S_ISREG(mode) && json_object_get(walk->named, name)));
    return is_own ||
           refuse(walk->folder, "it holds what is no part of a tileset of whittle's, such as ", name);
}

static bool remove_entry(const folder_walk *walk, const char *path, const char *name, mode_t mode)
{
    (void)walk;
    if (is_own_name(name, S_ISDIR(mode)))
        (void)remove(path);
    return true;
}

/* What is not whittle's stays, and the folder with it. */
static bool remove_tileset(const char *path)
{
    return walk_folder(&(folder_walk){path, .visit = remove_entry}, path) && rmdir(path) == 0;
}

/* Whittle's tilesets name a file by the folder of its level, from the top or from a neighbour of that. */
static void note_named(void *named, const char *path, const tile_place *place)
{
    (void)place;
    const char *name = path_base_name(path) - 1;
    while (name > path && name[-1] != '/')
        name--;
    json_object_set_new_nocheck(named, name, json_true());
}

/* The files that the folder's tileset names; NULL unless it is whittle's. */
static json_t *list_older_files(const char *folder)
{
    char path[PATH_MAX + sizeof TILESET_NAME];
    snprintf(path, sizeof path, "%s/" TILESET_NAME, folder);
    json_t *named = json_pack("{sb}", TILESET_NAME, true);
    tileset_walk walk = {note_named, named, &(error_info){0}, .visits_all = true};
    if (tileset_visit(&walk, path) && walk.is_whittles)
        return named;
    json_decref(named);
    return NULL;
}

/* Sets the path: absolute, and with no link or slash at its end. */
static bool resolve(tileset_folder *folder)
{
    char given[PATH_MAX], parent[PATH_MAX];
    size_t length = (size_t)snprintf(given, sizeof given, "%s", folder->name);
    errno = length ? ENAMETOOLONG : ENOENT;
    if (!length || length >= sizeof given)
        return cannot(folder, "make");
    while (length > 1 && given[length - 1] == '/')
        given[--length] = '\0';
    if (!realpath(given, folder->path)) {
        if (errno != ENOENT || lstat(given, &(struct stat){0}) == 0 || !path_beside(parent, given, ".") ||
            !realpath(parent, folder->path))
            return cannot(folder, "make");
        length = strlen(folder->path);
        snprintf(folder->path + length, PATH_MAX - length, "/%s", path_base_name(given));
    }
    errno = ENAMETOOLONG;
    return strlen(folder->path) < PATH_MAX - NAME_ROOM || cannot(folder, "make");
}

static bool check_older(const tileset_folder *folder)
{
    struct stat older, here;
    struct statx more = {0};
    if (stat(folder->path, &older) != 0)
        return errno == ENOENT || cannot(folder, "make");
    if (!S_ISDIR(older.st_mode))
        return refuse(folder, "it is a file, and tiles go in a folder", "");
    statx(AT_FDCWD, folder->path, 0, 0, &more);
    if (more.stx_attributes & STATX_ATTR_MOUNT_ROOT ||
        (stat(".", &here) == 0 && here.st_dev == older.st_dev && here.st_ino == older.st_ino))
        return refuse(folder,
                      "the folder is replaced whole, which a mount point or the current one cannot be", "");
    json_t *named = list_older_files(folder->path);
    const bool may_go = walk_folder(&(folder_walk){folder->path, check_entry, folder, named}, folder->path) &&
                        access(folder->path, W_OK) == 0;
    json_decref(named);
    return may_go || cannot(folder, "replace");
}

/* mkdtemp would leave the folder to its owner alone. */
static void hidden_name(const tileset_folder *folder, char name[PATH_MAX])
{
    uint64_t unique = (uint64_t)(wall_seconds() * 1e9);
    (void)!getrandom(&unique, sizeof unique, 0);
    snprintf(name, PATH_MAX, "%.*s.whittle-%016" PRIx64, (int)(path_base_name(folder->path) - folder->path),
             folder->path, unique);
}

whittle_status folder_open(tileset_folder *folder, task *task, const char *name)
{
    *folder = (tileset_folder){task, name, .written = json_array()};
    if (task->comm.rank == 0 && !task_failed(task) && resolve(folder) && check_older(folder)) {
        hidden_name(folder, folder->temporary);
        if (mkdir(folder->temporary, 0777) != 0) {
            cannot(folder, "make");
            folder->temporary[0] = '\0';
        }
    }
    comm_broadcast(&task->comm, 0, folder->temporary, sizeof folder->temporary);
    if (!task_failed(task) && access(folder->temporary, W_OK) != 0)
        fail(&task->error, WHITTLE_IO_FAILED, "%s: rank %d cannot write there: %s; all ranks must share it",
             name, task->comm.rank, strerror(errno));
    return collective_status(&task->comm);
}

static void spare_inputs(const tileset_folder *folder, const json_t *inputs)
{
    const size_t length = strlen(folder->path),
                 count = access(folder->path, F_OK) ? 0 : json_array_size(inputs);
    char path[PATH_MAX];
    for (size_t i = 0; i < count; i++)
        if (realpath(json_string_value(json_array_get(inputs, i)), path) &&
            !strncmp(path, folder->path, length) && path[length] == '/')
            refuse(folder, "it holds an input, ", path + length + 1);
}

static void abandon(tileset_folder *folder)
{
    if (folder->task->comm.rank == 0 && folder->temporary[0])
        remove_tileset(folder->temporary);
    json_decref(folder->written);
}

whittle_status folder_check(task *task, const char *name, const json_t *inputs)
{
    tileset_folder folder;
    if (folder_open(&folder, task, name) == WHITTLE_OK && task->comm.rank == 0)
        spare_inputs(&folder, inputs);
    abandon(&folder);
    return collective_status(&task->comm);
}

static void copy_bytes(tileset_folder *folder, int file, const span *bytes)
{
    enum { STEP = 256 << 10 };
    task *task = folder->task;
    for (work_loop run = loop_over(task, (share){0, bytes->size}, STEP, NO_PROGRESS); loop_next(&run);) {
        void *part = arena_take(&task->scratch, run.count, 1);
        if (part && span_read(bytes, run.index, run.count, part, &task->error) &&
            !write_range(file, part, run.count, run.index))
            cannot(folder, "write");
    }
}

void folder_put(tileset_folder *folder, const char *name, const void *bytes, size_t size)
{
    const span held = span_of_memory(name, bytes, size);
    folder_copy(folder, name, &held);
}

void folder_copy(tileset_folder *folder, const char *name, const span *bytes)
{
    if (task_failed(folder->task))
        return;
    char path[PATH_MAX + NAME_ROOM], inner[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder->temporary, name);
    if (strchr(name, '/') && path_beside(inner, path, "") && mkdir(inner, 0777) != 0 && errno != EEXIST)
        cannot(folder, "write");
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) {
        cannot(folder, "write");
        return;
    }
    copy_bytes(folder, file, bytes);
    /* With all files under way, waiting for each later costs little. */
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (close(file) != 0)
        cannot(folder, "write");
    json_array_append_new(folder->written, json_string(name));
    folder->bytes += bytes->size;
}

/* EINVAL is from a file system that has no such call, and a folder may forbid reading. */
static bool sync_path(const tileset_folder *folder, const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool is_synced = file < 0 ? errno == EACCES : fsync(file) == 0 || errno == EINVAL;
    if (!is_synced)
        cannot(folder, "write");
    if (file >= 0)
        close(file);
    return is_synced;
}

static void sync_own_files(const tileset_folder *folder)
{
    char path[PATH_MAX + NAME_ROOM];
    for (size_t i = 0; i < json_array_size(folder->written) && progress_step(folder->task, 1, 1); i++) {
        snprintf(path, sizeof path, "%s/%s", folder->temporary,
                 json_string_value(json_array_get(folder->written, i)));
        sync_path(folder, path);
    }
}

static bool sync_inner_folder(const folder_walk *walk, const char *path, const char *name, mode_t mode)
{
    (void)name;
    return !S_ISDIR(mode) || sync_path(walk->folder, path);
}

/* Leaves the older tileset under the temporary name. NFS and Lustre cannot exchange two names, so there the
 * output is absent for a moment. */
static bool exchange_with_older(tileset_folder *folder)
{
    char aside[PATH_MAX];
    hidden_name(folder, aside);
    if (renameat2(AT_FDCWD, folder->temporary, AT_FDCWD, folder->path, RENAME_EXCHANGE) == 0)
        return true;
    if (rename(folder->path, aside) != 0)
        return cannot(folder, "replace");
    if (rename(folder->temporary, folder->path) != 0) {
        cannot(folder, "replace");
        rename(aside, folder->path);
        return false;
    }
    memcpy(folder->temporary, aside, sizeof aside);
    return true;
}

/* On rank 0. The older folder is looked at once more, since the job may have taken hours. */
static void take_name(tileset_folder *folder)
{
    const folder_walk syncing = {folder->temporary, sync_inner_folder, .folder = folder};
    struct stat older;
    char parent[PATH_MAX];
    if (!(walk_folder(&syncing, folder->temporary) || cannot(folder, "write")) ||
        !sync_path(folder, folder->temporary) || !check_older(folder))
        return;
    const bool has_older = stat(folder->path, &older) == 0;
    if (has_older)
        chmod(folder->temporary, older.st_mode & 07777);
    if (!(has_older ? exchange_with_older(folder)
                    : rename(folder->temporary, folder->path) == 0 || cannot(folder, "make")))
        return;
    path_beside(parent, folder->path, ".");
    if (sync_path(folder, parent) && has_older && !remove_tileset(folder->temporary))
        task_warn(folder->task, "%s: what could not be removed of the older folder is in %s", folder->name,
                  folder->temporary);
    folder->temporary[0] = '\0';
}

whittle_status folder_close(tileset_folder *folder)
{
    task *task = folder->task;
    sync_own_files(folder);
    comm_sum(&task->comm, &folder->bytes, 1);
    if (!task_failed(task) && task->comm.rank == 0)
        take_name(folder);
    abandon(folder);
    return collective_status(&task->comm);
}

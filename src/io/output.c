#include "io/output.h"
#include "io/paths.h"
#include "io/shared_file.h"
#include "mesh/hash.h"
#include "store/file_range.h"
#include "store/prefix_sum.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot(const output *output, const char *action)
{
    fail(&output->task->error, WHITTLE_IO_FAILED, "%s: cannot %s the file: %s", output->path, action,
         strerror(errno));
    return false;
}

/* With its last slash. */
static int folder_length(const char *path)
{
    return (int)(path_base_name(path) - path);
}

static int open_folder(const output *output, int flags)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(output->path), output->path);
    return open(folder, flags | O_CLOEXEC, 0666);
}

/* A hidden name beside the output that no other run, on this host or another, will pick. */
static void hidden_name(const output *output, char name[PATH_MAX])
{
    const uint64_t unique = hash_mix((uint64_t)(wall_seconds() * 1e9)) ^ hash_mix((uint64_t)getpid());
    snprintf(name, PATH_MAX, "%.*s.whittle-%016" PRIx64, folder_length(output->path), output->path, unique);
}

static void name_by_descriptor(output *output)
{
    snprintf(output->temporary, PATH_MAX, "/proc/%d/fd/%d", getpid(), output->file);
}

static bool is_file(const char *path, const struct stat *wanted)
{
    struct stat found;
    return stat(path, &found) == 0 && found.st_dev == wanted->st_dev && found.st_ino == wanted->st_ino;
}

void output_spare_inputs(task *task, const char *path, const json_t *inputs)
{
    struct stat older;
    const bool exists = task->comm.rank == 0 && stat(path, &older) == 0;
    for (size_t i = 0; exists && i < json_array_size(inputs); i++)
        if (is_file(json_string_value(json_array_get(inputs, i)), &older))
            fail(&task->error, WHITTLE_BAD_INPUT, "%s: this output is also an input; choose another name",
                 path);
}

/* A file without a name vanishes however the ranks end, even by SIGKILL. They reach it through rank 0's
 * descriptor, which needs one host and a file system that has such files. */
static bool open_nameless(output *output)
{
    task *task = output->task;
    struct stat made = {0};
    if (task->comm.host_size < task->comm.size)
        return false;
    if (task->comm.rank == 0) {
        output->file = open_folder(output, O_TMPFILE | O_RDWR);
        if (output->file >= 0 && fstat(output->file, &made) == 0)
            name_by_descriptor(output);
    }
    comm_broadcast(&task->comm, 0, output->temporary, sizeof output->temporary);
    comm_broadcast(&task->comm, 0, &made, sizeof made);
    const bool reached = is_file(output->temporary, &made);
    if (task->comm.rank != 0 && reached)
        output->file = open(output->temporary, O_RDWR | O_CLOEXEC);
    uint64_t missed = !reached || output->file < 0;
    comm_max(&task->comm, &missed, 1);
    if (missed && output->file >= 0) {
        close(output->file);
        output->file = -1;
    }
    return !missed;
}

static void open_named(output *output)
{
    task *task = output->task;
    if (task->comm.rank == 0) {
        hidden_name(output, output->temporary);
        output->file = shared_file_open(output->temporary, O_CREAT | O_EXCL);
        if (output->file < 0) {
            cannot(output, "create");
            output->temporary[0] = '\0';
        }
    }
    comm_broadcast(&task->comm, 0, output->temporary, sizeof output->temporary);
    if (task->comm.rank != 0 && output->temporary[0]) {
        output->file = shared_file_open(output->temporary, 0);
        if (output->file < 0)
            fail(&task->error, WHITTLE_IO_FAILED,
                 "%s: rank %d cannot open the file: %s; all ranks must share its folder", output->path,
                 task->comm.rank, strerror(errno));
    }
}

/* Renaming would replace anything, so what a plain write would refuse or go through is looked at first. */
static void check_older_file(const output *output)
{
    struct stat older;
    if (stat(output->path, &older) != 0) {
        if (errno != ENOENT)
            cannot(output, "create");
    } else if (!S_ISREG(older.st_mode)) {
        fail(&output->task->error, WHITTLE_IO_FAILED, "%s: cannot write the file: it is a %s", output->path,
             S_ISDIR(older.st_mode) ? "directory" : "device or pipe");
    } else if (access(output->path, W_OK) != 0) {
        cannot(output, "replace");
    }
}

output *output_open(task *task, const char *path)
{
    enum { HIDDEN_NAME_SIZE = 32 };
    output *output = calloc(1, sizeof *output);
    if (!output) {
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
    } else {
        *output = (struct output){.task = task, .file = -1};
        if (snprintf(output->path, PATH_MAX, "%s", path) >= PATH_MAX - HIDDEN_NAME_SIZE)
            fail(&task->error, WHITTLE_IO_FAILED, "%.200s...: the path is too long", path);
        if (task->comm.rank == 0)
            check_older_file(output);
    }
    if (collective_status(&task->comm) != WHITTLE_OK || !output) {
        free(output);
        return NULL;
    }
    output->nameless = open_nameless(output);
    if (!output->nameless)
        open_named(output);
    if (collective_status(&task->comm) == WHITTLE_OK)
        return output;
    output_abandon(output);
    return NULL;
}

output *output_beside(output *main, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", folder_length(main->path), main->path, name);
    if (strchr(name, '/') || !strcmp(path, main->path))
        fail(&main->task->error, WHITTLE_BAD_INPUT, "%s: '%s' cannot be the name of a file beside it",
             main->path, name);
    output_spare_inputs(main->task, path, main->inputs);
    output *side = output_open(main->task, path);
    if (side) {
        side->next = main->next;
        main->next = side;
    }
    return side;
}

void output_abandon(output *main)
{
    while (main) {
        output *next = main->next;
        if (main->file >= 0)
            close(main->file);
        if (main->task->comm.rank == 0 && !main->nameless && main->temporary[0])
            unlink(main->temporary);
        free(main);
        main = next;
    }
}

/* EINVAL is from a file system that has no such call. */
static void sync_to_disk(const output *output, int file)
{
    if (fsync(file) != 0 && errno != EINVAL)
        cannot(output, "write");
}

void output_show_writes(output *output)
{
    if (output->nameless || output->task->comm.size == 1)
        return;
    sync_to_disk(output, output->file);
    shared_file_forget(output->file);
}

/* Does all that may fail before any older file is replaced. Every rank syncs, since its host holds its bytes.
 * A link cannot replace a file, so a nameless one takes a hidden name first. */
static void finish_file(output *output)
{
    struct stat older;
    if (output->file < 0)
        return;
    if (output->task->comm.rank == 0 && stat(output->path, &older) == 0)
        fchmod(output->file, older.st_mode & 0777);
    sync_to_disk(output, output->file);
    if (!output->nameless && output->task->comm.size > 1)
        shared_file_forget(output->file);
    if (output->task->comm.rank == 0 && output->nameless) {
        char hidden[PATH_MAX];
        hidden_name(output, hidden);
        if (linkat(AT_FDCWD, output->temporary, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) != 0) {
            cannot(output, "create");
            return;
        }
        memcpy(output->temporary, hidden, sizeof hidden);
        output->nameless = false;
    }
    if (close(output->file) != 0)
        cannot(output, "write");
    output->file = -1;
}

void output_release(output *output)
{
    if (output->task->comm.rank != 0)
        finish_file(output);
}

static void take_name(output *output)
{
    if (output->task->comm.rank != 0 || task_failed(output->task))
        return;
    if (rename(output->temporary, output->path) == 0)
        output->temporary[0] = '\0';
    else
        cannot(output, "replace");
}

/* The names must be on the disk too before a checkpoint is deleted. A folder may forbid reading. */
static void sync_names(const output *main)
{
    const int folder = main->task->comm.rank == 0 ? open_folder(main, O_RDONLY | O_DIRECTORY) : -1;
    if (folder < 0)
        return;
    sync_to_disk(main, folder);
    close(folder);
}

whittle_status output_close(task *task, output *main)
{
    if (collective_status(&task->comm) == WHITTLE_OK && main) {
        for (output *at = main; at; at = at->next)
            finish_file(at);
        collective_status(&task->comm);
        for (output *side = main->next; side; side = side->next)
            take_name(side);
        take_name(main);
        sync_names(main);
    }
    output_abandon(main);
    return collective_status(&task->comm);
}

bool output_write(output *output, const void *bytes, size_t size, uint64_t offset)
{
    return output && !task_failed(output->task) &&
           (write_range(output->file, bytes, size, offset) || cannot(output, "write"));
}

bool output_set_size(output *output, uint64_t size)
{
    return !task_failed(output->task) &&
           (ftruncate(output->file, (off_t)size) == 0 || cannot(output, "write"));
}

whittle_status output_write_chunks(output *output, store *chunks, uint64_t *offset)
{
    task *task = output->task;
    store_seal(chunks);
    const arena_mark start = arena_save(&task->scratch);
    const size_t count = store_bin_count(chunks);
    keyed *places = ARENA_NEW(&task->scratch, keyed, count);
    const arena_mark mark = arena_save(&task->scratch);
    for (size_t i = 0; places && i < count; i++) {
        const record_list found = store_read(chunks, store_bin(chunks, i), STORE_KEEP, &task->scratch);
        places[i] = (keyed){store_bin(chunks, i), found.count ? found.items[0].size : 0};
        arena_restore(&task->scratch, mark);
    }
    const uint64_t size = prefix_sum(task, places, count);
    for (size_t i = 0; places && i < count && progress_step(task, 1, 1); i++) {
        const record_list found = store_read(chunks, places[i].key, STORE_CONSUME, &task->scratch);
        if (found.count)
            output_write(output, found.items[0].bytes, found.items[0].size, *offset + places[i].value);
        arena_restore(&task->scratch, mark);
    }
    *offset += size;
    arena_restore(&task->scratch, start);
    return task->error.status;
}

/* The checkpoint's folder and manifest. Rank 0 alone lists, replaces and deletes files. */
#include "checkpoint/files.h"
#include "mesh/hash.h"
#include "store/file_range.h"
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
#define XXH_INLINE_ALL
#include <xxhash.h>

#define MANIFEST_FILE "whittle.checkpoint"
#define MAGIC "whittle resume\n"
enum { FORMAT = 1 };

uint64_t checkpoint_hash(uint64_t seed, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

void checkpoint_cannot(const checkpoint *checkpoint, const char *action)
{
    task *task = checkpoint->task;
    if (task->error.status == WHITTLE_CANCELLED)
        task->error = (error_info){0};
    fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot %s the checkpoint: %s", task->job.checkpoint, action,
         strerror(errno));
}

void checkpoint_refuse(const checkpoint *checkpoint, const char *reason)
{
    fail(&checkpoint->task->error, WHITTLE_BAD_INPUT,
         "%s: the checkpoint %s; to start afresh, remove it or name another folder",
         checkpoint->task->job.checkpoint, reason);
}

file_name journal_file(const checkpoint *checkpoint, journal_name journal)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "whittle-%016" PRIx64 "-%" PRIu64 "-%016" PRIx64 ".journal",
             checkpoint->identity, journal.step, journal.writer);
    return name;
}

/* A manifest is written under this name, as a journal of no step, and then renamed. */
static file_name unpublished_file(const checkpoint *checkpoint)
{
    return journal_file(checkpoint, (journal_name){0, checkpoint->writer});
}

/* Finds the next file whose name is exactly one that this run would give. */
static bool next_journal(const checkpoint *checkpoint, DIR *listing, journal_name *journal)
{
    const size_t prefix = strlen("whittle-0123456789abcdef-");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strlen(entry->d_name) <= prefix)
            continue;
        char *end;
        journal->step = strtoull(entry->d_name + prefix, &end, 10);
        journal->writer = *end ? strtoull(end + 1, NULL, 16) : 0;
        if (strcmp(entry->d_name, journal_file(checkpoint, *journal).text) == 0)
            return true;
    }
    return false;
}

journal_name *list_journals(checkpoint *checkpoint, uint64_t step, arena *arena, size_t *count)
{
    task *task = checkpoint->task;
    DIR *listing = task->rank == 0 ? opendir(task->job.checkpoint) : NULL;
    if (task->rank == 0 && !listing)
        checkpoint_cannot(checkpoint, "list");
    size_t room = 0, found = 0;
    for (journal_name journal; next_journal(checkpoint, listing, &journal);)
        room += journal.step == step;
    journal_name *journals = ARENA_NEW(arena, journal_name, room);
    if (listing) {
        rewinddir(listing);
        while (journals && found < room && next_journal(checkpoint, listing, &journals[found]))
            found += journals[found].step == step;
        closedir(listing);
    }
    return comm_gather(task, journals, found, sizeof *journals, arena, count);
}

static void delete_journals(const checkpoint *checkpoint, uint64_t last_step, const saved_step *needed,
                            size_t count)
{
    DIR *listing = opendir(checkpoint->task->job.checkpoint);
    for (journal_name journal; next_journal(checkpoint, listing, &journal);) {
        bool stays = journal.step > last_step;
        for (size_t i = 0; i < count; i++)
            stays |= journal.step && journal.step == needed[i].number;
        if (!stays)
            unlinkat(checkpoint->folder, journal_file(checkpoint, journal).text, 0);
    }
    if (listing)
        closedir(listing);
}

static size_t manifest_size(const manifest *manifest)
{
    return sizeof *manifest + manifest->state_size;
}

static uint64_t manifest_checksum(const manifest *manifest)
{
    const size_t start = offsetof(struct manifest, format);
    return checkpoint_hash(0, (const char *)manifest + start, sizeof *manifest - start);
}

static void write_manifest(checkpoint *checkpoint)
{
    manifest *manifest = checkpoint->manifest;
    manifest->state_checksum = checkpoint_hash(0, manifest + 1, manifest->state_size);
    manifest->checksum = manifest_checksum(manifest);
    const file_name unpublished = unpublished_file(checkpoint);
    const int folder = checkpoint->folder,
              file = openat(folder, unpublished.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 && write_range(file, manifest, manifest_size(manifest), 0) && fsync(file) == 0 &&
        renameat(folder, unpublished.text, folder, MANIFEST_FILE) == 0) {
        fsync(folder); /* not every file system can */
    } else {
        checkpoint_cannot(checkpoint, "write");
        unlinkat(folder, unpublished.text, 0);
    }
    if (file >= 0)
        close(file);
}

/* Why the file cannot take the place of `wanted`, the manifest of a fresh run; NULL once it has. */
static const char *adopt_manifest(manifest *wanted, int file)
{
    static const char damaged[] = "is damaged: " MANIFEST_FILE " fails its checksum";
    manifest found;
    if (!read_range(file, &found, sizeof found, 0) ||
        memcmp(found.magic, wanted->magic, sizeof found.magic) != 0)
        return "is damaged, or " MANIFEST_FILE " is some other file";
    if (found.format == wanted->format && manifest_checksum(&found) != found.checksum)
        return damaged;
    if (found.format != wanted->format || memcmp(found.release, wanted->release, sizeof found.release) != 0)
        return "was made by another version of whittle";
    if (found.settings != wanted->settings)
        return "was made by another command or with other options";
    if (found.state_size != wanted->state_size)
        return "was made by another build of whittle";
    *wanted = found;
    if (!read_range(file, wanted + 1, wanted->state_size, sizeof *wanted) ||
        checkpoint_hash(0, wanted + 1, wanted->state_size) != wanted->state_checksum)
        return damaged;
    return NULL;
}

/* Gives whether there is a manifest. */
static bool take_folder(checkpoint *checkpoint)
{
    const char *path = checkpoint->task->job.checkpoint;
    checkpoint->manifest->made_folder = mkdir(path, 0777) == 0;
    if (checkpoint->manifest->made_folder || errno == EEXIST)
        checkpoint->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (checkpoint->folder < 0 || access(path, W_OK) != 0) {
        checkpoint_cannot(checkpoint, "create");
        return false;
    }
    if (!checkpoint_lock(checkpoint))
        return false;
    const int file = openat(checkpoint->folder, MANIFEST_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        if (errno != ENOENT)
            checkpoint_cannot(checkpoint, "read");
        return false;
    }
    const char *objection = adopt_manifest(checkpoint->manifest, file);
    if (objection)
        checkpoint_refuse(checkpoint, objection);
    close(file);
    return true;
}

whittle_status checkpoint_open(task *task, uint64_t settings, size_t state_size)
{
    if (!task->job.checkpoint)
        return task->error.status;
    checkpoint *checkpoint = calloc(1, sizeof *checkpoint + sizeof(manifest) + state_size);
    if (!checkpoint)
        fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
    if (collective_status(task) != WHITTLE_OK || !checkpoint) {
        free(checkpoint);
        return task->error.status;
    }
    *checkpoint = (struct checkpoint){task,          .folder = -1,
                                      .lock = -1,    .manifest = (manifest *)(checkpoint + 1),
                                      .journal = -1, .index.error = &task->error};
    *checkpoint->manifest = (manifest){MAGIC, .format = FORMAT, .release = WHITTLE_VERSION,
                                       .settings = settings, .state_size = state_size};
    task->checkpoint = checkpoint;
    if (getrandom(&checkpoint->writer, sizeof checkpoint->writer, 0) < 0)
        checkpoint_cannot(checkpoint, "name");
    checkpoint->is_resumed = task->rank == 0 && take_folder(checkpoint);
    if (collective_status(task) != WHITTLE_OK)
        return task->error.status;
    comm_broadcast(task, 0, &checkpoint->is_resumed, sizeof checkpoint->is_resumed);
    comm_broadcast(task, 0, checkpoint->manifest, sizeof(manifest) + state_size);
    return WHITTLE_OK;
}

/* Collective. It is of the mesh as read, so a copied or touched input still fits, and an edited one does not.
 */
static uint64_t fingerprint(distributed_mesh *input)
{
    task *task = input->task;
    uint64_t sum = 0;
    for (size_t i = 0; i < chunk_count(input) && progress_step(task, 1, 1); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        const record_list found =
            store_read(input->meshes, chunk_order(input, i), STORE_KEEP, &task->scratch);
        if (found.count)
            sum += checkpoint_hash(chunk_order(input, i), found.items[0].bytes, found.items[0].size);
        arena_restore(&task->scratch, mark);
    }
    comm_sum(task, &sum, 1);
    for (const attribute *at = input->layout.attributes; at < input->layout.attributes + input->layout.count;
         at++)
        sum = checkpoint_hash(sum + at->kind, at->name, strlen(at->name));
    return sum;
}

/* A folder of the same name on another host's own disk would lose this rank's work without a word. */
static void reach_folder(checkpoint *checkpoint)
{
    task *task = checkpoint->task;
    checkpoint->folder = open(task->job.checkpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (checkpoint->folder < 0 || faccessat(checkpoint->folder, MANIFEST_FILE, R_OK, 0) != 0)
        fail(&task->error, WHITTLE_IO_FAILED,
             "%s: rank %d cannot read the checkpoint: %s; all ranks must share it", task->job.checkpoint,
             task->rank, strerror(errno));
}

whittle_status checkpoint_resume(distributed_mesh *input, void *state)
{
    task *task = input->task;
    checkpoint *checkpoint = task->checkpoint;
    if (!checkpoint)
        return task->error.status;
    manifest *manifest = checkpoint->manifest;
    const uint64_t found = fingerprint(input);
    if (collective_status(task) != WHITTLE_OK)
        return task->error.status;
    if (checkpoint->is_resumed && manifest->input != found)
        checkpoint_refuse(checkpoint, "was made from another input");
    manifest->input = found;
    checkpoint->identity = hash_mix(manifest->settings + hash_mix(found));
    if (task->rank == 0 && !checkpoint->is_resumed)
        write_manifest(checkpoint);
    if (collective_status(task) != WHITTLE_OK)
        return task->error.status;
    if (task->rank != 0)
        reach_folder(checkpoint);
    checkpoint->has_manifest = true;
    checkpoint->step = manifest->steps;
    if (manifest->steps)
        memcpy(state, manifest + 1, manifest->state_size);
    return collective_status(task);
}

whittle_status checkpoint_seal(task *task, const void *state, const saved_step *needed, size_t count)
{
    checkpoint *checkpoint = task->checkpoint;
    if (!checkpoint)
        return task->error.status;
    if (collective_status(task) == WHITTLE_OK && task->rank == 0) {
        checkpoint->manifest->steps = checkpoint->step;
        memcpy(checkpoint->manifest + 1, state, checkpoint->manifest->state_size);
        write_manifest(checkpoint);
        if (!task_failed(task))
            delete_journals(checkpoint, checkpoint->step, needed, count);
    }
    return collective_status(task);
}

uint64_t checkpoint_close(task *task)
{
    checkpoint *checkpoint = task->checkpoint;
    if (!checkpoint)
        return 0;
    /* The manifest goes first: without it, journals that a crash leaves are no damaged checkpoint. */
    if (task->rank == 0 && checkpoint->has_manifest && !task_failed(task)) {
        if (unlinkat(checkpoint->folder, MANIFEST_FILE, 0) == 0)
            delete_journals(checkpoint, UINT64_MAX, NULL, 0);
        else
            task_warn(task, "%s: cannot remove the checkpoint: %s", task->job.checkpoint, strerror(errno));
    }
    checkpoint_unlock(checkpoint);
    if (task->rank == 0 && checkpoint->manifest->made_folder)
        rmdir(task->job.checkpoint); /* only if it is empty */
    if (checkpoint->folder >= 0)
        close(checkpoint->folder);
    const uint64_t restored = checkpoint->restored;
    free(checkpoint->bytes);
    free(checkpoint);
    task->checkpoint = NULL;
    return restored;
}

/* The manifest, which names the run and holds its last seal. Rank 0 alone writes it. */
#include "checkpoint/checkpoint.h"
#include "checkpoint/folder.h"
#include "checkpoint/journal.h"
#include "mesh/hash.h"
#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST_FILE "whittle.checkpoint"
#define MAGIC "whittle resume\n"
enum { FORMAT = 3 };

/* A manifest is written under this name, as a journal of no step, and then renamed. */
static file_name unpublished_file(const checkpoint *checkpoint)
{
    return journal_file(checkpoint, (journal_name){0, checkpoint->writer});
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
    if (!task->job.checkpoint || collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    checkpoint *checkpoint = calloc(1, sizeof *checkpoint + sizeof(manifest) + state_size);
    if (!checkpoint)
        return fail(&task->error, WHITTLE_NO_MEMORY, "out of memory");
    *checkpoint = (struct checkpoint){task, .folder = -1, .lock = -1,
                                      .manifest = (manifest *)(checkpoint + 1), .journal = -1};
    *checkpoint->manifest = (manifest){MAGIC, .format = FORMAT, .release = WHITTLE_VERSION,
                                       .settings = settings, .state_size = state_size};
    task->checkpoint = checkpoint;
    task->journal = &file_journal;
    if (getrandom(&checkpoint->writer, sizeof checkpoint->writer, 0) < 0)
        checkpoint_cannot(checkpoint, "name");
    checkpoint->is_resumed = task->comm.rank == 0 && take_folder(checkpoint);
    comm_broadcast(&task->comm, 0, &checkpoint->is_resumed, sizeof checkpoint->is_resumed);
    comm_broadcast(&task->comm, 0, checkpoint->manifest, sizeof(manifest) + state_size);
    return task->error.status;
}

static void hash_chunk(work_unit *unit, void *input)
{
    const record_list found =
        store_read(((distributed_mesh *)input)->meshes, unit->order, STORE_KEEP, unit->scratch);
    if (found.count)
        unit->totals.sums[0] = checkpoint_hash(unit->order, found.items[0].bytes, found.items[0].size);
}

/* Collective. It is of the mesh as read, so a copied or touched input still fits, and an edited one does not.
 */
static uint64_t fingerprint(distributed_mesh *input)
{
    cluster_map map = {hash_chunk, input, .access = CHUNK_UNREAD};
    map_clusters(input, &map);
    uint64_t sum = map.totals.sums[0];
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
             task->comm.rank, strerror(errno));
}

whittle_status checkpoint_resume(distributed_mesh *input, void *state)
{
    return checkpoint_resume_with(input, 0, state);
}

whittle_status checkpoint_resume_with(distributed_mesh *input, uint64_t rest, void *state)
{
    task *task = input->task;
    checkpoint *checkpoint = task->checkpoint;
    if (!checkpoint)
        return task->error.status;
    manifest *manifest = checkpoint->manifest;
    const uint64_t found = fingerprint(input) + rest;
    if (task_failed(task))
        return task->error.status;
    if (checkpoint->is_resumed && manifest->input != found)
        checkpoint_refuse(checkpoint, "was made from another input");
    manifest->input = found;
    checkpoint->identity = hash_mix(manifest->settings + hash_mix(found));
    if (task->comm.rank == 0 && !checkpoint->is_resumed)
        write_manifest(checkpoint);
    if (collective_status(&task->comm) != WHITTLE_OK)
        return task->error.status;
    if (task->comm.rank != 0)
        reach_folder(checkpoint);
    checkpoint->has_manifest = true;
    checkpoint->step = manifest->steps;
    if (manifest->steps)
        memcpy(state, manifest + 1, manifest->state_size);
    return task->error.status;
}

whittle_status checkpoint_seal(task *task, const void *state, const saved_step *needed, size_t count)
{
    checkpoint *checkpoint = task->checkpoint;
    if (!checkpoint)
        return task->error.status;
    if (collective_status(&task->comm) == WHITTLE_OK && task->comm.rank == 0) {
        checkpoint->manifest->steps = checkpoint->step;
        memcpy(checkpoint->manifest + 1, state, checkpoint->manifest->state_size);
        write_manifest(checkpoint);
        if (!task_failed(task))
            delete_journals(checkpoint, checkpoint->step, needed, count);
    }
    return task->error.status;
}

void checkpoint_close(task *task)
{
    checkpoint *checkpoint = task->checkpoint;
    if (!task->job.checkpoint)
        return;
    /* A cancel tells the user that all is saved, so a failure to save takes its place. */
    const error_info error = comm_recover(&task->comm);
    if (checkpoint)
        task->error = checkpoint->after_cancel;
    if (collective_status(&task->comm) == WHITTLE_OK)
        task->error = error;
    if (!checkpoint)
        return;
    /* The manifest goes first: without it, journals that a crash leaves are no damaged checkpoint. */
    if (task->comm.rank == 0 && checkpoint->has_manifest && !task_failed(task)) {
        if (unlinkat(checkpoint->folder, MANIFEST_FILE, 0) == 0)
            delete_journals(checkpoint, UINT64_MAX, NULL, 0);
        else
            task_warn(task, "%s: cannot remove the checkpoint: %s", task->job.checkpoint, strerror(errno));
    }
    checkpoint_unlock(checkpoint);
    if (task->comm.rank == 0 && checkpoint->manifest->made_folder)
        rmdir(task->job.checkpoint); /* only if it is empty */
    if (checkpoint->folder >= 0)
        close(checkpoint->folder);
    free(checkpoint->bytes);
    free(checkpoint);
}

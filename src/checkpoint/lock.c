/* Keeps two runs out of one checkpoint.
 * The lock is on a file, since one on a folder does not reach an NFS server. */
#include "checkpoint/folder.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE "whittle.lock"

/* A run that ends removes the file, so the lock may be on one that has just lost its name. Opening asks the
 * server, where stat may not. */
static bool has_its_name(int folder, int file)
{
    struct stat held, named;
    const int again = openat(folder, LOCK_FILE, O_RDONLY | O_CLOEXEC);
    if (again < 0)
        return false;
    const bool same = fstat(file, &held) == 0 && fstat(again, &named) == 0 && held.st_ino == named.st_ino;
    close(again);
    return same;
}

bool checkpoint_lock(checkpoint *checkpoint)
{
    task *task = checkpoint->task;
    const int file = openat(checkpoint->folder, LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) {
        checkpoint_cannot(checkpoint, "create");
        return false;
    }
    const int cause = flock(file, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (cause == EWOULDBLOCK || !has_its_name(checkpoint->folder, file)) {
        fail(&task->error, WHITTLE_IO_FAILED,
             "%s: another run is using this checkpoint; if its host has failed, remove " LOCK_FILE " there",
             task->job.checkpoint);
        close(file);
        return false;
    }
    if (cause)
        task_warn(task, "%s: cannot lock the checkpoint (%s), so a second run would not be noticed",
                  task->job.checkpoint, strerror(cause));
    checkpoint->lock = file;
    return true;
}

void checkpoint_unlock(checkpoint *checkpoint)
{
    if (checkpoint->lock < 0)
        return;
    unlinkat(checkpoint->folder, LOCK_FILE, 0);
    close(checkpoint->lock);
}

/* Linux's NFS client widens a write to the whole cached page, so hosts that write neighbouring ranges zero
 * each other's bytes. It does not while the host holds a lock on part of the file, or writes with O_DSYNC. */
#include "io/shared_file.h"
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Far past the end, since on SMB a lock also bars writing to its range. */
static const struct flock ONE_BYTE = {.l_type = F_RDLCK, .l_start = (off_t)1 << 62, .l_len = 1};

int shared_file_open(const char *path, int flags)
{
    const int file = open(path, flags | O_RDWR | O_CLOEXEC, 0666);
    struct statfs system;
    /* This kind of lock lasts when HDF5 closes its own descriptor of the file. */
    if (file < 0 || fcntl(file, F_OFD_SETLK, &ONE_BYTE) == 0 ||
        (fstatfs(file, &system) == 0 && system.f_type != NFS_SUPER_MAGIC))
        return file;
    /* Many NFS servers run no lock service. Waiting for each write is slower, and as safe. */
    close(file);
    return open(path, O_RDWR | O_DSYNC | O_CLOEXEC);
}

void shared_file_forget(int file)
{
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
}

#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool read_range(int file, void *to, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t step = pread(file, (char *)to + done, size - done, (off_t)(offset + done));
        if (step == 0)
            errno = ENODATA;
        if (step > 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool write_range(int file, const void *from, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t step = pwrite(file, (const char *)from + done, size - done, (off_t)(offset + done));
        if (step >= 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void expect_range(int file, size_t size, uint64_t offset)
{
    enum { STEP = 512 << 10 }; /* Linux ignores what is past the size of the device's largest request */
    for (size_t done = 0; done < size; done += STEP)
        posix_fadvise(file, (off_t)(offset + done), (off_t)(size - done < STEP ? size - done : STEP),
                      POSIX_FADV_WILLNEED);
}

#include "io/span.h"
#include "team/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <nettle/base64.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool span_of_file(span *span, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    *span = (struct span){.path = path, .file = -1, .size = (uint64_t)status.st_size};
    return S_ISREG(status.st_mode);
}

bool span_of_base64(span *span, const char *path, const char *text, size_t length)
{
    if (length % 4)
        return false;
    const size_t padding = length ? (size_t)(text[length - 1] == '=') + (text[length - 2] == '=') : 0;
    *span = (struct span){.path = path, .file = -1, .base64 = text, .size = length / 4 * 3 - padding};
    return true;
}

bool span_part(span *part, const span *whole, uint64_t offset, uint64_t size)
{
    if (offset > whole->size || size > whole->size - offset)
        return false;
    *part = (span){whole->path, whole->file, whole->base64, whole->offset + offset, size};
    return true;
}

static bool decode_range(const char *text, uint64_t offset, size_t size, char *to)
{
    enum { STEP = 3072 };
    uint8_t bytes[STEP + 8];
    for (size_t done = 0; done < size;) {
        const size_t skipped = (offset + done) % 3, wanted = size - done < STEP ? size - done : STEP;
        size_t decoded = 0;
        struct base64_decode_ctx decoder;
        base64_decode_init(&decoder);
        if (!base64_decode_update(&decoder, &decoded, bytes, (skipped + wanted + 2) / 3 * 4,
                                  text + (offset + done) / 3 * 4) ||
            decoded < skipped + wanted)
            return false;
        memcpy(to + done, bytes + skipped, wanted);
        done += wanted;
    }
    return true;
}

bool span_read(const span *span, uint64_t offset, size_t size, void *to, fault *fault)
{
    const input named = {.path = span->path, .fault = fault};
    if (offset > span->size || size > span->size - offset)
        return input_fail(&named, "some data is shorter than the file says");
    if (span->base64)
        return decode_range(span->base64, span->offset + offset, size, to) ||
               input_fail(&named, "a data URI is not valid base64");
    const int file = span->file >= 0 ? span->file : open(span->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool done = (file >= 0 && read_range(file, to, size, span->offset + offset)) ||
                      input_fail(&named, "cannot read: %s", strerror(errno));
    if (span->file < 0 && file >= 0)
        close(file);
    return done;
}

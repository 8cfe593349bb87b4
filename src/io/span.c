#include "io/span.h"
#include "store/file_range.h"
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

bool span_of_base64(span *bytes, const span *text)
{
    char end[2] = "";
    error_info ignored = {0};
    if (text->size % 4 ||
        (text->size && !span_read(text, text->size - sizeof end, sizeof end, end, &ignored)))
        return false;
    const uint64_t size = text->size / 4 * 3 - (end[0] == '=') - (end[1] == '=');
    *bytes = (span){text->path, text->file, text->memory, true, text->offset, 0, size};
    return true;
}

bool span_part(span *part, const span *whole, uint64_t offset, uint64_t size)
{
    if (offset > whole->size || size > whole->size - offset)
        return false;
    *part = *whole;
    part->offset += offset;
    part->size = size;
    return true;
}

static bool read_stored(const span *span, uint64_t offset, size_t size, void *to, const input *named)
{
    if (span->memory)
        return memcpy(to, span->memory + offset, size) != NULL;
    const int file = span->file >= 0 ? span->file : open(span->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool done = (file >= 0 && read_range(file, to, size, offset)) ||
                      input_fail(named, "cannot read: %s", strerror(errno));
    if (span->file < 0 && file >= 0)
        close(file);
    return done;
}

static bool read_decoded(const span *span, uint64_t offset, size_t size, char *to, const input *named)
{
    enum { STEP = 12288 };
    char text[STEP / 3 * 4 + 4];
    uint8_t bytes[STEP + 8];
    for (size_t done = 0; done < size; done += STEP) {
        const size_t skipped = offset % 3, wanted = size - done < STEP ? size - done : STEP;
        const size_t length = (skipped + wanted + 2) / 3 * 4;
        size_t decoded = 0;
        struct base64_decode_ctx decoder;
        base64_decode_init(&decoder);
        if (!read_stored(span, span->text_offset + (offset + done) / 3 * 4, length, text, named) ||
            !base64_decode_update(&decoder, &decoded, bytes, length, text) || decoded < skipped + wanted)
            return input_fail(named, "some data is not valid base64");
        memcpy(to + done, bytes + skipped, wanted);
    }
    return true;
}

bool span_read(const span *span, uint64_t offset, size_t size, void *to, error_info *error)
{
    const input named = {.path = span->path, .error = error};
    if (offset > span->size || size > span->size - offset)
        return input_fail(&named, "some data is shorter than the file says");
    return span->base64 ? read_decoded(span, span->offset + offset, size, to, &named)
                        : read_stored(span, span->offset + offset, size, to, &named);
}

/* A range of bytes that a mesh file points to: in that file, in another, or in base64 text. */
#pragma once
#include "io/input.h"

/* All is borrowed. A span without `base64` and with `file` below 0 opens `path` for each read, since a
 * scene may name more files than a process can hold open. */
typedef struct span {
    const char *path; /* also for messages */
    int file;
    const char *base64;
    uint64_t offset, size; /* of decoded bytes, for base64 */
} span;

static inline span span_of_input(const input *input)
{
    return (span){.path = input->path, .file = input->file, .size = input->size};
}

/* False, with errno set, unless `path` is a regular file. */
bool span_of_file(span *span, const char *path);
/* False if the length cannot be that of padded base64. The text itself is checked as it is read. */
bool span_of_base64(span *span, const char *path, const char *text, size_t length);
/* False if the part does not lie within the whole. */
bool span_part(span *part, const span *whole, uint64_t offset, uint64_t size);

bool span_read(const span *span, uint64_t offset, size_t size, void *to, fault *fault);

/* A range of bytes that a mesh file points to: in that file, in another, or in base64 text. */
#pragma once
#include "io/input.h"

/* All is borrowed. A span that is not in memory and has `file` below 0 opens `path` for each read, since a
 * scene may name more files than a process can hold open. */
typedef struct span {
    const char *path; /* also for messages */
    int file;
    const char *memory;
    bool base64;
    uint64_t text_offset;  /* where base64 text begins */
    uint64_t offset, size; /* for base64, of the decoded bytes */
} span;

static inline span span_of_input(const input *input)
{
    return (span){.path = input->path, .file = input->file, .size = input->size};
}

static inline span span_of_memory(const char *path, const char *memory, size_t size)
{
    return (span){.path = path, .file = -1, .memory = memory, .size = size};
}

/* False, with errno set, unless `path` is a regular file. */
bool span_of_file(span *span, const char *path);
/* False if the length cannot be that of padded base64. The text itself is checked as it is read. */
bool span_of_base64(span *bytes, const span *text);
/* False if the part does not lie within the whole. */
bool span_part(span *part, const span *whole, uint64_t offset, uint64_t size);

bool span_read(const span *span, uint64_t offset, size_t size, void *to, error_info *error);

/* An input file, read by byte range. A gzip file reads as the bytes that it holds. */
#pragma once
#include "store/progress.h"

/* A gzip file may hold GZIP_ALLOWANCE bytes and GZIP_MAX_RATIO times its own size. */
#define GZIP_ALLOWANCE ((uint64_t)64 << 20)
enum { GZIP_MAX_RATIO = 200 };

typedef struct input {
    const char *path;  /* borrowed; as the user named it */
    error_info *error; /* borrowed */
    int file;          /* a regular file that may be mapped; for gzip, a scratch file with no name */
    uint64_t size;     /* never 0 */
    bool inflated;
} input;

/* Collective. Refuses what is missing, empty or no regular file. Gzip is told by its first
 * bytes, and is inflated once for each host, into the scratch folder. Close it after a failure too. */
whittle_status input_open(task *task, const char *path, input *input);
/* The same for one rank alone; false on failure, which is recorded in the task's error. */
bool input_open_alone(task *task, const char *path, input *input);
/* Accepts an input that is all zeroes or closed already. */
void input_close(input *input);

/* The work of reading a file, in bytes: its size, and some more for opening it. Never 0. */
uint64_t input_cost(const char *path);

/* False on failure, which a range past the end is too. */
bool input_read(const input *input, void *to, size_t size, uint64_t offset);

/* Records "PATH: message" as bad input, and returns false. */
bool input_fail(const input *input, const char *format, ...) __attribute__((format(printf, 2, 3)));

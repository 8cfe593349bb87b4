#include "io/input.h"
#include "io/watch.h"
#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { INFLATE_STEP = 256 << 10, BULK_READ_SIZE = 128 << 10, STEPS_AHEAD = 16 };

bool input_fail(const input *input, const char *format, ...)
{
    char cause[WHITTLE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail(input->error, WHITTLE_BAD_INPUT, "%s: %s", input->path, cause);
    return false;
}

bool input_read(const input *input, void *to, size_t size, uint64_t offset)
{
    if (offset > input->size || size > input->size - offset)
        return input_fail(input, "the file is truncated: it ends after %" PRIu64 " bytes", input->size);
    if (size >= BULK_READ_SIZE) /* readers go forward in such steps */
        expect_range(input->file, 2 * size, offset + STEPS_AHEAD * size);
    return read_range(input->file, to, size, offset) || input_fail(input, "cannot read: %s", strerror(errno));
}

uint64_t input_cost(const char *path)
{
    enum { OPENING_BYTES = 4096 };
    struct stat status;
    return OPENING_BYTES + (stat(path, &status) == 0 ? (uint64_t)status.st_size : 0);
}

void input_close(input *input)
{
    if (input->path && input->file >= 0)
        close(input->file);
    input->file = -1;
}

static bool measure(input *input)
{
    struct stat status;
    if (input->file < 0 || fstat(input->file, &status) != 0)
        return input_fail(input, "cannot open: %s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return input_fail(input, S_ISDIR(status.st_mode) ? "is a folder" : "is not a regular file");
    input->size = (uint64_t)status.st_size;
    return input->size > 0 || input_fail(input, "the file is empty");
}

/* Opens the file as it lies on the disk, and notes whether it needs inflating. */
static bool open_stored(task *task, const char *path, input *input)
{
    watch_file(task, path, WATCH_READING);
    /* Without O_NONBLOCK, a named pipe would hang here before it could be refused. */
    *input = (struct input){path, &task->error, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), 0, false};
    char magic[3] = {0};
    if (!measure(input) || (input->size >= sizeof magic && !input_read(input, magic, sizeof magic, 0)))
        return false;
    input->inflated = memcmp(magic, "\x1f\x8b\x08", sizeof magic) == 0;
    return true;
}

static bool scratch_failed(task *task, const input *input)
{
    fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot inflate it into the scratch folder %s: %s", input->path,
         task->pool.spill.folder, strerror(errno));
    return false;
}

/* Creates `*copy` unless it is open. */
static bool copy_stream(task *task, const input *input, gzFile stream, char *buffer, int *copy)
{
    const uint64_t limit = GZIP_ALLOWANCE + GZIP_MAX_RATIO * input->size;
    uint64_t size = 0;
    int error = Z_OK;
    for (int step = 1; step > 0 && error == Z_OK; size += (uint64_t)step) {
        step = gzread(stream, buffer, INFLATE_STEP);
        /* To gzread a truncated stream looks like a clean end, and zlib 1.3.2 soon forgets the error. */
        gzerror(stream, &error);
        if (step < 0)
            break;
        if (size + (uint64_t)step > limit)
            return input_fail(input, "the gzip data inflates past the limit of %d times its size",
                              GZIP_MAX_RATIO);
        if (*copy < 0) /* creating a file on disk would take longer than reading a small tile */
            *copy = step < INFLATE_STEP ? memfd_create("inflated", MFD_CLOEXEC)
                                        : spill_create_nameless(task->pool.spill.folder);
        if (*copy < 0 || !write_range(*copy, buffer, (size_t)step, size))
            return scratch_failed(task, input);
        if (!progress_step(task, PROGRESS_UNCHANGED, 1))
            return false;
    }
    return error == Z_OK ||
           input_fail(input, "the gzip data is %s", error == Z_BUF_ERROR ? "truncated" : "damaged");
}

static void inflate_into(task *task, input *input, int *copy)
{
    const arena_mark mark = arena_save(&task->scratch);
    char *buffer = ARENA_NEW(&task->scratch, char, INFLATE_STEP);
    gzFile stream = buffer ? gzdopen(input->file, "rb") : NULL;
    if (stream) {
        input->file = -1; /* the stream closes it */
        gzbuffer(stream, INFLATE_STEP / 8);
        copy_stream(task, input, stream, buffer, copy);
        gzclose(stream);
    } else {
        fail(&task->error, WHITTLE_NO_MEMORY, "%s: out of memory for inflating", input->path);
    }
    arena_restore(&task->scratch, mark);
}

static bool switch_to_copy(task *task, input *input, int copy)
{
    input_close(input);
    input->file = copy;
    return !task_failed(task) && measure(input);
}

bool input_open_alone(task *task, const char *path, input *input)
{
    if (!open_stored(task, path, input) || !input->inflated)
        return !task_failed(task);
    int copy = -1;
    inflate_into(task, input, &copy);
    return switch_to_copy(task, input, copy);
}

typedef struct host_copy {
    int host;
    char name[PATH_MAX];
} host_copy;

/* Collective. The ranks of a host share one copy, which loses its name as soon as all have it open. */
static void inflate_for_host(task *task, input *input)
{
    const arena_mark mark = arena_save(&task->scratch);
    host_copy own = {task->comm.host, ""};
    const bool is_first = task->comm.rank == own.host;
    int copy = is_first ? spill_create(task->pool.spill.folder, own.name) : -1;
    if (is_first && copy < 0)
        scratch_failed(task, input);
    size_t hosts = 0;
    const host_copy *copies = comm_gather(&task->comm, &own, is_first, sizeof own, &task->scratch, &hosts);
    for (size_t i = 0; !is_first && i < hosts; i++)
        if (copies[i].host == own.host && (copy = open(copies[i].name, O_RDONLY | O_CLOEXEC)) < 0)
            scratch_failed(task, input);
    arena_restore(&task->scratch, mark);
    collective_status(&task->comm);
    if (is_first && copy >= 0) {
        unlink(own.name);
        if (!task_failed(task))
            inflate_into(task, input, &copy);
    }
    collective_status(&task->comm);
    switch_to_copy(task, input, copy);
}

whittle_status input_open(task *task, const char *path, input *input)
{
    if (task->comm.size == 1) {
        input_open_alone(task, path, input);
        return task->error.status;
    }
    open_stored(task, path, input);
    /* Ranks that saw different files would go on to call different collectives. */
    const uint64_t own = 2 * input->size + input->inflated;
    if (own != comm_max_of(&task->comm, own))
        input_fail(input, "the ranks do not all see the same file");
    if (!task_failed(task) && input->inflated)
        inflate_for_host(task, input);
    return task->error.status;
}

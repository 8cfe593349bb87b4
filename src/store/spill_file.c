#include "store/spill_file.h"
#include "mesh/pages.h"
#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool scratch_failed(const spill_file *scratch, const char *action)
{
    fail(scratch->error, WHITTLE_IO_FAILED,
         "%s: cannot %s a scratch file: %s; name another folder with --scratch, or allow more --memory",
         scratch->folder, action, strerror(errno));
    return false;
}

int spill_create(const char *folder, char name[PATH_MAX])
{
    snprintf(name, PATH_MAX, "%s/whittle-XXXXXX", folder);
    return mkostemp(name, O_CLOEXEC);
}

/* The file has no name from the start, so that nothing is left behind however the process ends. */
static bool create_file(spill_file *scratch)
{
    char path[PATH_MAX];
    scratch->file = spill_create(scratch->folder, path);
    if (scratch->file < 0)
        return scratch_failed(scratch, "create");
    unlink(path);
    return true;
}

void spill_close(spill_file *scratch)
{
    if (scratch->file >= 0)
        close(scratch->file);
    free(scratch->free_places);
}

bool spill_take(spill_file *scratch, size_t size, uint64_t *place)
{
    if (size == HUGE_PAGE_SIZE && scratch->free_count) {
        *place = scratch->free_places[--scratch->free_count];
        return true;
    }
    if (scratch->file < 0 && !create_file(scratch))
        return false;
    /* The list has room for every slot, so that giving one back cannot fail. */
    uint64_t *grown = realloc(scratch->free_places, (scratch->size + size) / HUGE_PAGE_SIZE * sizeof *grown);
    if (!grown)
        return scratch_failed(scratch, "grow");
    scratch->free_places = grown;
    *place = scratch->size;
    scratch->size += size;
    return true;
}

void spill_give_back(spill_file *scratch, size_t size, uint64_t place)
{
    for (size_t done = 0; done < size; done += HUGE_PAGE_SIZE)
        scratch->free_places[scratch->free_count++] = place + done;
}

bool spill_write(spill_file *scratch, const void *bytes, size_t size, uint64_t place)
{
    scratch->written_bytes += size;
    return write_range(scratch->file, bytes, size, place) || scratch_failed(scratch, "write");
}

bool spill_read(const spill_file *scratch, void *bytes, size_t size, uint64_t place)
{
    return read_range(scratch->file, bytes, size, place) || scratch_failed(scratch, "read");
}

#include "store/spill_file.h"
#include "mesh/grow.h"
#include "mesh/pages.h"
#include "store/file_range.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool spill_failed(const spill_file *spill, const char *action)
{
    fail(spill->error, WHITTLE_IO_FAILED,
         "%s: cannot %s a scratch file: %s; name another folder with --scratch, or allow more --memory",
         spill->folder, action, strerror(errno));
    return false;
}

int spill_create(const char *folder, char name[PATH_MAX])
{
    snprintf(name, PATH_MAX, "%s/whittle-XXXXXX", folder);
    return mkostemp(name, O_CLOEXEC);
}

int spill_create_nameless(const char *folder)
{
    char name[PATH_MAX];
    const int file = spill_create(folder, name);
    if (file >= 0)
        unlink(name);
    return file;
}

void spill_close(spill_file *spill)
{
    if (spill->file >= 0)
        close(spill->file);
    free(spill->free_places);
}

bool spill_take(spill_file *spill, size_t size, uint64_t *place)
{
    if (size == HUGE_PAGE_SIZE && spill->free_count) {
        *place = spill->free_places[--spill->free_count];
        return true;
    }
    if (spill->file < 0 && (spill->file = spill_create_nameless(spill->folder)) < 0)
        return spill_failed(spill, "create");
    /* The list has room for every slot, so that giving one back cannot fail. */
    if (!GROW(spill->free_places, spill->capacity, (spill->size + size) / HUGE_PAGE_SIZE, spill->error))
        return false;
    *place = spill->size;
    spill->size += size;
    return true;
}

void spill_give_back(spill_file *spill, size_t size, uint64_t place)
{
    for (size_t done = 0; done < size; done += HUGE_PAGE_SIZE)
        spill->free_places[spill->free_count++] = place + done;
}

bool spill_write(spill_file *spill, const void *bytes, size_t size, uint64_t place)
{
    spill->written_bytes += size;
    return write_range(spill->file, bytes, size, place) || spill_failed(spill, "write");
}

bool spill_read(const spill_file *spill, void *bytes, size_t size, uint64_t place)
{
    return read_range(spill->file, bytes, size, place) || spill_failed(spill, "read");
}

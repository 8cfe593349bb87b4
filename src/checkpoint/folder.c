#include "checkpoint/folder.h"
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t checkpoint_hash(uint64_t seed, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

void checkpoint_cannot(checkpoint *checkpoint, const char *action)
{
    task *task = checkpoint->task;
    fail(task->error.status == WHITTLE_CANCELLED ? &checkpoint->after_cancel : &task->error,
         WHITTLE_IO_FAILED, "%s: cannot %s the checkpoint: %s", task->job.checkpoint, action,
         strerror(errno));
}

void checkpoint_refuse(const checkpoint *checkpoint, const char *reason)
{
    fail(&checkpoint->task->error, WHITTLE_BAD_INPUT,
         "%s: the checkpoint %s; to start afresh, remove it or name another folder",
         checkpoint->task->job.checkpoint, reason);
}

file_name journal_file(const checkpoint *checkpoint, journal_name journal)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "whittle-%016" PRIx64 "-%" PRIu64 "-%016" PRIx64 ".journal",
             checkpoint->identity, journal.step, journal.writer);
    return name;
}

/* Finds the next file whose name is exactly one that this run would give. */
static bool next_journal(const checkpoint *checkpoint, DIR *listing, journal_name *journal)
{
    const size_t prefix = strlen("whittle-0123456789abcdef-");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strlen(entry->d_name) <= prefix)
            continue;
        char *end;
        journal->step = strtoull(entry->d_name + prefix, &end, 10);
        journal->writer = *end ? strtoull(end + 1, NULL, 16) : 0;
        if (strcmp(entry->d_name, journal_file(checkpoint, *journal).text) == 0)
            return true;
    }
    return false;
}

journal_name *list_journals(checkpoint *checkpoint, uint64_t step, arena *arena, size_t *count)
{
    task *task = checkpoint->task;
    DIR *listing = task->comm.rank == 0 ? opendir(task->job.checkpoint) : NULL;
    if (task->comm.rank == 0 && !listing)
        checkpoint_cannot(checkpoint, "list");
    size_t room = 0, found = 0;
    for (journal_name journal; next_journal(checkpoint, listing, &journal);)
        room += journal.step == step;
    journal_name *journals = ARENA_NEW(arena, journal_name, room);
    if (listing) {
        rewinddir(listing);
        while (journals && found < room && next_journal(checkpoint, listing, &journals[found]))
            found += journals[found].step == step;
        closedir(listing);
    }
    return comm_gather(&task->comm, journals, found, sizeof *journals, arena, count);
}

void delete_journals(const checkpoint *checkpoint, uint64_t last_step, const saved_step *needed, size_t count)
{
    DIR *listing = opendir(checkpoint->task->job.checkpoint);
    for (journal_name journal; next_journal(checkpoint, listing, &journal);) {
        bool stays = journal.step > last_step;
        for (size_t i = 0; i < count; i++)
            stays |= journal.step && journal.step == needed[i].number;
        if (!stays)
            unlinkat(checkpoint->folder, journal_file(checkpoint, journal).text, 0);
    }
    if (listing)
        closedir(listing);
}

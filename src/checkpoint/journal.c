#include "checkpoint/journal.h"
#include "checkpoint/folder.h"
#include "mesh/grow.h"
#include "mesh/hash.h"
#include "mesh/pages.h"
#include "store/file_range.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The orders of a unit's records: the rank that has it now, and then each saved_unit. */
enum { FROM_OWNER, FROM_JOURNAL };

typedef struct saved_unit {
    unit_header header;
    journal_name journal;
    uint64_t offset; /* of its parts */
} saved_unit;

typedef struct part_header {
    uint64_t kind, size;
} part_header;

static size_t stored_size(size_t size)
{
    return sizeof(part_header) + round_up(size, 8);
}

static uint64_t header_checksum(const checkpoint *checkpoint, uint64_t step, const unit_header *header)
{
    return checkpoint_hash(checkpoint->identity + step, header, offsetof(unit_header, checksum));
}

/* Makes `bytes` longer, and gives the new part; NULL on failure. */
static void *extend(checkpoint *checkpoint, size_t size)
{
    if (!GROW(checkpoint->bytes, checkpoint->capacity, checkpoint->size + size, &checkpoint->task->error))
        return NULL;
    checkpoint->size += size;
    return checkpoint->bytes + checkpoint->size - size;
}

static int open_journal(checkpoint *checkpoint, journal_name journal)
{
    const int file = openat(checkpoint->folder, journal_file(checkpoint, journal).text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        checkpoint_cannot(checkpoint, "read");
    return file;
}

/* The rank that collects all that earlier attempts saved of a unit. */
static int collector_of(const task *task, uint64_t unit)
{
    return (int)(hash_mix(unit) % (uint64_t)task->comm.size);
}

/* A last unit that is cut short is what a killed rank leaves, and is no damage. */
static void scan_journal(checkpoint *checkpoint, journal_name journal)
{
    const int file = open_journal(checkpoint, journal);
    if (file < 0)
        return;
    const off_t size = lseek(file, 0, SEEK_END);
    saved_unit unit = {.journal = journal};
    for (uint64_t at = 0; read_range(file, &unit.header, sizeof unit.header, at);) {
        if (header_checksum(checkpoint, journal.step, &unit.header) != unit.header.checksum) {
            checkpoint->damaged++;
            break;
        }
        unit.offset = at + sizeof unit.header;
        at = unit.offset + unit.header.size;
        if (at <= (uint64_t)size)
            store_put_copy(checkpoint->saved, collector_of(checkpoint->task, unit.header.unit),
                           unit.header.unit, FROM_JOURNAL, &unit, sizeof unit);
    }
    close(file);
}

/* Collective. Sends each saved unit of the step to its collector, with what `saved` already holds. */
static void collect_step(checkpoint *checkpoint, uint64_t step)
{
    task *task = checkpoint->task;
    const arena_mark mark = arena_save(&task->scratch);
    size_t count = 0;
    const journal_name *journals = list_journals(checkpoint, step, &task->scratch, &count);
    const share own = comm_share(&task->comm, count);
    for (uint64_t i = own.begin; i < own.end; i++)
        scan_journal(checkpoint, journals[i]);
    arena_restore(&task->scratch, mark);
    store_exchange(task, checkpoint->saved);
}

/* Collective. Passes the saved units on from their collectors to the ranks that have asked for them. */
static void forward_to_owners(checkpoint *checkpoint)
{
    task *task = checkpoint->task;
    store *collected = checkpoint->saved;
    checkpoint->saved = store_create(task);
    for (size_t i = 0; i < store_bin_count(collected); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        const uint64_t unit = store_bin(collected, i);
        const record_list found = store_read(collected, unit, STORE_CONSUME, &task->scratch);
        for (size_t k = 1; k < found.count && found.items[0].order == FROM_OWNER; k++)
            store_put_copy(checkpoint->saved, *(const int *)found.items[0].bytes, unit, FROM_JOURNAL,
                           found.items[k].bytes, sizeof(saved_unit));
        arena_restore(&task->scratch, mark);
    }
    store_destroy(collected);
    store_exchange(task, checkpoint->saved);
}

/* Collective. Gives the digest of the units that all ranks have met, and says how many were damaged. */
static uint64_t drop_saved(checkpoint *checkpoint, uint64_t *damaged)
{
    uint64_t sums[] = {checkpoint->digest, checkpoint->damaged};
    comm_sum(&checkpoint->task->comm, sums, 2);
    store_destroy(checkpoint->saved);
    checkpoint->saved = NULL;
    checkpoint->digest = checkpoint->damaged = 0;
    *damaged = sums[1];
    return sums[0];
}

static record_list list_parts(char *bytes, size_t size, arena *arena)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += stored_size(((part_header *)(bytes + at))->size))
        count++;
    record *items = ARENA_NEW(arena, record, count);
    for (size_t i = 0; items && i < count; i++) {
        part_header *part = (part_header *)bytes;
        items[i] = (record){part->kind, part->size, part + 1};
        bytes += stored_size(part->size);
    }
    return (record_list){items, items ? count : 0};
}

/* No parts if the unit is damaged. */
static record_list read_unit(checkpoint *checkpoint, const saved_unit *unit, arena *arena)
{
    const size_t size = unit->header.size;
    char *bytes = arena_take(arena, size, 1);
    const int file = bytes ? open_journal(checkpoint, unit->journal) : -1;
    if (file < 0)
        return (record_list){0};
    const bool whole = read_range(file, bytes, size, unit->offset) &&
                       checkpoint_hash(0, bytes, size) == unit->header.parts_checksum;
    close(file);
    checkpoint->damaged += !whole;
    checkpoint->task->restored_units += whole;
    checkpoint->digest += whole ? unit->header.checksum : 0;
    return whole ? list_parts(bytes, size, arena) : (record_list){0};
}

/* Several attempts may have saved the unit. Any input will do if that is NULL. */
static record_list find_unit(checkpoint *checkpoint, uint64_t unit, const uint64_t *input, arena *arena)
{
    const record_list found = store_read(checkpoint->saved, unit, STORE_KEEP, arena);
    record_list parts = {0};
    for (size_t i = 0; i < found.count && !parts.count; i++) {
        const saved_unit *saved = found.items[i].bytes;
        if (!input || saved->header.input == *input)
            parts = read_unit(checkpoint, saved, arena);
    }
    return parts;
}

static bool begin_step(task *task, const uint64_t *units, size_t count)
{
    checkpoint *checkpoint = task->checkpoint;
    checkpoint->step++;
    if (!checkpoint->is_resumed)
        return false;
    checkpoint->saved = store_create(task);
    for (size_t i = 0; i < count; i++)
        store_put_copy(checkpoint->saved, collector_of(task, units[i]), units[i], FROM_OWNER,
                       &task->comm.rank, sizeof task->comm.rank);
    collect_step(checkpoint, checkpoint->step);
    forward_to_owners(checkpoint);
    return comm_max_of(&task->comm, store_bin_count(checkpoint->saved)) > 0;
}

static saved_step end_step(task *task)
{
    checkpoint *checkpoint = task->checkpoint;
    if (checkpoint->journal >= 0) {
        const bool flushed = fdatasync(checkpoint->journal) == 0;
        if (close(checkpoint->journal) != 0 || !flushed)
            checkpoint_cannot(checkpoint, "write");
        fsync(checkpoint->folder);
    }
    checkpoint->journal = -1;
    checkpoint->journal_size = 0;
    uint64_t damaged;
    const uint64_t digest = drop_saved(checkpoint, &damaged);
    if (damaged)
        task_warn(task, "%s: part of the checkpoint was damaged, and that work was done again",
                  task->job.checkpoint);
    return (saved_step){checkpoint->step, digest};
}

static record_list recall(task *task, uint64_t unit, const mesh *input)
{
    checkpoint *checkpoint = task->checkpoint;
    /* Another build of METIS may cut other clusters, and old results would not fit among the new. */
    const uint64_t hash =
        checkpoint_hash(input->face_count, input->vertices, input->vertex_count * sizeof(vertex));
    checkpoint->unit = (unit_header){.unit = unit, .input = hash};
    checkpoint->size = 0;
    extend(checkpoint, sizeof(unit_header));
    return find_unit(checkpoint, unit, &hash, &task->scratch);
}

static void *put(task *task, uint64_t kind, size_t size)
{
    char *room = !task_failed(task) ? extend(task->checkpoint, stored_size(size)) : NULL;
    if (!room)
        return NULL;
    memset(room + stored_size(size) - 8, 0, 8);
    *(part_header *)room = (part_header){kind, size};
    return room + sizeof(part_header);
}

static void commit(task *task)
{
    checkpoint *checkpoint = task->checkpoint;
    if (task_failed(task))
        return;
    unit_header *header = memcpy(checkpoint->bytes, &checkpoint->unit, sizeof *header);
    header->size = checkpoint->size - sizeof *header;
    header->parts_checksum = checkpoint_hash(0, header + 1, header->size);
    header->checksum = header_checksum(checkpoint, checkpoint->step, header);
    if (checkpoint->journal < 0)
        checkpoint->journal =
            openat(checkpoint->folder,
                   journal_file(checkpoint, (journal_name){checkpoint->step, checkpoint->writer}).text,
                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (checkpoint->journal < 0 ||
        !write_range(checkpoint->journal, header, checkpoint->size, checkpoint->journal_size))
        checkpoint_cannot(checkpoint, "write");
    checkpoint->journal_size += checkpoint->size;
    checkpoint->digest += header->checksum;
}

static void replay(task *task, saved_step step, unit_taker *take, void *context)
{
    checkpoint *checkpoint = task->checkpoint;
    checkpoint->saved = store_create(task);
    collect_step(checkpoint, step.number);
    for (size_t i = 0; i < store_bin_count(checkpoint->saved) && progress_step(task, 1, 1); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        const uint64_t unit = store_bin(checkpoint->saved, i);
        const record_list parts = find_unit(checkpoint, unit, NULL, &task->scratch);
        if (parts.count)
            take(context, unit, parts);
        arena_restore(&task->scratch, mark);
    }
    uint64_t damaged;
    const uint64_t digest = drop_saved(checkpoint, &damaged);
    if (!task_failed(task) && digest != step.digest)
        checkpoint_refuse(checkpoint, damaged ? "is damaged: a journal fails its checksum"
                                              : "is damaged: a journal is missing or cut short");
}

const journal file_journal = {begin_step, recall, put, commit, end_step, replay};

#include "store/driver.h"
#include "mesh/packed.h"
#include "store/balance.h"
#include <math.h>
#include <string.h>

/* The parts of a saved unit. A record starts with its bin and its order. */
enum { SAVED_MESH, SAVED_PAYLOAD, SAVED_TOTALS, SAVED_RECORD };
enum { SUM_COUNT = sizeof(((unit_totals *)0)->sums) / sizeof(uint64_t) };

typedef struct driver {
    task *task;
    cluster_map *map;
    distributed_mesh next;
} driver;

void unit_put(work_unit *unit, uint64_t bin, uint64_t order, const void *bytes, size_t size)
{
    task *task = unit->task;
    store_put_copy(unit->map->records, task->comm.rank, bin, order, bytes, size);
    keyed *saved = unit->map->is_saved && task->journal
                       ? task->journal->put(task, SAVED_RECORD, sizeof *saved + size)
                       : NULL;
    if (saved) {
        *saved = (keyed){bin, order};
        memcpy(saved + 1, bytes, size);
    }
}

static void save_part(task *task, uint64_t kind, const void *bytes, size_t size)
{
    void *room = size ? task->journal->put(task, kind, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
}

static void save_unit(const work_unit *unit)
{
    task *task = unit->task;
    const submesh whole = whole_mesh(&unit->mesh);
    void *room = task_failed(task) ? NULL : task->journal->put(task, SAVED_MESH, packed_size(&whole));
    if (room)
        mesh_pack(&whole, room);
    save_part(task, SAVED_PAYLOAD, unit->payload.bytes, unit->payload.size);
    save_part(task, SAVED_TOTALS, &unit->totals, sizeof unit->totals);
    task->journal->commit(task);
}

static void keep_unit(driver *driver, const work_unit *unit)
{
    unit_totals *totals = &driver->map->totals;
    for (int i = 0; i < SUM_COUNT; i++)
        totals->sums[i] += unit->totals.sums[i];
    totals->largest = fmax(totals->largest, unit->totals.largest);
    if (driver->map->result && !task_failed(driver->task) &&
        chunk_add(&driver->next, unit->order, &unit->mesh) && unit->payload.size)
        store_put_copy(driver->next.payloads, driver->task->comm.rank, unit->order, 0, unit->payload.bytes,
                       unit->payload.size);
}

static void restore_unit(void *context, uint64_t order, record_list parts)
{
    driver *driver = context;
    task *task = driver->task;
    work_unit unit = {.order = order};
    for (const record *part = parts.items; part < parts.items + parts.count; part++) {
        const keyed *address = part->bytes;
        if (part->order == SAVED_MESH && driver->map->result)
            mesh_unpack(&unit.mesh, &driver->next.layout, part->bytes, &task->scratch);
        else if (part->order == SAVED_PAYLOAD)
            unit.payload = *part;
        else if (part->order == SAVED_TOTALS)
            memcpy(&unit.totals, part->bytes, sizeof unit.totals);
        else if (part->order == SAVED_RECORD)
            store_put_copy(driver->map->records, task->comm.rank, address->key, address->value, address + 1,
                           part->size - sizeof *address);
    }
    keep_unit(driver, &unit);
}

static void run_unit(driver *driver, const distributed_mesh *mesh, size_t index, const journal *journal)
{
    task *task = driver->task;
    const cluster_map *map = driver->map;
    const uint64_t order = chunk_order(mesh, index);
    work_unit unit = {task,  &task->scratch, map,
                      index, order,          .cluster = (uint32_t)(order / cluster_order(1))};
    unit.payloads = store_read(mesh->payloads, order,
                               map->access == CHUNK_CONSUME ? STORE_CONSUME : STORE_KEEP, unit.scratch);
    if (!chunk_read(mesh, order, map->access, &unit.mesh) || task_failed(task) ||
        (!unit.mesh.face_count && map->access != CHUNK_UNREAD))
        return;
    const record_list saved = journal ? journal->recall(task, order, &unit.mesh) : (record_list){0};
    if (saved.count) {
        restore_unit(driver, order, saved);
        return;
    }
    if (map->keeps_faces && unit.payloads.count)
        unit.payload = *unit.payloads.items;
    if (map->work && !task_failed(task))
        map->work(&unit, map->context);
    if (journal)
        save_unit(&unit);
    keep_unit(driver, &unit);
}

static void begin_map(driver *driver, task *task, cluster_map *map, const layout *layout)
{
    *driver = (struct driver){.task = task, .map = map};
    map->totals = (unit_totals){0};
    if (map->result)
        distributed_open(&driver->next, task, layout);
}

static whittle_status end_map(driver *driver)
{
    cluster_map *map = driver->map;
    if (map->result) {
        distributed_replace(map->result, &driver->next);
        distributed_seal(map->result);
    }
    comm_sum(&driver->task->comm, map->totals.sums, SUM_COUNT);
    comm_max_real(&driver->task->comm, &map->totals.largest, 1);
    return driver->task->error.status;
}

whittle_status map_clusters(distributed_mesh *mesh, cluster_map *map)
{
    task *task = mesh->task;
    const journal *journal = map->is_saved ? task->journal : NULL;
    driver driver;
    begin_map(&driver, task, map, map->layout ? map->layout : &mesh->layout);
    if (map->keeps_faces)
        driver.next.face_layout = mesh->face_layout;
    const size_t count = chunk_count(mesh);
    const bool has_saved_units = journal && journal->begin_step(task, store_bins(mesh->meshes), count);
    balancer balancer;
    /* A rank can recall only its own units, so those of a step that was begun before stay. */
    balancer_open(&balancer, mesh, map->access, map->may_move && !has_saved_units);
    size_t index;
    for (const distributed_mesh *holder; (holder = balancer_next(&balancer, &index));) {
        const arena_mark mark = arena_save(&task->scratch);
        if (progress_step(task, map->shows_progress ? balancer.done + balancer.given : PROGRESS_UNCHANGED,
                          count + 1))
            run_unit(&driver, holder, index, journal);
        arena_restore(&task->scratch, mark);
    }
    map->step = journal ? journal->end_step(task) : (saved_step){0};
    return end_map(&driver);
}

whittle_status restore_clusters(task *task, saved_step step, cluster_map *map)
{
    driver driver;
    begin_map(&driver, task, map, map->layout);
    task->journal->replay(task, step, restore_unit, &driver);
    return end_map(&driver);
}

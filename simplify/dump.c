#include "simplify/dump.h"
#include "load/load.h"
#include "mesh/hash.h"
#include "store/clusters.h"
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCKED_WORD = 3, CLUSTER_WORD };

whittle_status dump_prepare(task *task, const char *folder)
{
    if (!folder)
        return task->error.status;
    char inside[PATH_MAX + 1];
    snprintf(inside, sizeof inside, "%s/", folder); /* the slash rules out a plain file */
    if (task->rank == 0 && !task_failed(task) &&
        ((mkdir(folder, 0777) != 0 && errno != EEXIST) || access(inside, W_OK) != 0))
        fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot write the rounds to this folder: %s", folder,
             strerror(errno));
    return collective_status(task);
}

static void color_chunk(distributed_mesh *colored, uint64_t order, mesh chunk, arena *scratch)
{
    const uint64_t cluster = order / cluster_order(1), hash = hash_mix(cluster + 1);
    chunk.layout = &colored->layout;
    chunk.attributes = ARENA_NEW(scratch, attribute_word, (size_t)chunk.vertex_count * chunk.layout->width);
    if (!chunk.attributes)
        return;
    for (local_index v = 0; v < chunk.vertex_count; v++) {
        attribute_word *row = mesh_row(&chunk, v);
        const bool locked = chunk.vertices[v].tag & VERTEX_LOCKED;
        for (int channel = 0; channel < 3; channel++)
            row[channel].real = locked ? 0 : (float)(64 + (hash >> 16 * channel & 0xffff) % 192) / 255;
        row[LOCKED_WORD].label = locked;
        row[CLUSTER_WORD].label = (uint32_t)cluster;
    }
    chunk_add(colored, order, &chunk);
}

whittle_status dump_round(distributed_mesh *result, const simplify_goal *goal, uint32_t round)
{
    task *task = result->task;
    layout layout = {.doubles = result->layout.doubles};
    layout_add(&layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    layout_add(&layout, ATTRIBUTE_LABEL, "locked", SCALAR_UINT8, 1);
    layout_add(&layout, ATTRIBUTE_LABEL, "cluster", SCALAR_UINT32, 1);
    layout.attributes[layout.count - 1].per_face = true;
    distributed_mesh colored;
    distributed_open(&colored, task, &layout);
    for (size_t i = 0; i < chunk_count(result) && !task_failed(task); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        mesh chunk;
        if (chunk_read(result, i, STORE_KEEP, &task->scratch, &chunk))
            color_chunk(&colored, chunk_order(result, i), chunk, &task->scratch);
        arena_restore(&task->scratch, mark);
    }
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/level_%zu_round_%02u.ply", goal->dump, goal->level, round);
    if (distributed_seal(&colored) == WHITTLE_OK)
        io_write(task, path, &colored, &(extras){.inputs = goal->inputs});
    distributed_close(&colored);
    return task->error.status;
}

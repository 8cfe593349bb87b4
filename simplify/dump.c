#include "simplify/dump.h"
#include "merge/write.h"
#include "mesh/hash.h"
#include "store/driver.h"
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
    if (task->comm.rank == 0 && !task_failed(task) &&
        ((mkdir(folder, 0777) != 0 && errno != EEXIST) || access(inside, W_OK) != 0))
        fail(&task->error, WHITTLE_IO_FAILED, "%s: cannot write the rounds to this folder: %s", folder,
             strerror(errno));
    return task->error.status;
}

static void color_chunk(work_unit *unit, void *layout)
{
    const uint64_t hash = hash_mix((uint64_t)unit->cluster + 1);
    mesh *chunk = &unit->mesh;
    chunk->layout = layout;
    chunk->attributes =
        ARENA_NEW(unit->scratch, attribute_word, (size_t)chunk->vertex_count * chunk->layout->width);
    for (local_index v = 0; chunk->attributes && v < chunk->vertex_count; v++) {
        attribute_word *row = mesh_row(chunk, v);
        const bool locked = chunk->vertices[v].tag & VERTEX_LOCKED;
        for (int channel = 0; channel < 3; channel++)
            row[channel].real = locked ? 0 : (float)(64 + (hash >> 16 * channel & 0xffff) % 192) / 255;
        row[LOCKED_WORD].label = locked;
        row[CLUSTER_WORD].label = unit->cluster;
    }
}

whittle_status dump_round(distributed_mesh *result, const simplify_goal *goal, uint32_t round)
{
    task *task = result->task;
    layout layout = {.doubles = result->layout.doubles};
    layout_add(&layout, ATTRIBUTE_COLOR, "color", SCALAR_UINT8, 3);
    layout_add(&layout, ATTRIBUTE_LABEL, "locked", SCALAR_UINT8, 1);
    layout_add(&layout, ATTRIBUTE_LABEL, "cluster", SCALAR_UINT32, 1);
    layout.attributes[layout.count - 1].per_face = true;
    distributed_mesh colored = {0};
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/level_%zu_round_%02u.ply", goal->dump, goal->level, round);
    if (map_clusters(result, &(cluster_map){color_chunk, &layout, CHUNK_KEEP, &colored, .layout = &layout}) ==
        WHITTLE_OK)
        io_write(task, path, &colored, &(extras){.inputs = goal->inputs});
    distributed_close(&colored);
    return task->error.status;
}

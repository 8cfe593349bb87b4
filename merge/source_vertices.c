/* Each vertex of the source becomes a face with three equal corners, so the probes for nearest faces serve.
 */
#include "merge/source_vertices.h"
#include "load/arrays.h"
#include "partition/probe_site.h"
#include <string.h>

static bool is_marked(const uint64_t *bits, uint64_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

/* A bit for each of the vertices in `own`, set if a triangle uses it. NULL on failure. */
static const uint64_t *mark_used(const whittle_mesh *block, share own, arena *scratch)
{
    const uint64_t count = own.end > own.begin ? own.end - own.begin : 0;
    uint64_t *bits = ARENA_ZEROED(scratch, uint64_t, count / 64 + 1);
    for (size_t corner = 0; bits && count && corner < 3 * block->triangle_count; corner++) {
        const uint64_t index = block_index(block, corner) - own.begin;
        if (index < count)
            bits[index / 64] |= (uint64_t)1 << index % 64;
    }
    return bits;
}

static vertex vertex_of(const whittle_mesh *block, uint64_t index, const double offset[3])
{
    vertex made = {0};
    for (size_t axis = 0, at = 3 * index; axis < 3; axis++, at++)
        made.position[axis] =
            (block->positions ? block->positions[at] : block->precise_positions[at]) - offset[axis];
    return made;
}

static void add_vertex(mesh *chunk, vertex added, global_id id)
{
    const local_index v = chunk->vertex_count++;
    added.tag = id;
    chunk->vertices[v] = added;
    memcpy(chunk->corners + 3 * (size_t)chunk->face_count++, (local_index[]){v, v, v},
           sizeof(local_index[3]));
}

/* Collective. A vertex's id is its number. */
static whittle_status make_cloud(distributed_mesh *cloud, task *task, const whittle_mesh *block,
                                 const double offset[3])
{
    const uint64_t first = place_of_block(task, block).first[0];
    const bool precise = block->vertex_count && block->precise_positions;
    distributed_open(cloud, task,
                     &(layout){.doubles = comm_max_of(&task->comm, precise) || offset[0] != 0 ||
                                          offset[1] != 0 || offset[2] != 0});
    const share own = loop_own_part(task, block->vertex_count, CLUSTER_TRIANGLES, NO_PROGRESS).things;
    const uint64_t *used = mark_used(block, own, &task->scratch);
    for (work_loop run = loop_over(task, own, CLUSTER_TRIANGLES, NO_PROGRESS); loop_next(&run);) {
        mesh chunk;
        if (!mesh_allocate(&chunk, &cloud->layout, (uint32_t)run.count, (uint32_t)run.count, &task->scratch))
            break;
        chunk.vertex_count = chunk.face_count = 0;
        for (uint64_t index = run.index; index < run.index + run.count; index++)
            if (is_marked(used, index - own.begin))
                add_vertex(&chunk, vertex_of(block, index, offset), first + index);
        chunk_add(cloud, first + run.index, &chunk);
    }
    return distributed_seal(cloud);
}

static void tell_ids(const void *context, uint32_t asker, const mesh *surface, const nearest_hit *hits,
                     size_t count, void *ids)
{
    (void)context, (void)asker;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)ids)[i] = vertex_id(&surface->vertices[surface->corners[3 * (size_t)hits[i].face]]);
}

static void ask(const probe_site *site, const whittle_mesh *result)
{
    task *task = site->shapes.task;
    const size_t count = result->vertex_count;
    uint64_t *found = (uint64_t *)result->source_vertices;
    const uint32_t asker = (uint32_t)task->comm.rank << site->askers.node_shift;
    probes probes;
    probes_open(&probes, site_as_target(site), &site->askers,
                &(probe_reader){sizeof *found, .describe = tell_ids});
    for (work_loop run = loop_over(task, (share){0, count}, PROBE_BATCH, NO_PROGRESS); loop_next(&run);) {
        vertex *points = ARENA_NEW(&task->scratch, vertex, run.count);
        for (size_t i = 0; points && i < run.count; i++)
            points[i] = vertex_of(result, run.index + i, (double[3]){0});
        probes_ask(&probes, asker, (uint32_t)run.index, points, NULL, run.count);
    }
    const void *ids = probes_answer(&probes) == WHITTLE_OK && count
                          ? probes_read_descriptions(&probes, asker, count)
                          : NULL;
    if (ids)
        memcpy(found, ids, count * sizeof *found);
    probes_close(&probes);
}

whittle_status find_source_vertices(task *task, const whittle_mesh *block, const double offset[3],
                                    const whittle_mesh *result)
{
    const arena_mark mark = arena_save(&task->scratch);
    distributed_mesh cloud = {0};
    probe_site site = {0};
    progress_stage(task, "sources", task->progress.to);
    if (make_cloud(&cloud, task, block, offset) == WHITTLE_OK &&
        probe_site_open(&site, &cloud) == WHITTLE_OK) {
        distributed_close(&cloud);
        ask(&site, result);
    }
    distributed_close(&cloud);
    distributed_close(&site.shapes);
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

#include "store/distributed_mesh.h"
#include "mesh/grow.h"
#include "mesh/hash.h"
#include "mesh/join.h"
#include "mesh/packed.h"
#include <stdlib.h>

void distributed_open(distributed_mesh *whole, task *task, const layout *layout)
{
    *whole = (distributed_mesh){.task = task, .layout = *layout, .bounds = box_empty()};
    whole->meshes = store_create(task);
    whole->samples = store_create(task);
    whole->payloads = store_create(task);
}

void distributed_close(distributed_mesh *whole)
{
    store_destroy(whole->meshes);
    store_destroy(whole->samples);
    store_destroy(whole->payloads);
    whole->meshes = whole->samples = whole->payloads = NULL;
    free(whole->boxes);
    whole->boxes = NULL;
    whole->box_count = whole->box_capacity = 0;
}

void distributed_replace(distributed_mesh *whole, const distributed_mesh *next)
{
    distributed_close(whole);
    *whole = *next;
}

/* One face from each run of face numbers, at a hashed place: a fixed stride would alias with grids. */
bool chunk_add_sample(distributed_mesh *whole, int rank, uint64_t order, const mesh *chunk, uint64_t spacing)
{
    arena *scratch = &whole->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const uint32_t most = (uint32_t)(chunk->face_count / spacing) + 2;
    mesh sample;
    if (!mesh_allocate(&sample, layout_bare(&whole->layout), 3 * most, most, scratch))
        return false;
    local_index count = 0;
    for (uint64_t run = order / spacing; run * spacing < order + chunk->face_count; run++) {
        const uint64_t face = run * spacing + hash_mix(run) % spacing - order;
        for (size_t corner = 0; corner < 3 && face < chunk->face_count; corner++, count++) {
            sample.vertices[count] = chunk->vertices[chunk->corners[3 * face + corner]];
            sample.corners[count] = count;
        }
    }
    sample.vertex_count = count;
    sample.face_count = count / 3;
    const bool added = store_put_mesh(whole->samples, rank, order, 0, &sample);
    arena_restore(scratch, mark);
    return added;
}

static bool add_box(distributed_mesh *whole, box bounds)
{
    if (!GROW(whole->boxes, whole->box_capacity, whole->box_count + 1, &whole->task->error))
        return false;
    for (int axis = 0; axis < 3 && !whole->layout.doubles; axis++) { /* as packing rounds the positions */
        bounds.lower[axis] = fmin(bounds.lower[axis], (float)bounds.lower[axis]);
        bounds.upper[axis] = fmax(bounds.upper[axis], (float)bounds.upper[axis]);
    }
    whole->boxes[whole->box_count++] = bounds;
    return true;
}

bool chunk_add(distributed_mesh *whole, uint64_t order, const mesh *chunk)
{
    if (!chunk->face_count)
        return !task_failed(whole->task);
    const box bounds = mesh_bounds(chunk);
    box_include(&whole->bounds, bounds.lower);
    box_include(&whole->bounds, bounds.upper);
    whole->triangles += chunk->face_count;
    whole->placed += mesh_placed_faces(chunk);
    for (local_index v = 0; v < chunk->vertex_count; v++)
        whole->shared_vertices += (chunk->vertices[v].tag & VERTEX_SHARED) != 0;
    whole->error = fmax(whole->error, chunk->error);
    return store_put_mesh(whole->meshes, whole->task->comm.rank, order, 0, chunk) &&
           chunk_add_sample(whole, whole->task->comm.rank, order, chunk, FACES_PER_SAMPLE) &&
           add_box(whole, bounds);
}

whittle_status distributed_seal(distributed_mesh *whole)
{
    store_seal(whole->meshes);
    store_seal(whole->samples);
    store_seal(whole->payloads);
    uint64_t sums[] = {whole->triangles, whole->shared_vertices, whole->placed};
    comm_sum(&whole->task->comm, sums, 3);
    whole->triangles = sums[0];
    whole->shared_vertices = sums[1];
    whole->placed = sums[2];
    comm_max_real(&whole->task->comm, &whole->error, 1);
    comm_bounds(&whole->task->comm, &whole->bounds);
    return whole->task->error.status;
}

size_t chunk_count(const distributed_mesh *whole)
{
    return store_bin_count(whole->meshes);
}

uint64_t chunk_order(const distributed_mesh *whole, size_t index)
{
    return store_bin(whole->meshes, index);
}

bool chunk_read(const distributed_mesh *whole, uint64_t order, chunk_access access, mesh *chunk)
{
    arena *scratch = &whole->task->scratch;
    *chunk = (mesh){.layout = access == CHUNK_SAMPLE ? layout_bare(&whole->layout) : &whole->layout};
    if (access == CHUNK_UNREAD)
        return !arena_failed(scratch);
    if (whole->source && access != CHUNK_SAMPLE)
        return whole->source->read(whole->source, order, chunk);
    const record_list parts = store_read(access == CHUNK_SAMPLE ? whole->samples : whole->meshes, order,
                                         access == CHUNK_CONSUME ? STORE_CONSUME : STORE_KEEP, scratch);
    return whole->cluster_count && access != CHUNK_SAMPLE
               ? mesh_join(chunk, chunk->layout, parts, true, scratch)
               : parts.count && mesh_unpack(chunk, chunk->layout, parts.items[0].bytes, scratch);
}

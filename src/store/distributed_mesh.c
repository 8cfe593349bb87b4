#include "store/distributed_mesh.h"
#include "mesh/hash.h"
#include "mesh/join.h"
#include "mesh/packed.h"

static const layout *sample_layout(const distributed_mesh *set)
{
    static const layout bare[2] = {{.doubles = false}, {.doubles = true}};
    return &bare[set->layout.doubles];
}

void distributed_open(distributed_mesh *set, task *task, const layout *layout)
{
    *set = (distributed_mesh){.task = task, .layout = *layout, .bounds = box_empty()};
    set->meshes = store_create(task);
    set->samples = store_create(task);
    set->payloads = store_create(task);
}

void distributed_close(distributed_mesh *set)
{
    store_destroy(set->meshes);
    store_destroy(set->samples);
    store_destroy(set->payloads);
    set->meshes = set->samples = set->payloads = NULL;
}

void distributed_replace(distributed_mesh *set, const distributed_mesh *next)
{
    distributed_close(set);
    *set = *next;
}

/* One face from each run of face numbers, at a hashed place: a fixed stride would alias with grids. */
static bool add_sample(distributed_mesh *set, uint64_t order, const mesh *chunk)
{
    arena *scratch = &set->task->scratch;
    const arena_mark mark = arena_save(scratch);
    const uint32_t most = chunk->face_count / FACES_PER_SAMPLE + 2;
    mesh sample;
    if (!mesh_allocate(&sample, sample_layout(set), 3 * most, most, scratch))
        return false;
    local_index count = 0;
    for (uint64_t run = order / FACES_PER_SAMPLE; run * FACES_PER_SAMPLE < order + chunk->face_count; run++) {
        const uint64_t face = run * FACES_PER_SAMPLE + hash_mix(run) % FACES_PER_SAMPLE - order;
        for (size_t corner = 0; corner < 3 && face < chunk->face_count; corner++, count++) {
            sample.vertices[count] = chunk->vertices[chunk->corners[3 * face + corner]];
            sample.corners[count] = count;
        }
    }
    sample.vertex_count = count;
    sample.face_count = count / 3;
    const bool added = store_put_mesh(set->samples, set->task->comm.rank, order, 0, &sample);
    arena_restore(scratch, mark);
    return added;
}

bool chunk_add(distributed_mesh *set, uint64_t order, const mesh *chunk)
{
    if (!chunk->face_count)
        return !task_failed(set->task);
    const box bounds = mesh_bounds(chunk);
    box_include(&set->bounds, bounds.lower);
    box_include(&set->bounds, bounds.upper);
    set->triangles += chunk->face_count;
    for (local_index v = 0; v < chunk->vertex_count; v++)
        set->shared_vertices += (chunk->vertices[v].tag & VERTEX_SHARED) != 0;
    set->error = fmax(set->error, chunk->error);
    return store_put_mesh(set->meshes, set->task->comm.rank, order, 0, chunk) &&
           add_sample(set, order, chunk);
}

whittle_status distributed_seal(distributed_mesh *set)
{
    store_seal(set->meshes);
    store_seal(set->samples);
    store_seal(set->payloads);
    uint64_t sums[] = {set->triangles, set->shared_vertices};
    comm_sum(&set->task->comm, sums, 2);
    set->triangles = sums[0];
    set->shared_vertices = sums[1];
    comm_max_real(&set->task->comm, &set->error, 1);
    comm_bounds(&set->task->comm, &set->bounds);
    return set->task->error.status;
}

size_t chunk_count(const distributed_mesh *set)
{
    return store_bin_count(set->meshes);
}

uint64_t chunk_order(const distributed_mesh *set, size_t index)
{
    return store_bin(set->meshes, index);
}

bool chunk_read(const distributed_mesh *set, uint64_t order, chunk_access access, mesh *chunk)
{
    arena *scratch = &set->task->scratch;
    *chunk = (mesh){.layout = access == CHUNK_SAMPLE ? sample_layout(set) : &set->layout};
    if (access == CHUNK_UNREAD)
        return !arena_failed(scratch);
    const record_list parts = store_read(access == CHUNK_SAMPLE ? set->samples : set->meshes, order,
                                         access == CHUNK_CONSUME ? STORE_CONSUME : STORE_KEEP, scratch);
    return set->cluster_count
               ? mesh_join(chunk, chunk->layout, parts, true, scratch)
               : parts.count && mesh_unpack(chunk, chunk->layout, parts.items[0].bytes, scratch);
}

#include "mesh/mesh.h"
#include <string.h>

global_id welded_id(const double position[3])
{
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double unsigned_zero = position[axis] + 0.0;
        uint64_t bits;
        memcpy(&bits, &unsigned_zero, sizeof bits);
        hash = hash_mix(hash + bits);
    }
    return (hash & VERTEX_ID_MASK) | (VERTEX_ID_MASK + 1) >> 1;
}

bool mesh_allocate(mesh *mesh, const layout *layout, uint32_t vertex_count, uint32_t face_count, arena *arena)
{
    *mesh = (struct mesh){.layout = layout,
                          .vertex_count = vertex_count,
                          .face_count = face_count,
                          .vertex_capacity = vertex_count + MESH_SPARE,
                          .face_capacity = face_count + MESH_SPARE};
    mesh->vertices = ARENA_NEW(arena, vertex, mesh->vertex_capacity);
    mesh->attributes = ARENA_NEW(arena, attribute_word, (size_t)mesh->vertex_capacity * layout->width);
    mesh->corners = ARENA_NEW(arena, local_index, 3 * (size_t)mesh->face_capacity);
    return !arena_failed(arena);
}

void mesh_assign(mesh *mesh, const struct mesh *original)
{
    const size_t vertices = original->vertex_count;
    memcpy(mesh->vertices, original->vertices, vertices * sizeof(vertex));
    if (original->layout->width)
        memcpy(mesh->attributes, original->attributes,
               vertices * original->layout->width * sizeof(attribute_word));
    memcpy(mesh->corners, original->corners, 3 * sizeof(local_index) * original->face_count);
    mesh->vertex_count = original->vertex_count;
    mesh->face_count = original->face_count;
    mesh->error = original->error;
}

bool mesh_copy(mesh *copy, const mesh *original, arena *arena)
{
    if (mesh_allocate(copy, original->layout, original->vertex_count, original->face_count, arena))
        mesh_assign(copy, original);
    return !arena_failed(arena);
}

bool mesh_drop_unused(mesh *mesh, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    local_index *renumbered = ARENA_ZEROED(scratch, local_index, mesh->vertex_count);
    if (arena_failed(scratch))
        return false;
    const size_t corner_count = 3 * (size_t)mesh->face_count;
    const size_t row_size = mesh->layout->width * sizeof(attribute_word);
    for (size_t corner = 0; corner < corner_count; corner++)
        renumbered[mesh->corners[corner]] = 1;
    local_index kept = 0;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        const local_index used = renumbered[v];
        mesh->vertices[kept] = mesh->vertices[v];
        if (row_size)
            memmove(mesh_row(mesh, kept), mesh_row(mesh, v), row_size);
        renumbered[v] = kept;
        kept += used;
    }
    mesh->vertex_count = kept;
    for (size_t corner = 0; corner < corner_count; corner++)
        mesh->corners[corner] = renumbered[mesh->corners[corner]];
    arena_restore(scratch, mark);
    return true;
}

local_index *mesh_points(const mesh *mesh, arena *arena)
{
    local_index *points = ARENA_NEW(arena, local_index, mesh->vertex_count);
    size_t shared = 0;
    for (local_index v = 0; v < mesh->vertex_count; v++)
        shared += (mesh->vertices[v].tag & VERTEX_SHARED) != 0;
    const arena_mark mark = arena_save(arena);
    const size_t mask = hash_table_size(shared) - 1;
    local_index *table = ARENA_NO_INDICES(arena, mask + 1);
    if (arena_failed(arena))
        return NULL;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        const vertex *at = &mesh->vertices[v];
        points[v] = v;
        if (!(at->tag & VERTEX_SHARED))
            continue;
        local_index *first = point_slot_in(table, mask, mesh->vertices, at);
        points[v] = *first = *first == NO_INDEX ? v : *first;
    }
    arena_restore(arena, mark);
    return points;
}

box mesh_bounds(const mesh *mesh)
{
    box bounds = box_empty();
    for (local_index v = 0; v < mesh->vertex_count; v++)
        box_include(&bounds, mesh->vertices[v].position);
    return bounds;
}

uint64_t mesh_placed_faces(const mesh *mesh)
{
    const attribute *copies = layout_find(mesh->layout, ATTRIBUTE_COPIES, NULL);
    uint64_t sum = 0;
    for (size_t face = 0; copies && face < mesh->face_count; face++)
        sum += mesh_row(mesh, mesh->corners[3 * face])[copies->offset].label;
    return copies ? sum : mesh->face_count;
}

bool mesh_copy_as(mesh *copy, const mesh *original, const layout *layout, uint32_t kept, arena *arena)
{
    if (!mesh_allocate(copy, layout, original->vertex_count, original->face_count, arena))
        return false;
    copy->error = original->error;
    memcpy(copy->vertices, original->vertices, original->vertex_count * sizeof(vertex));
    memcpy(copy->corners, original->corners, original->face_count * sizeof(local_index[3]));
    for (local_index v = 0; v < copy->vertex_count; v++)
        for (size_t word = 0; word < layout->width; word++)
            mesh_row(copy, v)[word].label = word < kept ? mesh_row(original, v)[word].label : 0;
    return true;
}

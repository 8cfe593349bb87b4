#include "mesh/join.h"
#include "mesh/packed.h"
#include <string.h>

/* Finds the shared vertices of the mesh being joined: by point, and where rows differ, by point and row. */
typedef struct joiner {
    mesh *mesh;
    local_index *by_point, *by_row;
    local_index *first_of_point; /* for each vertex; NULL without attributes */
    size_t mask;
} joiner;

static local_index *point_slot(const joiner *joiner, const vertex *wanted)
{
    return point_slot_in(joiner->by_point, joiner->mask, joiner->mesh->vertices, wanted);
}

static bool same_row(const mesh *mesh, local_index a, local_index b)
{
    return !memcmp(mesh_row(mesh, a), mesh_row(mesh, b), mesh->layout->width * sizeof(attribute_word));
}

/* A second table keeps the search linear at a point with very many rows. */
static local_index *row_slot(const joiner *joiner, local_index first, local_index wanted)
{
    uint64_t hash = first;
    for (uint32_t word = 0; word < joiner->mesh->layout->width; word++)
        hash = hash_mix(hash << 7 ^ hash >> 32 ^ mesh_row(joiner->mesh, wanted)[word].label);
    local_index *table = joiner->by_row;
    size_t slot = hash & joiner->mask;
    while (table[slot] != NO_INDEX &&
           !(joiner->first_of_point[table[slot]] == first && same_row(joiner->mesh, table[slot], wanted)))
        slot = (slot + 1) & joiner->mask;
    return &table[slot];
}

/* The earlier vertex that equals shared vertex `v`, or else `v`, which is then entered in the tables. */
static local_index find_or_enter(joiner *joiner, local_index v)
{
    vertex *vertices = joiner->mesh->vertices;
    local_index *slot = point_slot(joiner, &vertices[v]);
    const local_index first = *slot;
    if (first == NO_INDEX) {
        vertices[v].tag &= ~VERTEX_SHARED; /* until another row or a lock turns up */
        return *slot = v;
    }
    vertices[first].tag |= vertices[v].tag & VERTEX_LOCKED;
    if ((vertices[v].tag & VERTEX_RADIUS) > (vertices[first].tag & VERTEX_RADIUS))
        vertices[first].tag ^= (vertices[first].tag ^ vertices[v].tag) & VERTEX_RADIUS;
    if (!joiner->first_of_point || same_row(joiner->mesh, first, v))
        return first;
    slot = row_slot(joiner, first, v);
    if (*slot == NO_INDEX) {
        vertices[first].tag |= VERTEX_SHARED;
        joiner->first_of_point[v] = first;
        *slot = v;
    }
    return *slot;
}

static void append_part(joiner *joiner, const packed_header *part, local_index *renumbered)
{
    mesh *mesh = joiner->mesh;
    const local_index base = mesh->vertex_count;
    const uint32_t count = part->vertex_count - part->notice_count;
    const size_t row_size = mesh->layout->width * sizeof(attribute_word);
    unpack_vertices(part, mesh->layout, 0, count, mesh->vertices + base, mesh_row(mesh, base));
    local_index end = base;
    for (uint32_t v = 0; v < count; v++) {
        const vertex incoming = mesh->vertices[base + v];
        mesh->vertices[end] = incoming;
        if (row_size && end != base + v)
            memcpy(mesh_row(mesh, end), mesh_row(mesh, base + v), row_size);
        if (row_size)
            joiner->first_of_point[end] = end;
        renumbered[v] = incoming.tag & VERTEX_SHARED ? find_or_enter(joiner, end) : end;
        end += renumbered[v] == end;
    }
    unpack_corners(part, mesh->layout, renumbered, mesh->corners + 3 * (size_t)mesh->face_count);
    mesh->vertex_count = end;
    mesh->face_count += part->face_count;
    if (part->face_count)
        mesh->error = fmax(mesh->error, part->error);
}

static void apply_notices(joiner *joiner, const packed_header *part)
{
    const uint32_t end = part->vertex_count;
    for (uint32_t at = end - part->notice_count; at < end; at++) {
        vertex notice;
        attribute_word row[MAX_ROW_WORDS];
        unpack_vertices(part, joiner->mesh->layout, at, 1, &notice, row);
        const local_index first = *point_slot(joiner, &notice);
        if (first != NO_INDEX)
            joiner->mesh->vertices[first].tag |= VERTEX_LOCKED;
    }
}

static void finish_flags(const joiner *joiner, bool keep_locks)
{
    vertex *vertices = joiner->mesh->vertices;
    const uint64_t lock = keep_locks ? VERTEX_LOCKED : 0;
    for (local_index v = 0; v < joiner->mesh->vertex_count; v++) {
        const uint64_t locked = vertices[joiner->first_of_point ? joiner->first_of_point[v] : v].tag & lock;
        vertices[v].tag = (vertices[v].tag & ~VERTEX_LOCKED) | locked | (locked ? VERTEX_SHARED : 0);
    }
}

bool mesh_join(mesh *joined, const layout *layout, record_list parts, bool keep_locks, arena *arena)
{
    uint64_t vertex_count = 0, face_count = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const packed_header *part = parts.items[i].bytes;
        vertex_count += part->vertex_count;
        face_count += part->face_count;
    }
    if (vertex_count > INT32_MAX || face_count > INT32_MAX / 3)
        fail(arena->error, WHITTLE_NO_MEMORY, "a cluster of %llu triangles is too large for one rank",
             (unsigned long long)face_count);
    if (arena_failed(arena) ||
        !mesh_allocate(joined, layout, (uint32_t)vertex_count, (uint32_t)face_count, arena))
        return false;
    joined->vertex_count = joined->face_count = 0;

    const arena_mark mark = arena_save(arena);
    joiner joiner = {.mesh = joined, .mask = hash_table_size(vertex_count) - 1};
    const size_t slots = (joiner.mask + 1) * (layout->width ? 2 : 1);
    local_index *renumbered = ARENA_NEW(arena, local_index, vertex_count);
    joiner.by_point = ARENA_NO_INDICES(arena, slots);
    joiner.first_of_point = layout->width ? ARENA_NEW(arena, local_index, vertex_count) : NULL;
    const void **packed = ARENA_NEW(arena, const void *, parts.count);
    for (size_t i = 0; packed && i < parts.count; i++)
        packed[i] = packed_expand(parts.items[i].bytes, layout, arena);
    if (!packed || arena_failed(arena))
        return false;
    joiner.by_row = joiner.by_point + joiner.mask + 1;

    for (size_t i = 0; i < parts.count; i++)
        append_part(&joiner, packed[i], renumbered);
    for (size_t i = 0; i < parts.count; i++)
        apply_notices(&joiner, packed[i]);
    finish_flags(&joiner, keep_locks);
    arena_restore(arena, mark);
    return true;
}

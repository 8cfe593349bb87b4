/* A part of a mesh that one rank holds in memory: a chunk of a file, a cluster, or all of a small mesh.
 *
 * A point of the surface may have several vertices: one in each part that touches it, and one for each
 * wedge at an attribute seam. They are the same point when their ids and positions are both equal. */
#pragma once
#include "mesh/arena.h"
#include "mesh/box.h"
#include "mesh/hash.h"
#include "mesh/layout.h"

typedef uint32_t local_index; /* within one mesh */
typedef uint64_t global_id;   /* over all ranks */

#define NO_INDEX UINT32_MAX
/* An array in an arena that starts as all NO_INDEX. */
#define ARENA_NO_INDICES(arena, count)                                                                       \
    ((local_index *)arena_take_filled(arena, count, sizeof(local_index), 0xff))

/* The point may have other vertices, here or in other parts. Only these are looked up when joining. */
#define VERTEX_SHARED ((uint64_t)1 << 63)
/* Another cluster may have faces at the point, so it must stay as it is. Implies VERTEX_SHARED. */
#define VERTEX_LOCKED ((uint64_t)1 << 62)
/* Eight bits in which the simplifier remembers, from round to round, how far the surface has moved near the
 * point. They rise with the distance, and 0 is none. */
enum { VERTEX_RADIUS_SHIFT = 54 };
#define VERTEX_RADIUS ((uint64_t)0xff << VERTEX_RADIUS_SHIFT)
/* The fit found the point locked, and has yet to move it. */
#define VERTEX_UNFITTED ((uint64_t)1 << (VERTEX_RADIUS_SHIFT - 1))
#define VERTEX_ID_MASK (VERTEX_UNFITTED - 1)

typedef struct vertex {
    double position[3];
    uint64_t tag; /* a global_id, and the flags above */
} vertex;

typedef struct mesh {
    const layout *layout; /* borrowed */
    uint32_t vertex_count, face_count;
    vertex *vertices;
    attribute_word *attributes; /* a row for each vertex */
    local_index *corners;       /* three for each face, counter-clockwise */
    double error;               /* where it is measured, a bound on the distance to the input; else 0 */
    uint32_t vertex_capacity, face_capacity; /* of the arrays; 0 where the counts may not grow */
} mesh;

static inline global_id vertex_id(const vertex *vertex)
{
    return vertex->tag & VERTEX_ID_MASK;
}

static inline bool same_point(const vertex *a, const vertex *b)
{
    return vertex_id(a) == vertex_id(b) && a->position[0] == b->position[0] &&
           a->position[1] == b->position[1] && a->position[2] == b->position[2];
}

static inline attribute_word *mesh_row(const mesh *mesh, local_index vertex)
{
    return mesh->attributes + (size_t)vertex * mesh->layout->width;
}

/* `material` is NULL for a mesh that has none. */
static inline uint32_t face_material(const mesh *mesh, const attribute *material, size_t face)
{
    return material ? mesh_row(mesh, mesh->corners[3 * face])[material->offset].label : NO_MATERIAL;
}

/* In a scene. */
static inline uint32_t vertex_part(const mesh *mesh, local_index vertex)
{
    return mesh_row(mesh, vertex)->label;
}

/* The slot of `wanted`'s point in an open-addressed table of `mask + 1` indices into `vertices`, or else the
 * free slot for it. */
static inline local_index *point_slot_in(local_index *table, size_t mask, const vertex *vertices,
                                         const vertex *wanted)
{
    size_t slot = hash_mix(vertex_id(wanted)) & mask;
    while (table[slot] != NO_INDEX && !same_point(&vertices[table[slot]], wanted))
        slot = (slot + 1) & mask;
    return &table[slot];
}

/* Gives vertex `v` the next number unless it has one, and lists it in `picked`. Entries of `numbers` below
 * `base` are stale, so raising that by `*count` starts afresh. */
static inline uint32_t number_by_first_use(local_index v, uint32_t *numbers, uint32_t base,
                                           local_index *picked, uint32_t *count)
{
    const uint32_t known = numbers[v] - base, number = known < *count ? known : *count;
    picked[*count] = v;
    *count += known >= *count;
    numbers[v] = base + number;
    return number;
}

/* The id that welds: it follows from the position alone, and no file's index reaches its range.
 * Two positions may get one id, which does no harm because same_point compares both. */
global_id welded_id(const double position[3]);

static inline bool has_welded_id(const vertex *vertex)
{
    return vertex_id(vertex) > VERTEX_ID_MASK >> 1;
}

/* Capacity beyond the counts, for ten cuts of handles: each adds three vertices and two faces. */
enum { MESH_SPARE = 32 };

/* These three return false when `arena` has failed. Allocating leaves the arrays unset. */
bool mesh_allocate(mesh *mesh, const layout *layout, uint32_t vertex_count, uint32_t face_count,
                   arena *arena);
bool mesh_copy(mesh *copy, const mesh *original, arena *arena);
/* Drops the vertices that no face uses, keeping the order of the rest. */
bool mesh_drop_unused(mesh *mesh, arena *scratch);

/* Copies the contents of `original` into the arrays of `mesh`, which have room for them. */
void mesh_assign(mesh *mesh, const struct mesh *original);

/* For each vertex, the first vertex of the same point: connectivity without seams. NULL on failure. */
local_index *mesh_points(const mesh *mesh, arena *arena);

box mesh_bounds(const mesh *mesh);

/* The faces, each as often as a scene places it. */
uint64_t mesh_placed_faces(const mesh *mesh);

/* Copies the vertices and faces to another layout. Its first `kept` words are the same, and the rest 0. */
bool mesh_copy_as(mesh *copy, const mesh *original, const layout *layout, uint32_t kept, arena *arena);

/* Making a tile of a scan: its features first, and then the ground around them. */
#include "load/generate/scan_surface.h"
#include "load/generate/scan_tile.h"

/* The reach of a point's jitter, in 256ths of a square: along the panel, where under a quarter keeps every
 * square convex, and off it. */
enum { JITTER_ALONG = 50, JITTER_OFF = 14 };

/* The ground's charts are the leaves of a quadtree over cells of 2 by 2 squares. */
enum { CHART_CELLS = TILE_SIDE / 2, CHART_LEVELS = 3 };

static inline uint64_t key_at(const panel_tile *tile, half_point at)
{
    const int32_t origin[3] = {2 * tile->origin[0], 2 * tile->origin[1], 2 * tile->origin[2]};
    return lattice_key(origin) + ((uint64_t)at.u << 20 * tile->panel->u) +
           ((uint64_t)at.v << 20 * tile->panel->v);
}

/* Tiles that share the point get the same bits, as they agree on which planes of the plan it lies in. */
static inline void jitter(const scan_tile *tile, half_point at, double position[3])
{
    const panel *panel = tile->place.panel;
    const uint64_t key = key_at(&tile->place, at), random = hash_mix(key + tile->seed * 0x9e3779b97f4a7c15u);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t place = (int32_t)(key >> (20 * axis + 1) & 0x7ffff);
        const int32_t reach =
            place == panel->low[axis] || place == panel->high[axis] ? JITTER_OFF : JITTER_ALONG;
        position[axis] = place + (int16_t)(random >> 16 * axis) * reach * 0x1p-23;
    }
}

static inline vertex *add_ground_vertex(scan_tile *tile, half_point at)
{
    const bool border =
        at.u == 0 || at.v == 0 || at.u == 2 * tile->place.width || at.v == 2 * tile->place.height;
    *made_at(tile, at) = tile->mesh.vertex_count;
    vertex *added = &tile->mesh.vertices[tile->mesh.vertex_count++];
    added->tag = border ? VERTEX_SHARED | key_at(&tile->place, at) : 0;
    return added;
}

static inline local_index corner_vertex(scan_tile *tile, half_point at)
{
    if (*made_at(tile, at) == NO_INDEX) {
        vertex *added = add_ground_vertex(tile, at);
        if (!tile->counting)
            jitter(tile, at, added->position);
    }
    return *made_at(tile, at);
}

/* Where the outline crosses an edge. */
static local_index cut_vertex(scan_tile *tile, half_point seen, half_point missed)
{
    const half_point middle = {(seen.u + missed.u) / 2, (seen.v + missed.v) / 2};
    if (*made_at(tile, middle) == NO_INDEX) {
        rng rng = rng_of(tile->seed, key_at(&tile->place, middle));
        const double share = rng_real(&rng, 0.3, 0.8);
        const double *from = tile->mesh.vertices[corner_vertex(tile, seen)].position;
        double to[3];
        jitter(tile, missed, to);
        vertex *added = add_ground_vertex(tile, middle);
        for (int axis = 0; axis < 3 && !tile->counting; axis++)
            added->position[axis] = from[axis] + share * (to[axis] - from[axis]);
    }
    return *made_at(tile, middle);
}

/* The cell of a random place near the face, which frays the charts' outlines. `sum` is of its corners. */
static int32_t frayed_cell(int32_t sum, int32_t squares, rng *rng)
{
    const int32_t square = (sum + rng_integer(rng, -3, 3)) / 6;
    return (square < squares ? square : squares - 1) / 2;
}

static uint32_t ground_chart(const scan_tile *tile, const half_point corners[3])
{
    const half_point sum = {corners[0].u + corners[1].u + corners[2].u,
                            corners[0].v + corners[1].v + corners[2].v};
    rng rng = rng_of(tile->rng.state, (uint64_t)sum.v << 32 | (uint64_t)sum.u);
    const int32_t u = frayed_cell(sum.u, tile->place.width, &rng);
    const int32_t v = frayed_cell(sum.v, tile->place.height, &rng);
    for (int level = CHART_LEVELS;; level--) {
        const uint32_t chart = (uint32_t)((v >> level << level) * CHART_CELLS + (u >> level << level));
        if (!level || hash_mix(tile->rng.state + 4 * chart + (uint64_t)level) % 8 == 0)
            return chart;
    }
}

/* Adds the part of a face that was seen. Cutting edges, unlike dropping whole faces, pinches no vertex. */
static void add_clipped_face(scan_tile *tile, const half_point corners[3], uint32_t chart)
{
    local_index polygon[4];
    int count = 0;
    for (int corner = 0; corner < 3; corner++) {
        const half_point from = corners[corner], to = corners[(corner + 1) % 3];
        const int seen = *scan_tile_point(tile, from.u / 2, from.v / 2) & POINT_SEEN;
        if (seen)
            polygon[count++] = corner_vertex(tile, from);
        if (seen != (*scan_tile_point(tile, to.u / 2, to.v / 2) & POINT_SEEN))
            polygon[count++] = seen ? cut_vertex(tile, from, to) : cut_vertex(tile, to, from);
    }
    for (int last = 2; last < count; last++)
        scan_tile_add_face(tile, polygon[0], polygon[last - 1], polygon[last], chart);
}

static inline void add_square(scan_tile *tile, int32_t u, int32_t v, uint32_t other_diagonal)
{
    const uint8_t *below = scan_tile_point(tile, u, v), *above = scan_tile_point(tile, u, v + 1);
    const half_point corners[4] = {
        {2 * u, 2 * v}, {2 * u + 2, 2 * v}, {2 * u + 2, 2 * v + 2}, {2 * u, 2 * v + 2}};
    const bool whole = below[0] & below[1] & above[0] & above[1] & POINT_SEEN;
    if (whole && !(*below & NO_FIRST_FACE) && !tile->charts) { /* nearly always */
        local_index at[4];
        for (int corner = 0; corner < 4; corner++)
            at[corner] = corner_vertex(tile, corners[corner]);
        scan_tile_add_face(tile, at[0], at[1], at[2 + other_diagonal], 0);
        scan_tile_add_face(tile, at[other_diagonal], at[2], at[3], 0);
        return;
    }
    const half_point faces[2][3] = {{corners[0], corners[1], corners[2 + other_diagonal]},
                                    {corners[other_diagonal], corners[2], corners[3]}};
    for (int face = 0; face < 2; face++)
        if (!(*below & NO_FIRST_FACE << face))
            add_clipped_face(tile, faces[face], tile->charts ? ground_chart(tile, faces[face]) : 0);
}

static void add_ground(scan_tile *tile)
{
    uint64_t diagonals = 0;
    for (int32_t v = 0; v < tile->place.height; v++)
        for (int32_t u = 0; u < tile->place.width; u++) {
            diagonals = u % 64 ? diagonals >> 1 : hash_mix(~tile->rng.state + (uint64_t)(v * TILE_SIDE + u));
            add_square(tile, u, v, diagonals & 1);
        }
}

/* One from each of `splits` equal runs of the faces from `first` on. */
static void split_faces(scan_tile *tile, uint32_t first, uint32_t splits)
{
    mesh *mesh = &tile->mesh;
    const uint64_t count = mesh->face_count - first;
    for (uint64_t split = 0; split < splits; split++) {
        const size_t face = first + (size_t)rng_integer(&tile->rng, (int32_t)(split * count / splits),
                                                        (int32_t)((split + 1) * count / splits) - 1);
        local_index *corners = mesh->corners + 3 * face;
        const local_index middle = mesh->vertex_count++;
        mesh->vertices[middle] = (vertex){0};
        for (int corner = 0; corner < 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                mesh->vertices[middle].position[axis] += mesh->vertices[corners[corner]].position[axis] / 3;
        const uint32_t chart = tile->charts ? tile->charts[face] : 0;
        scan_tile_add_face(tile, corners[1], corners[2], middle, chart);
        scan_tile_add_face(tile, corners[2], corners[0], middle, chart);
        corners[2] = middle;
    }
}

bool scan_tile_make(scan_tile *tile, const layout *layout, uint32_t splits, arena *arena)
{
    const uint32_t width = (uint32_t)tile->place.width, height = (uint32_t)tile->place.height;
    const uint32_t halves = (2 * width + 1) * (2 * height + 1);
    tile->feature_room = width * height / 2 + 64;
    const size_t most_faces = 4 * (width * height + tile->feature_room) + 2 * splits;
    tile->mesh = (mesh){.layout = layout,
                        .vertices = ARENA_NEW(arena, vertex, halves + tile->feature_room + splits),
                        .corners = ARENA_NEW(arena, local_index, 3 * most_faces)};
    tile->charts = layout->width ? ARENA_NEW(arena, uint32_t, most_faces) : NULL;
    tile->chart_count = CHART_CELLS * CHART_CELLS;
    tile->points = ARENA_NEW(arena, uint8_t, (width + 1) * (height + 1));
    tile->made = ARENA_NO_INDICES(arena, halves);
    tile->rng = rng_of(tile->seed, tile->place.index);
    if (arena_failed(arena))
        return false;
    SIMD_PICK(scan_surface_cover)(tile->plan, tile->seed, &tile->place, tile->points);
    scan_features_add(tile);
    const uint32_t first_ground_face = tile->mesh.face_count;
    add_ground(tile);
    /* The thin faces of features are spared where they can be. */
    split_faces(tile, splits <= tile->mesh.face_count - first_ground_face ? first_ground_face : 0, splits);
    return true;
}

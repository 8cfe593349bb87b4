#include "qem/band.h"
#include "measure/geometry.h"
#include "mesh/radius.h"
#include <string.h>

static bool has_marked_corner(const mesh *mesh, const local_index *points, const uint8_t *rings, size_t face,
                              uint8_t ring)
{
    const local_index *corners = mesh->corners + 3 * face;
    return rings[points[corners[0]]] >= ring || rings[points[corners[1]]] >= ring ||
           rings[points[corners[2]]] >= ring;
}

static int cell_of(const band *band, int axis, double coordinate)
{
    const double cell = (coordinate - band->lower[axis]) * band->cells_per_unit;
    return cell > 0 ? cell < BAND_CELLS ? (int)cell : BAND_CELLS - 1 : 0;
}

/* Gives whether any of the cells that the surface at a face may reach was marked, and with `marks` marks them
 * all. The surface lies off a face by a small part of its size. */
static bool visit_cells(band *band, size_t face, bool marks)
{
    box bounds = box_empty();
    for (size_t corner = 0; corner < 3; corner++)
        box_include(&bounds, corner_position(band->cluster, face, corner));
    const double margin = box_diagonal(&bounds) / 8;
    int from[3], to[3];
    for (int axis = 0; axis < 3; axis++) {
        from[axis] = cell_of(band, axis, bounds.lower[axis] - margin);
        to[axis] = cell_of(band, axis, bounds.upper[axis] + margin);
    }
    const uint64_t cells = UINT64_MAX << from[0] & UINT64_MAX >> (BAND_CELLS - 1 - to[0]);
    uint64_t marked = 0;
    for (int z = from[2]; z <= to[2]; z++) {
        for (int y = from[1]; y <= to[1]; y++) {
            marked |= band->rows[z][y];
            band->rows[z][y] |= marks ? cells : 0;
        }
    }
    return marked & cells;
}

band *band_extract(mesh *cluster, bool keeps_all, arena *arena)
{
    enum { NEIGHBOUR = 1, UNFITTED = 2 };
    band *band = ARENA_ZEROED(arena, struct band, 1);
    const local_index *points = mesh_points(cluster, arena);
    uint8_t *rings = ARENA_ZEROED(arena, uint8_t, cluster->vertex_count);
    if (arena_failed(arena) || !mesh_copy(&band->mesh, cluster, arena))
        return NULL;
    band->cluster = cluster;
    band->points = points;
    const box bounds = mesh_bounds(cluster);
    const double extent = box_extent(&bounds);
    memcpy(band->lower, bounds.lower, sizeof band->lower);
    band->cells_per_unit = extent > 0 ? BAND_CELLS / extent : 0;
    for (local_index v = 0; v < cluster->vertex_count; v++) {
        const uint64_t tag = cluster->vertices[v].tag;
        const bool moves = (tag & (VERTEX_UNFITTED | VERTEX_LOCKED)) == VERTEX_UNFITTED;
        rings[points[v]] |= moves ? UNFITTED : 0;
        band->mesh.vertices[v].tag =
            points[v] | (tag & VERTEX_RADIUS) | VERTEX_SHARED | (moves ? 0 : VERTEX_LOCKED);
        cluster->vertices[v].tag = tag & ~VERTEX_UNFITTED;
    }
    for (size_t face = 0; face < cluster->face_count; face++) {
        if (!has_marked_corner(cluster, points, rings, face, UNFITTED))
            continue;
        visit_cells(band, face, true);
        for (size_t corner = 0; corner < 3; corner++)
            rings[points[cluster->corners[3 * face + corner]]] |= NEIGHBOUR;
    }
    /* A sample whose own face were missing would pull the nearest one over, from another step or wall. */
    band->mesh.face_count = 0;
    for (size_t face = 0; face < cluster->face_count; face++)
        if (keeps_all || has_marked_corner(cluster, points, rings, face, NEIGHBOUR) ||
            visit_cells(band, face, false))
            memcpy(band->mesh.corners + 3 * (size_t)band->mesh.face_count++, cluster->corners + 3 * face,
                   sizeof(local_index[3]));
    return mesh_drop_unused(&band->mesh, arena) ? band : NULL;
}

void band_filter(const band *band, mesh *dense)
{
    uint32_t kept = 0;
    for (size_t face = 0; face < dense->face_count; face++) {
        const double *a = corner_position(dense, face, 0), *b = corner_position(dense, face, 1),
                     *c = corner_position(dense, face, 2);
        int cell[3];
        for (int axis = 0; axis < 3; axis++)
            cell[axis] = cell_of(band, axis, (a[axis] + b[axis] + c[axis]) * (1.0 / 3));
        memmove(dense->corners + 3 * (size_t)kept, dense->corners + 3 * face, sizeof(local_index[3]));
        kept += (uint32_t)(band->rows[cell[2]][cell[1]] >> cell[0] & 1);
    }
    dense->face_count = kept;
}

void band_apply(const band *band)
{
    mesh *cluster = band->cluster;
    for (const vertex *at = band->mesh.vertices; at < band->mesh.vertices + band->mesh.vertex_count; at++) {
        vertex *own = &cluster->vertices[vertex_id(at)];
        memcpy(own->position, at->position, sizeof at->position);
        if (band->mesh.error > 0)
            raise_radius_code(own, radius_code(at));
    }
    for (local_index v = 0; v < cluster->vertex_count; v++) {
        const vertex *point = &cluster->vertices[band->points[v]];
        memmove(cluster->vertices[v].position, point->position, sizeof point->position);
        if (band->mesh.error > 0)
            raise_radius_code(&cluster->vertices[v], radius_code(point));
    }
    cluster->error = band->mesh.error;
}

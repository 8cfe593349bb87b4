/* Bisection in space at multiples of the meshlet size, which fills every meshlet but one. METIS on the
 * triangles gives rounder meshlets, but takes longer than all the rest of the build. */
#include "hierarchy/split.h"
#include <string.h>

typedef struct splitter {
    const mesh *mesh;
    meshlet_limits limits;
    centroid *centroids, *spare;
    uint32_t *stamps, stamp; /* for each vertex, the last count that met it */
    uint32_t *starts, meshlet_count;
} splitter;

static void find_centroids(const splitter *splitter, centroid *points)
{
    const mesh *mesh = splitter->mesh;
    const double *origin = mesh->vertices[0].position;
    for (local_index v = 0; v < mesh->vertex_count; v++)
        for (int axis = 0; axis < 3; axis++)
            points[v].position[axis] = (float)(mesh->vertices[v].position[axis] - origin[axis]);
    for (uint32_t face = 0; face < mesh->face_count; face++) {
        const local_index *corners = mesh->corners + 3 * (size_t)face;
        splitter->centroids[face].item = face;
        for (int axis = 0; axis < 3; axis++)
            splitter->centroids[face].position[axis] = points[corners[0]].position[axis] +
                                                       points[corners[1]].position[axis] +
                                                       points[corners[2]].position[axis];
    }
}

static uint32_t count_vertices(splitter *splitter, uint32_t first, uint32_t count)
{
    uint32_t *restrict stamps = splitter->stamps;
    const uint32_t stamp = ++splitter->stamp;
    uint32_t vertices = 0;
    for (const centroid *centroid = splitter->centroids + first; count--; centroid++) {
        const local_index *corners = splitter->mesh->corners + 3 * (size_t)centroid->item;
        for (int corner = 0; corner < 3; corner++) {
            vertices += stamps[corners[corner]] != stamp;
            stamps[corners[corner]] = stamp;
        }
    }
    return vertices;
}

/* Halves a run until its parts have few enough vertices. Returns how many the whole run has. */
static uint32_t add_run(splitter *splitter, uint32_t first, uint32_t count)
{
    const uint32_t vertices = count_vertices(splitter, first, count);
    if (vertices <= splitter->limits.vertices) {
        splitter->starts[++splitter->meshlet_count] = first + count;
        return vertices;
    }
    const uint32_t half = (count + 1) / 2;
    SIMD_PICK(split_centroids)(splitter->centroids + first, splitter->spare, count, half);
    add_run(splitter, first, half);
    add_run(splitter, first + half, count - half);
    return vertices;
}

/* Returns the sum of the runs' vertex counts. */
static uint64_t add_runs(splitter *splitter, uint32_t run)
{
    const uint32_t faces = splitter->mesh->face_count;
    SIMD_PICK(split_centroids)(splitter->centroids, splitter->spare, faces, run);
    splitter->meshlet_count = 0;
    uint64_t vertices = 0;
    for (uint32_t first = 0; first < faces; first += run)
        vertices += add_run(splitter, first, faces - first < run ? faces - first : run);
    return vertices;
}

/* Where seams or loose triangles overfill many runs with vertices, shorter runs waste less than halved ones.
 */
static void find_meshlets(splitter *splitter)
{
    const uint32_t faces = splitter->mesh->face_count;
    const meshlet_limits limits = splitter->limits;
    const uint64_t vertices = add_runs(splitter, limits.triangles);
    const uint64_t usable = limits.vertices - (vertices < 3 * (uint64_t)faces ? limits.vertices / 8 : 0);
    const uint64_t shorter = faces * usable / vertices;
    if (shorter < limits.triangles && faces / shorter + 1 < splitter->meshlet_count)
        add_runs(splitter, (uint32_t)shorter);
}

uint32_t *split_faces(mesh *mesh, meshlet_limits limits, arena *arena, uint32_t *meshlet_count,
                      local_index *originals)
{
    const size_t faces = mesh->face_count;
    const uint32_t surely_fits =
        limits.vertices / 3 < limits.triangles ? limits.vertices / 3 : limits.triangles;
    splitter splitter = {.mesh = mesh, .limits = limits};
    splitter.starts = ARENA_NEW(arena, uint32_t, faces / (surely_fits / 2) + 2);
    const arena_mark mark = arena_save(arena);
    splitter.centroids = ARENA_NEW(arena, centroid, faces);
    splitter.spare = ARENA_NEW(arena, centroid, faces > mesh->vertex_count ? faces : mesh->vertex_count);
    splitter.stamps = ARENA_ZEROED(arena, uint32_t, mesh->vertex_count);
    if (arena_failed(arena))
        return NULL;
    splitter.starts[0] = 0;
    if (faces) {
        find_centroids(&splitter, splitter.spare);
        find_meshlets(&splitter);
    }
    local_index *corners = memcpy(splitter.spare, mesh->corners, 3 * faces * sizeof *corners);
    for (size_t face = 0; face < faces; face++)
        memcpy(mesh->corners + 3 * face, corners + 3 * (size_t)splitter.centroids[face].item,
               3 * sizeof *corners);
    for (size_t face = 0; originals && face < faces; face++)
        originals[face] = splitter.centroids[face].item;
    arena_restore(arena, mark);
    *meshlet_count = splitter.meshlet_count;
    return splitter.starts;
}

/* Going along the longest axis, the first face that is left takes its nearest ones until a limit is reached.
 */
#include "hierarchy/peel.h"
#include "mesh/sort.h"
#include <string.h>
#include <whittle/cut.h>

/* Chosen: the meshlets' worth of faces that a seed chooses from, the steps in which their distances are
 * sorted, and how many that do not fit are passed over before a meshlet counts as full. */
enum { WINDOW_MESHLETS = 6, DISTANCE_STEPS = 512, MOST_MISFITS = 12 };

typedef struct peeler {
    const mesh *mesh;
    meshlet_limits limits;
    centroid *left, *end; /* the faces that no meshlet has, along the axis */
    uint32_t *stamps;     /* for each vertex, the last meshlet that has it, from 1 */
    local_index *corners; /* of the meshlets so far */
    uint32_t face_count, meshlet_count;
} peeler;

static void sort_along_longest_axis(const mesh *mesh, centroid *sorted, arena *scratch)
{
    const uint32_t count = mesh->face_count;
    centroid *centroids = ARENA_NEW(scratch, centroid, count);
    keyed *order = ARENA_NEW(scratch, keyed, 2 * (size_t)count);
    if (arena_failed(scratch))
        return;
    const double *origin = mesh->vertices[mesh->corners[0]].position;
    box bounds = box_empty();
    for (uint32_t face = 0; face < count; face++) {
        double sum[3] = {0};
        for (size_t corner = 3 * (size_t)face; corner < 3 * (size_t)face + 3; corner++)
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += mesh->vertices[mesh->corners[corner]].position[axis] - origin[axis];
        centroids[face] = (centroid){{(float)sum[0], (float)sum[1], (float)sum[2]}, face};
        box_include(&bounds, sum);
    }
    int axis = 0;
    while (axis < 2 && bounds.upper[axis] - bounds.lower[axis] < box_extent(&bounds))
        axis++;
    const double scale = 250 / fmax(box_extent(&bounds), 1);
    for (uint32_t face = 0; face < count; face++)
        order[face] =
            (keyed){(uint64_t)(1 + (centroids[face].position[axis] - bounds.lower[axis]) * scale), face};
    sort_keyed(order, order + count, count);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = centroids[order[i].value];
}

/* Lists the first `count` faces that are left, by their rough distance from the first. */
static void sort_by_distance(const centroid *window, uint32_t count, uint16_t *order)
{
    enum { STEP_SHIFT = 20 }; /* eight steps for each doubling of the square */
    uint16_t steps[WINDOW_MESHLETS * WHITTLE_CUT_CLUSTER_LIMIT], starts[DISTANCE_STEPS + 1] = {0};
    const float *seed = window->position;
    for (uint32_t i = 0; i < count; i++) {
        const float *at = window[i].position, x = at[0] - seed[0], y = at[1] - seed[1], z = at[2] - seed[2];
        const float squared = 1 + x * x + y * y + z * z, one = 1;
        uint32_t bits[2];
        memcpy(&bits[0], &squared, sizeof squared);
        memcpy(&bits[1], &one, sizeof one);
        const uint32_t step = (bits[0] - bits[1]) >> STEP_SHIFT;
        steps[i] = (uint16_t)(step < DISTANCE_STEPS ? step : DISTANCE_STEPS - 1);
        starts[steps[i] + 1]++;
    }
    for (uint32_t step = 1; step < DISTANCE_STEPS; step++)
        starts[step] += starts[step - 1];
    for (uint32_t i = 0; i < count; i++)
        order[starts[steps[i]]++] = (uint16_t)i;
}

static void peel_meshlet(peeler *peeler)
{
    const meshlet_limits limits = peeler->limits;
    const uint32_t most = WINDOW_MESHLETS * limits.triangles, left = (uint32_t)(peeler->end - peeler->left),
                   count = left < most ? left : most, stamp = ++peeler->meshlet_count;
    uint16_t order[WINDOW_MESHLETS * WHITTLE_CUT_CLUSTER_LIMIT];
    centroid *window = peeler->left;
    uint32_t *stamps = peeler->stamps, vertices = 0, faces = 0;
    sort_by_distance(window, count, order);
    for (uint32_t i = 0, misfits = 0; i < count && faces < limits.triangles && misfits < MOST_MISFITS; i++) {
        const local_index *corners = peeler->mesh->corners + 3 * (size_t)window[order[i]].item;
        const uint32_t added = (uint32_t)((stamps[corners[0]] != stamp) + (stamps[corners[1]] != stamp) +
                                          (stamps[corners[2]] != stamp));
        if (vertices + added > limits.vertices) {
            misfits++;
            continue;
        }
        stamps[corners[0]] = stamps[corners[1]] = stamps[corners[2]] = stamp;
        vertices += added;
        memcpy(peeler->corners + 3 * (size_t)(peeler->face_count + faces++), corners, 3 * sizeof *corners);
        window[order[i]].item = NO_INDEX;
    }
    for (uint32_t from = count, to = count; from--;) {
        const centroid moved = window[from];
        window[to - 1] = moved;
        to -= moved.item != NO_INDEX;
    }
    peeler->left += faces;
    peeler->face_count += faces;
}

uint32_t *peel_faces(mesh *mesh, meshlet_limits limits, arena *arena, uint32_t *meshlet_count)
{
    const size_t faces = mesh->face_count;
    uint32_t *starts = ARENA_NEW(arena, uint32_t, faces + 1);
    const arena_mark mark = arena_save(arena);
    peeler peeler = {mesh, limits, ARENA_NEW(arena, centroid, faces),
                     .stamps = ARENA_ZEROED(arena, uint32_t, mesh->vertex_count),
                     .corners = ARENA_NEW(arena, local_index, 3 * faces)};
    sort_along_longest_axis(mesh, peeler.left, arena);
    if (arena_failed(arena))
        return NULL;
    starts[0] = 0;
    for (peeler.end = peeler.left + faces; peeler.left < peeler.end;) {
        peel_meshlet(&peeler);
        starts[peeler.meshlet_count] = peeler.face_count;
    }
    memcpy(mesh->corners, peeler.corners, 3 * faces * sizeof *peeler.corners);
    arena_restore(arena, mark);
    *meshlet_count = peeler.meshlet_count;
    return starts;
}

#include "hierarchy/grid.h"
#include "hierarchy/meshlet.h"
#include "store/driver.h"

/* Differences of coordinates fit 32 bits, with room for vertices that move out of the input's box. */
#define MOST_STEPS 0x1p30

/* The grid is finer than a short edge by a factor of 2^EDGE_BITS, and than the mesh by 2^EXTENT_BITS. One
 * edge in SHORT_PART is short. All three are chosen. */
enum { EDGE_BITS = 6, EXTENT_BITS = 16, SHORT_PART = 10, OCTAVES = 40 };

typedef struct edge_counts {
    int extent_exponent;
    uint64_t octaves[OCTAVES]; /* by how many times an edge can be doubled within the extent */
} edge_counts;

static void count_edges(work_unit *sample, void *context)
{
    edge_counts *counts = context;
    for (local_index v = 0; v < sample->mesh.vertex_count; v += 3) {
        box edge = box_empty();
        box_include(&edge, sample->mesh.vertices[v + v / 3 % 3].position);
        box_include(&edge, sample->mesh.vertices[v + (v / 3 + 1) % 3].position);
        const double length = box_diagonal(&edge);
        const int octave = length > 0 && isfinite(length) ? counts->extent_exponent - ilogb(length) : -1;
        if (octave >= 0)
            counts->octaves[octave < OCTAVES ? octave : OCTAVES - 1]++;
    }
}

/* Collective. */
static double natural_step(distributed_mesh *mesh, double extent)
{
    const int exponent = ilogb(extent) + 1;
    edge_counts edges = {.extent_exponent = exponent};
    uint64_t *counts = edges.octaves, total = 0;
    map_clusters(mesh, &(cluster_map){count_edges, &edges, .access = CHUNK_SAMPLE});
    comm_sum(&mesh->task->comm, counts, OCTAVES);
    for (int octave = 0; octave < OCTAVES; octave++)
        total += counts[octave];
    int octave = OCTAVES - 1;
    for (uint64_t shorter = counts[octave]; octave > 0 && shorter <= total / SHORT_PART;)
        shorter += counts[--octave];
    return ldexp(1, exponent - (octave + EDGE_BITS > EXTENT_BITS ? octave + EDGE_BITS : EXTENT_BITS));
}

whittle_status grid_choose(grid *grid, distributed_mesh *mesh, double wanted)
{
    const box *bounds = &mesh->bounds;
    const double extent = box_extent(bounds) > 0x1p-400 ? box_extent(bounds) : 1;
    if (!(extent < 0x1p400))
        return fail(&mesh->task->error, WHITTLE_BAD_INPUT, "the mesh is too large: it spans %g", extent);
    const double finest = ldexp(2, ilogb(extent)) / MOST_STEPS;
    if (wanted > 0 && wanted < finest)
        return fail(&mesh->task->error, WHITTLE_BAD_INPUT,
                    "a grid of %g is too fine for a mesh that spans %g; the finest is %.17g", wanted, extent,
                    finest);
    const double step = wanted > 0 ? ldexp(1, ilogb(wanted)) : natural_step(mesh, extent);
    if (step * (1 << EDGE_BITS / 2) < finest)
        task_warn(mesh->task,
                  "the mesh spans %g, so its grid is no finer than %g, which is coarse for its short edges",
                  extent, finest);
    grid->step = fmax(step, finest);
    grid->doubles = extent / grid->step > 0x1p23;
    for (int axis = 0; axis < 3; axis++) {
        const double middle = bounds->lower[axis] + (bounds->upper[axis] - bounds->lower[axis]) / 2;
        grid->origin[axis] = middle - remainder(middle, grid->step);
    }
    return mesh->task->error.status;
}

void grid_snap(const grid *grid, mesh *mesh)
{
    const double scale = 1 / grid->step;
    for (local_index v = 0; v < mesh->vertex_count; v++) {
        double *position = mesh->vertices[v].position;
        for (int axis = 0; axis < 3; axis++)
            position[axis] = nearest_whole((position[axis] - grid->origin[axis]) * scale);
    }
}

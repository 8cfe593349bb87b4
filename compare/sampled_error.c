#include "compare/sampled_error.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "store/driver.h"
#include <stdlib.h>
#include <string.h>

/* With these, the mean is right to a few percent, and measuring takes under 5% of a run. */
enum { LEAST_POINTS = 1 << 10, MOST_POINTS = 1 << 14, FACES_PER_POINT = 64 };
/* A larger input is represented by the faces that were noted for partitioning, which spares a pass over it.
 */
enum { MOST_FACES_IN_FULL = 1 << 16 };

typedef struct sampler {
    double diagonal;
    double points_per_area; /* 0 while the area is being summed */
    surface_point *points;
    size_t count, capacity;
} sampler;

/* Of the diagonal's square. A chunk of a tangle can be far larger than that. */
static const double AREA_UNIT = 0x1p-36, MOST_CHUNK_AREA = 0x1p10;

static double random_share(uint64_t seed)
{
    return (double)(hash_mix(seed) >> 11) * 0x1p-53;
}

static void add_point(sampler *sampler, const mesh *chunk, size_t face, uint64_t order)
{
    double u = random_share(2 * order + 1), v = random_share(2 * order + 2);
    if (u + v > 1)
        u = 1 - u, v = 1 - v;
    surface_point *point = &sampler->points[sampler->count++];
    const double *a = corner_position(chunk, face, 0), *b = corner_position(chunk, face, 1),
                 *c = corner_position(chunk, face, 2);
    for (int axis = 0; axis < 3; axis++)
        point->position[axis] = a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis]);
}

/* Points come at even steps of the area, from a random start. */
static void sample_chunk(work_unit *unit, void *context)
{
    sampler *sampler = context;
    const mesh *chunk = &unit->mesh;
    const uint64_t order = unit->order;
    double area = 0, due = random_share(order + 1);
    for (size_t face = 0, taken = 0; face < chunk->face_count; face++) {
        area += face_area(chunk, face) / sampler->diagonal / sampler->diagonal;
        for (; due < fmin(area, MOST_CHUNK_AREA) * sampler->points_per_area &&
               sampler->count < sampler->capacity;
             due++)
            add_point(sampler, chunk, face, hash_mix(order) + taken++);
    }
    unit->totals.sums[0] = (uint64_t)(fmin(area, MOST_CHUNK_AREA) / AREA_UNIT); /* the same in any order */
}

/* Any order will do that does not depend on the ranks. */
static int by_bytes(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(surface_point));
}

whittle_status sample_surface(distributed_mesh *input, surface_sample *sample)
{
    task *task = input->task;
    const double wanted = fmin(fmax((double)input->triangles / FACES_PER_POINT, LEAST_POINTS), MOST_POINTS);
    /* Each chunk rounds its share up or down. */
    sampler sampler = {box_diagonal(&input->bounds), .capacity = (size_t)(2 * wanted) + chunk_count(input)};
    sampler.points = ARENA_NEW(&task->scratch, surface_point, sampler.capacity);
    cluster_map map = {sample_chunk, &sampler,
                       .access = input->triangles <= MOST_FACES_IN_FULL ? CHUNK_KEEP : CHUNK_SAMPLE};
    if (sampler.diagonal > 0 && map_clusters(input, &map) == WHITTLE_OK && map.totals.sums[0]) {
        sampler.points_per_area = wanted / ((double)map.totals.sums[0] * AREA_UNIT);
        map_clusters(input, &map);
    }
    sample->points = comm_gather(&task->comm, sampler.points, sampler.count, sizeof(surface_point),
                                 &task->scratch, &sample->count);
    if (sample->points)
        qsort(sample->points, sample->count, sizeof(surface_point), by_bytes);
    return task->error.status;
}

typedef struct measurer {
    const surface_sample *sample;
    distributed_mesh *result;
    box *bounds;       /* of this rank's chunks */
    double *distances; /* negated, since ranks can share a maximum */
    double *reaches;   /* the same, as the first sweep left them; NULL during it */
} measurer;

/* The first sweep takes the points near a chunk's box. The second takes any others that its box is nearer to
 * than what they have found, which are few. */
static void measure_chunk(work_unit *unit, void *context)
{
    const measurer *measurer = context;
    const surface_sample *sample = measurer->sample;
    arena *scratch = unit->scratch;
    if (!measurer->reaches)
        measurer->bounds[unit->index] = mesh_bounds(&unit->mesh);
    const box *bounds = &measurer->bounds[unit->index];
    const double margin = box_diagonal(bounds) / 16;
    uint32_t *numbers = ARENA_NEW(scratch, uint32_t, sample->count);
    surface_point *points = ARENA_NEW(scratch, surface_point, sample->count);
    float *found = ARENA_NEW(scratch, float, sample->count);
    size_t count = 0;
    for (uint32_t i = 0; i < sample->count && !arena_failed(scratch); i++) {
        const double squared =
            box_gap_squared(bounds, sample->points[i].position, sample->points[i].position);
        const bool near = squared <= margin * margin;
        if (measurer->reaches ? !near && squared < measurer->reaches[i] * measurer->reaches[i] : near) {
            numbers[count] = i;
            points[count] = sample->points[i];
            /* What an earlier chunk has found prunes the search. The margin keeps rounding from deciding. */
            found[count++] = (float)(-1.01 * measurer->distances[i]);
        }
    }
    nearest_index nearest;
    if (!count ||
        (measurer->reaches && !chunk_read(measurer->result, unit->order, CHUNK_KEEP, &unit->mesh)) ||
        !nearest_build(&nearest, &unit->mesh, scratch))
        return;
    nearest_lower(&nearest, points->position, sizeof *points, count, found);
    for (size_t i = 0; i < count; i++)
        measurer->distances[numbers[i]] = fmax(measurer->distances[numbers[i]], -found[i]);
}

static void sweep(measurer *measurer)
{
    map_clusters(measurer->result, &(cluster_map){measure_chunk, measurer,
                                                  .access = measurer->reaches ? CHUNK_UNREAD : CHUNK_KEEP});
    comm_max_real(&measurer->result->task->comm, measurer->distances, measurer->sample->count);
}

whittle_status measure_sampled_error(const surface_sample *sample, distributed_mesh *result,
                                     sampled_error *error)
{
    task *task = result->task;
    const arena_mark mark = arena_save(&task->scratch);
    measurer measurer = {sample, result, ARENA_NEW(&task->scratch, box, chunk_count(result)),
                         ARENA_NEW(&task->scratch, double, sample->count), NULL};
    double *reaches = ARENA_NEW(&task->scratch, double, sample->count);
    *error = (sampled_error){0};
    if (!task_failed(task) && reaches) {
        for (size_t i = 0; i < sample->count; i++)
            measurer.distances[i] = -INFINITY;
        sweep(&measurer);
        measurer.reaches = memcpy(reaches, measurer.distances, sample->count * sizeof *reaches);
        sweep(&measurer);
        for (size_t i = 0; i < sample->count; i++) {
            error->mean -= measurer.distances[i] / (double)sample->count;
            error->largest = fmax(error->largest, -measurer.distances[i]);
        }
    }
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

#include "compare/sampled_error.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include <stdlib.h>
#include <string.h>

/* With these, the mean is right to a few percent, and measuring takes under 5% of a run. */
enum { LEAST_POINTS = 1 << 10, MOST_POINTS = 1 << 14, FACES_PER_POINT = 64 };
/* A larger input is represented by the faces that were noted for partitioning, which spares a pass over it.
 */
enum { MOST_FACES_IN_FULL = 1 << 16 };

typedef struct sampler {
    distributed_mesh *input;
    double diagonal;
    double points_per_area; /* 0 while the area is being summed */
    uint64_t area;          /* in units that sum the same in any order */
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
    point->order = order;
}

/* Points come at even steps of the area, from a random start. */
static void sample_chunk(sampler *sampler, const mesh *chunk, uint64_t order)
{
    double area = 0, due = random_share(order + 1);
    for (size_t face = 0, taken = 0; face < chunk->face_count; face++) {
        area += face_area(chunk, face) / sampler->diagonal / sampler->diagonal;
        for (; due < fmin(area, MOST_CHUNK_AREA) * sampler->points_per_area &&
               sampler->count < sampler->capacity;
             due++)
            add_point(sampler, chunk, face, hash_mix(order) + taken++);
    }
    sampler->area += (uint64_t)(fmin(area, MOST_CHUNK_AREA) / AREA_UNIT);
}

static void sample_chunks(sampler *sampler)
{
    distributed_mesh *input = sampler->input;
    arena *scratch = &input->task->scratch;
    for (size_t i = 0; i < chunk_count(input) && sampler->diagonal > 0 && !arena_failed(scratch); i++) {
        const arena_mark mark = arena_save(scratch);
        mesh chunk;
        if (input->triangles <= MOST_FACES_IN_FULL ? chunk_read(input, i, STORE_KEEP, scratch, &chunk)
                                                   : chunk_read_sample(input, i, scratch, &chunk))
            sample_chunk(sampler, &chunk, chunk_order(input, i));
        arena_restore(scratch, mark);
    }
}

static int by_order(const void *first, const void *second)
{
    const surface_point *a = first, *b = second;
    return (a->order > b->order) - (a->order < b->order);
}

whittle_status sample_surface(distributed_mesh *input, surface_sample *sample)
{
    task *task = input->task;
    const double wanted = fmin(fmax((double)input->triangles / FACES_PER_POINT, LEAST_POINTS), MOST_POINTS);
    /* Each chunk rounds its share up or down. */
    sampler sampler = {input, box_diagonal(&input->bounds),
                       .capacity = (size_t)(2 * wanted) + chunk_count(input)};
    sampler.points = ARENA_NEW(&task->scratch, surface_point, sampler.capacity);
    sample_chunks(&sampler);
    comm_sum(task, &sampler.area, 1);
    if (sampler.area) {
        sampler.points_per_area = wanted / ((double)sampler.area * AREA_UNIT);
        sample_chunks(&sampler);
    }
    sample->points = comm_gather(task, sampler.points, sampler.count, sizeof(surface_point), &task->scratch,
                                 &sample->count);
    if (sample->points)
        qsort(sample->points, sample->count, sizeof(surface_point), by_order);
    return task->error.status;
}

static double squared_gap(const box *bounds, const double position[3])
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double below = bounds->lower[axis] - position[axis],
                     above = position[axis] - bounds->upper[axis];
        const double gap = below > above ? below : above;
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
}

typedef struct gauge {
    const surface_sample *sample;
    distributed_mesh *result;
    box *bounds;       /* of this rank's chunks */
    double *distances; /* negated, since ranks can share a maximum */
    double *reaches;   /* the same, as the first sweep left them; NULL during it */
} gauge;

/* The first sweep takes the points near a chunk's box. The second takes any others that its box is nearer to
 * than what they have found, which are few. */
static void measure_chunk(const gauge *gauge, size_t index, arena *scratch)
{
    const surface_sample *sample = gauge->sample;
    mesh chunk = {0};
    if (!gauge->reaches) {
        if (!chunk_read(gauge->result, index, STORE_KEEP, scratch, &chunk))
            return;
        gauge->bounds[index] = mesh_bounds(&chunk);
    }
    const box *bounds = &gauge->bounds[index];
    const double margin = box_diagonal(bounds) / 16;
    uint32_t *numbers = ARENA_NEW(scratch, uint32_t, sample->count);
    surface_point *points = ARENA_NEW(scratch, surface_point, sample->count);
    float *found = ARENA_NEW(scratch, float, sample->count);
    size_t count = 0;
    for (uint32_t i = 0; i < sample->count && !arena_failed(scratch); i++) {
        const double squared = squared_gap(bounds, sample->points[i].position);
        const bool near = squared <= margin * margin;
        if (gauge->reaches ? !near && squared < gauge->reaches[i] * gauge->reaches[i] : near) {
            numbers[count] = i;
            points[count] = sample->points[i];
            found[count++] = INFINITY;
        }
    }
    nearest_index nearest;
    if (!count || (gauge->reaches && !chunk_read(gauge->result, index, STORE_KEEP, scratch, &chunk)) ||
        !nearest_build(&nearest, &chunk, scratch))
        return;
    nearest_lower(&nearest, points->position, sizeof *points, count, found);
    for (size_t i = 0; i < count; i++)
        gauge->distances[numbers[i]] = fmax(gauge->distances[numbers[i]], -found[i]);
}

static void sweep(const gauge *gauge)
{
    task *task = gauge->result->task;
    for (size_t i = 0; i < chunk_count(gauge->result) && !task_failed(task); i++) {
        const arena_mark mark = arena_save(&task->scratch);
        measure_chunk(gauge, i, &task->scratch);
        arena_restore(&task->scratch, mark);
    }
    comm_max_real(task, gauge->distances, gauge->sample->count);
}

whittle_status measure_sampled_error(const surface_sample *sample, distributed_mesh *result,
                                     sampled_error *error)
{
    task *task = result->task;
    const arena_mark mark = arena_save(&task->scratch);
    gauge gauge = {sample, result, ARENA_NEW(&task->scratch, box, chunk_count(result)),
                   ARENA_NEW(&task->scratch, double, sample->count), NULL};
    double *reaches = ARENA_NEW(&task->scratch, double, sample->count);
    *error = (sampled_error){0};
    if (collective_status(task) == WHITTLE_OK && reaches) {
        for (size_t i = 0; i < sample->count; i++)
            gauge.distances[i] = -INFINITY;
        sweep(&gauge);
        gauge.reaches = memcpy(reaches, gauge.distances, sample->count * sizeof *reaches);
        sweep(&gauge);
        for (size_t i = 0; i < sample->count; i++) {
            error->mean -= gauge.distances[i] / (double)sample->count;
            error->largest = fmax(error->largest, -gauge.distances[i]);
        }
    }
    arena_restore(&task->scratch, mark);
    return collective_status(task);
}

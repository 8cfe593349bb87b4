#include "compare/sampled_error.h"
#include "measure/geometry.h"
#include "measure/nearest.h"
#include "store/driver.h"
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
    order_points(sample->points, sample->count, &task->scratch);
    return task->error.status;
}

/* Neighbours in a chunk's list mostly lie together, so they are judged by the box around a run of them.
 * Where nearly every run would have a point, a chunk is one run. */
enum { FACES_PER_RUN = 32 };
/* The first sweep's margin, as a share of a run's size. Chosen. */
static const double MARGIN = 1.0 / 32;

typedef struct measured_chunk {
    box bounds;
    double margin; /* the first sweep has searched all its faces that are this near to a point */
} measured_chunk;

typedef struct measurer {
    distributed_mesh *result;
    point_tree tree;        /* in the second sweep, with the distances that the first left as reaches */
    measured_chunk *chunks; /* this rank's */
    double *distances;      /* negated, since ranks can share a maximum */
    size_t run_size;
} measurer;

/* Gives the boxes of the runs, or NULL on failure. */
static box *bound_runs(const mesh *chunk, size_t run_size, measured_chunk *measured, arena *scratch)
{
    const size_t count = (chunk->face_count + run_size - 1) / run_size;
    box *boxes = ARENA_NEW(scratch, box, count);
    *measured = (measured_chunk){box_empty(), 0};
    for (size_t run = 0, corner = 0; boxes && run < count; run++) {
        const size_t end = 3 * (run + 1 < count ? (run + 1) * run_size : chunk->face_count);
        box bounds = box_empty();
        for (; corner < end; corner++)
            box_include(&bounds, chunk->vertices[chunk->corners[corner]].position);
        boxes[run] = bounds;
        box_include(&measured->bounds, bounds.lower);
        box_include(&measured->bounds, bounds.upper);
        measured->margin += MARGIN * box_diagonal(&bounds) / (double)count;
    }
    return boxes;
}

/* Most faces of a large result are near no point, and indexing them would be most of the work. */
static void keep_near_faces(mesh *chunk, const box *runs, size_t run_size, point_search *search)
{
    const size_t count = chunk->face_count;
    chunk->face_count = 0;
    for (size_t first = 0; first < count; first += run_size) {
        const size_t size = count - first < run_size ? count - first : run_size;
        if (!find_points_near(search, &runs[first / run_size]))
            continue;
        memmove(chunk->corners + 3 * (size_t)chunk->face_count, chunk->corners + 3 * first,
                size * sizeof(local_index[3]));
        chunk->face_count += (uint32_t)size;
    }
}

static void lower_distances(const measurer *measurer, const mesh *faces, const point_search *search,
                            arena *scratch)
{
    surface_point *points = ARENA_NEW(scratch, surface_point, search->count);
    float *found = ARENA_NEW(scratch, float, search->count);
    nearest_index nearest;
    if (!search->count || !nearest_build(&nearest, faces, scratch))
        return;
    for (size_t i = 0; i < search->count; i++) {
        points[i] = measurer->tree.points[search->found[i]];
        /* What an earlier chunk has found prunes the search. The margin keeps rounding from deciding. */
        found[i] = (float)(-1.01 * measurer->distances[search->found[i]]);
    }
    nearest_lower(&nearest, points->position, sizeof *points, search->count, found);
    for (size_t i = 0; i < search->count; i++)
        measurer->distances[search->found[i]] = fmax(measurer->distances[search->found[i]], -found[i]);
}

/* The first sweep takes the points near a chunk's faces. The second takes any others that its faces may be
 * nearer to than what they have found, which are few. */
static void measure_chunk(work_unit *unit, void *context)
{
    measurer *measurer = context;
    measured_chunk *measured = &measurer->chunks[unit->index];
    uint32_t *found = ARENA_NEW(unit->scratch, uint32_t, measurer->tree.count);
    if (!found)
        return;
    if (measurer->tree.reaches) {
        point_search any = point_search_begin(&measurer->tree, measured->margin, found);
        if (!find_points_near(&any, &measured->bounds) ||
            !chunk_read(measurer->result, unit->order, CHUNK_KEEP, &unit->mesh))
            return;
    }
    const box *runs = bound_runs(&unit->mesh, measurer->run_size, measured, unit->scratch);
    if (!runs)
        return;
    point_search search = point_search_begin(&measurer->tree, measured->margin, found);
    keep_near_faces(&unit->mesh, runs, measurer->run_size, &search);
    lower_distances(measurer, &unit->mesh, &search, unit->scratch);
}

static void sweep(measurer *measurer, const surface_sample *sample, const double *reaches)
{
    task *task = measurer->result->task;
    const arena_mark mark = arena_save(&task->scratch);
    point_tree_build(&measurer->tree, sample->points, reaches, sample->count, &task->scratch);
    map_clusters(measurer->result,
                 &(cluster_map){measure_chunk, measurer, .access = reaches ? CHUNK_UNREAD : CHUNK_KEEP});
    comm_max_real(&task->comm, measurer->distances, sample->count);
    arena_restore(&task->scratch, mark);
}

whittle_status measure_sampled_error(const surface_sample *sample, distributed_mesh *result,
                                     sampled_error *error)
{
    task *task = result->task;
    const arena_mark mark = arena_save(&task->scratch);
    measurer measurer = {result, .chunks = ARENA_ZEROED(&task->scratch, measured_chunk, chunk_count(result)),
                         .distances = ARENA_NEW(&task->scratch, double, sample->count),
                         .run_size =
                             result->triangles > FACES_PER_RUN * sample->count ? FACES_PER_RUN : UINT32_MAX};
    double *reaches = ARENA_NEW(&task->scratch, double, sample->count);
    *error = (sampled_error){0};
    if (!task_failed(task) && reaches) {
        for (size_t i = 0; i < sample->count; i++)
            measurer.distances[i] = -INFINITY;
        sweep(&measurer, sample, NULL);
        for (size_t i = 0; i < sample->count; i++)
            reaches[i] = -measurer.distances[i];
        sweep(&measurer, sample, reaches);
        for (size_t i = 0; i < sample->count; i++) {
            error->mean -= measurer.distances[i] / (double)sample->count;
            error->largest = fmax(error->largest, -measurer.distances[i]);
        }
    }
    arena_restore(&task->scratch, mark);
    return task->error.status;
}

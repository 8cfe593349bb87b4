/* Sampling a denser level for the fit. After Hoppe and others, "Mesh optimization", 1993. */
#include "qem/fit.h"
#include "qem/bounded.h"
#include "qem/features.h"
#include "qem/float3.h"
#include "qem/open_checks.h"
#include "qem/patch.h"

/* Samples for each fitted face. On four scans, at most 8 adds 2.4% to the error. A dense face gives three
 * where that many fit, and else its centroid: on a range map, four centroids left 6% more error. */
enum { MOST_SAMPLES = 16 };
/* The weight, beside a face's samples, that holds its corners to its plane. On four scans 0.1 adds 1.5% to
 * the error, and 0.001 gains nothing. */
static const float INERTIA = 0.01f;
/* Samples lower than this share of the mean height weigh the same. 0.1 left 1% more error. */
static const float LEAST_HEIGHT = 0.8f;
/* The same for the first move, which is by least squares but for stray samples: those whose own face is in
 * another cluster, and that met a step or a wall beside it. They made a casting's largest error eight times
 * as much. On six scans 20 does as well. */
static const float FIRST_LEAST_HEIGHT = 40;

struct fit {
    mesh *cluster;
    const qem_options *options;
    patch patch;
    projector projector;
    sample_list kept;
    uint32_t capacity;
    double samples_per_face, owed; /* of the dense level */
    double heights, area;          /* of the kept samples; the first is summed by area */
    samples samples;
};

fit *fit_begin(mesh *cluster, const qem_options *options, uint64_t dense_faces, double density, arena *arena)
{
    fit *fit = cluster->face_count && density > 1 ? ARENA_NEW(arena, struct fit, 1) : NULL;
    if (!fit)
        return NULL;
    fit->cluster = cluster;
    fit->options = options;
    fit->samples_per_face = 3 * density <= MOST_SAMPLES ? 3 : fmin(1, MOST_SAMPLES / density);
    fit->heights = fit->area = fit->owed = fit->samples.count = 0;
    fit->capacity = (uint32_t)(fit->samples_per_face * (double)dense_faces) + 1;
    fit->kept = (sample_list){0, ARENA_NEW(arena, float4, fit->capacity),
                              ARENA_NEW(arena, local_index, fit->capacity)};
    if (!patch_load(&fit->patch, cluster, options, true, arena) ||
        !open_checks(&fit->patch, cluster, options, arena) ||
        !SIMD_PICK(projection_open)(&fit->projector, &fit->patch, cluster, arena))
        return NULL;
    return fit;
}

/* Projects the batch, and keeps the samples that met a face. */
static void keep_samples(fit *fit)
{
    samples *batch = &fit->samples;
    sample_list *kept = &fit->kept;
    SIMD_PICK(project_samples)(&fit->projector, batch);
    float heights = 0, areas = 0;
    for (uint32_t i = 0; i < batch->count && kept->count < fit->capacity; i++) {
        const local_index face = kept->faces[kept->count] = batch->faces[i];
        if (face == NO_INDEX)
            continue;
        const float area = float3_dot(batch->normals[i], frame_normal(&fit->projector.frames[face]));
        float4 point = batch->points[i];
        point[3] = area;
        kept->points[kept->count++] = point;
        heights += area * fabsf(batch->projections[i][3]);
        areas += area;
    }
    fit->heights += heights;
    fit->area += areas;
    batch->count = 0;
}

/* A face's sample is its centroid, or the three points halfway from there to the corners. */
void fit_add(fit *fit, const mesh *dense, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    float4 *points = ARENA_NEW(scratch, float4, dense->vertex_count);
    if (!points)
        return;
    for (local_index v = 0; v < dense->vertex_count; v++)
        points[v] = patch_point(&fit->patch, dense->vertices[v].position);
    samples *samples = &fit->samples;
    const bool thrice = fit->samples_per_face > 1, thinned = fit->samples_per_face < 1;
    for (const local_index *face = dense->corners; face < dense->corners + 3 * (size_t)dense->face_count;
         face += 3) {
        if (thinned && (fit->owed += fit->samples_per_face) < 1)
            continue;
        fit->owed -= thinned;
        const float4 a = points[face[0]], ab = points[face[1]] - a, ac = points[face[2]] - a;
        const float4 centroid = a + (ab + ac) * (1.0f / 3);
        const float4 normal = float3_cross(ab, ac);
        for (int corner = 0; corner < (thrice ? 3 : 1); corner++) {
            samples->points[samples->count] = thrice ? (centroid + points[face[corner]]) * 0.5f : centroid;
            samples->normals[samples->count++] = normal;
        }
        if (samples->count + 3 > PROJECTION_BATCH)
            keep_samples(fit);
    }
    arena_restore(scratch, mark);
}

/* Gives the samples' mean height before the move. */
static float move_points(fit *fit, float least_height, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    patch *patch = &fit->patch;
    moments *faces = ARENA_ZEROED(scratch, moments, patch->face_count);
    if (arena_failed(scratch))
        return 0;
    const float mean_height = SIMD_PICK(sum_moments)(&fit->projector, &fit->kept, least_height, faces);
    /* A face that few samples met stays near its plane. */
    for (uint32_t face = 0; face < patch->face_count; face++)
        for (int corner = 0; corner < 3; corner++)
            faces[face].rows[corner][corner] +=
                INERTIA * (float)fit->samples_per_face * fit->projector.frames[face].corner[3];
    struct patch shape = *patch; /* the solver has no use for the attributes' slopes */
    shape.attributes = NULL;
    SIMD_PICK(sum_face_quadrics)(&shape, NULL);
    constrain_features(patch, fit->options);
    SIMD_PICK(solve_points)(patch, fit->projector.frames, faces, scratch);
    SIMD_PICK(projection_update_frames)(&fit->projector);
    arena_restore(scratch, mark);
    return mean_height;
}

static void flip_toward_samples(fit *fit, float least_height, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    edge_heights *faces = ARENA_ZEROED(scratch, edge_heights, fit->patch.face_count);
    if (!faces)
        return;
    SIMD_PICK(sum_edge_heights)(&fit->projector, &fit->kept, least_height, faces);
    const uint32_t flips = flip_edges(&fit->patch, &fit->projector, faces);
    arena_restore(scratch, mark);
    if (!flips)
        return;
    patch_compact(&fit->patch);
    patch_build_fans(&fit->patch);
    SIMD_PICK(projection_update_frames)(&fit->projector);
    SIMD_PICK(projection_update_neighbours)(&fit->projector);
}

void fit_finish(fit *fit, int refinements, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    keep_samples(fit);
    float mean_height = (float)(fit->heights / fit->area);
    mean_height = move_points(fit, mean_height > 0 ? FIRST_LEAST_HEIGHT * mean_height : 1, scratch);
    for (int i = 0; i < refinements && mean_height > 0 && !arena_failed(scratch); i++) {
        flip_toward_samples(fit, LEAST_HEIGHT * mean_height, scratch);
        mean_height = move_points(fit, LEAST_HEIGHT * mean_height, scratch);
    }
    mesh before;
    const bool measured = fit->options->error_limit > 0 && mesh_copy(&before, fit->cluster, scratch);
    if (patch_store(&fit->patch, fit->cluster, scratch) && measured &&
        !accept_step(fit->cluster, &before, fit->options, (bool *[]){NULL, NULL}, scratch))
        mesh_assign(fit->cluster, &before);
    arena_restore(scratch, mark);
}

bool qem_fit(mesh *cluster, const mesh *dense, const qem_options *options, int refinements, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    fit *fit = fit_begin(cluster, options, dense->face_count,
                         dense->face_count / fmax(cluster->face_count, 1), scratch);
    if (fit) {
        fit_add(fit, dense, scratch);
        fit_finish(fit, refinements, scratch);
    }
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

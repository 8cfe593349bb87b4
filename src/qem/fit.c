/* Sampling a denser level for the fit. After Hoppe and others, "Mesh optimization", 1993. */
#include "qem/fit.h"
#include "qem/bounded.h"
#include "qem/features.h"
#include "qem/triple.h"

/* Samples for each fitted face. With fewer, the fit follows their noise and gains nothing. */
enum { LEAST_SAMPLES = 4, MOST_SAMPLES = 16 };
/* The weight, beside a face's samples, that holds its corners to its plane. */
static const float INERTIA = 0.01f;

struct fit {
    mesh *cluster;
    const qem_options *options;
    patch patch;
    shadow_caster caster;
    moments *moments;
    double samples_per_face, owed; /* of the dense level */
    samples samples;
};

fit *fit_begin(mesh *cluster, const qem_options *options, uint64_t dense_faces, arena *arena)
{
    fit *fit =
        cluster->face_count && dense_faces > cluster->face_count ? ARENA_NEW(arena, struct fit, 1) : NULL;
    if (!fit)
        return NULL;
    const double ratio = (double)dense_faces / cluster->face_count;
    fit->cluster = cluster;
    fit->options = options;
    fit->moments = ARENA_ZEROED(arena, moments, cluster->face_count);
    fit->samples_per_face = ratio < LEAST_SAMPLES ? 3 : fmin(1, MOST_SAMPLES / ratio);
    fit->owed = fit->samples.count = 0;
    if (!patch_load(&fit->patch, cluster, options, true, arena) ||
        !LANES_PICK(shadow_open)(&fit->caster, &fit->patch, cluster, arena))
        return NULL;
    LANES_PICK(sum_face_quadrics)(&fit->patch, NULL);
    hold_features(&fit->patch, options);
    return fit;
}

static void sum_moments(fit *fit)
{
    samples *samples = &fit->samples;
    LANES_PICK(cast_shadows)(&fit->caster, samples);
    for (uint32_t i = 0; i < samples->count; i++) {
        const local_index face = samples->faces[i];
        if (face == NO_INDEX)
            continue;
        const float area =
            triple_dot(triple_of(samples->normals[i]), triple_of(frame_normal(&fit->caster.frames[face])));
        const quad terms = samples->shadows[i], weighted = terms * area;
        for (int row = 0; row < 4; row++)
            fit->moments[face].rows[row] += weighted[row] * terms;
    }
    samples->count = 0;
}

/* A face's sample is its centroid, or the three points halfway from there to the corners. */
void fit_add(fit *fit, const mesh *dense, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    quad *points = ARENA_NEW(scratch, quad, dense->vertex_count);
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
        const quad a = points[face[0]], ab = points[face[1]] - a, ac = points[face[2]] - a;
        const quad centroid = a + (ab + ac) * (1.0f / 3);
        const quad normal = quad_cross(ab, ac);
        for (int corner = 0; corner < (thrice ? 3 : 1); corner++) {
            samples->points[samples->count] = thrice ? (centroid + points[face[corner]]) * 0.5f : centroid;
            samples->normals[samples->count++] = normal;
        }
        if (samples->count + 3 > SHADOW_BATCH)
            sum_moments(fit);
    }
    arena_restore(scratch, mark);
}

void fit_finish(fit *fit, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    sum_moments(fit);
    /* A face that few samples met stays near its plane. */
    for (uint32_t face = 0; face < fit->patch.face_count; face++)
        for (int corner = 0; corner < 3; corner++)
            fit->moments[face].rows[corner][corner] +=
                INERTIA * (float)fit->samples_per_face * fit->caster.frames[face].corner[3];
    LANES_PICK(settle_points)(&fit->patch, fit->caster.frames, fit->moments, scratch);
    mesh before;
    const bool measured = fit->options->error_limit > 0 && mesh_copy(&before, fit->cluster, scratch);
    if (patch_store(&fit->patch, fit->cluster, scratch) && measured &&
        !accept_step(fit->cluster, &before, fit->options, (bool *[]){NULL, NULL}, scratch))
        undo_step(fit->cluster, &before);
    arena_restore(scratch, mark);
}

bool qem_fit(mesh *cluster, const mesh *dense, const qem_options *options, arena *scratch)
{
    const arena_mark mark = arena_save(scratch);
    fit *fit = fit_begin(cluster, options, dense->face_count, scratch);
    if (fit) {
        fit_add(fit, dense, scratch);
        fit_finish(fit, scratch);
    }
    arena_restore(scratch, mark);
    return !arena_failed(scratch);
}

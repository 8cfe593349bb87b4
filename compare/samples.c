#include "compare/samples.h"
#include "measure/geometry.h"
#include "mesh/hash.h"

sample_spread spread_samples(const mesh *mesh, uint32_t cluster, double samples_per_area, arena *arena)
{
    uint32_t *ends = ARENA_NEW(arena, uint32_t, mesh->face_count);
    double due = (double)(hash_mix((uint64_t)cluster + 1) >> 11) * 0x1p-53;
    for (size_t face = 0; face < mesh->face_count && ends; face++) {
        if (samples_per_area > 0)
            due += face_area(mesh, face) * samples_per_area;
        ends[face] = (uint32_t)due;
    }
    return (sample_spread){ends, (uint32_t)due, cluster};
}

vertex point_between(const double *a, const double *b, const double *c, double u, double v)
{
    vertex point = {0};
    for (int axis = 0; axis < 3; axis++)
        point.position[axis] = a[axis] + u * (b[axis] - a[axis]) + v * (c[axis] - a[axis]);
    return point;
}

/* Each sample of a face lies in a strip of its own, so they are even and follow each other closely. */
vertex sample_at(const sample_spread *spread, const mesh *mesh, uint32_t face, uint32_t number,
                 float weights[3])
{
    const uint32_t begin = face ? spread->ends[face - 1] : 0;
    const uint64_t noise = hash_mix(((uint64_t)spread->cluster + 1) << 32 | number);
    const double out =
        sqrt((number - begin + (double)(noise >> 32) * 0x1p-32) / (spread->ends[face] - begin));
    const double across = (double)(uint32_t)noise * 0x1p-32, u = out * across, v = out * (1 - across);
    weights[0] = (float)(1 - out), weights[1] = (float)u, weights[2] = (float)v;
    return point_between(corner_position(mesh, face, 0), corner_position(mesh, face, 1),
                         corner_position(mesh, face, 2), u, v);
}

void ask_samples(probes *probes, const sample_spread *spread, const mesh *mesh, uint32_t first)
{
    vertex *batch = ARENA_NEW(&probes->task->scratch, vertex, PROBE_BATCH);
    float weights[3];
    for (uint32_t face = 0, i = 0; batch && face < mesh->face_count; face++)
        for (; i < spread->ends[face]; i++) {
            const uint32_t place = i % PROBE_BATCH;
            batch[place] = sample_at(spread, mesh, face, i, weights);
            if (place + 1 == PROBE_BATCH || i + 1 == spread->total)
                probes_ask(probes, spread->cluster, first + i - place, batch, NULL, place + 1);
        }
}

/* Places on a cluster that are spread evenly by area, from a fixed seed. */
#pragma once
#include "partition/probes.h"

typedef struct sample_spread {
    uint32_t *ends; /* for each face, how many samples it and the faces before it have; NULL on failure */
    uint32_t total, cluster;
} sample_spread;

sample_spread spread_samples(const mesh *mesh, uint32_t cluster, double samples_per_area, arena *arena);

/* Sample `number` of the cluster, which lies on `face`. `weights` gets those of the face's three corners. */
vertex sample_at(const sample_spread *spread, const mesh *mesh, uint32_t face, uint32_t number,
                 float weights[3]);

/* Asks for them all, numbered from `first`, with the cluster as the asker. */
void ask_samples(probes *probes, const sample_spread *spread, const mesh *mesh, uint32_t first);

/* a + u (b - a) + v (c - a) */
vertex point_between(const double *a, const double *b, const double *c, double u, double v);

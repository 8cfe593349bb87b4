/* The nearest places of a scattered mesh to many points, wherever its clusters are.
 *
 * A probe goes first to the cluster that is likely nearest, and from there to each other one whose box is
 * nearer than the distance found. So the answer is exact however far apart the meshes lie. */
#pragma once
#include "measure/nearest.h"
#include "partition/outlines.h"
#include "partition/partition.h"

enum { PROBE_BATCH = 8192 };

/* All is borrowed. */
typedef struct probe_target {
    const partition *plan;
    const distributed_mesh *clusters;
    const outlines *outlines;
} probe_target;

/* For askers that want more than a distance. */
typedef struct probe_reader {
    size_t size; /* of a description; a multiple of 4 */
    /* Runs on the rank that holds `surface`, and fills a description for each hit. */
    void (*describe)(const void *context, uint32_t asker, const mesh *surface, const nearest_hit *hits,
                     size_t count, void *descriptions);
    const void *context;
    double penalty; /* see nearest_improve */
    double enough;  /* a place nearer than this ends the search, unless its face is at its cluster's border */
} probe_reader;

typedef struct probes {
    task *task;
    probe_target target;
    const partition *askers; /* borrowed; it gives their ranks. An asker is a number below 2^28. */
    probe_reader reader;
    store *asked, *answers;
    store *waiting; /* for cells or outlines that this rank has yet to fetch */
} probes;

/* `reader` may be NULL. */
void probes_open(probes *probes, probe_target target, const partition *askers, const probe_reader *reader);
void probes_close(probes *probes);

/* Up to PROBE_BATCH points of one of this rank's askers, which numbers them from `first`. `normals` is NULL,
 * or has three floats for each: the unit normal of the surface that the point lies on. */
void probes_ask(probes *probes, uint32_t asker, uint32_t first, const vertex *points, const float *normals,
                size_t count);

/* Collective. */
whittle_status probes_answer(probes *probes);

/* The distances of all `count` points of an asker, in the scratch arena. NULL on failure. */
float *probes_read(const probes *probes, uint32_t asker, size_t count);
/* The same for their descriptions, end to end. */
void *probes_read_descriptions(const probes *probes, uint32_t asker, size_t count);

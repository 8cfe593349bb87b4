/* A mesh regrouped into clusters, with its figures: what info prints and compare starts from. */
#pragma once
#include "partition/partition.h"
#include <whittle/info.h>

typedef struct cluster_outline {
    box bounds;         /* empty for a cluster without faces */
    double landmark[3]; /* a point of its surface */
    double area, volume;
    uint64_t cluster;
} cluster_outline;

/* Apart from the store's contents, it is the same on every rank. */
typedef struct survey {
    task *task;
    const layout *layout; /* borrowed from the chunks */
    partition plan;
    store *clusters;
    cluster_outline *outlines; /* by cluster */
    whittle_mesh_figures figures;
} survey;

/* Collective. Consumes the chunks, and keeps its tables in the task's scratch arena. Volume is
 * taken from the middle of `frame`. Close the survey after a failure too. */
whittle_status survey_open(survey *survey, distributed_mesh *mesh, const box *frame, store_access access);
void survey_close(survey *survey);

/* One of this rank's clusters, in the scratch arena. False on failure. */
bool survey_read(const survey *survey, uint64_t cluster, mesh *mesh);

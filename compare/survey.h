/* A mesh regrouped into clusters, with its figures: what info prints and compare starts from. */
#pragma once
#include "partition/probes.h"
#include "partition/scatter.h"
#include <whittle/info.h>

/* Apart from the store's contents and what is fetched, it is the same on every rank. */
typedef struct survey {
    task *task;
    partition plan;
    distributed_mesh *clusters; /* borrowed */
    outlines outlines;
    whittle_mesh_figures figures;
} survey;

static inline probe_target survey_as_target(const survey *survey)
{
    return (probe_target){&survey->plan, survey->clusters, &survey->outlines};
}

/* Collective. Scatters the mesh, and keeps its tables in the task's scratch arena. Volume is taken from the
 * middle of `frame`. */
whittle_status survey_mesh(survey *survey, distributed_mesh *mesh, const box *frame, chunk_access access);

/* Collective. Adds the count of crossing faces to the figures of a mesh whose clusters were kept. `name` is
 * for a warning. */
whittle_status survey_crossings(survey *survey, const char *name, chunk_access access);

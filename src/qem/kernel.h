/* What the passes over one cluster share. */
#pragma once
#include "qem/collapse.h"
#include "qem/quality.h"
#include "qem/validate.h"

/* See cost_with_texture_weighed. */
typedef struct texture_weight {
    int halvings;
    cost_level shape_level; /* what the shape alone will cost */
    uint32_t measured_at;   /* the faces when that was estimated, or 0 */
} texture_weight;

typedef struct kernel {
    mesh *cluster;
    const qem_options *options;
    arena *scratch;
    arena_mark before_patch;
    uint32_t most_faces; /* that the arrays have room for */
    patch patch;
    candidates candidates;
    uint32_t *order;
    penalties penalties;
    texture_weight texture;
    quality_limits quality;
    cost_level remeshing_ceiling;
    walk walk;              /* what all passes' walks have in common */
    walk_counts last;       /* of the last pass */
    uint32_t refused_edges; /* of its candidates, those that were known not to collapse */
    int idle_passes;        /* in a row, that removed no face */
    validator validator;
} kernel;

/* These three are false when the arena has failed. Storing also adds to the options' tally. */
bool kernel_open(kernel *kernel, mesh *cluster, const qem_options *options, bool guarded, arena *arena);
bool kernel_store_patch(kernel *kernel);
bool kernel_reload_patch(kernel *kernel);

/* `flattest` is as for sum_face_quadrics. */
void kernel_sum_quadrics(kernel *kernel, const flattest_edges *flattest);
/* Lists and costs the edges that the kind of pass looks at. `retry` is as for apply_penalties. */
void kernel_cost_candidates(kernel *kernel, int texture_halvings, bool retry);

/* Costs the candidates. Where the texture and the seams would make the pass much costlier than the shape
 * alone does, their weight is lowered, or the triangles that they hold would be taken from the shape. */
void cost_with_texture_weighed(kernel *kernel, bool retry);

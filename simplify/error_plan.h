/* The rounds of a run that has an error limit and no target. A trial tells about where it will end, and so
 * whether the mesh is dense enough for an early round, which needs no guard. */
#pragma once
#include "partition/partition.h"
#include "simplify/round.h"

/* For all rounds but the first. The last round's borders keep their points, and little of the limit is left
 * for thinning them. On a porous solid, the usual size left 15% more triangles than four times that size;
 * this is a little less, for the memory. */
enum { ERROR_CLUSTER_TRIANGLES = 3 * CLUSTER_TRIANGLES };

typedef struct error_plan {
    qem_options kernel; /* for the round; the last has its limit on cost */
    uint64_t triangles; /* that it should leave */
    bool is_last;
} error_plan;

/* Not where other limits may end the run first, since the trial would need the guard. */
bool is_led_by_error(const qem_options *kernel, uint64_t target);

/* Collective. */
error_plan plan_error_round(distributed_mesh *clusters, qem_options kernel, round_goal goal, bool must_end);

/* Collective. The kernel for one more round after the `last`, under new borders. */
qem_options plan_border_round(distributed_mesh *clusters, qem_options kernel, round_goal goal,
                              const error_plan *last);

/* Whether the last round left so many triangles that its trial must have missed a part of the mesh. */
static inline bool was_misled(const error_plan *last, uint64_t triangles)
{
    return triangles > last->triangles + last->triangles / 4;
}

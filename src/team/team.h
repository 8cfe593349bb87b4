/* The ranks that run one operation: a communicator, or one process that never touches MPI.
 *
 * Local work records its failure in `fault` and carries on to the next agreement, so that no rank leaves
 * alone. The collectives here run whatever the fault says, unless they return a status. */
#pragma once
#include "mesh/arena.h"
#include "mesh/box.h"
#include "team/depot.h"
#include "team/progress.h"
#include "team/watch.h"
#include <mpi.h>
#include <whittle/job.h>

/* A last step that rank 0 takes alone, if the mesh gets as small as `most_triangles`. All zeroes for none. */
typedef struct lone_pass {
    double most_triangles;
    double target, ratio; /* where it ends: the larger counts, and 0 is unknown */
} lone_pass;

typedef struct team {
    int rank, size;
    MPI_Comm comm; /* our own duplicate; unset when size is 1 */
    whittle_job job;
    fault fault;
    arena scratch;
    depot depot;
    progress progress;
    struct checkpoint *checkpoint; /* NULL unless the operation has opened one */
    int host_ranks;                /* on this rank's host */
    uint64_t start_bytes;          /* resident before any work, on the largest rank */
    uint64_t share_bytes;          /* of the memory budget, on the rank that has least */
    uint64_t even_limit;           /* the depot's limit, before any is given up for the lone pass */
    bool budget_is_given;          /* by the job, and not lowered to what the host allows */
    bool was_refused;              /* by budget_admit, on this rank */
    lone_pass lone_pass;           /* set before reading, so that the budget allows for it */
    uint64_t sent_bytes;
    struct json_t *watched[WATCH_SPAN_COUNT]; /* objects of versions, by path; or NULL */
} team;

typedef enum message_tag { TAG_PARCELS } message_tag;

/* Collective. A team points into itself, so it must not be moved. */
void team_open(team *team, const whittle_job *job);
/* Collective. Agrees a last time, fills `outcome` (may be NULL), and frees the team. */
whittle_status team_close(team *team, whittle_outcome *outcome);

static inline bool team_failed(const team *team)
{
    return team->fault.status != WHITTLE_OK;
}

/* Collective. Gives every rank the lowest failing rank's status and message. */
whittle_status team_agree(team *team);

/* Only rank 0's warnings reach the user. */
void team_warn(team *team, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Collective, in place. There is no sum of floats: it would depend on the number of ranks. */
void team_sum(team *team, uint64_t *values, size_t count);
void team_max(team *team, uint64_t *values, size_t count);
void team_max_real(team *team, double *values, size_t count);
void team_bounds(team *team, box *bounds);
/* Replaces each value by its sum over the lower ranks. */
void team_sum_before(team *team, uint64_t *values, size_t count);
void team_broadcast(team *team, int root, void *bytes, size_t size);

/* Collective; agrees inside. Gives every rank all ranks' items, in rank order. NULL after a failure. */
void *team_gather(team *team, const void *items, size_t count, size_t item_size, arena *arena, size_t *total);

/* This rank's run of `count` things that are dealt in order, and the rank whose run holds `index`. */
typedef struct share {
    uint64_t begin, end;
} share;

share team_share(const team *team, uint64_t count);
int team_sharer(const team *team, uint64_t count, uint64_t index);

/* The one driver, which maps a function over the chunks or clusters of a distributed mesh. It owns the
 * scratch memory, the progress, the checkpoint and the collective status, so a stage is a function of one
 * cluster. */
#pragma once
#include "store/distributed_mesh.h"

/* A map whose units are all in the checkpoint. The first has the number 1. */
typedef struct saved_step {
    uint64_t number, digest;
} saved_step;

/* What a unit tells beside its mesh. Both are combined over all units on all ranks. */
typedef struct unit_totals {
    uint64_t sums[7];
    double largest;
} unit_totals;

/* One chunk or cluster in hand. What the work takes from `scratch` is given back after it. */
typedef struct work_unit {
    task *task;
    arena *scratch;
    const struct cluster_map *map;
    size_t index; /* among this rank's */
    uint64_t order;
    uint32_t cluster;     /* where the order is a cluster's */
    mesh mesh;            /* the work may change or replace it */
    record_list payloads; /* that came with it */
    record payload;       /* to go with the result */
    unit_totals totals;   /* all zeroes at first */
} work_unit;

typedef struct cluster_map {
    void (*work)(work_unit *unit, void *context); /* NULL leaves each as it is */
    void *context;
    chunk_access access;
    distributed_mesh *result; /* replaced by the units' meshes; may be the mesh itself, or NULL */
    const layout *layout;     /* of the result, where that differs */
    store *records;           /* for unit_put */
    bool shows_progress;      /* it is most of the current stage */
    /* With a checkpoint, each unit's results are saved, and those of an earlier run take the place of the
     * work. The work must then have no other effect. */
    bool is_saved;
    /* A cluster may be worked on, and its result kept, by any rank; see balance.h. It has no payloads, and
     * the work makes no use of the unit's index. */
    bool may_move;
    unit_totals totals; /* the driver sets these two */
    saved_step step;
    bool keeps_faces; /* and their order, so the result has the mesh's face fields */
} cluster_map;

/* Of a mesh that has face fields. */
static inline const attribute_word *unit_face_rows(const work_unit *unit)
{
    return unit->payloads.count ? unit->payloads.items->bytes : NULL;
}

/* Collective. Units without faces are passed over, unless they are not read. */
whittle_status map_clusters(distributed_mesh *mesh, cluster_map *map);

/* A further result of the unit, for a bin of the map's `records` on this rank. */
void unit_put(work_unit *unit, uint64_t bin, uint64_t order, const void *bytes, size_t size);

/* Collective. Gives the results of a saved map again, on any number of ranks. `map` has a layout. */
whittle_status restore_clusters(task *task, saved_step step, cluster_map *map);

/* What the driver needs of a checkpoint; checkpoint/journal.h describes it. */
typedef void unit_taker(void *context, uint64_t order, record_list parts);
typedef struct journal {
    bool (*begin_step)(task *task, const uint64_t *units, size_t count);
    record_list (*recall)(task *task, uint64_t order, const mesh *input);
    void *(*put)(task *task, uint64_t kind, size_t size);
    void (*commit)(task *task);
    saved_step (*end_step)(task *task);
    void (*replay)(task *task, saved_step step, unit_taker *take, void *context);
} journal;

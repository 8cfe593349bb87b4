/* One rank's part in a job: its communicator, its error, its memory and its progress. */
#pragma once
#include "comm/comm.h"
#include "store/block_pool.h"
#include <whittle/job.h>

/* A last step that rank 0 takes alone, if the mesh gets as small as `most_triangles`. All zeroes for none. */
typedef struct lone_pass {
    double most_triangles;
    double target, ratio;     /* where it ends: the larger counts, and 0 is unknown */
    bool may_bake, must_bake; /* afterwards, on every rank; it may only where the mesh has seams */
    bool tests_crossings;     /* in every pass */
    double guarded_triangles; /* of a cluster on any rank, where that is larger than usual; else 0 */
} lone_pass;

/* Making 3D Tiles, which every rank does. All zeroes for none. */
typedef struct tile_needs {
    double triangles;     /* of one of the finest */
    double library_bytes; /* that are loaded for it */
    bool may_bake, must_bake;
} tile_needs;

typedef struct mesh_size {
    double vertices, triangles;
    double vertex_bytes; /* of a position and its attributes */
    bool has_seams;      /* it may have several vertices at one point */
    double files;        /* that it is read from */
    double extras_bytes; /* of their comments and materials, which every rank holds */
} mesh_size;

/* See budget.h. */
typedef struct budget {
    uint64_t start_bytes;  /* resident before any work, on the largest rank */
    uint64_t share_bytes;  /* on the rank that has least */
    uint64_t even_limit;   /* the pool's limit, before any is given up for the lone pass */
    bool is_given;         /* by the job, and not lowered to what the host allows */
    bool was_refused;      /* by budget_admit, on this rank */
    lone_pass lone_pass;   /* set before reading, so that the budget allows for it */
    tile_needs tile_needs; /* likewise */
    mesh_size admitted;
    bool copies_input; /* to bake from; the bytes below later take the original's place */
    double baking_bytes;
    double atlas_bytes; /* on each rank, for the small atlases of levels of detail */
} budget;

/* A range of fractions of some work. */
typedef struct progress_range {
    double from, to;
} progress_range;

/* See progress.h. */
typedef struct progress {
    double opened;
    moment stage_began;
    moment serial; /* on work that more ranks would not share */
    double reached;
    double from, to;     /* the part of the whole operation that the stage covers */
    progress_range part; /* of the stage, that the steps cover: all, or one file's */
    int stage, stage_count;
    const char *names[WHITTLE_MAX_STAGES];
    double seconds[WHITTLE_MAX_STAGES], busy[WHITTLE_MAX_STAGES], cpu[WHITTLE_MAX_STAGES];
} progress;

/* See io/watch.h. */
typedef enum watch_span {
    WATCH_READING, /* until the mesh is in the store, after which a change does no harm */
    WATCH_WRITING, /* for what is copied from the input into the output, such as images */
    WATCH_SPAN_COUNT
} watch_span;

/* It points into itself, so it must not be moved. */
typedef struct task {
    comm comm;
    whittle_job job;
    error_info error;
    arena scratch;
    block_pool pool;
    budget budget;
    progress progress;
    bool holds_terminate;          /* see comm/signals.h */
    const struct journal *journal; /* both are NULL unless the operation has opened a checkpoint */
    struct checkpoint *checkpoint;
    uint64_t restored_units;
    struct json_t *watched[WATCH_SPAN_COUNT]; /* objects of versions, by path; or NULL */
    const struct input_list *input_lists;     /* of the call's two meshes; or NULL */
    struct json_t *warned;                    /* an object with the images that were warned of; or NULL */
} task;

/* On this rank. That is enough to act on: see comm/comm.h. */
static inline bool task_failed(const task *task)
{
    return task->error.status != WHITTLE_OK;
}

/* Only rank 0's warnings reach the user. */
void task_warn(task *task, const char *format, ...) __attribute__((format(printf, 2, 3)));

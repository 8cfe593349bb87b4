/* Stages, their times, the caller's progress callback, and the loops that feed it. */
#pragma once
#include "store/task.h"

/* Collective. Fills in the times. */
void progress_close(task *task, whittle_outcome *outcome);

/* Every rank begins the same stages in the same order. `name` is static text, such as "read", and may
 * recur. `until` estimates the part of the whole operation that is done when the stage ends. */
void progress_stage(task *task, const char *name, double until);

/* Tells how far this rank is through the stage. False once the task has failed or been cancelled here,
 * so it serves as a work loop's condition. */
bool progress_step(task *task, uint64_t done, uint64_t total);
#define PROGRESS_UNCHANGED 0 /* as `done`: the progress never falls */

/* A loop over this rank's work: `for (work_loop run = loop_over(...); loop_next(&run);)`. It shows progress,
 * ends after a failure, and gives back what each turn has taken from the task's scratch arena. */
typedef struct work_loop {
    uint64_t index, count; /* of the things in hand: the first, and at most `step` */
    task *task;
    arena_mark mark;
    share things;
    uint64_t step;
    progress_range part; /* of the stage */
} work_loop;

static const progress_range WHOLE_STAGE = {0, 1}, NO_PROGRESS = {0, 0};

work_loop loop_over(task *task, share things, uint64_t step, progress_range part);
/* Cuts `total` things into runs of `step`, and takes this rank's share of the runs. */
work_loop loop_own_share(task *task, uint64_t total, uint64_t step, progress_range part);
bool loop_next(work_loop *loop);

/* Stages, their times, and the caller's progress callback. */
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

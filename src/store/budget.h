/* How much memory and disk a task may use, and whether a mesh can be done with that. */
#pragma once
#include "store/task.h"
#include <whittle/estimate.h>

/* Collective. Gives the pool its limit and its folder, from the job or else from the host. */
void budget_open(task *task);

/* Collective over `task`. Gives a budget to `planned`, ranks that are only described: by their communicator's
 * two sizes and their job. The calls below then accept it, except budget_admit. */
void budget_plan(task *task, struct task *planned, bool as_threads);

whittle_estimate budget_estimate(const task *task, mesh_size size);

/* The part of the least memory that rank 0's host needs. */
uint64_t budget_on_first_host(const task *task, mesh_size size);

/* These refuse a budget, and a scratch disk, that is too small for the mesh at `path`. */
bool budget_check_memory(task *task, const char *path, const whittle_estimate *estimate);
void budget_check_disk(task *task, const char *path, const whittle_estimate *estimate);

/* Makes both checks, and holds the task to its budget from here on. False on failure. */
bool budget_admit(task *task, const char *path, mesh_size size);

/* Collective. Checks the disk again, for a job that holds a second copy of the admitted mesh, and later
 * `bytes` in its place. */
whittle_status budget_admit_baking(task *task, const char *path, double bytes);

/* Opening and closing a task. Both are collective. */
#pragma once
#include "store/task.h"

/* `job` may be NULL, and `comm` is NULL for one rank alone. */
void task_open(task *task, const whittle_job *job, const comm *comm);
/* Gives the collective status, fills `outcome` (may be NULL), and frees the task. */
whittle_status task_close(task *task, whittle_outcome *outcome);

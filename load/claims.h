/* Checking afterwards what a run took for granted: that a vertex whose faces close around it has no others,
 * and that its remaining vertices are on no open edge of the whole mesh. */
#pragma once
#include "load/stored_run.h"

/* A correction is a vertex's index in the file, with at least one of these. */
#define CORRECT_SHARED ((uint64_t)1 << 32) /* another run uses it, though it was not locked */
#define CORRECT_OPEN ((uint64_t)1 << 33)   /* it is on an open edge, and so welds by position */

/* Tells the owners of its blocks which vertices the run uses. It may do so again, on any rank. */
bool claims_send(store *claims, task *task, const stored_file *file, const stored_run *run);

/* Collective. Each rank that sent a run's claims gets its corrections, in the bin of its number. */
whittle_status claims_answer(store *claims, task *task, store *corrections);

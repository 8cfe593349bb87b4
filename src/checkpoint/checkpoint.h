/* Saving a run's progress in the job's checkpoint folder, and taking it up again on any number of ranks.
 *
 * A run is a series of steps, and a step is a pass over units, such as a round's clusters. Each unit's result
 * is saved as it is made. Between rounds, a seal adds the run's own state. A resumed run starts from the last
 * seal; being deterministic, it then meets the same steps and units, and recalls those that were saved.
 *
 * Every call does nothing while `task->checkpoint` is NULL. */
#pragma once
#include "store/distributed_mesh.h"

/* A step whose units are all saved. The first has the number 1. */
typedef struct saved_step {
    uint64_t number, digest;
} saved_step;

uint64_t checkpoint_hash(uint64_t seed, const void *bytes, size_t size);

/* Collective. If the job has a checkpoint folder, takes it, unless it holds a checkpoint of
 * other `settings`: a hash of the command and of all options that shape the result. */
whittle_status checkpoint_open(task *task, uint64_t settings, size_t state_size);

/* Collective. Refuses a checkpoint of another input. If there is a seal, fills `state`. */
whittle_status checkpoint_resume(distributed_mesh *input, void *state);

/* Collective. `state` has no pointers and is the same on every rank. Once it is on the disk,
 * the steps so far are deleted, but for those that it still needs. */
whittle_status checkpoint_seal(task *task, const void *state, const saved_step *needed, size_t count);

/* For task_close: deletes the checkpoint after a success. Gives the units that were restored on this rank. */
uint64_t checkpoint_close(task *task);

/* Both are collective. Ending flushes the step to the disk, after a failure too. */
void checkpoint_begin_step(task *task);
saved_step checkpoint_end_step(task *task);

/* Begins a unit. Gives its saved parts, each with its kind as its order, if they were made from this very
 * `input`. If there are none, do the work, put the parts and commit them. */
record_list checkpoint_recall(task *task, uint64_t unit, const mesh *input, arena *arena);
/* Room to be filled before the next put; NULL when off, or on failure. */
void *checkpoint_put(task *task, uint64_t kind, size_t size);
void checkpoint_put_copy(task *task, uint64_t kind, const void *bytes, size_t size);
void checkpoint_put_mesh(task *task, uint64_t kind, const mesh *mesh);
void checkpoint_commit(task *task);

/* Collective. Assigns a sealed step's units to the ranks, and fails unless all are whole. */
typedef void unit_taker(void *context, uint64_t unit, record_list parts);
whittle_status checkpoint_replay(task *task, saved_step step, unit_taker *take, void *context);

/* For a unit that changes a cluster in place, and gives `size` bytes of counts: unless the first call
 * restores both, do the work and make the second. */
bool checkpoint_recall_cluster(task *task, uint64_t unit, mesh *cluster, void *counts, size_t size);
void checkpoint_keep_cluster(task *task, const mesh *cluster, const void *counts, size_t size);

/* Both are collective. Loading opens `set`, which the caller closes. */
saved_step checkpoint_save_chunks(distributed_mesh *set);
whittle_status checkpoint_load_chunks(distributed_mesh *set, task *task, const layout *layout,
                                      saved_step step);

/* Saving a run's progress in the job's checkpoint folder, and taking it up again on any number of ranks.
 *
 * A run is a series of steps, and a step is one map of the driver over units, such as a round's clusters.
 * Each unit's result is saved as it is made. Between rounds, a seal adds the run's own state. A resumed run
 * starts from the last seal; being deterministic, it then meets the same steps and units, and recalls those
 * that were saved.
 *
 * These calls are collective, and do nothing without a checkpoint. */
#pragma once
#include "checkpoint/folder.h"

/* If the job has a checkpoint folder, takes it, unless it holds a checkpoint of other `settings`: a hash of
 * the command and of all options that shape the result. */
whittle_status checkpoint_open(task *task, uint64_t settings, size_t state_size);

/* Refuses a checkpoint of another input. If there is a seal, fills `state`. */
whittle_status checkpoint_resume(distributed_mesh *input, void *state);
/* The same for an input that has more than its mesh, of which `rest` is a hash. */
whittle_status checkpoint_resume_with(distributed_mesh *input, uint64_t rest, void *state);

/* `state` has no pointers and is the same on every rank. Once it is on the disk, the steps so far are
 * deleted, but for those that it still needs. */
whittle_status checkpoint_seal(task *task, const void *state, const saved_step *needed, size_t count);

/* Every rank comes here at the end of the call. It deletes the checkpoint after a success. */
void checkpoint_close(task *task);

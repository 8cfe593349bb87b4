/* Saving a run's progress in the job's checkpoint folder, and taking it up again on any number of ranks.
 *
 * A run is a series of steps, and a step is a pass over units, such as a round's clusters. Each unit's result
 * is saved as it is made. Between rounds, a seal adds the run's own state. A resumed run starts from the last
 * seal; being deterministic, it then meets the same steps and units, and recalls those that were saved.
 *
 * Every call does nothing while `team->checkpoint` is NULL. */
#pragma once
#include "team/pieces.h"

/* A step whose units are all saved. The first has the number 1. */
typedef struct saved_step {
    uint64_t number, digest;
} saved_step;

uint64_t checkpoint_hash(uint64_t seed, const void *bytes, size_t size);

/* Collective; agrees inside. If the job has a checkpoint folder, takes it, unless it holds a checkpoint of
 * other `settings`: a hash of the command and of all options that shape the result. */
whittle_status checkpoint_open(team *team, uint64_t settings, size_t state_size);

/* Collective; agrees inside. Refuses a checkpoint of another input. If there is a seal, fills `state`. */
whittle_status checkpoint_resume(piece_set *input, void *state);

/* Collective; agrees inside. `state` has no pointers and is the same on every rank. Once it is on the disk,
 * the steps so far are deleted, but for those that it still needs. */
whittle_status checkpoint_seal(team *team, const void *state, const saved_step *needed, size_t count);

/* For team_close: deletes the checkpoint after a success. Gives the units that were restored on this rank. */
uint64_t checkpoint_close(team *team);

/* Both are collective and agree inside. Ending flushes the step to the disk, after a failure too. */
void checkpoint_begin_step(team *team);
saved_step checkpoint_end_step(team *team);

/* Begins a unit. Gives its saved parts, each with its kind as its order, if they were made from this very
 * `input`. If there are none, do the work, put the parts and commit them. */
parcels checkpoint_recall(team *team, uint64_t unit, const mesh *input, arena *arena);
/* Room to be filled before the next put; NULL when off, or on failure. */
void *checkpoint_put(team *team, uint64_t kind, size_t size);
void checkpoint_put_copy(team *team, uint64_t kind, const void *bytes, size_t size);
void checkpoint_put_mesh(team *team, uint64_t kind, const mesh *mesh);
void checkpoint_commit(team *team);

/* Collective; agrees inside. Deals a sealed step's units to the ranks, and fails unless all are whole. */
typedef void unit_taker(void *context, uint64_t unit, parcels parts);
whittle_status checkpoint_replay(team *team, saved_step step, unit_taker *take, void *context);

/* For a unit that changes a cluster in place, and gives `size` bytes of counts: unless the first call
 * restores both, do the work and make the second. */
bool checkpoint_recall_cluster(team *team, uint64_t unit, mesh *cluster, void *counts, size_t size);
void checkpoint_keep_cluster(team *team, const mesh *cluster, const void *counts, size_t size);

/* Both are collective and agree inside. Loading opens `set`, which the caller closes. */
saved_step checkpoint_save_pieces(piece_set *set);
whittle_status checkpoint_load_pieces(piece_set *set, team *team, const layout *layout, saved_step step);

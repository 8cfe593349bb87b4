/* The program's place among MPI ranks. MPI starts only under a launcher, since it costs more than a small
 * job. */
#pragma once
#include <stdbool.h>

/* If set, the process has a job of its own, whatever started it. */
#define ALONE_VARIABLE "WHITTLE_ALONE"

/* Returns the communicator for whittle_job, or NULL without a launcher. MPI ends when the program exits.
 * From here on, the standard output of every rank but 0 leads nowhere. */
const void *ranks_join(int *rank);

/* Collective. Ends MPI early, for a command whose rank 0 goes on alone. */
void ranks_leave(void);

/* Collective. Whether `holds` on every rank. */
bool holds_on_all_ranks(bool holds);

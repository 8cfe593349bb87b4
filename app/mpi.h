/* The program's place among MPI ranks. MPI starts only under a launcher, since it costs more than a small
 * job. */
#pragma once
#include <stdbool.h>

/* Returns the communicator for whittle_job, or NULL without a launcher. MPI ends when the program exits.
 * From here on, the standard output of every rank but 0 leads nowhere. */
const void *ranks_join(int *rank);

/* Exits if a launcher started several processes that are not one MPI world. Each says so, since none can know
 * of the others. */
void refuse_unjoined_processes(void);

/* Collective. Ends MPI early, for a command whose rank 0 goes on alone. */
void ranks_leave(void);

/* Collective. Whether `holds` on every rank. */
bool holds_on_all_ranks(bool holds);

/* Using all of a machine's cores, by running the same command line again under the MPI launcher. */
#pragma once
#include "app/session.h"
#include <signal.h>

/* mpirun answers SIGINT and SIGTERM by killing its ranks, but passes this one on, so they can tidy up. */
#define LAUNCH_STOP_SIGNAL SIGUSR2

/* How many ranks a node would get without --jobs; 0 under a launcher, which has decided that already. */
unsigned launch_ranks_per_node(const session *session);

/* Returns if this process is to do the work. Otherwise it stands in for the ranks that it starts: it passes
 * signals to them, and exits as they do. */
void launch_if_worthwhile(const session *session);

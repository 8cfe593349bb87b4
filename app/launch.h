/* Using all of a machine's cores, by running the same command line again under the MPI launcher. */
#pragma once
#include "app/session.h"
#include <mpi.h>
#include <signal.h>

/* The launcher passes this one on, so that its ranks can tidy up. Open MPI's answers SIGTERM by killing them,
 * and MPICH's dies of SIGUSR2. */
#ifdef OPEN_MPI
#define LAUNCH_STOP_SIGNAL SIGUSR2
#else
#define LAUNCH_STOP_SIGNAL SIGTERM
#endif

/* How many ranks a node would get without --jobs; 0 under a launcher, which has decided that already. */
unsigned launch_ranks_per_node(const session *session);

/* Returns if this process is to do the work. Otherwise it stands in for the ranks that it starts: it passes
 * signals to them, and exits as they do. */
void launch_if_worthwhile(const session *session);

#pragma once

/* Exits if a launcher started several processes that are not one MPI world. Each says so, since none can know
 * of the others. `communicator` is from ranks_join. */
void refuse_unjoined_processes(const void *communicator);

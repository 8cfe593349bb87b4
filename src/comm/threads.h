/* Ranks as threads of one process. */
#pragma once
#include "comm/comm.h"

/* Calls `run` on `count` ranks, or on as many as the system lets it start. Rank 0 is the calling thread. The
 * others block all signals that do not come from their own work. */
void run_on_threads(int count, rank_main *run, void *context);

/* While METIS runs, it has a handler of its own for SIGTERM, which jumps and so crashes any other thread. So
 * every rank blocks that signal, and the caller's thread takes it at times when METIS is not running. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

/* Held around METIS, whose generator of random numbers is process-wide too. */
extern pthread_mutex_t metis_lock;

/* Blocks SIGTERM in this thread. False if it was blocked already, and the other calls are then not made. */
bool terminate_hold(void);
/* Lets one that is pending through. */
void terminate_poll(void);
void terminate_release(void);

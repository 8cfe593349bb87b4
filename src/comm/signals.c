#include "comm/signals.h"
#include <signal.h>

pthread_mutex_t metis_lock = PTHREAD_MUTEX_INITIALIZER;

/* Gives whether it was blocked. */
static bool mask_terminate(int how)
{
    sigset_t terminate, before;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    pthread_sigmask(how, &terminate, &before);
    return sigismember(&before, SIGTERM);
}

bool terminate_hold(void)
{
    return !mask_terminate(SIG_BLOCK);
}

void terminate_release(void)
{
    pthread_mutex_lock(&metis_lock);
    mask_terminate(SIG_UNBLOCK);
    pthread_mutex_unlock(&metis_lock);
}

void terminate_poll(void)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM)) {
        terminate_release();
        terminate_hold();
    }
}

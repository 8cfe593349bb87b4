#pragma once
#include <time.h>

/* Seconds on the wall clock, and of this thread's processor time. */
typedef struct moment {
    double wall, cpu;
} moment;

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double wall_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static inline moment moment_now(void)
{
    return (moment){wall_seconds(), seconds_on(CLOCK_THREAD_CPUTIME_ID)};
}

static inline void add_time_since(moment *sum, moment start)
{
    const moment now = moment_now();
    *sum = (moment){sum->wall + now.wall - start.wall, sum->cpu + now.cpu - start.cpu};
}

/* Stages, their times, and the caller's progress callback. */
#pragma once
#include <whittle/job.h>

struct task;

/* Seconds on the wall clock, and of this thread's processor time. */
typedef struct moment {
    double wall, cpu;
} moment;

typedef struct progress {
    double opened;
    moment stage_began, waited; /* for other ranks, in this stage */
    double serial_cpu;
    double from, to; /* the part of the whole operation that the stage covers */
    int stage, stage_count;
    const char *names[WHITTLE_MAX_STAGES];
    double seconds[WHITTLE_MAX_STAGES], busy[WHITTLE_MAX_STAGES], cpu[WHITTLE_MAX_STAGES];
} progress;

double progress_clock(void);
moment progress_now(void);
/* These note the time since `start`: as spent waiting, or on work that more ranks would not share. */
void progress_waited(progress *progress, moment start);
void progress_was_serial(progress *progress, moment start);

void progress_open(progress *progress);
/* Collective. Fills in the times. */
void progress_close(struct task *task, whittle_outcome *outcome);

/* Every rank begins the same stages in the same order. `name` is static text, such as "read", and may
 * recur. `until` estimates the part of the whole operation that is done when the stage ends. */
void progress_stage(struct task *task, const char *name, double until);

/* Tells how far this rank is through the stage. False once the task has failed or been cancelled here,
 * so it serves as a work loop's condition. */
bool progress_step(struct task *task, uint64_t done, uint64_t total);

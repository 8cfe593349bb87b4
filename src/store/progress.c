#include "store/progress.h"
#include "store/task.h"
#include <assert.h>
#include <string.h>
#include <time.h>

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double progress_clock(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

moment progress_now(void)
{
    return (moment){progress_clock(), seconds_on(CLOCK_THREAD_CPUTIME_ID)};
}

void progress_waited(progress *progress, moment start)
{
    const moment now = progress_now();
    progress->waited.wall += now.wall - start.wall;
    progress->waited.cpu += now.cpu - start.cpu;
}

void progress_was_serial(progress *progress, moment start)
{
    progress->serial_cpu += progress_now().cpu - start.cpu;
}

void progress_open(progress *progress)
{
    *progress = (struct progress){.opened = progress_clock(), .stage = -1};
}

static void end_stage(task *task)
{
    progress *progress = &task->progress;
    const moment now = progress_now();
    if (progress->stage >= 0) {
        const double seconds = now.wall - progress->stage_began.wall;
        progress->seconds[progress->stage] += seconds;
        progress->busy[progress->stage] += seconds - progress->waited.wall;
        progress->cpu[progress->stage] += now.cpu - progress->stage_began.cpu - progress->waited.cpu;
    }
    progress->stage_began = now;
    progress->waited = (moment){0};
}

void progress_close(task *task, whittle_outcome *outcome)
{
    end_stage(task);
    const progress *progress = &task->progress;
    double whole[] = {progress_clock() - progress->opened, progress->serial_cpu};
    double most[WHITTLE_MAX_STAGES][4] = {{0}};
    uint64_t microseconds[WHITTLE_MAX_STAGES] = {0};
    for (int stage = 0; stage < progress->stage_count; stage++) {
        const double busy = progress->busy[stage], cpu = fmax(0, progress->cpu[stage]);
        memcpy(most[stage], (double[]){progress->seconds[stage], -busy, busy, cpu}, sizeof *most);
        microseconds[stage] = (uint64_t)(1e6 * cpu);
    }
    comm_max_real(task, whole, 2);
    comm_max_real(task, (double *)most, sizeof most / sizeof(double));
    comm_sum(task, microseconds, WHITTLE_MAX_STAGES);
    outcome->seconds = whole[0];
    outcome->serial_seconds = whole[1];
    outcome->stage_count = progress->stage_count;
    for (int stage = 0; stage < progress->stage_count; stage++)
        outcome->stages[stage] = (whittle_stage_report){progress->names[stage],
                                                        most[stage][0],
                                                        -most[stage][1],
                                                        most[stage][2],
                                                        1e-6 * (double)microseconds[stage],
                                                        most[stage][3]};
}

void progress_stage(task *task, const char *name, double until)
{
    end_stage(task);
    progress *progress = &task->progress;
    int stage = 0;
    while (stage < progress->stage_count && strcmp(progress->names[stage], name) != 0)
        stage++;
    assert(stage < WHITTLE_MAX_STAGES);
    if (stage == progress->stage_count)
        progress->names[progress->stage_count++] = name;
    progress->stage = stage;
    progress->from = progress->to;
    progress->to = fmax(until, progress->from);
    progress_step(task, 0, 1);
}

bool progress_step(task *task, uint64_t done, uint64_t total)
{
    const progress *progress = &task->progress;
    if (task->job.progress && progress->stage >= 0 && !task_failed(task)) {
        const double part = total ? (double)done / (double)total : 1;
        if (!task->job.progress(task->job.context, progress->names[progress->stage],
                                progress->from + part * (progress->to - progress->from)))
            fail(&task->error, WHITTLE_CANCELLED, "cancelled");
    }
    return !task_failed(task);
}

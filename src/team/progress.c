#include "team/progress.h"
#include "team/team.h"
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

static void end_stage(team *team)
{
    progress *progress = &team->progress;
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

void progress_close(team *team, whittle_outcome *outcome)
{
    end_stage(team);
    const progress *progress = &team->progress;
    double whole[] = {progress_clock() - progress->opened, progress->serial_cpu};
    double most[WHITTLE_MAX_STAGES][4] = {{0}};
    uint64_t microseconds[WHITTLE_MAX_STAGES] = {0};
    for (int stage = 0; stage < progress->stage_count; stage++) {
        const double busy = progress->busy[stage], cpu = fmax(0, progress->cpu[stage]);
        memcpy(most[stage], (double[]){progress->seconds[stage], -busy, busy, cpu}, sizeof *most);
        microseconds[stage] = (uint64_t)(1e6 * cpu);
    }
    team_max_real(team, whole, 2);
    team_max_real(team, (double *)most, sizeof most / sizeof(double));
    team_sum(team, microseconds, WHITTLE_MAX_STAGES);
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

void progress_stage(team *team, const char *name, double until)
{
    end_stage(team);
    progress *progress = &team->progress;
    int stage = 0;
    while (stage < progress->stage_count && strcmp(progress->names[stage], name) != 0)
        stage++;
    assert(stage < WHITTLE_MAX_STAGES);
    if (stage == progress->stage_count)
        progress->names[progress->stage_count++] = name;
    progress->stage = stage;
    progress->from = progress->to;
    progress->to = fmax(until, progress->from);
    progress_step(team, 0, 1);
}

bool progress_step(team *team, uint64_t done, uint64_t total)
{
    const progress *progress = &team->progress;
    if (team->job.progress && progress->stage >= 0 && !team_failed(team)) {
        const double part = total ? (double)done / (double)total : 1;
        if (!team->job.progress(team->job.context, progress->names[progress->stage],
                                progress->from + part * (progress->to - progress->from)))
            fail(&team->fault, WHITTLE_CANCELLED, "cancelled");
    }
    return !team_failed(team);
}

#include "team/progress.h"
#include "team/team.h"
#include <assert.h>
#include <string.h>
#include <time.h>

double progress_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void progress_open(progress *progress)
{
    *progress = (struct progress){.opened = progress_clock(), .stage = -1};
}

static void end_stage(team *team)
{
    progress *progress = &team->progress;
    const double now = progress_clock(), seconds = now - progress->stage_began;
    if (progress->stage >= 0) {
        progress->seconds[progress->stage] += seconds;
        progress->busy[progress->stage] += seconds - (team->waited_seconds - progress->waited_before_stage);
    }
    progress->stage_began = now;
    progress->waited_before_stage = team->waited_seconds;
}

void progress_close(team *team, whittle_outcome *outcome)
{
    end_stage(team);
    const progress *progress = &team->progress;
    double most[3 * WHITTLE_MAX_STAGES + 1] = {progress_clock() - progress->opened};
    for (int stage = 0; stage < progress->stage_count; stage++) {
        most[3 * stage + 1] = progress->seconds[stage];
        most[3 * stage + 2] = -progress->busy[stage];
        most[3 * stage + 3] = progress->busy[stage];
    }
    team_max_real(team, most, sizeof most / sizeof *most);
    outcome->seconds = most[0];
    outcome->stage_count = progress->stage_count;
    for (int stage = 0; stage < progress->stage_count; stage++)
        outcome->stages[stage] = (whittle_stage_report){progress->names[stage], most[3 * stage + 1],
                                                        -most[3 * stage + 2], most[3 * stage + 3]};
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

#include "store/progress.h"
#include "comm/signals.h"
#include <assert.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

static void end_stage(task *task)
{
    progress *progress = &task->progress;
    const moment now = moment_now();
    if (progress->stage >= 0) {
        const double seconds = now.wall - progress->stage_began.wall;
        progress->seconds[progress->stage] += seconds;
        progress->busy[progress->stage] += seconds - task->comm.waited.wall;
        progress->cpu[progress->stage] += now.cpu - progress->stage_began.cpu - task->comm.waited.cpu;
    }
    progress->stage_began = now;
    task->comm.waited = (moment){0};
}

void progress_close(task *task, whittle_outcome *outcome)
{
    end_stage(task);
    const progress *progress = &task->progress;
    double whole[] = {wall_seconds() - progress->opened, progress->serial.cpu};
    double most[WHITTLE_MAX_STAGES][4] = {{0}};
    uint64_t microseconds[WHITTLE_MAX_STAGES] = {0};
    for (int stage = 0; stage < progress->stage_count; stage++) {
        const double busy = progress->busy[stage], cpu = fmax(0, progress->cpu[stage]);
        memcpy(most[stage], (double[]){progress->seconds[stage], -busy, busy, cpu}, sizeof *most);
        microseconds[stage] = (uint64_t)(1e6 * cpu);
    }
    comm_max_real(&task->comm, whole, 2);
    comm_max_real(&task->comm, (double *)most, sizeof most / sizeof(double));
    comm_sum(&task->comm, microseconds, WHITTLE_MAX_STAGES);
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
    progress->part = WHOLE_STAGE;
    progress_step(task, 0, 1);
}

static double within(progress_range range, double fraction)
{
    return range.from + fraction * (range.to - range.from);
}

bool progress_step(task *task, uint64_t done, uint64_t total)
{
    progress *progress = &task->progress;
    process_state *threads = task->comm.threads;
    if (task->holds_terminate)
        terminate_poll();
    bool is_cancelled = threads && threads->is_cancelled;
    if (task->job.progress && comm_is_caller(&task->comm) && progress->stage >= 0 && !task_failed(task)) {
        const double part = within(progress->part, total ? (double)done / (double)total : 1);
        progress->reached = fmax(progress->reached, progress->from + part * (progress->to - progress->from));
        is_cancelled |=
            !task->job.progress(task->job.context, progress->names[progress->stage], progress->reached);
    }
    if (is_cancelled)
        fail(&task->error, WHITTLE_CANCELLED, "cancelled");
    if (is_cancelled && threads)
        threads->is_cancelled = true;
    return !task_failed(task);
}

work_loop loop_over(task *task, share things, uint64_t step, progress_range part)
{
    return (work_loop){things.begin, 0, task, arena_save(&task->scratch), things, step, part};
}

work_loop loop_own_share(task *task, uint64_t total, uint64_t step, progress_range part)
{
    const share runs = comm_share(&task->comm, (total + step - 1) / step);
    return loop_over(task, (share){runs.begin * step, MIN(runs.end * step, total)}, step, part);
}

bool loop_next(work_loop *loop)
{
    enum { PARTS = 1 << 30 };
    const share things = loop->things;
    arena_restore(&loop->task->scratch, loop->mark);
    loop->index += loop->count;
    if (loop->index >= things.end)
        return false;
    loop->count = MIN(loop->step, things.end - loop->index);
    const double done = (double)(loop->index - things.begin) / (double)(things.end - things.begin);
    return progress_step(loop->task, (uint64_t)(PARTS * within(loop->part, done)), PARTS);
}

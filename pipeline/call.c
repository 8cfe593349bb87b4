#include "pipeline/call.h"
#include "checkpoint/checkpoint.h"
#include "comm/mpi.h"
#include "comm/threads.h"
#include "io/watch.h"
#include "load/inputs.h"
#include "pipeline/thread_count.h"
#include "store/lifetime.h"
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4096, BYTES_PER_TRIANGLE = 18 };

typedef struct running_call {
    call_body *body;
    const call *call;
    input_list inputs[2]; /* of the call's two meshes */
    char *report;
    error_info refusal; /* of the arguments */
    whittle_status status;
    _Atomic bool was_refused; /* for lack of memory or scratch space */
} running_call;

static void run_rank(comm *comm, void *context)
{
    running_call *running = context;
    call own = *running->call;
    const call *call = &own;
    const size_t count = 1 + call->further_reports;
    task task;
    task_open(&task, call->job, comm);
    char *report = calloc(count, call->report_size);
    if (running->refusal.status != WHITTLE_OK)
        task.error = running->refusal;
    if (!report)
        fail(&task.error, WHITTLE_NO_MEMORY, "out of memory");
    task.input_lists = running->inputs;
    own.files = inputs_share(&task, &running->inputs[0], own.files);
    own.second_mesh = inputs_share(&task, &running->inputs[1], own.second_mesh);
    if (collective_status(&task.comm) == WHITTLE_OK)
        running->body(&task, call, report);
    watch_close(&task);
    checkpoint_close(&task);
    running->was_refused |= task.budget.was_refused;
    whittle_outcome outcome;
    const whittle_status status = task_close(&task, &outcome);
    if (comm_is_caller(comm))
        running->status = status;
    whittle_mesh *made = running->inputs[0].files.output_meshes;
    for (size_t i = 0; comm_is_caller(comm) && made && status != WHITTLE_OK && i < count; i++)
        whittle_mesh_free(&made[i]);
    for (size_t at = 0; comm_is_caller(comm) && running->report && at < count * call->report_size;
         at += call->report_size) {
        if (report)
            memcpy(running->report + at, report + at, call->report_size);
        memcpy(running->report + at, &outcome, sizeof outcome);
    }
    free(report);
}

/* Empties the output meshes, of which the call fills `count`. */
static void check_files(const whittle_files *files, size_t count, error_info *error)
{
    error_info own = {0};
    if (files && CHECK_VERSION(&own, whittle_files, files)) {
        if (files->output_meshes && !count)
            fail(&own, WHITTLE_BAD_OPTIONS, "this call gives no arrays, so it takes no output_meshes");
        for (size_t i = 0; files->output_meshes && i < count; i++)
            if (&files->output_meshes[i] == files->input_mesh)
                fail(&own, WHITTLE_BAD_OPTIONS, "the input_mesh is also one of the output_meshes");
            else
                files->output_meshes[i] = (whittle_mesh){0};
        if (files->input_mesh)
            CHECK_VERSION(&own, whittle_mesh, files->input_mesh);
    }
    if (own.status != WHITTLE_OK)
        fail(error, own.status, "%s", own.message);
}

static void check_arguments(const call *call, error_info *error)
{
    CHECK_VERSION(error, whittle_job, call->job);
    check_files(call->files, call->gives_meshes ? 1 + call->further_reports : 0, error);
    check_files(call->second_mesh, 0, error);
    if (call->job->threads < 0 || call->job->threads > MOST_THREADS)
        fail(error, WHITTLE_BAD_OPTIONS, "cannot run %d threads; the limits are 0 and %d", call->job->threads,
             MOST_THREADS);
}

/* Finds the inputs, whose size sets the default. */
static int first_thread_count(running_call *running)
{
    const call *call = running->call;
    inputs_find(&running->inputs[0], call->files);
    inputs_find(&running->inputs[1], call->second_mesh);
    const whittle_mesh *block = running->inputs[0].files.input_mesh;
    const uint64_t bytes = call->work_bytes + (block ? BYTES_PER_TRIANGLE * block->triangle_count : 0);
    return call->job->threads ? call->job->threads
                              : threads_worthwhile(call->job, &running->inputs[0].files, bytes);
}

/* Each thread adds to the least memory, so fewer may manage a job that was refused. */
static void run_threads(running_call *running)
{
    for (int threads = running->refusal.status == WHITTLE_OK ? first_thread_count(running) : 1;;
         threads /= 2) {
        running->was_refused = false;
        run_on_threads(threads, run_rank, running);
        if (running->call->job->threads || threads == 1 || !running->was_refused ||
            running->status != WHITTLE_NO_MEMORY)
            return;
    }
}

whittle_status run_call(call_body *body, call call, void *report)
{
    const whittle_job job = call.job ? *call.job : whittle_job_defaults();
    call.job = &job;
    running_call running = {body, &call, .report = report};
    check_arguments(&call, &running.refusal);
    if (!(job.communicator || job.fortran_communicator) ||
        !run_on_mpi(&job, run_rank, &running, &running.refusal))
        run_threads(&running);
    inputs_close(&running.inputs[0]);
    inputs_close(&running.inputs[1]);
    return running.status;
}

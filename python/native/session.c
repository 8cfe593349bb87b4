/* app/session.h for a run inside Python: nothing is printed, no signal is handled, and the process goes on.
 * Where the program would exit, this jumps back to whittle_python_run. */
#include "app/session.h"
#include "app/commands.h"
#include "app/dry_run.h"
#include "app/options.h"
#include "app/report.h"
#include "python/native/call.h"
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

/* Each event waits for the interpreter's lock, which a busy thread holds for 5 ms. Ctrl-C is noticed in one.
 */
static const double PROGRESS_SECONDS = 0.05;

typedef struct python_session {
    session session; /* first, since commands hand it back */
    python_call *call;
    whittle_status status;
    bool is_cancelled;
    const char *stage; /* of the last event */
    double opened, next_event;
    jmp_buf end;
} python_session;

/* The session whose options this thread is parsing. */
static _Thread_local python_session *parsing;

/* The linker sends the commands' calls of argp_error here. They rely on it not to return, so argp's tables,
 * of about 2 KB, are not freed. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the name is the linker's */
__attribute__((format(printf, 2, 3))) _Noreturn void __wrap_argp_error(const struct argp_state *state,
                                                                       const char *format, ...)
{
    (void)state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(parsing->call->message, sizeof parsing->call->message, format, arguments);
    va_end(arguments);
    parsing->status = WHITTLE_BAD_OPTIONS;
    longjmp(parsing->end, 1);
}

static bool notify(python_session *own, python_event event)
{
    own->is_cancelled = own->is_cancelled || !own->call->notify(&event);
    return !own->is_cancelled;
}

static bool pass_progress(void *context, const char *stage, double fraction)
{
    python_session *own = context;
    const double seconds = seconds_now() - own->opened;
    if (own->status != WHITTLE_OK)
        return false;
    if (seconds < own->next_event && stage == own->stage)
        return !own->is_cancelled;
    own->stage = stage;
    own->next_event = seconds + PROGRESS_SECONDS;
    const meter_line bar = meter_bar(stage, fraction, seconds);
    return notify(own, (python_event){EVENT_PROGRESS, bar.text, stage, fraction, seconds});
}

static void pass_warning(void *context, const char *message)
{
    notify(context, (python_event){EVENT_WARNING, .text = message});
}

static void read_options(python_session *own, void *arguments)
{
    session *session = &own->session;
    python_call *call = own->call;
    command_parser parser;
    command_parser_open(&parser, session, arguments);
    parsing = own;
    if (argp_parse(&parser.root, call->word_count, call->words, ARGP_SILENT, NULL, &parser) != 0)
        argp_error(NULL, "cannot parse the options");
    const size_t levels = session->plan.level_count ? session->plan.level_count : 1;
    if (call->output_meshes && levels > call->output_count)
        argp_error(NULL, "%zu levels need simplify_chain, or an output file with {} in its name", levels);
    if (session->dry_run && call->output_meshes)
        argp_error(NULL, "a dry run makes no mesh; name the output file to plan for");
    if (session->dry_run && session->plan.operation == WHITTLE_OPERATION_COMPARE &&
        (call->input_mesh || call->last_mesh))
        argp_error(NULL, "a comparison can be planned only for files");
    call->output_count = call->output_meshes ? levels : 0;
}

void session_parse(session *session, void *arguments)
{
    python_session *own = (python_session *)session;
    session->plan.operation = session->command->operation;
    read_options(own, arguments);
    if (session->job.fortran_communicator && session->job.threads > 1 && session->rank == 0 &&
        !session->dry_run)
        pass_warning(own, "jobs has no effect with a communicator");
    /* Only rank 0 knows, so the call goes ahead, and its first progress cancels it on all ranks. */
    if (session->report_path && session->rank == 0 && !report_check(session, own->call->message))
        own->status = WHITTLE_IO_FAILED;
    if (!session->dry_run)
        return;
    whittle_plan plan;
    const whittle_status status = plan_make(session, &plan);
    session_finish(session, status, &plan.outcome, status == WHITTLE_OK ? plan_json(&plan) : NULL);
    longjmp(own->end, 1);
}

/* Python gets the report in place of these two. */
void session_say(session *session, const char *format, ...)
{
    (void)session, (void)format;
}

void session_summarize(session *session, const whittle_outcome *outcome, const char *format, ...)
{
    (void)session, (void)outcome, (void)format;
}

static whittle_status give_report(python_session *own, const whittle_outcome *outcome, json_t *figures)
{
    const session *session = &own->session;
    json_t *report = report_of(session, outcome, figures);
    char *text = json_dumps(report, JSON_COMPACT);
    whittle_status status = text ? WHITTLE_OK : WHITTLE_NO_MEMORY;
    if (!text)
        snprintf(own->call->message, sizeof own->call->message, "out of memory for the report");
    else if (session->report_path && session->rank == 0 && !report_write(session, report, own->call->message))
        status = WHITTLE_IO_FAILED;
    else
        notify(own, (python_event){EVENT_REPORT, .text = text});
    free(text);
    json_decref(report);
    return status;
}

int session_finish(session *session, whittle_status status, const whittle_outcome *outcome, json_t *figures)
{
    python_session *own = (python_session *)session;
    if (own->status == WHITTLE_OK) {
        memcpy(own->call->message, outcome->message, sizeof own->call->message);
        own->status = status == WHITTLE_OK ? give_report(own, outcome, figures) : status;
    }
    json_decref(figures);
    return own->status != WHITTLE_OK;
}

static void run_command(python_session *own)
{
    if (setjmp(own->end) == 0)
        own->session.command->run(&own->session);
}

whittle_status whittle_python_run(python_call *call)
{
    python_session own = {{whittle_job_defaults(), whittle_files_defaults(), call->last_mesh, call->rank,
                           .prints_json = true, .plan = whittle_plan_defaults(),
                           .command = command_named(call->words[0])},
                          call,
                          .opened = seconds_now()};
    whittle_job *job = &own.session.job;
    job->fortran_communicator = call->communicator;
    job->progress = pass_progress;
    job->warning = pass_warning;
    job->context = &own;
    own.session.files.input_mesh = call->input_mesh;
    own.session.files.output_meshes = call->output_meshes;

    /* The words have decimal points, whatever locale the Python program has set. */
    const locale_t numbers = newlocale(LC_NUMERIC_MASK, "C", duplocale(LC_GLOBAL_LOCALE));
    const locale_t before = uselocale(numbers);
    run_command(&own);
    uselocale(before);
    if (numbers)
        freelocale(numbers);
    return own.status;
}

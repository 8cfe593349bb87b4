#include "app/session.h"
#include "app/dry_run.h"
#include "app/mpi.h"
#include "app/options.h"
#include "app/report.h"
#include "app/values.h"
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t stop_signal, suspending;

static void note_signal(int signal)
{
    *(signal == SIGUSR1 ? &suspending : &stop_signal) = signal;
}

/* The first signal cancels the job, so that it removes its unfinished files. A second one kills. */
static void handle_stop_signals(void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (size_t i = 0; i < sizeof stop_signals / sizeof *stop_signals; i++) {
        struct sigaction before;
        if (sigaction(stop_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as by nohup */
            sigaction(stop_signals[i], &action, NULL);
    }
}

static void mask_signal(int how, int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(how, &set, NULL);
}

void session_hold_signals(void)
{
    mask_signal(SIG_BLOCK, SIGUSR1);
    /* MPI's threads inherit the mask. METIS's handler for SIGTERM jumps, which would crash any of them. */
    mask_signal(SIG_BLOCK, SIGTERM);
}

/* Work is saved as it is done, so to save and exit is to cancel. */
static void handle_suspend_signal(const session *session)
{
    if (session->job.checkpoint)
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    mask_signal(SIG_UNBLOCK, SIGUSR1);
}

static bool show_progress(void *context, const char *stage, double fraction)
{
    session *session = context;
    meter_show(&session->meter, stage, fraction);
    return !stop_signal && !suspending;
}

static void show_warning(void *context, const char *message)
{
    session *session = context;
    meter_clear(&session->meter);
    fprintf(stderr, "whittle: warning: %s\n", message);
}

static int dry_run(session *session)
{
    whittle_plan plan;
    const whittle_status status = plan_make(session, &plan);
    if (status != WHITTLE_OK)
        return session_finish(session, status, &plan.outcome, NULL);
    if (!session->plan.nodes && session->job.memory / (uint64_t)plan.nodes > plan.free_memory)
        session_say(session, "This machine has only %s free; the plan is for one that has the --memory given",
                    show_size(plan.free_memory).text);
    plan_print(&plan);
    return session_finish(session, status, &plan.outcome, plan_json(&plan));
}

/* Collective. Has rank 0 check the report's file, or write it unless `report` is NULL. */
static bool try_report(const session *session, const json_t *report)
{
    char message[WHITTLE_MESSAGE_SIZE];
    const bool works = session->rank != 0 || !session->report_path ||
                       (report ? report_write(session, report, message) : report_check(session, message));
    if (!works)
        fprintf(stderr, "whittle: %s\n", message);
    return !session->report_path || holds_on_all_ranks(works);
}

void session_parse(session *session, void *arguments)
{
    session->plan.operation = session->command->operation;
    options_parse(session, arguments);
    refuse_unjoined_processes();
    handle_stop_signals(note_signal);
    mask_signal(SIG_UNBLOCK, SIGTERM);
    handle_suspend_signal(session);
    if (session->job.communicator && session->job.threads > 1 && session->rank == 0 && !session->dry_run)
        fputs("whittle: warning: --jobs has no effect under a launcher\n", stderr);
    if (!try_report(session, NULL))
        exit(EXIT_FAILURE);
    if (session->rank == 0 && !session->quiet)
        meter_open(&session->meter);
    session->job.progress = show_progress;
    session->job.warning = show_warning;
    session->job.context = session;
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then a failed write, with a message */
    if (session->files.input_count)
        explain_shrinking_input(session->files.inputs[0]);
    if (session->dry_run)
        exit(dry_run(session));
}

void session_say(session *session, const char *format, ...)
{
    if (session->rank != 0 || session->quiet)
        return;
    meter_clear(&session->meter);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void session_summarize(session *session, const whittle_outcome *outcome, const char *format, ...)
{
    char result[WHITTLE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result, sizeof result, format, arguments);
    va_end(arguments);
    if (outcome->restored_clusters)
        session_say(session, "Resumed with %s clusters from %s", show_count(outcome->restored_clusters).text,
                    session->job.checkpoint);
    session_say(session, "%s (%s, %s, %s of memory)", result, show_seconds(outcome->seconds).text,
                show_counted((uint64_t)outcome->ranks, "rank").text, show_size(outcome->peak_bytes).text);
}

int session_finish(session *session, whittle_status status, const whittle_outcome *outcome, json_t *figures)
{
    meter_clear(&session->meter);
    handle_stop_signals(SIG_DFL);
    if (status == WHITTLE_OK && session->prints_json) {
        json_dumpf(figures, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    const bool suspended = status == WHITTLE_CANCELLED && !holds_on_all_ranks(!suspending);
    if (suspended && session->rank == 0)
        fprintf(stderr, "whittle: %s: progress is saved; the same command resumes\n",
                session->job.checkpoint);
    else if (status != WHITTLE_OK && session->rank == 0)
        fprintf(stderr, "whittle: %s\n", outcome->message);
    json_t *report = report_of(session, outcome, figures);
    if (status == WHITTLE_OK && !try_report(session, report))
        status = WHITTLE_IO_FAILED;
    json_decref(report);
    json_decref(figures);
    /* A shell stops its loop only if the program dies of the signal. */
    if (stop_signal && !session->job.communicator)
        raise(stop_signal);
    if (suspended)
        return EXIT_SUSPENDED;
    return status == WHITTLE_OK ? EXIT_SUCCESS : status == WHITTLE_BAD_OPTIONS ? EXIT_USAGE : EXIT_FAILURE;
}

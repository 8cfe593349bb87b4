#include "app/launch.h"
#include "app/cores.h"
#include "app/ranks.h"
#include "store/machine.h"
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Less input than this does not repay a rank's start. */
#define BYTES_PER_RANK ((uint64_t)6 << 20)
/* A rank needs about this much memory before it holds any of the mesh. */
#define MEMORY_PER_RANK ((uint64_t)45 << 20)
/* More than the final pass needs, even with many attributes. */
#define FINAL_PASS_MEMORY ((uint64_t)256 << 20)

/* Rank 0 sends this signal to the process that the variable names, once MPI works. */
#define STARTED_SIGNAL SIGURG
#define STARTER_VARIABLE "WHITTLE_STARTER"

static bool scheduled(void)
{
    static const char *const signs[] = {"SLURM_JOB_ID", "PBS_JOBID",      "LSB_JOBID",   "SGE_TASK_ID",
                                        "FLUX_JOB_ID",  "_CONDOR_JOB_AD", ALONE_VARIABLE};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (getenv(signs[i]))
            return true;
    return false;
}

/* Each rank adds to the least memory, so `ranks` of them may turn away a job that fewer could do. */
static unsigned ranks_that_fit(const session *session, unsigned ranks)
{
    whittle_plan_options options = session->plan;
    options.ranks_per_node = (int)ranks;
    const whittle_job job = {.memory = session->job.memory, .scratch = session->job.scratch};
    whittle_plan plan;
    if (whittle_plan_files(&job, &session->files, &options, &plan) != WHITTLE_OK)
        return ranks; /* the run itself will give the cause */
    const double lacking = fmax(0, (double)plan.estimate.least_memory - (double)plan.estimate.budget);
    return (unsigned)fmax(1, ranks - ceil(lacking / (double)plan.estimate.memory_per_rank));
}

static unsigned ranks_for(const session *session)
{
    uint64_t bytes = session->work_bytes;
    struct stat input;
    for (size_t i = 0; i < session->files.input_count; i++)
        if (stat(session->files.inputs[i], &input) == 0)
            bytes += (uint64_t)input.st_size;
    if (bytes < 2 * BYTES_PER_RANK)
        return 1;
    /* Ranks get at most half the memory for themselves. */
    const uint64_t memory = session->job.memory ? session->job.memory : machine_free_memory();
    const double most = fmin((double)bytes / BYTES_PER_RANK, (double)memory / 2 / MEMORY_PER_RANK);
    const unsigned ranks = (unsigned)fmax(1, fmin(most, cores_allowed()));
    /* Planning may read a whole file, so it is left out where the other half is plainly enough. */
    const bool is_tight = session->files.input_count && memory / 2 < bytes / 4 + FINAL_PASS_MEMORY;
    return ranks > 1 && is_tight ? ranks_that_fit(session, ranks) : ranks;
}

unsigned launch_ranks_per_node(const session *session)
{
    return session->job.communicator ? 0
           : session->plan.nodes     ? cores_allowed()
           : scheduled()             ? 1
                                     : ranks_for(session);
}

/* Settings go through the environment, so that another MPI's launcher takes the same command line. */
static void configure_open_mpi(void)
{
    static const char *const settings[][2] = {
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"}, /* binding would leave the affinity mask */
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"}, /* the same two for Open MPI 5 */
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_orte_execute_quiet", "1"},
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"}, /* ranks have tidied up before any exits */
        {"OMPI_MCA_orte_default_hostfile", "none"},
        {"OMPI_MCA_plm", "isolated"}, /* needs no ssh */
        {"OMPI_MCA_oob_tcp_if_include", "lo"},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"}, /* containers forbid it */
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
    ranks_skip_network_probes();
}

static _Noreturn void become_launcher(const session *session, unsigned ranks, const sigset_t *mask)
{
    char program[PATH_MAX] = "", count[16], starter[16];
    snprintf(count, sizeof count, "%u", ranks);
    snprintf(starter, sizeof starter, "%d", (int)getppid());
    char **words = calloc((size_t)session->argc + 4, sizeof *words);
    /* A group of its own keeps the terminal's signals from reaching the launcher directly. */
    if (words && readlink("/proc/self/exe", program, sizeof program - 1) > 0 && setpgid(0, 0) == 0 &&
        freopen("/dev/null", "r", stdin)) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        signal(SIGTTOU, SIG_IGN);
        sigprocmask(SIG_SETMASK, mask, NULL);
        configure_open_mpi();
        setenv(STARTER_VARIABLE, starter, 1);
        memcpy(words + 3, session->argv, (size_t)session->argc * sizeof *words);
        memcpy(words, (char *[]){WHITTLE_MPIEXEC, "-n", count, program}, 4 * sizeof *words);
        execv(words[0], words);
    }
    _exit(EXIT_FAILURE);
}

static sigset_t signals_to_relay(void)
{
    static const int relayed[] = {SIGINT,  SIGTERM, SIGHUP,  SIGUSR1,
                                  SIGTSTP, SIGCONT, SIGCHLD, STARTED_SIGNAL};
    signal(SIGCHLD, SIG_DFL);
    sigset_t set;
    sigemptyset(&set);
    struct sigaction action;
    for (size_t i = 0; i < sizeof relayed / sizeof *relayed; i++)
        if (sigaction(relayed[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, relayed[i]);
    return set;
}

typedef struct ending {
    bool started, suspend_waits; /* until the ranks can take the signal */
    int status, stop_signal;
} ending;

static ending relay_until_exit(pid_t launcher, const sigset_t *signals)
{
    ending ending = {0};
    for (bool ended = false;;) {
        /* After the end, this takes what is still pending. */
        const int signal = sigtimedwait(signals, NULL, ended ? &(struct timespec){0} : NULL);
        if (signal < 0 && ended)
            return ending;
        if (signal == STARTED_SIGNAL) {
            ending.started = true;
            if (ending.suspend_waits && !ended)
                kill(launcher, SIGUSR1);
        } else if (signal == SIGUSR1 && !ending.started) {
            ending.suspend_waits = true;
        } else if (signal == SIGCHLD) {
            ended |= waitpid(launcher, &ending.status, WNOHANG) == launcher;
        } else if (signal > 0 && !ended) {
            const bool stop = signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
            kill(launcher, !stop                                   ? signal
                           : ending.started && !ending.stop_signal ? LAUNCH_STOP_SIGNAL
                                                                   : SIGTERM);
            ending.stop_signal = stop ? signal : ending.stop_signal;
            if (signal == SIGTSTP)
                raise(SIGSTOP);
        }
    }
}

static void run_ranks(const session *session, unsigned ranks)
{
    const sigset_t signals = signals_to_relay();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &signals, &before);
    const pid_t launcher = fork();
    if (launcher == 0)
        become_launcher(session, ranks, &before);
    const ending ending = launcher > 0 ? relay_until_exit(launcher, &signals) : (struct ending){0};
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (ending.stop_signal) {
        signal(ending.stop_signal, SIG_DFL);
        raise(ending.stop_signal);
    }
    if (!ending.started) {
        fprintf(stderr, "whittle: warning: %s started no ranks; using one core\n", WHITTLE_MPIEXEC);
        if (ending.suspend_waits)
            raise(SIGUSR1);
        return;
    }
    const int status = WIFEXITED(ending.status) ? WEXITSTATUS(ending.status) : 128 + WTERMSIG(ending.status);
    if (status > 128) /* the launcher is told to be quiet */
        fprintf(stderr, "whittle: a rank ended abruptly: %s\n", strsignal(status - 128));
    exit(status);
}

void launch_if_worthwhile(const session *session)
{
    const char *starter = getenv(STARTER_VARIABLE);
    if (starter) {
        const long process = strtol(starter, NULL, 10);
        if (session->rank == 0 && process > 0)
            kill((pid_t)process, STARTED_SIGNAL);
    } else if (session->job.communicator || scheduled()) {
        if (session->jobs > 1 && session->rank == 0)
            fputs("whittle: warning: --jobs has no effect under a launcher or a scheduler\n", stderr);
    } else {
        const unsigned ranks = session->jobs ? session->jobs : ranks_for(session);
        if (ranks > 1)
            run_ranks(session, ranks);
    }
}

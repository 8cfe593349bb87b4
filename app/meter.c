#include "app/meter.h"
#include "app/values.h"
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define BAR_SECONDS 0.1
/* Log lines come further and further apart, so that a day's job logs a few hundred. */
#define FIRST_LOG_SECONDS 2.0
#define LOG_SECONDS 10.0
#define LOG_GROWTH 0.02

enum { BAR_CELLS = 30, USUAL_COLUMNS = 80 };

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int columns_of(int file)
{
    struct winsize size;
    if (ioctl(file, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

/* mpirun relays a rank's errors through a pipe, so what counts is where its own errors go. */
static int launcher_columns(int launcher)
{
    char link[64], target[64] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/2", launcher);
    if (readlink(link, target, sizeof target - 1) < 0 ||
        (strncmp(target, "/dev/pts/", 9) != 0 && strncmp(target, "/dev/tty", 8) != 0))
        return 0;
    const int terminal = open(target, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (terminal < 0)
        return USUAL_COLUMNS;
    const int columns = columns_of(terminal);
    close(terminal);
    return columns;
}

static bool runs(int process, const char *program)
{
    char link[64], target[256] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", process);
    return readlink(link, target, sizeof target - 1) > 0 && strstr(target, program);
}

/* 0 if it cannot be told. */
static int parent_of(int process)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", process);
    FILE *status = fopen(line, "re");
    int parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        parent = strncmp(line, "PPid:", 5) == 0 ? (int)strtol(line + 5, NULL, 10) : 0;
    if (status)
        fclose(status);
    return parent;
}

/* 0 if there is none. MPICH's has a proxy between itself and the ranks. Open MPI 5's does not count: it holds
 * text back until a line ends, so a bar would never show. */
static int relaying_launcher(void)
{
    const int parent = getppid(), process = runs(parent, "/hydra_pmi_proxy") ? parent_of(parent) : parent;
    return runs(process, "/orterun") || runs(process, "/mpiexec") ? process : 0;
}

void meter_open(meter *meter)
{
    const char *terminal = getenv("TERM");
    const bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    *meter = (struct meter){.open = true, .opened = seconds_now()};
    const int launcher = relaying_launcher();
    meter->columns = dumb ? 0 : launcher ? launcher_columns(launcher) : columns_of(STDERR_FILENO);
    meter->next_update = meter->columns ? BAR_SECONDS : FIRST_LOG_SECONDS;
}

static meter_line time_left(double fraction, double elapsed)
{
    meter_line left = {""};
    if (fraction >= 0.01 && fraction < 1)
        snprintf(left.text, sizeof left.text, ", %s left",
                 show_seconds(ceil(elapsed / fraction - elapsed)).text);
    return left;
}

meter_line meter_bar(const char *stage, double fraction, double elapsed)
{
    char bar[BAR_CELLS + 1] = "";
    for (int cell = 0; cell < BAR_CELLS; cell++)
        bar[cell] = cell < fraction * BAR_CELLS - 0.5 ? '#' : '-';
    meter_line line;
    snprintf(line.text, sizeof line.text, "%-10s [%s] %3.0f%%%.48s", stage, bar, floor(100 * fraction),
             time_left(fraction, elapsed).text);
    return line;
}

void meter_show(meter *meter, const char *stage, double fraction)
{
    const double elapsed = meter->open ? seconds_now() - meter->opened : 0;
    if (!meter->open || elapsed < meter->next_update)
        return;
    if (!meter->columns) {
        fprintf(stderr, "whittle: %s, %.0f%% after %s%s\n", stage, floor(100 * fraction),
                show_seconds(round(elapsed)).text, time_left(fraction, elapsed).text);
        meter->next_update = elapsed + fmax(LOG_SECONDS, LOG_GROWTH * elapsed);
        return;
    }
    fprintf(stderr, "\r%.*s\033[K", meter->columns - 1, meter_bar(stage, fraction, elapsed).text);
    meter->drawn = true;
    meter->next_update = elapsed + BAR_SECONDS;
}

void meter_clear(meter *meter)
{
    if (meter->drawn)
        fputs("\r\033[K", stderr);
    meter->drawn = false;
}

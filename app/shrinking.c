#include "app/session.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <whittle/status.h>

static struct {
    const char *path;
    struct stat first;
    struct sigaction earlier;
    char message[WHITTLE_MESSAGE_SIZE];
} input;

static void on_bus_error(int signal)
{
    struct stat now;
    if (stat(input.path, &now) != 0 || now.st_size != input.first.st_size ||
        memcmp(&now.st_mtim, &input.first.st_mtim, sizeof now.st_mtim) != 0) {
        const ssize_t ignored = write(STDERR_FILENO, input.message, strlen(input.message));
        (void)ignored;
        _exit(EXIT_FAILURE);
    }
    sigaction(signal, &input.earlier, NULL);
    raise(signal);
}

void explain_shrinking_input(const char *path)
{
    input.path = path;
    snprintf(input.message, sizeof input.message, "whittle: %s: the file changed while it was read\n", path);
    if (stat(path, &input.first) == 0)
        sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, &input.earlier);
}

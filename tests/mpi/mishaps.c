/* Preloaded into the program, to make the thing that MISHAP names happen at the worst moment:
 *
 *   terminate  SIGTERM, in the middle of a call to METIS
 *   rewrite    MISHAP_FILE's last byte is written again, on the first read of it
 *   truncate   MISHAP_FILE loses its second half, likewise, or as it is mapped
 *   late       as rewrite, on the first write to an output */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool has_happened;

static bool is_due(const char *name)
{
    const char *wanted = getenv("MISHAP");
    return !has_happened && wanted && strcmp(wanted, name) == 0;
}

static const char *victim(void)
{
    const char *path = getenv("MISHAP_FILE");
    return path ? path : "";
}

static bool is_victim(int file)
{
    struct stat given, named;
    return fstat(file, &given) == 0 && stat(victim(), &named) == 0 && given.st_ino == named.st_ino;
}

static void change_victim(bool shorten)
{
    has_happened = true;
    const int file = open(victim(), O_RDWR);
    const off_t size = lseek(file, 0, SEEK_END);
    char last = 0;
    if (shorten ? ftruncate(file, size / 2) != 0
                : pread(file, &last, 1, size - 1) != 1 || pwrite(file, &last, 1, size - 1) != 1)
        abort();
    close(file);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
ssize_t pread(int file, void *to, size_t size, off_t offset)
{
    if ((is_due("rewrite") || is_due("truncate")) && is_victim(file))
        change_victim(is_due("truncate"));
    return NEXT(pread)(file, to, size, offset);
}

ssize_t pwrite(int file, const void *from, size_t size, off_t offset)
{
    if (is_due("late"))
        change_victim(false);
    return NEXT(pwrite)(file, from, size, offset);
}

/* The sanitizers map memory before dlsym can work, so this asks the kernel itself. */
void *mmap(void *place, size_t size, int protection, int flags, int file, off_t offset)
{
    if (file >= 0 && is_due("truncate") && is_victim(file))
        change_victim(true);
    return (void *)syscall(SYS_mmap, place, size, protection, flags, file,
                           offset); // NOLINT(performance-no-int-to-ptr)
}

/* METIS seeds its generator once its own handler is in place. */
void srand(unsigned seed)
{
    Dl_info caller;
    if (is_due("terminate") && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "metis")) {
        has_happened = true;
        kill(getpid(), SIGTERM);
        usleep(100000); /* for another thread to take it */
    }
    NEXT(srand)(seed);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

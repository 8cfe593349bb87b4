#include "store/machine.h"
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

/* The number at `place`, counted from 0, after the label on the first line that starts with it. NaN where
 * there is none, as for a limit of "max". */
static double number_in(const char *folder, const char *name, const char *label, int place)
{
    char path[PATH_MAX + 64], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NAN;
    double number = NAN;
    while (isnan(number) && fgets(line, sizeof line, file)) {
        char *at = line + strlen(label);
        for (int i = 0; i <= place && !strncmp(line, label, strlen(label)); i++)
            number = strtod(at, &at);
    }
    fclose(file);
    return number > 0 ? number : NAN;
}

size_t machine_resident_bytes(void)
{
    if (__has_feature(address_sanitizer) ||
        __has_feature(thread_sanitizer)) /* they would use up any budget */
        return 0;
    return (size_t)fmax(0, number_in("/proc/self", "statm", "", 1)) * (size_t)sysconf(_SC_PAGESIZE);
}

/* getrusage would give the parent's size at the fork, if that was larger. */
uint64_t machine_peak_bytes(void)
{
    return (uint64_t)fmax(0, 1024 * number_in("/proc/self", "status", "VmHWM:", 0));
}

typedef double cgroup_limit(const char *folder);

/* From a cgroup up to its mount. Inside a container only the mount may exist. */
static double least_above(const char *controller, const char *group, cgroup_limit *limit)
{
    char folder[PATH_MAX];
    const size_t mount =
        (size_t)snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s", controller) - !*controller;
    snprintf(folder + mount, sizeof folder - mount, "%s", group);
    double least = INFINITY;
    for (; strlen(folder) >= mount; *strrchr(folder, '/') = '\0')
        least = fmin(least, limit(folder));
    return least;
}

static double least_in_cgroups(const char *controller, cgroup_limit *limit)
{
    double least = INFINITY;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strchr(line, '/'), *named = strstr(line, controller);
        if (group && strncmp(line, "0::", 3) == 0)
            least = fmin(least, least_above("", group, limit));
        else if (group && named && named < group && strchr(":,", named[strlen(controller)]))
            least = fmin(least, least_above(controller, group, limit));
    }
    fclose(groups);
    return least;
}

static double core_quota(const char *folder)
{
    return fmin(number_in(folder, "cpu.max", "", 0) / number_in(folder, "cpu.max", "", 1),
                number_in(folder, "cpu.cfs_quota_us", "", 0) / number_in(folder, "cpu.cfs_period_us", "", 0));
}

double machine_core_quota(void)
{
    return least_in_cgroups("cpu", core_quota);
}

/* Cached files count against a limit too, but they give way. */
static double memory_left(const char *folder)
{
    const double unified =
        fmin(number_in(folder, "memory.max", "", 0), number_in(folder, "memory.high", "", 0));
    const double limit = fmin(unified, number_in(folder, "memory.limit_in_bytes", "", 0));
    if (!(limit < 0x1p60))
        return INFINITY;
    return limit - fmax(0, number_in(folder, "memory.stat", isnan(unified) ? "total_rss " : "anon ", 0));
}

static double variable(const char *name)
{
    const char *text = getenv(name);
    const double number = text ? strtod(text, NULL) : 0;
    return number > 0 ? number : NAN;
}

uint64_t machine_free_memory(void)
{
    const double slurm_mebibytes =
        fmin(variable("SLURM_MEM_PER_NODE"), variable("SLURM_MEM_PER_CPU") * variable("SLURM_CPUS_ON_NODE"));
    const double host = fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                             1024 * number_in("/proc", "meminfo", "MemAvailable:", 0));
    return (uint64_t)fmax(
        0, fmin(fmin(host, 0x1p20 * slurm_mebibytes), least_in_cgroups("memory", memory_left)));
}

disk machine_disk(const char *folder)
{
    char inside[PATH_MAX + 2]; /* a path that only a folder has */
    snprintf(inside, sizeof inside, "%s/.", folder);
    struct statfs found;
    if (access(inside, W_OK | X_OK) != 0 || statfs(inside, &found) != 0)
        return (disk){0};
    return (disk){true, found.f_type == TMPFS_MAGIC || found.f_type == RAMFS_MAGIC,
                  (uint64_t)found.f_bavail * (uint64_t)found.f_bsize};
}

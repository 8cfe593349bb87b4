#include "app/cores.h"
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CORES = 8192 };

/* The file's number at `place`, counted from 0; NaN where there is none, as for a quota of "max". */
static double number_in(const char *folder, const char *name, int place)
{
    char path[PATH_MAX + 64], line[64] = "", *at = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NAN;
    double number = NAN;
    if (fgets(line, sizeof line, file))
        for (int i = 0; i <= place; i++)
            number = strtod(at, &at);
    fclose(file);
    return number > 0 ? number : NAN;
}

/* The least quota, in cores, from a cgroup up to its mount. Inside a container only the mount may exist. */
static double least_quota(const char *mount, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", mount, group);
    double least = INFINITY;
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0') {
        least = fmin(least, number_in(folder, "cpu.max", 0) / number_in(folder, "cpu.max", 1));
        least =
            fmin(least, number_in(folder, "cpu.cfs_quota_us", 0) / number_in(folder, "cpu.cfs_period_us", 0));
    }
    return least;
}

static double cgroup_quota(void)
{
    double least = INFINITY;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            least = fmin(least, least_quota("/sys/fs/cgroup", group));
        else if (group && (strstr(line, ":cpu:") || strstr(line, ":cpu,")))
            least = fmin(least, least_quota("/sys/fs/cgroup/cpu", group));
    }
    fclose(groups);
    return least;
}

unsigned cores_allowed(void)
{
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return 1;
    return (unsigned)fmax(1, fmin(CPU_COUNT_S(sizeof mask, mask), round(cgroup_quota())));
}

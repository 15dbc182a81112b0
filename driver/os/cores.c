#include "cores.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int share(int nodes, const cpu_set_t *cores)
{
    int count = CPU_COUNT(cores);
    return count > 0 ? (nodes + count - 1) / count : 1;
}

int cores_sharing(const cpu_set_t *const *allowed, int nodes, int me)
{
    cpu_set_t all;
    CPU_ZERO(&all);
    int confined_to_mine = 0;
    for (int i = 0; i < nodes; i++) {
        cpu_set_t both;
        CPU_OR(&all, &all, allowed[i]);
        CPU_OR(&both, allowed[me], allowed[i]);
        confined_to_mine += CPU_EQUAL(&both, allowed[me]);
    }
    int overall = share(nodes, &all);
    int local = share(confined_to_mine, allowed[me]);
    return overall > local ? overall : local;
}

/* Reads up to two numbers from the start of a file. "max", or no file, gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX + 32];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static double quota_of(const char *folder, bool unified)
{
    long long quota[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified && quota[0] > 0) {
        long long period[2];
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (double)quota[0] / (double)quota[1] : INFINITY;
}

static double tightest_above(const char *root, char *cgroup, bool unified)
{
    double tightest = INFINITY;
    for (char *end = cgroup + strcspn(cgroup, "\n"); end; end = strrchr(cgroup, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, unified ? "" : "/cpu",
                 cgroup);
        double quota = quota_of(folder, unified);
        tightest = quota < tightest ? quota : tightest;
    }
    return tightest;
}

static bool lists_cpu(char *controllers)
{
    for (char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

double cores_quota(const char *root)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *memberships = fopen(line, "re");
    double tightest = INFINITY;
    while (memberships && fgets(line, sizeof line, memberships)) {
        char *cgroup = line; /* "id:controllers:path" */
        strsep(&cgroup, ":");
        char *controllers = strsep(&cgroup, ":");
        if (!cgroup || (*controllers && !lists_cpu(controllers)))
            continue;
        double quota = tightest_above(root, cgroup, !*controllers);
        tightest = quota < tightest ? quota : tightest;
    }
    if (memberships)
        fclose(memberships);
    return tightest;
}

#include "setup.h"

#include "libpapers/inspect/inspect.h"
#include "papers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* The rest of the file's first line that starts with `start`, less any colon; false if none. */
static bool read_line(const char *name, const char *start, char value[FACT_VALUE_MAX])
{
    FILE *file = fopen(name, "re");
    char line[FACT_VALUE_MAX];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strncmp(line, start, strlen(start)) == 0;
    if (file)
        fclose(file);
    if (found) {
        const char *rest = line + strlen(start);
        rest += strspn(rest, " \t:");
        snprintf(value, FACT_VALUE_MAX, "%.*s", (int)strcspn(rest, "\n"), rest);
    }
    return found;
}

static void note_line(struct results *set, const char *key, const char *name)
{
    char value[FACT_VALUE_MAX] = "unknown";
    read_line(name, "", value);
    results_note(set, "setup", key, "%s", value);
}

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static void note_variables(struct results *set)
{
    static const char *const telling[] = {
        "PAPERS_",      "MPIR_CVAR_",    "UCX_",         "HYDRA_BINDING", "OMPI_MCA_btl",
        "OMPI_MCA_pml", "OMPI_MCA_coll", "OMPI_MCA_osc", "OMPI_MCA_mpi_", NULL};
    static const char *const passing[] = {"PAPERS_JOB=",
                                          "PAPERS_RANK=",
                                          "PAPERS_SIZE=",
                                          "PAPERS_EXITS=",
                                          "PAPERS_BOX=",
                                          "MPIR_CVAR_CH3_INTERFACE",
                                          NULL};
    for (char **each = environ; *each; each++) {
        const char *equals = strchr(*each, '=');
        if (!equals || !starts_with_any(*each, telling) || starts_with_any(*each, passing))
            continue;
        char key[RESULT_NAME_MAX];
        snprintf(key, sizeof key, "%.*s", (int)(equals - *each), *each);
        results_note(set, "environment", key, "%s", equals + 1);
    }
}

void setup_note_host(struct results *set)
{
    char text[FACT_VALUE_MAX];
    struct tm now;
    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &now));
    results_note(set, "setup", "date", "%s", text);

    struct utsname system = {0};
    uname(&system);
    bool named =
        read_line("/proc/cpuinfo", "model name", text) || read_line("/proc/cpuinfo", "Model", text);
    results_note(set, "setup", "cpu", "%s", named ? text : system.machine);
    results_note(set, "setup", "processors", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
    double quota = cores_quota("");
    results_note(set, "setup", "cpu_quota", isinf(quota) ? "none" : "%g", quota);
    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor",
             sched_getcpu());
    note_line(set, "governor", text);
    results_note(set, "setup", "kernel", "%s %s %s", system.sysname, system.release,
                 system.machine);
    note_line(set, "clock", "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    results_note(set, "setup", "library", "%s", papers_version());
    results_note(set, "setup", "compiler", "%s", __VERSION__);
    results_note(set, "setup", "firmware", "none");
    results_note(set, "setup", "mpi", "none");
    note_variables(set);
}

/* The boxes of a tree may differ, so each version is listed once. */
static void note_release(const struct target *target, void *context)
{
    char *versions = context, version[64];
    struct firmware firmware;
    if (target_read_firmware(target, &firmware) != 0)
        return;
    snprintf(version, sizeof version, "%s, protocol %d", firmware.release, firmware.protocol);
    size_t length = strlen(versions);
    if (!strstr(versions, version))
        snprintf(versions + length, FACT_VALUE_MAX - length, "%s%s", length ? "; " : "", version);
}

void setup_note_firmware(struct results *set)
{
    char versions[FACT_VALUE_MAX] = "";
    char job[INSPECT_NAME_MAX];
    struct scope scope;
    if (inspect_job_name(NULL, job) != 0 || scope_choose(NULL, job, EMULATOR_OF_JOB, &scope) != 0)
        return;
    bool has_firmware = scope_has_firmware(&scope);
    if (has_firmware)
        targets_visit(&scope, note_release, versions);
    results_note(set, "setup", "firmware", "%s",
                 *versions      ? versions
                 : has_firmware ? "unknown"
                                : "none");
}

/* The same on nodes that share a boot and a time namespace. It fits a double exactly. */
static double name_clock(void)
{
    char boot[FACT_VALUE_MAX] = "";
    if (!read_line("/proc/sys/kernel/random/boot_id", "", boot))
        gethostname(boot, sizeof boot - 1);
    struct stat space = {0};
    stat("/proc/self/ns/time", &space);
    uint64_t hash = space.st_ino;
    for (const char *c = boot; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001B3;
    return (double)(hash >> 12);
}

/* The first and the last processor that this node may use, as one number. */
static double name_place(void)
{
    cpu_set_t allowed;
    int first = -1, last = 0;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return CPU_SETSIZE - 1;
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        if (CPU_ISSET(processor, &allowed)) {
            first = first < 0 ? processor : first;
            last = processor;
        }
    }
    return first * CPU_SETSIZE + last;
}

/* In rank order, as in "0 1 2-3", with "0*4" for four ranks in a row. */
static void note_pinning(struct results *set, const double *places, int nodes)
{
    char key[RESULT_NAME_MAX], text[FACT_VALUE_MAX + 32] = "";
    int length = 0;
    for (int rank = 0, run = 1; rank < nodes && length < FACT_VALUE_MAX; rank += run) {
        for (run = 1; rank + run < nodes && places[rank + run] == places[rank];)
            run++;
        int first = (int)places[rank] / CPU_SETSIZE, last = (int)places[rank] % CPU_SETSIZE;
        length += sprintf(text + length, first == last ? " %d" : " %d-%d", first, last);
        if (run > 1)
            length += sprintf(text + length, "*%d", run);
    }
    snprintf(key, sizeof key, "%d nodes", nodes);
    results_note(set, "pinning", key, "%s", text + 1);
}

static int count_processors(const double *places, int nodes)
{
    cpu_set_t used;
    CPU_ZERO(&used);
    for (int rank = 0; rank < nodes; rank++)
        for (int each = (int)places[rank] / CPU_SETSIZE; each <= (int)places[rank] % CPU_SETSIZE;
             each++)
            CPU_SET(each, &used);
    return CPU_COUNT(&used);
}

int setup_survey_job(const struct backend *backend, struct results *set, bool *shared_clock,
                     bool *crowded)
{
    double *values = calloc((size_t)backend->size + 2, sizeof *values);
    if (!values)
        return OUT_OF_MEMORY;
    values[0] = name_clock();
    values[1] = -values[0];
    values[2 + backend->rank] = name_place();
    int status = backend->combine(values, (size_t)backend->size + 2, false);
    *shared_clock = values[0] == -values[1];
    *crowded = *shared_clock && backend->size > count_processors(values + 2, backend->size);
    if (status == 0) {
        note_pinning(set, values + 2, backend->size);
        results_note(set, "setup", "hosts", *shared_clock ? "one" : "several");
    }
    free(values);
    return status;
}

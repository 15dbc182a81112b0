#include "environment.h"

#include "driver/os/value.h"
#include "internal.h"
#include "launchers.h"

#include <stdio.h>
#include <string.h>

/* 0 means no timeout. */
static int read_timeout(int64_t *timeout)
{
    char problem[VALUE_PROBLEM_MAX];
    double seconds = 0;
    if (!value_seconds("PAPERS_TIMEOUT", value_variable("PAPERS_TIMEOUT"), "s", &seconds, problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    return seconds > 0 ? timeout_from_seconds(seconds, timeout) : 0;
}

static int read_spin(bool *spin)
{
    char problem[VALUE_PROBLEM_MAX];
    return value_flag("PAPERS_SPIN", value_variable("PAPERS_SPIN"), spin, problem)
               ? 0
               : fault_set(PAPERS_ECONFIG, "%s", problem);
}

static int resolve_place(const papers_options_t *options, const char *box, struct job_spec *job)
{
    if (options->rank < -1 || options->size < 0)
        return fault_set(PAPERS_EINVAL, "the options give rank %d and size %d", options->rank,
                         options->size);
    int rank = options->rank;
    int size = options->size;
    int status = rank < 0 ? launcher_read_integer("PAPERS_RANK", 0, &rank) : 0;
    if (status == 0 && size == 0)
        status = launcher_read_integer("PAPERS_SIZE", 1, &size);

    /* A node that is given its whole place belongs to a job apart from the launcher's. */
    const struct launcher *launcher = rank >= 0 && size > 0 ? NULL : launcher_find();
    job->size = size;
    if (status == 0 && launcher)
        status = launcher_read(launcher, job);
    /* MPI itself will tell its own box. */
    if (status == 0 && launcher && job->size == 0 && !value_box_is(box, "mpi"))
        status = launcher_ask_size(launcher, job);
    if (status)
        return status;
    job->rank = rank >= 0 ? rank : job->rank;
    job->size = size > 0 ? size : job->size;

    if (job->size > PAPERS_MAX_NODES || job->rank >= PAPERS_MAX_NODES)
        return fault_set(PAPERS_ELIMIT,
                         "a job has at most %d nodes, and 256 on shm: its size or "
                         "rank (PAPERS_SIZE, PAPERS_RANK) is too large",
                         PAPERS_MAX_NODES);
    if (job->size > 0 && job->rank >= job->size)
        return fault_set(PAPERS_ECONFIG,
                         "rank %d is outside a job of size %d: PAPERS_RANK counts "
                         "from 0 to PAPERS_SIZE - 1",
                         job->rank, job->size);
    return 0;
}

static int resolve_name(const papers_options_t *options, struct job_spec *job)
{
    const char *name = options->job ? value_trim(options->job) : value_variable("PAPERS_JOB");
    if (!name && !options->job)
        return 0;
    if (!name || strlen(name) > JOB_NAME_MAX)
        return fault_set(PAPERS_ECONFIG,
                         "the job's name (PAPERS_JOB) has %zu bytes, but must have 1 to %d",
                         name ? strlen(name) : 0, JOB_NAME_MAX);
    snprintf(job->name, sizeof job->name, "%s", name);
    return 0;
}

int settings_resolve(const papers_options_t *options, struct settings *settings)
{
    *settings = (struct settings){.box = value_box(options->box),
                                  .job = {.name = "default", .rank = -1, .spin = options->spin},
                                  .timeout = NO_TIMEOUT};
    int status = resolve_place(options, settings->box, &settings->job);
    if (status == 0)
        status = resolve_name(options, &settings->job);
    if (status == 0)
        status = options->timeout != 0 ? timeout_from_seconds(options->timeout, &settings->timeout)
                                       : read_timeout(&settings->timeout);
    if (status == 0 && !options->spin)
        status = read_spin(&settings->job.spin);
    return status;
}

bool settings_give_job(const papers_options_t *options)
{
    return options->size > 0 || options->rank >= 0 || value_variable("PAPERS_SIZE") ||
           value_variable("PAPERS_RANK") || launcher_find();
}

#include "mpiexec.h"

#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int run_mpiexec(const struct launch *job, const struct mpi_launcher *mpi, size_t argc)
{
    enum { OWN_WORDS = 7 };
    const char **words = calloc(OWN_WORDS + argc, sizeof *words);
    if (!words)
        return complain("out of memory");
    char launcher[32], nodes[16];
    snprintf(launcher, sizeof launcher, "mpiexec.%s", mpi->name);
    snprintf(nodes, sizeof nodes, "%d", job->nodes);

    size_t count = 0;
    words[count++] = launcher;
    if (mpi->crowding)
        words[count++] = mpi->crowding;
    if (job->unpinned) {
        words[count++] = "--bind-to";
        words[count++] = "none";
    }
    words[count++] = "-n";
    words[count++] = nodes;
    memcpy(words + count, job->argv, argc * sizeof *words);

    execvp(launcher, (char **)words);
    words[0] = "mpiexec"; /* its name outside Debian */
    execvp(words[0], (char **)words);
    free(words);
    return complain("the box mpi needs %s's mpiexec, but neither %s nor mpiexec can be run",
                    mpi->title, launcher);
}

int mpiexec_launch(const struct launch *job, const char *box)
{
    size_t argc = 0;
    for (; job->argv[argc]; argc++)
        if (strcmp(job->argv[argc], ":") == 0)
            usage_error("mpiexec would take the argument \":\" for the start of another program");

    struct mpi_launcher mpi;
    int status = inspect_mpi_launcher(box, &mpi);
    if (status)
        return complain("%s", papers_strerror(status));
    setenv("PAPERS_BOX", job->box ? job->box : box, 1);
    if (job->name)
        setenv("PAPERS_JOB", job->name, 1);
    unsetenv("PAPERS_RANK");
    unsetenv("PAPERS_SIZE");
    fflush(NULL);
    return run_mpiexec(job, &mpi, argc);
}

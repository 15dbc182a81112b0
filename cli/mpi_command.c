/* `papers mpi`: runs one rank of an MPI program with the shim preloaded. */
#include "mpi_command.h"

#include "command.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

#define LOADER "libpapers-mpi.so"

static bool find_loader(char path[PATH_MAX])
{
    char found[PATH_MAX];
    return installed_find(LOADER, NULL, found) && realpath(found, path);
}

static bool append(const char *variable, const char *item)
{
    const char *before = getenv(variable);
    char *list;
    if (asprintf(&list, "%s%s%s", before ? before : "", before && *before ? ":" : "", item) < 0)
        return false;
    bool done = setenv(variable, list, 1) == 0;
    free(list);
    return done;
}

static int preload(void)
{
    char path[PATH_MAX];
    if (!find_loader(path))
        return complain_once(LOADER " is missing: run make, or install the package papers-mpi");
    if (strchr(path, ':'))
        return complain_once("cannot preload %s, because of the colon in its path", path);
    const char *name = path;
    if (strchr(path, ' ')) { /* LD_PRELOAD is split at spaces, but the search path is not */
        *strrchr(path, '/') = '\0';
        name = LOADER;
    }
    if ((name != path && !append("LD_LIBRARY_PATH", path)) || !append("LD_PRELOAD", name))
        return complain_once("cannot set the environment: %m");
    return 0;
}

int exec_with_shim(char **program)
{
    int status = preload();
    if (status)
        return status;
    execvp(*program, program);
    int error = errno;
    complain_once("cannot run %s: %s%s", *program, strerror(error),
                  program_advice(*program, error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"box", required_argument, NULL, 'b'},
                                            {"mpi", required_argument, NULL, 'm'},
                                            {"stats", no_argument, NULL, 's'},
                                            {"strict", no_argument, NULL, 'S'},
                                            {"atomics", no_argument, NULL, 'a'},
                                            {"profile", required_argument, NULL, 'p'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"nodes", required_argument, NULL, 'n'},
                                            {0}};
    for (int option; (option = next_option(argc, argv, "n:", options)) != -1;) {
        if (option == 'm') /* the shim finds that out for itself */
            continue;
        if (option == 'n')
            usage_error("mpiexec starts the ranks: mpiexec -n N papers mpi PROGRAM");
        if (option == 't')
            export_timeout(optarg);
        else if (option == 'b')
            setenv("PAPERS_BOX", optarg, 1);
        else if (option == 'p')
            setenv("PAPERS_MPI_PROFILE", optarg, 1);
        else
            setenv(option == 's'   ? "PAPERS_MPI_STATS"
                   : option == 'S' ? "PAPERS_MPI_STRICT"
                                   : "PAPERS_MPI_ATOMICS",
                   "1", 1);
    }
    char **program = argv + optind;
    if (!*program)
        usage_error("name a program to run");
    return exec_with_shim(program);
}

const struct command mpi_command = {
    .name = "mpi",
    .summary = "run an unchanged MPI program with its small collectives on the box",
    .help = "Usage: mpiexec -n N papers mpi [OPTION...] PROGRAM [ARGUMENT...]\n"
            "Runs one rank of an MPI program with the PAPERS shim preloaded. If no shim fits\n"
            "its MPI, one is built with that MPI's mpicc, or $MPICC.\n\n"
            "  --box BOX    the box to use (default: $PAPERS_BOX, else shm)\n"
            "  --timeout T  fail a wait in the box that takes longer, such as 5s\n"
            "  --stats      at the end, print what was offloaded, and why the rest was not\n"
            "  --strict     fail if the box cannot be used, instead of using plain MPI\n"
            "  --atomics    put every small window in the box, not only those that ask\n"
            "  --profile F  take the size limits from a profile that papers tune wrote\n\n"
            "Examples:\n"
            "  mpiexec -n 4 papers mpi --stats ./app\n"
            "  mpiexec -n 4 papers mpi python3 solver.py\n",
    .run = run,
};

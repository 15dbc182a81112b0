/* The MPIs that have a plug-in: choosing one, and loading it. */
#ifndef DRIVER_MPI_FLAVOUR_H
#define DRIVER_MPI_FLAVOUR_H

#include "plugin.h"

struct mpi_flavour {
    const char *name; /* as in "mpi:NAME", libpapers-over-NAME.so and Debian's mpiexec.NAME */
    const char *title, *package;
    const char *symbol;       /* only this MPI's library has it */
    const char *variables[2]; /* either shows that its launcher started this process */
    const char *crowding;     /* the option that lets its mpiexec start more ranks than cores */
};

/* The arguments of a box's name if it is "mpi" or "mpi:...", else NULL. */
const char *flavour_arguments(const char *box);

/* By its name, in any case. */
int flavour_find(const char *name, const struct mpi_flavour **flavour);

/*
 * Loads the plug-in for the MPI that `arguments` names, else the one that the program has loaded,
 * else the launcher's, else any. It does not initialise MPI.
 */
int flavour_load(const char *arguments, const struct mpi_flavour **flavour,
                 const struct mpi_plugin **plugin);

/* A handle on the first MPI library that the process has loaded, in whatever way; or NULL. */
void *flavour_library(void);

#endif

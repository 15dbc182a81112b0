#ifndef DRIVER_OS_HYDRA_VERSION_H
#define DRIVER_OS_HYDRA_VERSION_H

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/*
 * The version of the MPICH that is running, as 402 for 4.2, if it speaks PMI-1 to Hydra; else 0.
 * Other launchers offer PMI too, but need not bear requests that are not MPI's.
 */
static inline long hydra_mpich_version(void)
{
    static const char title[] = "MPICH Version:";
    char build[MPI_MAX_LIBRARY_VERSION_STRING], *minor;
    int length;
    PMPI_Get_library_version(build, &length);
    const char *version = strstr(build, title);
    if (!version || !getenv("MPI_LOCALNRANKS") || strstr(build, "--with-pmi"))
        return 0;
    long major = strtol(version + strlen(title), &minor, 10);
    return major * 100 + strtol(minor + 1, NULL, 10);
}

#endif

/*
 * MPICH stops locking before it runs a finalizing callback, and aborts if that catches the progress
 * thread inside it. So the progress thread is stopped on the way into MPI_Finalize, beneath any
 * profiler.
 */
#include "driver/os/elf_redirect.h"
#include "mpibox.h"

#include <dlfcn.h>

static int (*real_finalize)(void);

static int finalize(void)
{
    mpibox_stop_progress_thread();
    return real_finalize();
}

bool mpibox_intercept_finalize(void *library)
{
    void *profiled = dlsym(library, "MPI_Finalize"), *real = dlsym(library, "PMPI_Finalize");
    real_finalize = (int (*)(void))real;
    return real && elf_redirect("PMPI_Finalize", real, (void *)finalize) &&
           elf_redirect("MPI_Finalize", profiled, (void *)finalize);
}

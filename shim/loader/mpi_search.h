/* Finds MPI among what the process has loaded, in whatever scope. */
#ifndef SHIM_LOADER_MPI_SEARCH_H
#define SHIM_LOADER_MPI_SEARCH_H

#include "driver/os/elf_object.h"

#define SHIM_PREFIX "libpapers-shim-"
#define STATIC_MPI "MPI is linked statically, and the shim needs a shared library"

bool is_mpi_library(const struct elf_object *object);

/* What the code at `caller` would have reached in place of the loader's `name`, or NULL. */
void *next_function(const char *name, const void *caller);

/* Whether any MPI library says that it has been started. */
bool mpi_was_started(void);

/* Whether the program holds MPI's code without exporting it. */
bool program_contains_mpi(void);

#endif

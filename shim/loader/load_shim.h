/* Finds the MPI library that the program has loaded, and loads the shim that was built for it. */
#ifndef SHIM_LOADER_LOAD_SHIM_H
#define SHIM_LOADER_LOAD_SHIM_H

#include <stdbool.h>

/* Does nothing while there is no MPI library, or once it has found one. */
void load_shim(void);

/* Why no shim serves the MPI library; NULL if one does, or if there is none yet. */
const char *load_problem(void);

bool shim_saw_init(void);

/* NULL if no shim is loaded. */
void *shim_function(const char *name);

#endif

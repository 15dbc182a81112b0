/*
 * Puts the shim's functions in place of the MPI library's own, under both their names. A PMPI tool
 * or a Fortran binding then keeps its place above, whenever it is loaded, and its PMPI_X is the
 * shim's MPI_X. A call costs no jump more than one to MPI.
 */
#ifndef SHIM_LOADER_INTERPOSE_H
#define SHIM_LOADER_INTERPOSE_H

#include "driver/os/elf_object.h"

struct wrapper {
    const char *name;     /* MPI_X */
    void *address;        /* what takes its place */
    void *real, *profile; /* the MPI library's MPI_X and PMPI_X */
    const void *copier;   /* in a tool that may have put one of those out of reach; or NULL */
};

/* Those of the shim's functions that the MPI library has too. */
struct wrappers {
    struct wrapper *list;
    size_t count;
};

bool wrappers_list(struct wrappers *wrappers, const struct elf_object *shim,
                   const struct elf_object *mpi);

/* Takes MPI_X or PMPI_X. */
struct wrapper *wrappers_find(const struct wrappers *wrappers, const char *name);

/* Redirects what the object has looked up already. Call this before interpose_symbols(). */
bool interpose_imports(const struct wrappers *wrappers, const struct elf_object *object,
                       bool is_mpi);

/* Redirects all later look-ups: by lazy binding, by dlopen() and by dlsym(). */
bool interpose_symbols(const struct wrappers *wrappers, const struct elf_object *mpi);

/* The name of a function that the object defines, and whose calls may get past the shim; or NULL.
 */
const char *interpose_conflict(const struct wrappers *wrappers, const struct elf_object *object);

#endif

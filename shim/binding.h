/* What passes between the loader and the shim that it loads. */
#ifndef SHIM_BINDING_H
#define SHIM_BINDING_H

struct binding {
    const char *version; /* of PAPERS */
    long abi;            /* the number in the soname of the MPI that the shim was built for */

    /* The loader sets these. */
    void *mpi; /* a handle for dlsym() */
    void *(*next)(const char *name);
    char problem[512];
};

extern struct binding papers_shim_binding;

#endif

/* The standard's reduction operators, written out, since an MPI library may have them wrong. */
#ifndef TESTS_SHIM_CASES_MPI_MODEL_H
#define TESTS_SHIM_CASES_MPI_MODEL_H

#include "shim_cases.h"

enum { ELEMENT_MAX = 32 };

struct model {
    MPI_Datatype type;
    int extent;
    const MPI_Op *ops; /* ends with MPI_OP_NULL */

    /* None of these touches an element's padding. */
    void (*make)(void *element, unsigned seed);
    void (*fold)(MPI_Op op, void *left, const void *right);
    bool (*equal)(const void *left, const void *right);
};

extern const struct model models[];
extern const int model_count;

#endif

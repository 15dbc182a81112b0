/*
 * A sequential model of the collective calls, written from papers.h and sharing no code with the
 * library. Each member's arguments follow from the step's seed, so one node can work out alone
 * what it must get.
 */
#ifndef TESTS_DRIVER_CONFORMANCE_MODEL_H
#define TESTS_DRIVER_CONFORMANCE_MODEL_H

#include "suite.h"

enum function {
    BARRIER,
    ANY,
    ALL,
    COUNT,
    FIRST,
    WAITVEC,
    VOTE,
    BCAST, /* from here on they take vectors */
    SCATTER,
    PUTGET,
    GATHER,
    ALLTOALL,
    ORDER,
    MATCH,
    REDUCE, /* from here on they take operators */
    SCAN,
    EXSCAN,
    FUNCTIONS
};

enum { TYPES = PAPERS_F64 + 1, OPERATORS = PAPERS_MAXLOC + 1 };

struct step {
    enum function function;
    papers_type_t type;
    papers_op_t op;
    size_t count;
    uint64_t seed;
};

bool model_allows(papers_type_t type, papers_op_t op);
size_t model_element_bytes(const struct step *step);
size_t model_in_bytes(const struct step *step, int size);
size_t model_out_bytes(const struct step *step, int size);

/* A member's flag, candidate, root or source. */
int model_argument(const struct step *step, int member, int size);

void model_input(const struct step *step, int member, int size, unsigned char *in);

/* `out` starts zeroed. */
void model_output(const struct step *step, int member, int size, unsigned char *out);

/* Rewrites the bytes of a result that papers.h leaves open as model_output() has them. */
void model_normalise(const struct step *step, unsigned char *out);

#endif

/*
 * What carries the timed operations: libpapers, or MPI in a plug-in. A process has one of each at
 * most. Calls give 0, or an error that explain() describes.
 */
#ifndef CLI_BENCH_BACKEND_H
#define CLI_BENCH_BACKEND_H

#include "results.h"

enum op {
    OP_BARRIER,
    OP_ANY,
    OP_BCAST,
    OP_PUTGET,
    OP_REDUCE,
    OP_SCAN,
    OP_GATHER,
    OP_ALLTOALL,
    OP_FETCHADD,
    OP_SIGNAL,
    OP_EXSCAN, /* from here on, timed only on request */
    OP_ROOTREDUCE,
    OP_ROOTGATHER,
    OP_SCATTER,
    OP_REDUCESCATTER,
    OP_MIX, /* its input is a struct mix_call */
    OPS
};

enum { PATH_BOX = 1, PATH_MPI = 2, PATH_ALGORITHMS = 4, PATH_SHIM = 8 };
enum { ROUTES_MAX = 24 };

/* In place of a backend's own error. */
enum { WRONG_ANSWER = -100, OUT_OF_MEMORY = -101 };

/* Rank 0 is every root, and reductions are sums. */
struct call {
    enum op op;
    void *in, *out;
    size_t count; /* elements in one node's vector */
    int width;    /* each is an unsigned integer of 1 << width bytes */
    int nodes;
    uint64_t round; /* how many calls went this way before */
};

/* One way to make a call. */
struct route {
    char name[RESULT_NAME_MAX];
    int algorithm; /* the backend's own number for it, or 0 for none */
    int (*run)(const struct call *call);
};

/* A call's seconds on one node. Between sending and receiving it only waits. */
struct parts {
    double send, gap, receive;
};

struct backend {
    int rank, size; /* in the group being timed; a node outside it has a negative rank */
    bool emulated;
    double (*now)(void); /* seconds */
    const char *(*explain)(int error);

    /* Collective on the job: from the job to the group of its first nodes, and back. */
    int (*narrow)(int nodes);
    int (*widen)(void);

    /* The rest are collective on the group. */
    int (*meet)(void);
    int (*combine)(double *values, size_t count, bool sum); /* or else the largest */

    /* Gets ready for calls like `sample`, which it may make, and lists the routes among `paths`. */
    int (*prepare)(const struct call *sample, int paths, struct route *routes, int *count);
    int (*conclude)(void);

    /* Optional, and local: puts a route's algorithm in force, or with 0 lifts it. */
    void (*force)(int algorithm);

    /* Optional: makes a call in its split form. */
    int (*dissect)(const struct call *call, double clock_cost, struct parts *parts);
};

/* What papers-bench-MPI.so exports. */
struct mpi_bench {
    struct backend *backend;
    int (*open)(bool with_shim, char *version, size_t capacity);
    void (*close)(void);
};

#define MPI_BENCH_SYMBOL papers_mpi_bench_1

#endif

/* The operations that `papers bench` times, and batches of calls whose every answer is checked. */
#ifndef CLI_BENCH_WORKLOAD_H
#define CLI_BENCH_WORKLOAD_H

#include "backend.h"

enum { BATCH_MAX = 1024, OPS_BY_DEFAULT = OP_EXSCAN };

struct workload {
    const char *name;
    bool takes_bytes;
    size_t fixed_bytes;             /* if it does not */
    bool in_per_node, out_per_node; /* the buffer holds a vector for each node */
};

extern const struct workload workloads[OPS];

/* The operation of that name, in any letter case, or -1. */
int workload_find(const char *name);

/* Each call has buffers of its own, so that the checks can wait until the clock has stopped. */
struct batch {
    struct backend *backend;
    struct call calls[BATCH_MAX];
    int capacity;
    size_t in_count, out_count;
    unsigned char *memory;
};

int batch_open(struct batch *batch, struct backend *backend, enum op op, size_t bytes);
void batch_close(struct batch *batch);

/* Gives the first `calls` calls new inputs, from round `round` on, and spoils their outputs. */
void batch_fill(struct batch *batch, int calls, uint64_t round);

/* Collective. Gives 0, WRONG_ANSWER or the backend's error. */
int batch_check(const struct batch *batch, int calls);

#endif

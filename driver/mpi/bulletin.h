/*
 * What a node of the mpi box shows to `papers monitor`. Every member of a collective hears from
 * every other, so the nodes of one host also know who waits on the others.
 *
 * A job has a file on each host, as in driver/shm/segment.h, with a bulletin for each rank. Only
 * that host's ranks fill theirs in. No node reads them, and a job that cannot have the file runs
 * unseen.
 */
#ifndef DRIVER_MPI_BULLETIN_H
#define DRIVER_MPI_BULLETIN_H

#include "driver/shm/layout.h"

/* The instance follows it: a number that tells jobs of one name apart. */
#define BULLETIN_SUFFIX "@mpi"
#define BULLETIN_MAGIC UINT64_C(0x01424d5245504150) /* "PAPERMB", and the layout's version */

enum { BULLETIN_NODES = SHM_MAX_NODES, BULLETIN_CALLS = 8 };

/* A collective that some members have entered, and some have not. They are job ranks. */
struct open_call {
    uint64_t entered[PAPERS_MASK_WORDS(BULLETIN_NODES)];
    uint64_t missing[PAPERS_MASK_WORDS(BULLETIN_NODES)];
};

struct bulletin {
    alignas(APART) uint64_t magic;
    int32_t process;
    cpu_set_t cores;
    uint32_t open_count;
    struct open_call open[BULLETIN_CALLS];
    uint8_t states[BULLETIN_NODES];  /* enum node_state */
    uint32_t rounds[BULLETIN_NODES]; /* the parts that each node has given to this one */
};

#endif

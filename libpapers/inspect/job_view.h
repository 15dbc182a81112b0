/* A view of this user's jobs on the boxes shm and mpi. It takes no lock and writes nothing. */
#ifndef LIBPAPERS_INSPECT_JOB_VIEW_H
#define LIBPAPERS_INSPECT_JOB_VIEW_H

#include "driver/shm/segment.h"

struct node_view {
    enum node_state state;
    int process;        /* 0 on another host */
    uint32_t steps;     /* in the job's group */
    uint32_t all_steps; /* in all that it has not left */
    int groups;         /* besides the job's */
    uint64_t signals_taken;
    uint64_t awaited[PAPERS_MASK_WORDS(SHM_MAX_NODES)]; /* yet to enter what this node has */
};

struct job_view {
    char name[JOB_NAME_MAX + 1];
    bool is_over_mpi;  /* then only the steps are counted */
    uint32_t instance; /* on mpi, it tells jobs of one name apart */
    int size;          /* 0 if another version of the library runs it */
    enum job_phase phase;
    int cells;
    cpu_set_t cores; /* all that its nodes may use */
    struct node_view nodes[SHM_MAX_NODES];
};

typedef void job_visitor(const struct job_view *job, void *context);

/* Visits each job that has a live node, in a fixed order. Gives 0 or a fault. */
int jobs_inspect(job_visitor *visit, void *context);

/* bulletins.c: fills in a job on mpi from its mapped file. */
void read_bulletins(const struct segment_file *file, const void *memory, struct job_view *job);

#endif

/* What to time, as `papers bench` and `papers tune` are told it, and the timing of it all. */
#ifndef CLI_BENCH_SCHEDULE_H
#define CLI_BENCH_SCHEDULE_H

#include "backend.h"
#include "cli/command.h"

enum { LIST_MAX = 32 };

struct list {
    int items[LIST_MAX];
    int count;
};

struct plan {
    const char *box, *job;
    const char *mpi;    /* "mpich" or "openmpi"; NULL for the launcher's, or else any */
    struct list nodes;  /* a job is started for each; empty under a launcher */
    struct list groups; /* sizes of the groups to time within a job; empty for the job itself */
    struct list ops, sizes;
    int paths; /* 0 for all that there are */
    double seconds;
    const char *parent_file; /* set on the nodes that we started: where their results go */

    /* For tuning. */
    bool doubling_groups; /* with no list of groups, time 2, 4, 8 and so on as well as the job */
    bool (*is_settled)(const struct result *rows, int count); /* longer vectors tell no more */
};

#define PLAN_OPTIONS                                                                               \
    {"nodes", required_argument, NULL, 'n'}, {"groups", required_argument, NULL, 'g'},             \
        {"box", required_argument, NULL, 'b'}, {"bytes", required_argument, NULL, 's'},            \
        {"job", required_argument, NULL, 'j'}, {"timeout", required_argument, NULL, 'T'},          \
        {"seconds", required_argument, NULL, 't'}, {"mpi", required_argument, NULL, 'm'},          \
    {                                                                                              \
        "as-node", required_argument, NULL, 'a'                                                    \
    }

/* Takes one of PLAN_OPTIONS, 'O' for the operations or 'p' for the paths; false for any other. */
bool plan_take(struct plan *plan, int option, const char *value);

const char *plan_box(const struct plan *plan);
bool plan_is_emulated(const struct plan *plan);

/* Exits if timing this many groups, or jobs, would give more results than a set holds. */
void plan_check_rows(const struct plan *plan, int groups);

/* Notes the plan as the options that would repeat it. */
void plan_note(const struct plan *plan, struct results *set);

/*
 * Carries out the plan, as a node or by running the command line again on new ones. Gives an exit
 * status. Only the one process that is to report gets any rows.
 */
int plan_run(struct plan *plan, int argc, char **argv, struct results *set);

/* A node's part in plan_run(). */
int sweep(struct plan *plan, struct results *set);

/* Whether this process should report: it is no node, or its launcher made it rank 0. */
bool plan_is_leader(const struct plan *plan);

#endif

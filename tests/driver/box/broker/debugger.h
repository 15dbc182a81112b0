/* Stops or kills a rank while it holds a cable's lock. */
#ifndef TESTS_DRIVER_BOX_BROKER_DEBUGGER_H
#define TESTS_DRIVER_BOX_BROKER_DEBUGGER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A file that the job's ranks and the debugger all map. */
struct board {
    atomic_long bystander_steps, stops, victim_tickets;
    atomic_bool enough;
    const atomic_uint *lock; /* in the victim's memory */
    unsigned holder;
};

struct torment {
    bool by_system_call; /* the unit of depth; otherwise it is the instruction */
    bool kills, has_bystander;
    int stops;
    int first_depth, stride; /* stop k comes first_depth + k * stride units in */
    int least_ms;            /* that each stop lasts */
};

/* Follows a child that has asked to be traced, and raises SIGTRAP once a round. */
int debug(pid_t victim, struct board *board, const struct torment *torment);

#endif

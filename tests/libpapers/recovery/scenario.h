/*
 * A random program of calls, timeouts, polls, groups and kills. Every node derives the whole of it
 * from the seed, and with it the result that papers.h gives each call, so no box has any choice.
 */
#ifndef TESTS_LIBPAPERS_RECOVERY_SCENARIO_H
#define TESTS_LIBPAPERS_RECOVERY_SCENARIO_H

#include "tests/driver/conformance/checked_call.h"

enum { GROUPS = 6, MASKS = 5, NODES_MAX = 64 };

/* Sets of nodes are bits by job rank. */
struct group {
    uint64_t members; /* 0 if there is no group in this place */
    papers_t *handle; /* NULL unless this node is a member */
};

/* Members that ask for a subset of the job again and again, and not always in step. */
struct subset {
    uint64_t members;
    int tries[NODES_MAX];
};

struct scenario {
    uint64_t random;
    uint64_t alive;
    papers_t *survivors; /* orders events; nothing ever fails on it */
    struct group groups[GROUPS];
    struct subset subsets[MASKS];
    int repeats;     /* of a failure that must not use anything up */
    uint64_t digest; /* of the results that this node has had */
};

extern struct scenario scenario;

int choose(int choices);
int choose_node(uint64_t nodes);
uint64_t choose_nodes(uint64_t nodes); /* at least one */
struct step choose_step(void);         /* never a barrier */

static inline uint64_t node_bit(int rank)
{
    return UINT64_C(1) << rank;
}

static inline bool is_among(uint64_t nodes)
{
    return nodes & node_bit(suite.rank);
}

/* All that any node did before this precedes all that any does after it. */
void meet(void);

/* As EXPECT(). The result also joins the digest, as do the blamed nodes if any are given. */
#define RESULT(wanted, blamed, call) result_at(__FILE__, __LINE__, #call, call, wanted, blamed)
void result_at(const char *file, int line, const char *call, int result, int wanted,
               uint64_t blamed);

/* Every node calls these, member or not. A new group takes the place of the old one. */
void open_group(struct group *group, struct subset *subset);
void close_group(struct group *group);

/* This node's next try. The members that are ahead of it have given theirs up. */
void try_alone(struct subset *subset, int rank);

/* Episodes. Each takes an intact group, and leaves it intact or closes it. */
void episode_call(struct group *group);
void episode_crowd(struct group *group);
void episode_split(struct group *group);
void episode_late_barrier(struct group *group);
void episode_late_call(struct group *group);
void episode_late_subset(struct group *group);
void episode_kill(struct group *group);

/* Nothing is in use any more, so the box must have all of its room. */
void require_all_room(void);

#endif

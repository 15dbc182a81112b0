/* Gives each node of a cluster a list of tasks, and runs them all on one thread in random order. */
#ifndef TESTS_FIRMWARE_ENGINE_SCRIPT_H
#define TESTS_FIRMWARE_ENGINE_SCRIPT_H

#include "cluster.h"
#include "driver/box/client/client_api.h"
#include "tests/driver/conformance/model.h"

struct team {
    int size;
    int *members;             /* job ranks */
    struct box_group **links; /* by member */
    uint64_t key;
    struct team *next;
};

enum action { DO_CONNECT, DO_OPEN, DO_OPERATION, DO_CLOSE, DO_TAKE_SIGNAL, DO_LEAVE, DO_DIE };

struct task {
    enum action action;
    struct team *team;
    int member;
    struct operation operation;
    struct job_spec spec;
    bool started;
    bool posted; /* the node goes on to its next task once this has started */
    int status;
    int first_blamed, blamed_count;
    char message[160];

    struct step step;
    bool modelled;
    const struct task *peer; /* the tasks of one step form a ring */
    unsigned char *in, *out;
    papers_signal_t signal;
    struct task *next;
};

struct actor {
    struct task *first, *current, *last;
    int cable;
    uint64_t signals_taken;
};

struct script {
    struct cluster *cluster;
    int size;
    struct actor *actors; /* by job rank */
    struct team *job;     /* and through it all other teams */
    int turns;
    bool unchecked;   /* results and ranks may be anything */
    unsigned percent; /* the chance that a node or a cable moves in a turn */
};

/* A job on the cluster's first cables. With `shuffled`, the nodes give ranks in a random order. */
struct script *script_new(struct cluster *c, int size, bool shuffled);
void script_free(struct script *s);

struct task *script_add(struct script *s, struct team *team, int member, enum action action);
struct task *script_operation(struct script *s, struct team *team, int member,
                              struct operation operation);
struct task *script_cell(struct script *s, int rank, int op, int index, uint64_t operand);

/* One member's call, or all of theirs. A result that differs from the model's ends the test, as
 * does a step's barrier that ends early. */
struct task *script_call(struct script *s, struct team *team, int member, struct step step);
void script_step(struct script *s, struct team *team, struct step step);

/* `members` is copied. Nobody has opened the team yet. */
struct team *script_team(struct script *s, const int *members, int size, uint64_t key);
void script_all(struct script *s, struct team *team, enum action action);

/* Runs until nothing moves. Gives the number of tasks that have not ended. */
int script_run(struct script *s);

/* Runs only for some turns. */
void script_run_for(struct script *s, int turns);

/* True if every task so far has ended well. */
bool script_has_succeeded(const struct script *s);

/* The same, once nothing moves. */
bool script_succeeds(struct script *s);

#endif

/*
 * The mpi driver's state. The nodes form a mesh: each sends its part of a collective straight to
 * the other members. Rank 0 is also the home of the cells and of the signals' order.
 *
 * One lock guards everything, MPI included. Every call here needs it, and none blocks.
 */
#ifndef DRIVER_MPI_MESH_H
#define DRIVER_MPI_MESH_H

#include "driver/driver.h"
#include "driver/os/clock.h"
#include "driver/os/pace.h"
#include "engine/mask.h"
#include "plugin.h"

#include <pthread.h>

enum { MESH_HOME = 0, MESH_CELLS = 4096, MESH_WINDOW = SIGNAL_WINDOW_MAX };
enum { MESH_PROTOCOL = 1, MESH_MASK_WORDS = PAPERS_MASK_WORDS(PAPERS_MAX_NODES) };

enum message_kind {
    MESSAGE_JOIN, /* to a group's members; for the job, the body tells of the sender's cores */
    MESSAGE_PART, /* the body is what the receiver needs of the sender's piece */
    MESSAGE_LEAVE,
    MESSAGE_GONE,        /* to all: this node has left the job */
    MESSAGE_QUESTION,    /* to the home: a one-sided operation */
    MESSAGE_ACKNOWLEDGE, /* to the home */
    MESSAGE_ANSWER,      /* from the home; the body is the mask of the nodes that are in the way */
    MESSAGE_SIGNAL,      /* from the home */
    MESSAGE_PROBE,       /* only there to fail, if the receiver's process has ended */
    MESSAGE_END          /* to all: a node's last message, once all are gone */
};

/* The head of a message. Fields have the same places on 32- and 64-bit hosts. */
struct message {
    uint32_t protocol, kind;
    uint64_t signals; /* how many the sender has received */
    union {
        struct {
            uint64_t id;    /* the sender's own number for the group */
            uint64_t value; /* JOIN: the key; PART: the call's count */
            uint32_t signature;
            int32_t member; /* the sender's rank in the group */
        } group;
        struct {
            uint64_t ticket;
            uint64_t operand, expected;
            int32_t kind, op, index, count;
        } question;
        struct {
            uint64_t ticket, result;
            int32_t status;
        } answer;
        struct {
            uint64_t value;
            uint32_t code;
            int32_t sender;
        } signal;
        uint64_t acknowledged;
        int32_t departure; /* PAPERS_ELEFT or PAPERS_EDEAD */
    };
};

/* A message that is kept for later. */
struct parcel {
    struct parcel *next;
    int source;
    struct message head;
    size_t bytes;
    alignas(max_align_t) char body[];
};

struct mesh_member {
    int job_rank;
    uint64_t id; /* 0 until it has joined */
    bool left;
    struct parcel *parts; /* oldest first; a member is at most one step ahead */
};

struct mesh_group {
    struct box_group base;
    struct mesh *mesh;
    struct mesh_group *next;
    uint64_t key, id;
    int joined;
    bool left, freed; /* a freed group stays until it has swallowed every member's JOIN */

    char *own_part;
    size_t own_capacity;
    const void **parts;
    struct mesh_member members[];
};

struct mesh_peer {
    int departure;         /* 0 while it is in the job */
    uint64_t last_signals; /* what it had received when it went */
    uint64_t acknowledged; /* known to the home only */
};

struct mesh_home {
    uint64_t taken[PAPERS_MASK_WORDS(MESH_CELLS)];
    uint64_t cells[MESH_CELLS];
};

/* One node's part in one job. After close() it stays until every node has gone. */
struct mesh {
    struct box base;
    struct mesh *next;
    int rank, size;
    const struct mpi_plugin *plugin;
    struct mpi_channel *channel; /* NULL once it is over */
    struct fault failure;        /* its code is 0 while the mesh works */
    struct pace pace;
    bool closed;
    int64_t probed_at, failed_at;

    _Atomic uint64_t activity; /* counts the messages that are worth staying awake for */
    uint64_t polls, served;    /* looks at the channel; questions answered for other nodes */

    struct mesh_group *groups; /* oldest first */
    uint64_t groups_opened;
    struct parcel *early_joins;
    struct parcel *neighbours; /* the job's JOINs from this host, until all have come */

    struct mesh_question *questions;
    uint64_t tickets;
    uint64_t laggards[MESH_MASK_WORDS]; /* who held up the latest signal or flush */

    uint64_t signal_count;
    papers_signal_t signals[MESH_WINDOW];

    struct mesh_home *home; /* NULL on other nodes */
    int gone, ended;        /* nodes */
    struct mesh_peer peers[];
};

/* mail.c: a failure is kept in mesh->failure */
void mesh_send(struct mesh *mesh, int to, struct message head, const void *body, size_t bytes);
bool mesh_receive(struct mesh *mesh); /* handles one message; false if none had come */
void mesh_drain(struct mesh *mesh);
void mesh_fail(struct mesh *mesh, int code, const char *cause);
void mesh_probe(struct mesh *mesh);
void mesh_depart(struct mesh *mesh, int code);
struct parcel *parcel_append(struct mesh *mesh, struct parcel **list, int source,
                             const struct message *head, const void *body, size_t bytes);
void parcel_remove(struct parcel **place);
void parcels_free(struct parcel **list);

/* groups.c */
int mesh_group_open(struct mesh *mesh, const struct group_spec *spec, struct mesh_group **opened);
void mesh_group_leave(struct mesh_group *group);
void mesh_group_free(struct mesh_group *group);
void mesh_groups_free(struct mesh *mesh);
void mesh_group_deliver(struct mesh *mesh, int source, const struct message *head, const void *body,
                        size_t bytes);
bool mesh_group_has_heard(const struct mesh_group *group, operation_kind kind, int member);
int mesh_group_await(const struct mesh_group *group, operation_kind kind);

/* neighbours.c */
const void *mesh_describe_host(size_t *bytes);
void mesh_meet(struct mesh *mesh, int source, const struct message *head, const void *body,
               size_t bytes);
void mesh_set_pace(struct mesh *mesh);

/* exchange.c */
void mesh_exchange_start(struct mesh_group *group, const struct aggregate *call);
int mesh_exchange_test(struct mesh_group *group, const struct aggregate *call);

/* questions.c */
void mesh_ask(struct mesh *mesh, struct operation *operation);
int mesh_question_test(struct mesh *mesh, struct operation *operation);
void mesh_question_forget(struct mesh *mesh, const struct operation *operation);
void mesh_question_blame(struct mesh *mesh, const struct operation *operation);
void mesh_take_answer(struct mesh *mesh, const struct message *head, const void *body,
                      size_t bytes);

/* home.c */
void mesh_home_answer(struct mesh *mesh, int source, const struct message *head);

/* process.c */
extern pthread_mutex_t mesh_lock;
int mesh_open(const char *arguments, const struct job_spec *spec, struct mesh **opened);
void mesh_close(struct mesh *mesh);
bool mesh_is_inherited(void);    /* needs no lock: this is a child, forked after MPI started */
void mesh_dismiss_courier(void); /* takes the lock itself; the thread calls MPI no more */

/* finalize.c: `library` is MPI's, as a handle for dlsym() */
bool mesh_intercept_finalize(void *library);

/* MPI cannot wake a sleeper, so a long wait naps for an eighth of its age. */
static inline int64_t mesh_nap(int64_t age)
{
    return clock_min(20 * MICROSECOND + age / 8, 10 * MILLISECOND);
}

#endif

/*
 * The mpi driver's state. Each node sends its part of a collective straight to
 * the other members. Rank 0 is also the server, for the cells, the signals' order and the clock.
 *
 * One lock guards everything, MPI included. Every call here needs it, and none blocks.
 */
#ifndef DRIVER_MPI_MPIBOX_H
#define DRIVER_MPI_MPIBOX_H

#include "bulletin.h"
#include "driver/box_group.h"
#include "driver/os/clock.h"
#include "driver/os/pace.h"
#include "driver/shm/segment.h"
#include "engine/mask.h"
#include "plugin.h"

#include <pthread.h>

enum { MPIBOX_SERVER = 0, MPIBOX_CELLS = 4096, MPIBOX_WINDOW = SIGNAL_WINDOW_MAX };
enum { MPIBOX_PROTOCOL = 2, MPIBOX_MASK_WORDS = PAPERS_MASK_WORDS(PAPERS_MAX_NODES) };

enum message_kind {
    MESSAGE_JOIN, /* to a group's members; for the job, the body tells of the sender's cores */
    MESSAGE_PART, /* the body is what the receiver needs of the sender's piece */
    MESSAGE_LEAVE,
    MESSAGE_GONE,        /* to all: this node has left the job */
    MESSAGE_REQUEST,     /* to the server: a one-sided operation */
    MESSAGE_ACKNOWLEDGE, /* to the server */
    MESSAGE_REPLY,  /* from the server; the body is the mask of the nodes that are in the way */
    MESSAGE_SIGNAL, /* from the server */
    MESSAGE_CLOCK,  /* from the server: its time when it saw this node join */
    MESSAGE_PROBE,  /* only there to fail, if the receiver's process has ended */
    MESSAGE_END     /* to all: a node's last message, once all are gone */
};

/* The head of a message. Fields have the same places on 32- and 64-bit hosts. */
struct message {
    uint32_t protocol, kind;
    uint64_t signals; /* how many the sender has received */
    union {
        struct {
            uint64_t id;        /* the sender's own number for the group */
            uint64_t value;     /* JOIN: the key; PART: the call's count */
            uint32_t signature; /* PART: the call's; JOIN: when the sender opened the box */
            int32_t member;     /* the sender's rank in the group */
        } group;
        struct {
            uint64_t ticket;
            uint64_t operand, expected;
            int32_t kind, op, index, count;
        } request;
        struct {
            uint64_t ticket, result;
            int32_t status;
        } reply;
        struct {
            uint64_t value;
            uint32_t code;
            int32_t sender;
        } signal;
        uint64_t acknowledged;
        int64_t time;
        int32_t departure; /* PAPERS_ELEFT or PAPERS_EDEAD */
    };
};

/* A message that is kept for later. */
struct queued_message {
    struct queued_message *next;
    int source;
    struct message head;
    size_t bytes;
    alignas(max_align_t) char body[];
};

struct mpibox_member {
    int job_rank; /* base.members goes before the group does */
    uint64_t id;  /* 0 until it has joined */
    bool left;
    struct queued_message *parts; /* oldest first; a member is at most one step ahead */
};

struct mpibox_group {
    struct box_group base;
    struct mpibox *box;
    uint64_t id;
    int joined; /* a freed group stays until it has swallowed every member's JOIN */
    bool is_exchanging;

    char *own_part;
    size_t own_capacity;
    const void **parts;
    struct mpibox_member members[];
};

struct mpibox_peer {
    int departure;         /* 0 while it is in the job */
    uint64_t last_signals; /* what it had received when it went */
    uint64_t acknowledged; /* known to the server only */
};

struct mpibox_server {
    uint64_t taken[PAPERS_MASK_WORDS(MPIBOX_CELLS)];
    uint64_t cells[MPIBOX_CELLS];
};

/* One node's part in one job. After close() it stays until every node has gone. */
struct mpibox {
    struct box base; /* the job's group heads its list */
    struct mpibox *next;
    char name[JOB_NAME_MAX + 1];
    int rank, size;
    const struct mpi_plugin *plugin;
    struct mpi_channel *channel; /* NULL once it is over */
    struct fault failure;        /* its code is 0 while the box works */
    struct pace pace;
    bool closed;
    int64_t probed_at, failed_at;

    _Atomic uint64_t activity; /* counts the messages that are worth staying awake for */
    uint64_t polls, served;    /* looks at the channel; requests answered for other nodes */

    uint64_t groups_opened;
    struct queued_message *early_joins;
    struct queued_message *neighbours; /* the job's JOINs from this host, until all have come */

    struct mpibox_request *requests;
    uint64_t tickets;
    uint64_t laggards[MPIBOX_MASK_WORDS]; /* who held up the latest signal or flush */

    /* The first reading needs nothing more of a server that may be busy, and have no thread. */
    struct clock_reading first_reading;
    enum { FIRST_READING_AWAITED, FIRST_READING_READY, FIRST_READING_USED } first_reading_state;

    uint64_t signal_count;
    papers_signal_t signals[MPIBOX_WINDOW];

    struct segment_file bulletin_file;
    struct segment *bulletin_memory;
    struct bulletin *bulletin; /* this node's, or NULL */
    bool bulletin_is_fresh;

    struct mpibox_server *server; /* NULL on other nodes */
    int gone, ended;              /* nodes */
    struct mpibox_peer peers[];
};

/* messages.c: a failure is kept in box->failure */
void mpibox_send(struct mpibox *box, int to, struct message head, const void *body, size_t bytes);
bool mpibox_receive(struct mpibox *box); /* handles one message; false if none had come */
void mpibox_drain(struct mpibox *box);
void mpibox_fail(struct mpibox *box, int code, const char *cause);
void mpibox_probe(struct mpibox *box);
void mpibox_depart(struct mpibox *box, int code);
struct queued_message *message_enqueue(struct mpibox *box, struct queued_message **list, int source,
                                       const struct message *head, const void *body, size_t bytes);
void message_dequeue(struct queued_message **place);
void message_queue_free(struct queued_message **list);

/* mpibox_groups.c */
int mpibox_group_open(struct mpibox *box, const struct group_spec *spec,
                      struct mpibox_group **opened);
void mpibox_group_leave(struct mpibox_group *group);
void mpibox_group_free(struct mpibox_group *group);
void mpibox_groups_free(struct mpibox *box);
void mpibox_group_deliver(struct mpibox *box, int source, const struct message *head,
                          const void *body, size_t bytes);
bool mpibox_group_has_heard(const struct mpibox_group *group, operation_kind kind, int member);
int mpibox_group_await(const struct mpibox_group *group, operation_kind kind);

/* neighbours.c */
const void *mpibox_describe_host(size_t *bytes);
void mpibox_meet(struct mpibox *box, int source, const struct message *head, const void *body,
                 size_t bytes);
void mpibox_set_pace(struct mpibox *box);

/* bulletin.c */
void mpibox_bulletin_open(struct mpibox *box, uint32_t instance);
void mpibox_bulletin_update(struct mpibox *box);
void mpibox_bulletin_close(struct mpibox *box);

static inline void mpibox_count_round(struct mpibox *box, int job_rank)
{
    if (box->bulletin)
        box->bulletin->rounds[job_rank]++;
}

/* Whatever else is still open comes back at the next update. */
static inline void mpibox_bulletin_end_call(struct mpibox *box)
{
    box->bulletin_is_fresh = false;
    if (box->bulletin)
        box->bulletin->open_count = 0;
}

/* exchange.c */
void mpibox_exchange_start(struct mpibox_group *group, const struct aggregate *call);
int mpibox_exchange_test(struct mpibox_group *group, const struct aggregate *call);

/* server_requests.c */
void mpibox_request_send(struct mpibox *box, struct operation *operation);
int mpibox_request_test(struct mpibox *box, struct operation *operation);
void mpibox_request_forget(struct mpibox *box, const struct operation *operation);
void mpibox_request_blame(struct mpibox *box, const struct operation *operation);
void mpibox_take_reply(struct mpibox *box, const struct message *head, const void *body,
                       size_t bytes);

/* server.c */
void mpibox_server_reply(struct mpibox *box, int source, const struct message *head);

/* mpi_process.c */
extern pthread_mutex_t mpibox_lock;
int mpibox_open(const char *arguments, const struct job_spec *spec, struct mpibox **opened);
void mpibox_close(struct mpibox *box);
bool mpibox_is_inherited(void); /* needs no lock: this is a child, forked after MPI started */
void mpibox_stop_progress_thread(void); /* takes the lock itself; the thread calls MPI no more */

/* finalize.c: `library` is MPI's, as a handle for dlsym() */
bool mpibox_intercept_finalize(void *library);

/* MPI cannot wake a sleeper, so a long wait naps for an eighth of its age. */
static inline int64_t mpibox_nap(int64_t age)
{
    return clock_min(20 * MICROSECOND + age / 8, 10 * MILLISECOND);
}

#endif

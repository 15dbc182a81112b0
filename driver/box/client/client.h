/* The protocol client's state, and what its files ask of each other. All of it needs the lock. */
#ifndef DRIVER_BOX_CLIENT_CLIENT_H
#define DRIVER_BOX_CLIENT_CLIENT_H

#include "engine/fragments.h"
#include "engine/state.h"
#include "wire.h"

#include <pthread.h>
#include <stdatomic.h>

/* A fold that stands in for one round of a call: see detour.c. */
struct detour {
    struct aggregate call; /* what the round was to do */
    struct aggregate_piece piece;
    int step;
    struct aggregate fold;
    uint64_t table[]; /* then room for a pointer to each part */
};

struct wire_group {
    struct box_group base;
    struct wire_group *next;
    const int *members; /* NULL for the job */
    uint16_t tag;
    uint8_t handle;
    bool ready, linear;
    uint8_t fate; /* of the member that broke it */
    uint16_t culprit;

    struct operation *operation; /* in flight */
    bool on_wire;
    int step;                 /* of an all-to-all that goes pair by pair */
    unsigned bytes_due;       /* what a table in flight may bring down */
    struct detour *detour;    /* NULL unless one is under way */
    struct spoilage spoilage; /* why the last operation failed; its reason is 0 if it did not */

    bool planned; /* the boxes remember `call` */
    struct descriptor call;
    struct plan plan;
    unsigned piece_max;
};

/* One-sided operations of one sort, which go to the box one at a time to keep their order. */
struct lane {
    struct operation *first; /* the rest follow through their scratch words */
    bool asked;              /* an answer is due */
    bool abandoned;          /* and its operation was cancelled */
};

/* The answers to a MEMBERSHIP or a WHO, as they come in. */
struct inquiry {
    const struct wire_group *group; /* NULL if the answers are job ranks */
    uint8_t tag;
    int unanswered;
    int joined;
    uint16_t on_port[ENGINE_PORTS]; /* of the root */
    uint64_t missing[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)];
};

/* Checks of this node's count of wire barriers against the root's. */
struct release_count {
    bool needed; /* the box has armed, at some time */
    bool asked;
    uint32_t releases, releases_when_asked, releases_at_clock;
    uint32_t recoveries, looks;
    uint64_t events;
    int64_t quiet_since, audited_at;
};

enum phase { PHASE_GREETING, PHASE_JOINING, PHASE_RUNNING, PHASE_FAILED };

struct departure {
    uint8_t fate;
    uint64_t acknowledged;
};

struct wire {
    struct box base;
    struct transport *transport;
    pthread_mutex_t lock;
    atomic_int contenders;
    bool shared;     /* several threads have wanted the lock */
    uint64_t events; /* counts whatever may end a wait */

    enum phase phase;
    uint32_t nonce;
    uint16_t wanted_rank;
    uint8_t held_up; /* the reason in the last WAIT */
    bool armed;
    unsigned requests_on_wire; /* made since this node arrived there */
    struct release_count audit;
    struct fault failure;

    struct wire_group job; /* the head of the list of groups */
    struct wire_group *by_handle[NO_HANDLE + 1];
    uint16_t last_tag;
    struct recent_calls recent;
    unsigned bytes_due; /* in all groups */

    struct lane cells, signals;
    struct msg_signal own_signal; /* the one that was asked last */
    uint64_t signal_count, acknowledged;
    uint64_t others_acknowledged;
    papers_signal_t signal[PROTOCOL_SIGNAL_WINDOW];

    int gone;
    struct departure *departure; /* by job rank */
    struct inquiry inquiry;
    struct assembly assembly;
};

static inline struct wire *wire_of(const struct wire_group *group)
{
    return (struct wire *)group->base.box;
}

static inline int wire_job_rank(const struct wire_group *group, int member)
{
    return group && group->members ? group->members[member] : member;
}

static inline void wire_set_due(struct wire_group *g, unsigned bytes)
{
    wire_of(g)->bytes_due += bytes - g->bytes_due;
    g->bytes_due = bytes;
}

static inline int fate_code(unsigned fate)
{
    return fate == FATE_ALIVE ? 0 : fate == FATE_LEFT ? PAPERS_ELEFT : PAPERS_EDEAD;
}

/* Each of these takes a message from the box, and gives false if it makes no sense. */
typedef bool wire_handler(struct wire *w, const void *message, size_t length);

/* ---- client.c ---- */

void wire_lock(struct wire *w);
void wire_unlock(struct wire *w);

/* Ends the connection. Only the first failure is kept. */
void wire_fail(struct wire *w, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Gives a transport call's result, having ended the connection if that is a failure. */
int wire_checked(struct wire *w, int result);

void wire_send(struct wire *w, const void *message, size_t length);
void wire_send_parts(struct wire *w, struct outgoing message);

/* The clock by which the transport's waits are timed. */
int64_t wire_now(struct wire *w);

/* Handles one message or release; false if there was none. */
bool wire_take(struct wire *w);

/* Waits for the box a little, with the lock held. */
void wire_pause(struct wire *w, int64_t limit);

/* ---- session.c ---- */

wire_handler wire_on_welcome, wire_on_reset, wire_on_wait, wire_on_refuse, wire_on_start;
wire_handler wire_on_gone;
void wire_say_hello(struct wire *w);

/* ---- groups.c ---- */

wire_handler wire_on_opened, wire_on_ready, wire_on_linear, wire_on_broken;
void wire_check_openings(struct wire *w);
void wire_start_join(struct wire_group *g);
void wire_make_ready(struct wire_group *g);

/* The result of the group's latest collective operation, or PAPERS_PENDING. */
int wire_outcome(const struct wire_group *g);

/* ---- rounds.c ---- */

wire_handler wire_on_round, wire_on_arming;
void wire_start_aggregate(struct wire_group *g);
void wire_enter_barrier(struct wire_group *g);
bool wire_take_release(struct wire *w);

/* Call it before sending a round's entry or a cell's operation. */
void wire_note_request(struct wire *w);

/* ---- detour.c ---- */

/* NULL if there is no memory. */
struct detour *detour_new(const struct aggregate *call, const struct aggregate_piece *piece);

/* After the fold: stores the round's result, and frees the detour. */
void detour_finish(struct detour *detour);

/* ---- release_count.c ---- */

wire_handler wire_on_releases;
void wire_ask_releases(struct wire *w);

/* Call it before entering a collective, so that no question follows the arrival. */
void wire_audit_releases(struct wire *w);

/* Call it while something is awaited: a second with no news may be a stall. */
void wire_watch_for_stall(struct wire *w);

/* ---- one_sided.c ---- */

wire_handler wire_on_value, wire_on_signal, wire_on_sent, wire_on_busy, wire_on_acked;
void wire_start_one_sided(struct wire *w, struct operation *operation);
int wire_one_sided_outcome(struct wire *w, const struct operation *operation);

/* The full count that ends in these 16 bits and is no greater than the number of signals. */
static inline uint64_t wire_widen(const struct wire *w, uint16_t count)
{
    return w->signal_count - (uint16_t)(w->signal_count - count);
}

/* ---- missing.c ---- */

wire_handler wire_on_membership, wire_on_presence;

#endif

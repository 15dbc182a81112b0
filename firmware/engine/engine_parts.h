/* What the engine's files ask of each other. */
#ifndef ENGINE_ENGINE_PARTS_H
#define ENGINE_ENGINE_PARTS_H

#include "engine.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `port`. */
#define FOR_EACH_PORT(port, mask)                                                                  \
    for (unsigned port = 0, rest_ = (mask); rest_; port++, rest_ >>= 1)                            \
        if (rest_ & 1)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint8_t port_bit(unsigned port)
{
    return (uint8_t)(1U << port); /* NOLINT(clang-analyzer-core.*): callers pass real ports */
}

static inline bool is_root(const struct engine *e)
{
    return e->uplink == ENGINE_NO_PORT;
}

static inline bool is_box(const struct engine *e, unsigned port)
{
    return e->boxes & port_bit(port);
}

/* Messages are short and unaligned, where a call to memcpy costs more than it saves. */
static inline void copy_bytes(uint8_t *to, const uint8_t *from, unsigned count)
{
    for (; count >= 4; count -= 4, to += 4, from += 4) {
        to[0] = from[0];
        to[1] = from[1];
        to[2] = from[2];
        to[3] = from[3];
    }
    while (count-- > 0)
        to[count] = from[count];
}

/* Takes a message whose length has been checked. False if it makes no sense. */
typedef bool engine_handler(struct engine *e, unsigned port, const void *message, unsigned length);

/* ---- port_queue.c ---- */

/* Room for a short message at the end of a port's queue. It lies as in a frame. */
uint8_t *engine_reserve(struct engine *e, unsigned port, unsigned length);

/* Whether a table for one of these ports might leave no room for the short messages after it. */
bool engine_is_backlogged(const struct engine *e, unsigned ports);

void engine_drop_queue(struct engine *e, unsigned port);
void engine_send_parts(struct engine *e, unsigned ports, struct outgoing message);
void engine_send(struct engine *e, unsigned ports, const void *message, unsigned length);
void engine_send_byte(struct engine *e, unsigned ports, unsigned type, unsigned value);

/* Sends what somebody is waiting for. It is built once, and goes at once where it can. */
static inline void engine_answer(struct engine *e, unsigned ports, struct queued *answer,
                                 unsigned length)
{
#ifdef ENGINE_SENDS_AT_ONCE
    answer->length = (uint8_t)length;
    ports = (ports & e->pending) | engine_send_at_once(ports & ~e->pending, answer);
#endif
    if (ports)
        engine_send(e, ports, answer->message, length);
}

/* Sends a short message to the parent, in such a way that engine_take_back() can undo it. */
struct queue_mark engine_send_marked(struct engine *e, const void *message, unsigned length);

/* False if it has left, or another message has been queued behind it. */
bool engine_take_back(struct engine *e, struct queue_mark mark);

void engine_send_up(struct engine *e, const void *message, unsigned length);

/* Passes it to the parent and gives true, unless this box is the root. */
bool engine_pass_up(struct engine *e, const void *message, unsigned length);

/* The port that leads to a live rank, or ENGINE_NO_PORT. */
static inline unsigned engine_route(const struct engine *e, unsigned rank)
{
    return rank < e->size ? e->route[rank] : ENGINE_NO_PORT;
}

/* These pass a message down: to the rank that follows its type, and to the whole job. */
engine_handler engine_to_rank, engine_to_all;

/* ---- joining.c ---- */

engine_handler engine_on_hello, engine_on_welcome, engine_on_reset, engine_on_join;
engine_handler engine_on_membership, engine_to_joined, engine_on_start, engine_on_leave,
    engine_on_gone;

/* Forgets the job. Everything beneath this box, and the box itself, says hello again. */
void engine_restart(struct engine *e, unsigned reason);

/* Takes a port out of the job, whatever it was doing, and gives it ROLE_UNKNOWN. */
void engine_dismiss(struct engine *e, unsigned port, unsigned status);

/* ---- membership.c ---- */

engine_handler engine_on_open, engine_on_opened, engine_on_ready, engine_on_scattered;
engine_handler engine_on_linear, engine_on_check, engine_on_close, engine_on_quit;
engine_handler engine_on_broken, engine_on_free;

/* NULL unless the handle is in use. */
static inline struct engine_group *engine_group(struct engine *e, unsigned handle)
{
    return handle < ENGINE_GROUPS && e->group[handle].state != GROUP_FREE ? &e->group[handle]
                                                                          : NULL;
}

static inline unsigned group_entered(const struct engine_group *g)
{
    return g->state == GROUP_READY || g->state == GROUP_ASKED ? g->branches & ~g->awaited : 0;
}

void engine_start_job_group(struct engine *e);
void engine_forget_groups(struct engine *e);
void engine_leave_groups(struct engine *e, unsigned port, unsigned status);
void engine_announce_linear(struct engine *e, struct engine_group *g);

/* Those of `ports` that are leaving have no entry left to count: this breaks the group. */
void engine_retire(struct engine *e, struct engine_group *g, unsigned ports);

/* ---- round.c, result.c, table.c and absentees.c ---- */

/* Sends a round's message: its type, the group's handle, and a body that is aligned. */
void engine_send_round(struct engine *e, const struct engine_group *g, unsigned ports,
                       unsigned type, const void *body, unsigned length);

/* Ends a round that every branch has entered, or takes it to the parent. */
void engine_complete(struct engine *e, struct engine_group *g);

/* Takes the parent's answer, whose body has `length` bytes. False if it makes no sense. */
bool engine_take_answer(struct engine *e, struct engine_group *g, const uint8_t *message,
                        unsigned length);

/* Stores a branch's parts. False if they do not fit the others. */
bool engine_table_add(struct engine *e, struct engine_group *g, unsigned port, const uint8_t *data,
                      unsigned length);
void engine_table_deliver(struct engine *e, struct engine_group *g, const uint8_t *table);

/* NULL if the round has none. Its calls are still compared, but its parts are dropped. */
static inline uint8_t *engine_table(struct engine *e, struct engine_group *g)
{
    if (!g->large_table)
        return g->table;
    return g->large_table == NO_TABLE ? NULL : e->large_table[g->large_table - 1];
}

static inline void engine_table_release(struct engine *e, struct engine_group *g)
{
    if (!g->large_table)
        return;
    if (g->large_table != NO_TABLE)
        e->large_tables_taken &= (uint8_t) ~(1U << (g->large_table - 1));
    g->large_table = 0;
}

static inline void engine_table_forgo(struct engine *e, struct engine_group *g)
{
    engine_table_release(e, g);
    g->large_table = NO_TABLE;
}

engine_handler engine_on_who, engine_on_presence;

/* ---- atomics.c and signal_order.c ---- */

engine_handler engine_on_value;
void engine_reset_cells(struct engine *e);

engine_handler engine_on_signal, engine_on_raise, engine_on_ack, engine_on_acked, engine_on_watch;
void engine_reset_signals(struct engine *e);
void engine_report_acknowledged(struct engine *e);

#endif

/* After a timeout: asking the box whom an operation is waiting for. */
#include "client.h"

#include "driver/os/clock.h"
#include "engine/mask.h"

#include <stdio.h>
#include <string.h>

/* The answers take microseconds, unless the box is emulated or has failed. */
#define PATIENCE (2 * SECOND)

bool client_on_membership(struct client *c, const void *message, size_t length)
{
    const struct msg_membership *answer = message;
    const uint8_t *present = (const uint8_t *)(answer + 1);
    size_t bytes = length - sizeof *answer;
    size_t bit_bytes = ((size_t)c->job.base.size + 7) / 8;
    int named = 8 * (int)bytes;

    if (bytes == bit_bytes + sizeof c->inquiry.on_port)
        memcpy(c->inquiry.on_port, present + bit_bytes, sizeof c->inquiry.on_port);
    memset(c->inquiry.missing, 0, sizeof c->inquiry.missing);
    for (int rank = 0; rank < named && rank < c->job.base.size; rank++)
        if (!(present[rank / 8] >> rank % 8 & 1))
            mask_add(c->inquiry.missing, rank);
    c->inquiry.joined = answer->joined;
    c->inquiry.unanswered = 0;
    return true;
}

bool client_on_presence(struct client *c, const void *message, size_t length)
{
    const struct msg_presence *presence = message;
    struct inquiry *inquiry = &c->inquiry;

    (void)length;
    if (presence->tag != inquiry->tag || inquiry->unanswered <= 0)
        return true;
    inquiry->unanswered -= presence->count;
    if (!presence->missing)
        return true;
    if (presence->member + presence->count > (inquiry->group ? inquiry->group : &c->job)->base.size)
        return false;
    for (int i = 0; i < presence->count; i++)
        mask_add(inquiry->missing, client_job_rank(inquiry->group, presence->member + i));
    return true;
}

/* It also ends if the question has lost its point. */
static void inquire(struct client *c, const void *question, size_t length, int answers)
{
    const struct client_group *g = c->inquiry.group;
    int64_t deadline = clock_now() + PATIENCE;
    enum phase phase = c->phase;
    int gone = c->gone;

    c->inquiry.unanswered = answers;
    client_send(c, question, length);
    while (c->inquiry.unanswered > 0 && c->phase == phase && phase != PHASE_FAILED &&
           clock_now() < deadline && (g ? g->status == MEMBER_ALIVE : c->gone == gone))
        if (!client_take(c, false))
            client_pause(c, MILLISECOND);
    c->inquiry.unanswered = 0;
}

static void ask_who(struct client *c, uint8_t handle, uint64_t signals, int answers)
{
    struct msg_who who = {MSG_WHO, (uint16_t)c->job.base.rank, c->inquiry.tag, handle,
                          (uint16_t)signals};
    inquire(c, &who, sizeof who, answers);
}

/* Adds the root's ports that have nodes, or those that have none, to the latest fault. */
static void name_ports(const struct inquiry *inquiry, bool with_nodes, const char *lead)
{
    const struct fault *fault = fault_latest();

    for (int port = 0; port < ENGINE_PORTS; port++) {
        char name[24] = "USB", count[16] = "";
        if ((inquiry->on_port[port] != 0) != with_nodes)
            continue;
        if (port != ENGINE_USB_PORT)
            snprintf(name, sizeof name, "port %d", port);
        if (with_nodes)
            snprintf(count, sizeof count, "%d on ", inquiry->on_port[port]);
        fault_record(fault->code, "%s%s%s%s", fault->message, lead, count, name);
        lead = ", ";
    }
}

/* Ranks that follow the cabling exist only once everyone has come, so it names places instead. */
static void explain_cabling(const struct client *c)
{
    const struct fault *fault = fault_latest();

    fault_record(fault->code, "%s: only %d of %d nodes have joined", fault->message,
                 c->inquiry.joined, c->job.base.size);
    name_ports(&c->inquiry, true, "; the root box has ");
    name_ports(&c->inquiry, false, "; nobody has come on its ");
}

static void explain_joining(struct client *c)
{
    const struct fault *fault = fault_latest();

    if (c->phase == PHASE_JOINING && !c->held_up)
        inquire(c, &(uint8_t){MSG_MEMBERSHIP}, 1, 1);
    if (c->held_up == REASON_OCCUPIED)
        fault_record(fault->code, "%s: the box is running another job", fault->message);
    else if (c->held_up)
        fault_record(fault->code, "%s: a box has no parent on its uplink", fault->message);
    else if (c->phase == PHASE_GREETING)
        fault_record(fault->code, "%s: the box has not answered", fault->message);
    else if (c->wanted_rank == NO_RANK && c->inquiry.joined > 0)
        explain_cabling(c);
}

/* With no handle, a node could neither ask about a new group nor close it for the others. */
static void await_handle(struct client *c, const struct client_group *g)
{
    int64_t deadline = clock_now() + PATIENCE;

    while (g->handle == NO_HANDLE && g->status == MEMBER_ALIVE && c->phase == PHASE_RUNNING &&
           clock_now() < deadline)
        if (!client_take(c, false))
            client_pause(c, MILLISECOND);
}

void client_blame_missing(struct box_group *group, const struct operation *operation)
{
    struct client_group *g = (struct client_group *)group;
    struct client *c = client_of(g);
    bool collective = operation_is_collective(operation);

    pthread_mutex_lock(&c->inquiring);
    client_lock(c);
    await_handle(c, g);
    c->inquiry = (struct inquiry){.group = collective ? g : NULL, .tag = c->inquiry.tag + 1};
    int alive = c->job.base.size - c->gone;
    if (c->phase < PHASE_RUNNING)
        explain_joining(c);
    else if (collective && g->handle != NO_HANDLE)
        ask_who(c, g->handle, 0, g->base.size);
    else if (operation->kind == OPERATION_SIGNAL_FLUSH)
        ask_who(c, NO_HANDLE, operation->acknowledged, alive);
    else if (operation->kind == OPERATION_SIGNAL)
        ask_who(c, NO_HANDLE, c->signal_count - PROTOCOL_SIGNAL_WINDOW + 1, alive);

    for (int rank = 0; rank < c->job.base.size; rank++)
        if (mask_has(c->inquiry.missing, rank) && rank != c->job.base.rank)
            fault_blame(rank);
    client_unlock(c);
    pthread_mutex_unlock(&c->inquiring);
}

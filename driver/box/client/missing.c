/* After a timeout: asking the box whom an operation is waiting for. */
#include "client.h"

#include "driver/os/clock.h"
#include "engine/mask.h"

#include <stdio.h>
#include <string.h>

/* The answers take microseconds, unless the box is emulated or has failed. */
#define PATIENCE (2 * SECOND)

bool wire_on_membership(struct wire *w, const void *message, size_t length)
{
    const struct msg_membership *answer = message;
    const uint8_t *present = (const uint8_t *)(answer + 1);
    size_t bytes = length - sizeof *answer;
    size_t bit_bytes = ((size_t)w->job.base.size + 7) / 8;
    int named = 8 * (int)bytes;

    if (bytes == bit_bytes + sizeof w->inquiry.on_port)
        memcpy(w->inquiry.on_port, present + bit_bytes, sizeof w->inquiry.on_port);
    memset(w->inquiry.missing, 0, sizeof w->inquiry.missing);
    for (int rank = 0; rank < named && rank < w->job.base.size; rank++)
        if (!(present[rank / 8] >> rank % 8 & 1))
            mask_add(w->inquiry.missing, rank);
    w->inquiry.joined = answer->joined;
    w->inquiry.unanswered = 0;
    return true;
}

bool wire_on_presence(struct wire *w, const void *message, size_t length)
{
    const struct msg_presence *presence = message;
    struct inquiry *inquiry = &w->inquiry;

    (void)length;
    if (presence->tag != inquiry->tag || inquiry->unanswered <= 0)
        return true;
    inquiry->unanswered -= presence->count;
    if (!presence->missing)
        return true;
    if (presence->member + presence->count > (inquiry->group ? inquiry->group : &w->job)->base.size)
        return false;
    for (int i = 0; i < presence->count; i++)
        mask_add(inquiry->missing, wire_job_rank(inquiry->group, presence->member + i));
    return true;
}

/* It also ends if the question has lost its point. */
static void inquire(struct wire *w, const void *question, size_t length, int answers)
{
    const struct wire_group *g = w->inquiry.group;
    int64_t deadline = clock_now() + PATIENCE;
    enum phase phase = w->phase;
    int gone = w->gone;

    w->inquiry.unanswered = answers;
    wire_send(w, question, length);
    while (w->inquiry.unanswered > 0 && w->phase == phase && phase != PHASE_FAILED &&
           clock_now() < deadline && (g ? g->fate == FATE_ALIVE : w->gone == gone))
        if (!wire_take(w))
            wire_pause(w, MILLISECOND);
    w->inquiry.unanswered = 0;
}

static void ask_who(struct wire *w, uint8_t handle, uint64_t signals, int answers)
{
    struct msg_who who = {MSG_WHO, (uint16_t)w->job.base.rank, w->inquiry.tag, handle,
                          (uint16_t)signals};
    inquire(w, &who, sizeof who, answers);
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
static void explain_cabling(const struct wire *w)
{
    const struct fault *fault = fault_latest();

    fault_record(fault->code, "%s: only %d of %d nodes have joined", fault->message,
                 w->inquiry.joined, w->job.base.size);
    name_ports(&w->inquiry, true, "; the root box has ");
    name_ports(&w->inquiry, false, "; nobody has come on its ");
}

static void explain_joining(struct wire *w)
{
    const struct fault *fault = fault_latest();

    if (w->phase == PHASE_JOINING && !w->held_up)
        inquire(w, &(uint8_t){MSG_MEMBERSHIP}, 1, 1);
    if (w->held_up == REASON_OCCUPIED)
        fault_record(fault->code, "%s: the box is running another job", fault->message);
    else if (w->held_up)
        fault_record(fault->code, "%s: a box has no parent on its uplink", fault->message);
    else if (w->phase == PHASE_GREETING)
        fault_record(fault->code, "%s: the box has not answered", fault->message);
    else if (w->wanted_rank == NO_RANK && w->inquiry.joined > 0)
        explain_cabling(w);
}

/* With no handle, a node could neither ask about a new group nor close it for the others. */
static void await_handle(struct wire *w, const struct wire_group *g)
{
    int64_t deadline = clock_now() + PATIENCE;

    while (g->handle == NO_HANDLE && g->fate == FATE_ALIVE && w->phase == PHASE_RUNNING &&
           clock_now() < deadline)
        if (!wire_take(w))
            wire_pause(w, MILLISECOND);
}

void wire_blame_missing(struct box_group *group, const struct operation *operation)
{
    struct wire_group *g = (struct wire_group *)group;
    struct wire *w = wire_of(g);
    bool collective = operation_is_collective(operation);

    wire_lock(w);
    await_handle(w, g);
    w->inquiry = (struct inquiry){.group = collective ? g : NULL, .tag = w->inquiry.tag + 1};
    int alive = w->job.base.size - w->gone;
    if (w->phase < PHASE_RUNNING)
        explain_joining(w);
    else if (collective && g->handle != NO_HANDLE)
        ask_who(w, g->handle, 0, g->base.size);
    else if (operation->kind == OPERATION_SIGNAL_FLUSH)
        ask_who(w, NO_HANDLE, operation->acknowledged, alive);
    else if (operation->kind == OPERATION_SIGNAL)
        ask_who(w, NO_HANDLE, w->signal_count - PROTOCOL_SIGNAL_WINDOW + 1, alive);

    for (int rank = 0; rank < w->job.base.size; rank++)
        if (mask_has(w->inquiry.missing, rank) && rank != w->job.base.rank)
            fault_blame(rank);
    wire_unlock(w);
}

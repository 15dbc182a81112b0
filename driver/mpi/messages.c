/* Messages: sending them, and handing each that arrives to the part of the driver that wants it. */
#include "mpibox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROBE_INTERVAL (200 * MILLISECOND)

_Static_assert(sizeof(struct message) == 56, "the head is the same on every host");

void mpibox_fail(struct mpibox *box, int code, const char *cause)
{
    if (box->failure.code)
        return;
    box->failure.code = code;
    box->failed_at = clock_now();
    snprintf(box->failure.message, sizeof box->failure.message, "the box mpi has failed: %s",
             cause);
}

struct queued_message *message_enqueue(struct mpibox *box, struct queued_message **list, int source,
                                       const struct message *head, const void *body, size_t bytes)
{
    struct queued_message *queued = malloc(sizeof *queued + bytes);
    if (!queued) {
        mpibox_fail(box, PAPERS_ENOMEM, "out of memory");
        return NULL;
    }
    *queued = (struct queued_message){.source = source, .head = *head, .bytes = bytes};
    if (bytes > 0)
        memcpy(queued->body, body, bytes);
    while (*list)
        list = &(*list)->next;
    return *list = queued;
}

void message_dequeue(struct queued_message **place)
{
    struct queued_message *queued = *place;
    *place = queued->next;
    free(queued);
}

void message_queue_free(struct queued_message **list)
{
    while (*list)
        message_dequeue(list);
}

static void take_signal(struct mpibox *box, const struct message *head)
{
    uint64_t sequence = box->signal_count++;
    box->signals[sequence % MPIBOX_WINDOW] =
        (papers_signal_t){sequence, head->signal.value, head->signal.code, head->signal.sender};
}

static void note_departure(struct mpibox *box, int source, const struct message *head)
{
    box->peers[source].departure = head->departure;
    box->peers[source].last_signals = head->signals;
    if (++box->gone == box->size)
        for (int rank = 0; rank < box->size; rank++)
            mpibox_send(box, rank, (struct message){.kind = MESSAGE_END}, NULL, 0);
}

static void deliver(struct mpibox *box, int source, const struct message *head, const void *body,
                    size_t bytes)
{
    switch (head->kind) {
    case MESSAGE_REQUEST:
        mpibox_server_reply(box, source, head);
        return;
    case MESSAGE_REPLY:
        mpibox_take_reply(box, head, body, bytes);
        return;
    case MESSAGE_ACKNOWLEDGE:
        box->peers[source].acknowledged = head->acknowledged;
        break;
    case MESSAGE_SIGNAL:
        take_signal(box, head);
        break;
    case MESSAGE_CLOCK:
        box->first_reading.box_ns = head->time;
        box->first_reading.latest = clock_raw();
        box->first_reading_state = FIRST_READING_READY;
        break;
    case MESSAGE_GONE:
        note_departure(box, source, head);
        break;
    case MESSAGE_END:
        box->ended++;
        break;
    case MESSAGE_PROBE:
        return;
    default:
        mpibox_group_deliver(box, source, head, body, bytes);
    }
    box->activity++;
    box->bulletin_is_fresh = false;
}

void mpibox_send(struct mpibox *box, int to, struct message head, const void *body, size_t bytes)
{
    head.protocol = MPIBOX_PROTOCOL;
    head.signals = box->signal_count;
    if (box->failure.code)
        return;
    if (to == box->rank) {
        deliver(box, to, &head, body, bytes);
        return;
    }
    const char *cause = box->plugin->send(box->channel, to, &head, sizeof head, body, bytes);
    if (cause)
        mpibox_fail(box, PAPERS_EBOX, cause);
}

bool mpibox_receive(struct mpibox *box)
{
    if (box->failure.code)
        return false;
    box->polls++;
    struct mpi_arrival arrival = {0};
    const char *cause = box->plugin->receive(box->channel, &arrival);
    const struct message *head = arrival.data;
    if (head && (arrival.bytes < sizeof *head || head->protocol != MPIBOX_PROTOCOL))
        cause = "another node has another version of libpapers, or another byte order";
    if (cause)
        mpibox_fail(box, PAPERS_EBOX, cause);
    else if (head)
        deliver(box, arrival.source, head, head + 1, arrival.bytes - sizeof *head);
    else
        mpibox_bulletin_update(box);
    return head && !cause;
}

/* Bounded, so that busy senders cannot keep the lock held. */
void mpibox_drain(struct mpibox *box)
{
    for (int budget = 64; budget > 0 && mpibox_receive(box); budget--)
        continue;
}

/*
 * A launcher may not tell other hosts of a rank that has ended. MPI finds out when it next sends
 * there, so each node keeps sending to the next. A slow or stopped one is no error.
 */
void mpibox_probe(struct mpibox *box)
{
    int64_t now = clock_now();
    if (now - box->probed_at < PROBE_INTERVAL || box->failure.code || box->gone == box->size ||
        box->plugin->is_sending(box->channel))
        return;
    box->probed_at = now;
    mpibox_send(box, (box->rank + 1) % box->size, (struct message){.kind = MESSAGE_PROBE}, NULL, 0);
}

void mpibox_depart(struct mpibox *box, int code)
{
    if (box->peers[box->rank].departure)
        return;
    /* This node comes last, since that may send everyone MESSAGE_END. */
    for (int i = 1; i <= box->size; i++)
        mpibox_send(box, (box->rank + i) % box->size,
                    (struct message){.kind = MESSAGE_GONE, .departure = code}, NULL, 0);
    mpibox_bulletin_close(box);
}

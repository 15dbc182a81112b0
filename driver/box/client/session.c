/* Greeting the box, joining the job and leaving it. */
#include "client.h"

#include "driver/os/clock.h"

#include <stdlib.h>
#include <unistd.h>

void wire_say_hello(struct wire *w)
{
    struct msg_hello hello = {MSG_HELLO, PROTOCOL_VERSION, ++w->nonce, 0};

    w->phase = PHASE_GREETING;
    w->held_up = 0;
    w->assembly.length = 0;
    wire_send(w, &hello, sizeof hello);
}

int wire_check_spec(const struct job_spec *spec)
{
    if (spec->size == 0)
        return fault_set(PAPERS_ECONFIG,
                         "a job on this box needs its size: set PAPERS_SIZE, or use a launcher");
    if (spec->size > PAPERS_MAX_NODES)
        return fault_set(PAPERS_ELIMIT, "a job has at most %d nodes", PAPERS_MAX_NODES);
    return 0;
}

int wire_open(struct transport *transport, const struct job_spec *spec, struct box_group **job)
{
    int status = wire_check_spec(spec);
    struct wire *w = status ? NULL : calloc(1, sizeof *w);
    struct departure *departure = w ? calloc((size_t)spec->size, sizeof *departure) : NULL;

    if (!departure) {
        free(w);
        transport->ops->close(transport);
        return status ? status : fault_no_memory();
    }
    w->base.signal_window = PROTOCOL_SIGNAL_WINDOW;
    w->transport = transport;
    w->departure = departure;
    w->nonce = (uint32_t)clock_now() ^ (uint32_t)getpid() << 16;
    w->wanted_rank = spec->rank < 0 ? NO_RANK : (uint16_t)spec->rank;
    w->job.base = (struct box_group){.box = &w->base, .rank = spec->rank, .size = spec->size};
    w->by_handle[JOB_HANDLE] = &w->job;
    pthread_mutex_init(&w->lock, NULL);

    wire_say_hello(w);
    if (w->phase == PHASE_FAILED) {
        status = fault_restore(&w->failure);
        wire_close(&w->job.base);
        return status;
    }
    *job = &w->job.base;
    return 0;
}

void wire_close(struct box_group *job)
{
    struct wire *w = (struct wire *)job->box;

    wire_send(w, &(uint8_t){MSG_LEAVE}, 1);
    w->transport->ops->close(w->transport);
    pthread_mutex_destroy(&w->lock);
    free(w->departure);
    free(w);
}

bool wire_on_welcome(struct wire *w, const void *message, size_t length)
{
    const struct msg_hello *welcome = message;
    struct msg_join join = {MSG_JOIN, w->transport->ops->barrier_arrive ? JOIN_WIRE : 0,
                            (uint16_t)w->job.base.size, w->wanted_rank};

    (void)length;
    if (welcome->nonce != w->nonce)
        return true;
    if (welcome->version != PROTOCOL_VERSION) {
        wire_fail(
            w, PAPERS_EBOX,
            "the box speaks protocol version %d and this library version %d: update the older",
            welcome->version, PROTOCOL_VERSION);
        return true;
    }
    w->phase = PHASE_JOINING;
    wire_send(w, &join, sizeof join);
    return true;
}

static const char *why_reset(unsigned reason)
{
    switch (reason) {
    case REASON_UPLINK:
        return "a box lost its parent, which was reset or unplugged";
    case REASON_NONSENSE:
        return "the box could not make sense of a message";
    case REASON_OVERFLOW:
        return "the box ran out of room for messages that were not being read";
    case REASON_SILENCE:
        return "the box stopped hearing this host's heartbeat";
    case REASON_TOO_MANY:
        return "more nodes joined than the job's size";
    default:
        return "the box has ended the job";
    }
}

bool wire_on_reset(struct wire *w, const void *message, size_t length)
{
    unsigned reason = ((const struct msg_byte *)message)->value;

    (void)length;
    if (w->phase < PHASE_RUNNING && reason != REASON_NONSENSE)
        wire_say_hello(w);
    else
        wire_fail(w, PAPERS_EBOX, "this node was cut off: %s", why_reset(reason));
    return true;
}

bool wire_on_wait(struct wire *w, const void *message, size_t length)
{
    (void)length;
    w->held_up = ((const struct msg_byte *)message)->value;
    w->inquiry.unanswered = 0;
    return true;
}

bool wire_on_refuse(struct wire *w, const void *message, size_t length)
{
    const struct msg_refuse *refuse = message;

    (void)length;
    switch (refuse->reason) {
    case REASON_VERSION:
        wire_fail(w, PAPERS_EBOX,
                  "the box, or one above it, speaks protocol version %d and this library version "
                  "%d: update the older",
                  refuse->other, refuse->one);
        return true;
    case REASON_SIZES:
        wire_fail(w, PAPERS_ECONFIG, "the nodes disagree on the job's size: %d and %d", refuse->one,
                  refuse->other);
        return true;
    case REASON_DUPLICATE:
        wire_fail(w, PAPERS_ECONFIG, "duplicate rank: two nodes claim to be rank %d", refuse->one);
        return true;
    case REASON_MIXED_RANKS:
        wire_fail(w, PAPERS_ECONFIG,
                  "some nodes have a rank and some have none: "
                  "set PAPERS_RANK on all of them, or on none");
        return true;
    case REASON_TOO_MANY:
        wire_fail(w, PAPERS_ELIMIT, "a job of %d nodes is too large: this box takes %d",
                  refuse->one, refuse->other);
        return true;
    default:
        return false;
    }
}

bool wire_on_start(struct wire *w, const void *message, size_t length)
{
    const struct msg_start *start = message;

    (void)length;
    if (start->first >= w->job.base.size)
        return false;
    w->phase = PHASE_RUNNING;
    w->audit.audited_at = wire_now(w);
    w->job.base.rank = start->first;
    wire_make_ready(&w->job);
    return true;
}

bool wire_on_gone(struct wire *w, const void *message, size_t length)
{
    const struct msg_gone *gone = message;

    (void)length;
    if (gone->first + gone->count > w->job.base.size || gone->fate == FATE_ALIVE)
        return false;
    for (int rank = gone->first; rank < gone->first + gone->count; rank++)
        w->departure[rank] = (struct departure){gone->fate, wire_widen(w, gone->acknowledged)};
    w->gone += gone->count;
    wire_check_openings(w);
    return true;
}

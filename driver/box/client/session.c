/* Greeting the box, joining the job and leaving it. */
#include "client.h"

#include "driver/os/clock.h"

#include <stdlib.h>
#include <unistd.h>

static void say_hello(struct client *c)
{
    struct msg_hello hello = {MSG_HELLO, PROTOCOL_VERSION, ++c->nonce, 0};

    c->phase = PHASE_GREETING;
    c->held_up = 0;
    c->assembly.length = 0;
    client_send(c, &hello, sizeof hello);
}

int client_check_spec(const struct job_spec *spec)
{
    if (spec->size == 0)
        return fault_set(PAPERS_ECONFIG,
                         "a job on this box needs its size: set PAPERS_SIZE, or use a launcher");
    if (spec->size > PAPERS_MAX_NODES)
        return fault_set(PAPERS_ELIMIT, "a job has at most %d nodes", PAPERS_MAX_NODES);
    return 0;
}

int client_open(struct transport *transport, const struct job_spec *spec, struct box_group **job)
{
    int status = client_check_spec(spec);
    struct client *c = status ? NULL : calloc(1, sizeof *c);
    struct departure *departure = c ? calloc((size_t)spec->size, sizeof *departure) : NULL;

    if (!departure) {
        free(c);
        transport->ops->close(transport);
        return status ? status : fault_no_memory();
    }
    c->base.signal_window = PROTOCOL_SIGNAL_WINDOW;
    c->transport = transport;
    c->meets_by_barrier = transport->ops->barrier ? &c->job.base : NULL;
    c->departure = departure;
    c->nonce = (uint32_t)clock_now() ^ (uint32_t)getpid() << 16;
    c->wanted_rank = spec->rank < 0 ? NO_RANK : (uint16_t)spec->rank;
    c->job.base = (struct box_group){.box = &c->base, .rank = spec->rank, .size = spec->size};
    c->by_handle[JOB_HANDLE] = &c->job;
    pthread_mutex_init(&c->inquiring, NULL);

    say_hello(c);
    if (c->phase == PHASE_FAILED) {
        status = fault_restore(&c->failure);
        client_close(&c->job.base);
        return status;
    }
    *job = &c->job.base;
    return 0;
}

void client_close(struct box_group *job)
{
    struct client *c = (struct client *)job->box;

    client_send(c, &(uint8_t){MSG_LEAVE}, 1);
    c->transport->ops->close(c->transport);
    pthread_mutex_destroy(&c->inquiring);
    free(c->departure);
    free(c);
}

bool client_on_welcome(struct client *c, const void *message, size_t length)
{
    const struct msg_hello *welcome = message;
    struct msg_join join = {MSG_JOIN, (uint16_t)c->job.base.size, c->wanted_rank};

    (void)length;
    if (welcome->nonce != c->nonce)
        return true;
    if (welcome->version != PROTOCOL_VERSION) {
        client_fail(
            c, PAPERS_EBOX,
            "the box speaks protocol version %d and this library version %d: update the older",
            welcome->version, PROTOCOL_VERSION);
        return true;
    }
    c->phase = PHASE_JOINING;
    client_send(c, &join, sizeof join);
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

bool client_on_reset(struct client *c, const void *message, size_t length)
{
    unsigned reason = ((const struct msg_byte *)message)->value;

    (void)length;
    if (c->phase < PHASE_RUNNING && reason != REASON_NONSENSE)
        say_hello(c);
    else
        client_fail(c, PAPERS_EBOX, "this node was cut off: %s", why_reset(reason));
    return true;
}

bool client_on_wait(struct client *c, const void *message, size_t length)
{
    (void)length;
    c->held_up = ((const struct msg_byte *)message)->value;
    c->inquiry.unanswered = 0;
    return true;
}

bool client_on_refuse(struct client *c, const void *message, size_t length)
{
    const struct msg_refuse *refuse = message;

    (void)length;
    switch (refuse->reason) {
    case REASON_VERSION:
        client_fail(c, PAPERS_EBOX,
                    "the box, or one above it, speaks protocol version %d and this library version "
                    "%d: update the older",
                    refuse->other, refuse->one);
        return true;
    case REASON_SIZES:
        client_fail(c, PAPERS_ECONFIG, "the nodes disagree on the job's size: %d and %d",
                    refuse->one, refuse->other);
        return true;
    case REASON_DUPLICATE:
        client_fail(c, PAPERS_ECONFIG, "duplicate rank: two nodes claim to be rank %d",
                    refuse->one);
        return true;
    case REASON_MIXED_RANKS:
        client_fail(c, PAPERS_ECONFIG,
                    "some nodes have a rank and some have none: "
                    "set PAPERS_RANK on all of them, or on none");
        return true;
    case REASON_TOO_MANY:
        client_fail(c, PAPERS_ELIMIT, "a job of %d nodes is too large: this box takes %d",
                    refuse->one, refuse->other);
        return true;
    default:
        return false;
    }
}

bool client_on_start(struct client *c, const void *message, size_t length)
{
    const struct msg_start *start = message;

    (void)length;
    if (start->first >= c->job.base.size)
        return false;
    c->phase = PHASE_RUNNING;
    c->job.base.rank = start->first;
    client_make_ready(&c->job);
    return true;
}

bool client_on_gone(struct client *c, const void *message, size_t length)
{
    const struct msg_gone *gone = message;

    (void)length;
    if (gone->first + gone->count > c->job.base.size || gone->status == MEMBER_ALIVE)
        return false;
    for (int rank = gone->first; rank < gone->first + gone->count; rank++)
        c->departure[rank] = (struct departure){gone->status, client_widen(c, gone->acknowledged)};
    c->gone += gone->count;
    client_check_openings(c);
    return true;
}

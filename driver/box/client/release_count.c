/*
 * The wires show only whether a barrier is odd or even. So noise that fakes two releases leaves no
 * trace on them, and could leave a node waiting for ever, or two barriers out of step. The root's
 * count of releases shows it up.
 */
#include "client.h"

#include "driver/os/clock.h"

enum { LOOKS_PER_CLOCK = 16, RELEASES_PER_CLOCK = 16 };

/* For each node in the job, so that the root is asked no more often in a large one. */
#define AUDIT_PERIOD (25 * MILLISECOND)

void client_ask_releases(struct client *c)
{
    struct release_count *audit = &c->audit;
    struct msg_releases question = {MSG_RELEASES, (uint16_t)c->job.base.rank, 0};

    if (audit->asked)
        return;
    audit->recoveries = c->transport->recoveries;
    if (!audit->needed)
        return;
    audit->asked = true;
    audit->releases_when_asked = audit->releases;
    client_send(c, &question, sizeof question);
}

void client_audit_releases(struct client *c)
{
    struct release_count *audit = &c->audit;

    if (audit->releases - audit->releases_at_clock < RELEASES_PER_CLOCK)
        return;
    audit->releases_at_clock = audit->releases;

    int64_t now = client_now(c);
    if (now - audit->audited_at < AUDIT_PERIOD * c->job.base.size)
        return;
    audit->audited_at = now;
    client_ask_releases(c);
}

void client_watch_for_stall(struct client *c)
{
    struct release_count *audit = &c->audit;

    if (!audit->needed || ++audit->looks % LOOKS_PER_CLOCK != 0 || c->phase == PHASE_FAILED)
        return;

    int64_t now = client_now(c);
    if (audit->events != c->events) {
        audit->events = c->events;
        audit->quiet_since = now;
    } else if (now - audit->quiet_since >= SECOND) {
        client_ask_releases(c);
    }
}

/* The root counted after every release that we had seen, and before any arrival yet to be made. */
bool client_on_releases(struct client *c, const void *message, size_t length)
{
    struct release_count *audit = &c->audit;
    uint32_t counted = ((const struct msg_releases *)message)->releases;
    uint32_t least = audit->releases_when_asked, most = audit->releases + c->job.on_wire;

    (void)length;
    if (!audit->asked)
        return false;
    audit->asked = false;
    if (counted - least > most - least) {
        client_say_hello(c); /* in a job that is death, so the others hear at once */
        client_fail(c, PAPERS_EBOX, TRANSPORT_FAKED_RELEASE);
    }
    return true;
}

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

void wire_ask_releases(struct wire *w)
{
    struct release_count *audit = &w->audit;
    struct msg_releases question = {MSG_RELEASES, (uint16_t)w->job.base.rank, 0};

    if (audit->asked)
        return;
    audit->recoveries = w->transport->recoveries;
    if (!audit->needed)
        return;
    audit->asked = true;
    audit->releases_when_asked = audit->releases;
    wire_send(w, &question, sizeof question);
}

void wire_audit_releases(struct wire *w)
{
    struct release_count *audit = &w->audit;

    if (audit->releases - audit->releases_at_clock < RELEASES_PER_CLOCK)
        return;
    audit->releases_at_clock = audit->releases;

    int64_t now = wire_now(w);
    if (now - audit->audited_at < AUDIT_PERIOD * w->job.base.size)
        return;
    audit->audited_at = now;
    wire_ask_releases(w);
}

void wire_watch_for_stall(struct wire *w)
{
    struct release_count *audit = &w->audit;

    if (!audit->needed || ++audit->looks % LOOKS_PER_CLOCK != 0 || w->phase == PHASE_FAILED)
        return;

    int64_t now = wire_now(w);
    if (audit->events != w->events) {
        audit->events = w->events;
        audit->quiet_since = now;
    } else if (now - audit->quiet_since >= SECOND) {
        wire_ask_releases(w);
    }
}

/* The root counted after every release that we had seen, and before any arrival yet to be made. */
bool wire_on_releases(struct wire *w, const void *message, size_t length)
{
    struct release_count *audit = &w->audit;
    uint32_t counted = ((const struct msg_releases *)message)->releases;
    uint32_t least = audit->releases_when_asked, most = audit->releases + w->job.on_wire;

    (void)length;
    if (!audit->asked)
        return false;
    audit->asked = false;
    if (counted - least > most - least) {
        wire_say_hello(w); /* in a job that is death, so the others hear at once */
        wire_fail(w, PAPERS_EBOX, TRANSPORT_FAKED_RELEASE);
    }
    return true;
}

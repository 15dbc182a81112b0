/*
 * The wires show only whether a barrier is odd or even. So noise that fakes two releases leaves no
 * trace on them, and could leave a node waiting for ever, or two barriers out of step. The root's
 * count of releases shows it up.
 */
#include "client.h"

#include "driver/clock.h"

enum { LOOKS_PER_CLOCK = 16, RELEASES_PER_CLOCK = 16 };

/* For each node in the job, so that the root is asked no more often in a large one. */
#define AUDIT_PERIOD (25 * MILLISECOND)

void wire_ask_tally(struct wire *w)
{
    struct tally *tally = &w->tally;
    struct msg_tally question = {MSG_TALLY, (uint16_t)w->job.base.rank, 0};

    if (tally->asked)
        return;
    tally->recoveries = w->transport->recoveries;
    if (!tally->needed)
        return;
    tally->asked = true;
    tally->releases_when_asked = tally->releases;
    wire_send(w, &question, sizeof question);
}

void wire_audit_releases(struct wire *w)
{
    struct tally *tally = &w->tally;

    if (tally->releases - tally->releases_at_clock < RELEASES_PER_CLOCK)
        return;
    tally->releases_at_clock = tally->releases;

    int64_t now = wire_now(w);
    if (now - tally->audited_at < AUDIT_PERIOD * w->job.base.size)
        return;
    tally->audited_at = now;
    wire_ask_tally(w);
}

void wire_watch_for_stall(struct wire *w)
{
    struct tally *tally = &w->tally;

    if (!tally->needed || ++tally->looks % LOOKS_PER_CLOCK != 0 || w->phase == PHASE_FAILED)
        return;

    int64_t now = wire_now(w);
    if (tally->events != w->events) {
        tally->events = w->events;
        tally->quiet_since = now;
    } else if (now - tally->quiet_since >= SECOND) {
        wire_ask_tally(w);
    }
}

/* The root counted after every release that we had seen, and before any arrival yet to be made. */
bool wire_on_tally(struct wire *w, const void *message, size_t length)
{
    struct tally *tally = &w->tally;
    uint32_t counted = ((const struct msg_tally *)message)->releases;
    uint32_t least = tally->releases_when_asked, most = tally->releases + w->job.on_wire;

    (void)length;
    if (!tally->asked)
        return false;
    tally->asked = false;
    if (counted - least > most - least) {
        wire_say_hello(w); /* in a job that is death, so the others hear at once */
        wire_fail(w, PAPERS_EBOX, TRANSPORT_FAKED_RELEASE);
    }
    return true;
}

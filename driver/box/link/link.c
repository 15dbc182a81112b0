#include "link.h"

#include "driver/os/clock.h"
#include "driver/os/value.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_ATTEMPTS = 12, ASKING_BITS = 8 * (FRAME_MIN + 2) };

int link_read_settings(struct link_settings *settings)
{
    static const char *const barriers[] = {"checked", "bare", NULL};
    enum { LEAST = LINK_UP_PERIOD_NS / 2, MOST = LINK_PERIOD_MAX_NS / 2 };
    const char *pace = value_variable("PAPERS_PACE");
    char problem[VALUE_PROBLEM_MAX];
    double seconds = 0;
    int barrier = 0;

    if (!value_choice("PAPERS_BARRIER", value_variable("PAPERS_BARRIER"), barriers, &barrier,
                      problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    double gap =
        value_seconds("PAPERS_PACE", pace, "ns", &seconds, problem) ? seconds * 1e9 + 0.5 : 0;
    if (pace && !(gap >= LEAST && gap < MOST + 1))
        return fault_set(
            PAPERS_ECONFIG,
            "PAPERS_PACE is \"%.80s\"; give the nanoseconds between edges, from %d to %d", pace,
            LEAST, MOST);
    *settings = (struct link_settings){2 * (unsigned)gap, barrier == 1};
    return 0;
}

static const char *why_usb_failed(const struct link_initiator *l)
{
    if (l->stage == LINK_RESET)
        return "the box has closed this connection: another program opened it, or the bus was "
               "reset or suspended";
    return l->error == -ENODEV ? "the box was unplugged from USB, or reset"
                               : "the box does not answer over USB";
}

static const char *why_cable_failed(const struct link_initiator *l)
{
    if (l->stage == LINK_RESET)
        return "the box was reset, or lost its power";
    if (l->stage == LINK_GARBLED)
        return "the cable garbles every frame, even at the slowest clock; try `papers doctor`";
    if (l->echoes)
        return "the box has stopped answering: is it unplugged? Try `papers doctor`";
    return "no box answers on the cable: check its power and wires with `papers doctor`, and "
           "flash it with this version's `papers flash`";
}

int link_fault(const struct link_initiator *l, const struct link_port *port)
{
    if (l->stage == LINK_OTHER_VERSION)
        return fault_set(PAPERS_EBOX,
                         "the box speaks link version %d and this library version %d: run this "
                         "version's `papers flash`, or update the library",
                         l->box_version, LINK_VERSION);
    if (l->stage == LINK_PORT_FAILED &&
        (!port->packets || (l->error != -ENODEV && l->error != -ETIMEDOUT)))
        return fault_set(PAPERS_EBOX, "the port to the box has failed: %s", strerror(-l->error));
    return fault_set(PAPERS_EBOX, "%s", port->packets ? why_usb_failed(l) : why_cable_failed(l));
}

/* One step of a wait for the box itself, which ends in its answer or in failure. */
static void await_box(struct link_initiator *l, struct link_port *port, bool takes)
{
    int64_t limit = l->interval ? l->deadline - port->now(port) : 0;
    link_receive(l, port, limit > 0 ? limit : 0, takes, &(struct frame){0});
}

int link_connect(struct link_initiator *l, struct link_port *port, struct link_settings settings)
{
    uint32_t nonce = ((uint32_t)clock_now() ^ (uint32_t)getpid() << 16) * 0x9e3779b1U;

    link_open(l, port, nonce, settings.least_period_ns, settings.bare && !port->packets);
    while (l->stage == LINK_OPENING)
        await_box(l, port, false);
    return link_has_failed(l) ? link_fault(l, port) : 0;
}

void link_await_room(struct link_initiator *l, struct link_port *port)
{
    while (!link_has_room(l) && !link_has_failed(l))
        await_box(l, port, false);
}

static void await_acknowledgement(struct link_initiator *l, struct link_port *port)
{
    if (link_window_unacknowledged(&l->window))
        l->window.owed |= FRAME_RETRY;
    while (link_window_unacknowledged(&l->window) && !link_has_failed(l))
        await_box(l, port, true);
}

void link_disconnect(struct link_initiator *l, struct link_port *port)
{
    await_acknowledgement(l, port);
    link_close(l, port);
}

/* ---- Notices ---- */

/* The answer starts with the same two bytes. `window` gets the times between which ATTN rose. */
static bool ask(const struct link_initiator *l, struct link_port *port, const uint8_t notice[2],
                struct frame *answer, struct clock_reading *window, bool *dropped)
{
    int64_t before = window->earliest = port->now(port);
    int64_t deadline = before + link_patience(l, port);
    int64_t soonest = before + ASKING_BITS * l->rate[LINK_UP].period + LINK_TIME_DELAY_NS;
    unsigned resting = l->seen & LINK_RELEASE;
    bool is_first = true;

    if (link_notify(l, port, notice, 2) < 0)
        return false;
    if (!port->packets && soonest > (before = port->now(port))) {
        port->wait(port, resting, soonest - before);
        before = port->now(port);
    }
    /* An emulator is slow at single looks, so there a late answer gets a wide window. */
    int64_t late = port->charge ? before + LINK_TIME_DELAY_NS : deadline;
    do {
        bool waits = port->packets || before > late;
        int pins = port->wait(port, resting, waits ? deadline - before : 0);
        window->latest = port->now(port);
        /* The time waits behind a release's token. */
        if (pins < 0 || (notice[0] == NOTICE_TIME && (pins ^ resting) == LINK_RELEASE))
            return false;
        if (pins & LINK_ATTN) {
            if (link_read_frame(l, port, answer) > 0 && frame_is_notice(answer) &&
                memcmp(answer->message, notice, 2) == 0)
                return true;
            *dropped = true;
            is_first = false;
        } else if (is_first && !port->packets) {
            window->earliest = before;
        }
        before = window->latest;
    } while (before < deadline);
    return false;
}

int link_read_status(const struct link_initiator *l, struct link_port *port,
                     uint8_t record[ENGINE_STATUS_MAX])
{
    struct frame answer;

    for (unsigned piece = 0, failures = 0; piece * STATUS_PIECE < ENGINE_STATUS_MAX;) {
        if (ask(l, port, (uint8_t[]){NOTICE_STATUS, (uint8_t)piece}, &answer,
                &(struct clock_reading){0}, &(bool){false})) {
            memcpy(record + (size_t)piece * STATUS_PIECE, answer.message + 2,
                   status_piece_length(piece));
            piece++;
        } else if (++failures == STATUS_ATTEMPTS) {
            return fault_set(PAPERS_EBOX, "the box has not sent its status");
        } else {
            link_flush(l, port);
        }
    }
    return 0;
}

bool link_read_clock(const struct link_initiator *l, struct link_port *port, uint8_t tag,
                     struct clock_reading *reading, bool *dropped)
{
    struct frame answer;
    const struct notice_time *time = (const struct notice_time *)answer.message;

    if (!ask(l, port, (uint8_t[]){NOTICE_TIME, tag}, &answer, reading, dropped) ||
        time->error_ns == TIME_UNKNOWN)
        return false;
    reading->box_ns = (int64_t)time->ns;
    reading->error = time->error_ns;
    return true;
}

/* ---- The probe ---- */

int link_probe(struct link_port *port, unsigned rounds, struct link_report *report)
{
    struct link_settings settings;
    struct link_initiator l;
    int status = link_read_settings(&settings);

    settings.bare = false;
    if (status || (status = link_connect(&l, port, settings)) != 0)
        return status;

    /* Until a job starts the box hears these fragments out, and drops them. */
    uint8_t message[ENGINE_MESSAGE_MAX] = {MSG_PART};
    int64_t began = port->now(port);
    for (unsigned round = 0; round < rounds && !link_has_failed(&l); round++) {
        for (unsigned i = 1; i < sizeof message; i++)
            message[i] = (uint8_t)((round + 1) * i * 0x9d);
        link_queue(&l, message, sizeof message, 0);
        await_acknowledgement(&l, port);
    }
    *report = (struct link_report){l.rate[LINK_UP].period, l.rate[LINK_DOWN].period, rounds,
                                   l.retries, port->now(port) - began};
    link_close(&l, port);
    return link_has_failed(&l) ? link_fault(&l, port) : 0;
}

/*
 * The process that claims a cable. It gives each rank a slot, reports deaths and sends heartbeats.
 * Where the ranks cannot drive the cable themselves, it also carries their messages.
 */
#include "cable_state.h"

#include "driver/os/daemon.h"
#include "driver/os/process.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define BEAT_PERIOD (PROTOCOL_SILENCE_MS / 5 * MILLISECOND)
#define LOOK_PERIOD (50 * MILLISECOND) /* at the lock, and for questions from the box */
#define STOPPED_LOCK (10 * MILLISECOND)
#define STUCK_LOCK (500 * MILLISECOND) /* in a signal handler, say, or a frozen cgroup */
#define LOCK_PATIENCE (2 * SECOND)
#define NAP_MIN (50 * MICROSECOND)
#define NAP_MAX (10 * MILLISECOND)
#define CABLE_SLICE (2 * MILLISECOND)

enum { LISTENER = SLOTS, CABLE, EVENTS, NAP_FRACTION = 8 };

struct broker {
    struct cable cable;
    int segment_fd;
    struct fault refusal; /* why the cable could not be claimed */
    struct port_ticket ticket;
    char job[JOB_NAME_MAX + 1];
    struct pollfd events[EVENTS];
    pid_t pid[SLOTS];
    uint8_t switch_kept[SLOTS]; /* by each revoked rank */
    uint32_t slots, ended, spinners;
    int64_t last_beat, last_look, last_traffic, ranks_seen;
    bool reserved; /* the lock, which shuts the ranks out until service() has had it */
    bool just_moved, asleep, said_asleep;
    bool carries;                /* the ranks cannot drive the port */
    uint16_t sent, acknowledged; /* the link's, at the last look */

    /* What was last seen of the rank with the lock, and of the one that watches the wires. */
    int holder;
    unsigned progress, watcher;
    int64_t holder_cpu_ns, holder_ran; /* only a change in the first matters */
    int64_t holder_since, watcher_since;
};

static int make_segment(struct broker *b)
{
    b->segment_fd = memfd_create("papers-cable", MFD_CLOEXEC);
    if (b->segment_fd < 0 || ftruncate(b->segment_fd, sizeof(struct cable_segment)) != 0)
        return fault_errno("making the cable's shared memory");
    return cable_map(&b->cable, b->segment_fd, BROKER);
}

/* Emulated, unless the ranks' naps would count in it. */
static int64_t port_time(const struct broker *b)
{
    return b->carries ? clock_now() : b->cable.port->now(b->cable.port);
}

static void beat(struct broker *b, int64_t now)
{
    cable_resume(&b->cable);
    link_notify(&b->cable.state->link, b->cable.port, (uint8_t[]){NOTICE_BEAT, b->asleep}, 2);
    b->last_beat = now;
    b->said_asleep = b->asleep;
}

static int claim(struct broker *b, const struct carrier *carrier, const char *arguments)
{
    struct cable *cable = &b->cable;
    struct link_settings settings;
    int status = link_read_settings(&settings);

    if (status || (status = make_segment(b)) != 0 ||
        (status = carrier->open(arguments, &cable->port, &b->ticket, &b->events[CABLE])) != 0)
        return status;
    cable->segment->broker = getpid();
    cable->segment->user = BROKER;
    cable->drives = true;
    b->carries = cable->port->packets;
    status = link_connect(&cable->state->link, cable->port, settings);
    if (status == 0)
        beat(b, port_time(b));
    return status;
}

/* ---- A lock that is not released ---- */

/* A rank under strace is nearly always found stopped, but it uses the processor in between. */
static bool stays_stopped(struct broker *b, pid_t process, int64_t now)
{
    struct timespec used = {0};
    clockid_t clock;

    if (clock_getcpuclockid(process, &clock) == 0)
        clock_gettime(clock, &used);
    if (used.tv_nsec != b->holder_cpu_ns) {
        b->holder_cpu_ns = used.tv_nsec;
        b->holder_ran = now;
    }
    return now - b->holder_ran >= STOPPED_LOCK && process_state(process) == PROCESS_STOPPED;
}

static bool is_stuck(struct broker *b, int holder)
{
    unsigned progress = atomic_load(&b->cable.segment->workspace[holder].progress);
    int64_t now = clock_now();

    if (b->ended >> holder & 1)
        return true;
    if (holder != b->holder || progress != b->progress) {
        b->holder = holder;
        b->progress = progress;
        b->holder_since = now;
    }
    return now - b->holder_since >= STUCK_LOCK ||
           (now - b->holder_since >= STOPPED_LOCK && stays_stopped(b, b->pid[holder], now));
}

/* The revoked rank may yet write to the spare switch, so another takes its place. */
static void replace_spare(struct broker *b, int slot)
{
    struct cable_state *state = b->cable.state;
    struct local_switch *switches = b->cable.segment->sw;
    uint32_t in_use = 1U << state->sw;

    b->switch_kept[slot] = state->spare;
    for (int other = 0; other < SLOTS; other++)
        if (state->revoked >> other & 1)
            in_use |= 1U << b->switch_kept[other];
    state->spare = (uint8_t)__builtin_ctz(~in_use);
    state->last_step.action = SWITCH_NOTHING;
    switches[state->spare] = switches[state->sw];
}

/* True if the broker now has the lock, from a rank that is dead or does not move. */
static bool revoke_lock(struct broker *b)
{
    struct cable *cable = &b->cable;
    int slot = lock_holder(cable->segment);

    if (slot < 0 || !(cable->state->switched ? is_stuck(b, slot) : b->ended >> slot & 1) ||
        !lock_seize(cable, slot))
        return false;
    if (cable->state->switched) {
        cable->state->revoked |= (uint16_t)(1U << slot);
        cable->wakes = true;
        replace_spare(b, slot);
        /* It may have read a frame, or been about to send one. */
        cable->state->link.window.owed |= FRAME_RETRY;
        link_repeat(&cable->state->link, cable->port);
    } else {
        cable->state->link.stage = LINK_RESET; /* its last message may be half written */
    }
    return true;
}

static bool acquire(struct broker *b, int64_t patience)
{
    for (int64_t until = clock_now() + patience; !revoke_lock(b);) {
        if (lock_take(&b->cable, STOPPED_LOCK))
            return true;
        if (clock_now() >= until)
            return false;
    }
    return true;
}

/* The others would not hear from the box, if the rank that watches for them were stopped. */
static void relieve_watcher(struct broker *b)
{
    unsigned watcher = atomic_load(&b->cable.segment->watcher);

    if (watcher != b->watcher) {
        b->watcher = watcher;
        b->watcher_since = clock_now();
    } else if (watcher && clock_now() - b->watcher_since >= STOPPED_LOCK) {
        atomic_compare_exchange_strong(&b->cable.segment->watcher, &watcher, 0);
    }
}

/* ---- Slots ---- */

static void step(struct broker *b, enum switch_action action, int slot)
{
    cable_step(&b->cable, &(struct switch_step){.action = (uint8_t)action, .slot = (uint8_t)slot},
               NULL);
}

/* A rank that was alone on the cable begins again, on the first slot. */
static void start_switch(struct broker *b)
{
    b->cable.draft = *b->cable.state;
    b->cable.state = &b->cable.draft;
    b->cable.draft.switched = true;
    b->cable.draft.spare = 1;
    b->cable.draft.to_reset = (uint16_t)b->slots;
    step(b, SWITCH_START, 0);
    if (b->slots)
        step(b, SWITCH_ATTACH, 0);
}

/* Gives the slot, or a fault. */
static int assign_slot(struct broker *b, const struct broker_request *request)
{
    const struct cable_state *state = b->cable.state;
    int slot = __builtin_ctz(~b->slots);

    if (state->failure)
        return fault_set(state->failure, "%s", cable_error(&b->cable));
    if (request->packets != b->carries)
        return fault_set(PAPERS_EBUSY, "this host's cable is in use as %s cable",
                         b->carries ? "a USB" : "a six-wire");
    if (b->slots && (strcmp(b->job, request->job) != 0 || state->started))
        return fault_set(PAPERS_EBUSY, "this host's cable is in use by the job \"%s\"", b->job);
    if (slot == SLOTS)
        return fault_set(PAPERS_ELIMIT, "at most %d ranks can share a cable", SLOTS);
    if (!state->switched && (b->slots || b->carries))
        start_switch(b);
    if (b->cable.state->switched)
        step(b, SWITCH_ATTACH, slot);
    cable_pump(&b->cable, false);
    memcpy(b->job, request->job, sizeof b->job);
    return slot;
}

static void free_slot(struct broker *b, int slot)
{
    struct cable_state *state = b->cable.state;
    uint32_t others = ~(1U << slot);

    atomic_fetch_and(&b->cable.segment->waiting, others);
    atomic_fetch_and(&b->cable.segment->sleepers, others);
    state->to_reset &= (uint16_t)others;
    state->revoked &= (uint16_t)others;
    if (state->switched && !state->failure)
        step(b, SWITCH_DETACH, slot);
    cable_pump(&b->cable, false);
    b->cable.segment->slots = b->slots &= others;
    b->ended &= others;
    b->spinners &= others;
    /* The last rank waits for its socket to close, and so until the cable is free. */
    if (b->slots)
        close(b->events[slot].fd);
    b->events[slot].fd = -1;
}

/* A rank that is alone may be stopped with the lock, which is just when people look. */
static int read_status(struct broker *b, uint8_t *record)
{
    struct cable *cable = &b->cable;
    bool locked = acquire(b, LOOK_PERIOD);
    struct link_initiator *link = &cable->state->link;

    cable_resume(cable);
    int status = cable->state->failure ? fault_set(cable->state->failure, "%s", cable_error(cable))
                                       : link_read_status(link, cable->port, record);

    if (locked) {
        link->window.owed |= FRAME_RETRY;
        link_transmit(link, cable->port);
        lock_release(cable);
    }
    return status;
}

/* ---- Serving ---- */

static int handle_request(struct broker *b, const struct broker_request *request,
                          struct broker_reply *reply)
{
    if (request->format != CABLE_FORMAT || request->segment_bytes != sizeof(struct cable_segment))
        return fault_set(PAPERS_EBUSY, "the cable is in use by another version of libpapers");
    if (b->refusal.code)
        return fault_restore(&b->refusal);
    lock_reserve(&b->cable);
    b->reserved = true;
    if (request->only_status)
        return read_status(b, reply->record);
    if (!acquire(b, LOCK_PATIENCE))
        return fault_set(PAPERS_EBUSY, "the ranks on this host keep the cable busy");

    int result = assign_slot(b, request);
    lock_release(&b->cable);
    return result;
}

static void admit(struct broker *b)
{
    struct broker_request request;
    struct broker_reply reply = {.ticket = b->ticket};
    pid_t pid;
    int socket = broker_accept(DAEMON_LISTENER_FD, &request, &pid);

    if (socket < 0)
        return;
    reply.slot = handle_request(b, &request, &reply);
    if (reply.slot < 0) {
        reply.status = reply.slot;
        memcpy(reply.error, fault_latest()->message, sizeof reply.error);
    }

    bool has_slot = reply.slot >= 0 && !request.only_status;
    broker_reply(socket, &reply, has_slot ? b->segment_fd : -1);
    if (has_slot) {
        b->cable.segment->slots = b->slots |= 1U << reply.slot;
        b->events[reply.slot].fd = socket;
        b->pid[reply.slot] = pid;
        b->spinners |= (uint32_t)request.spin << reply.slot;
    } else if (b->slots) {
        close(socket);
    }
}

/* Gives true if no rank is running. A child made by clone() may keep a dead rank's socket open. */
static bool look_at_ranks(struct broker *b)
{
    bool asleep = true;

    for (int slot = 0; slot < SLOTS; slot++) {
        if (!(b->slots >> slot & 1))
            continue;
        enum process_state state = process_state(b->pid[slot]);
        if (state == PROCESS_GONE)
            b->ended |= 1U << slot;
        asleep &= state != PROCESS_RUNNING;
    }
    return asleep;
}

static void pump(struct broker *b)
{
    struct cable *cable = &b->cable;

    atomic_store(&cable->segment->broker_wanted, false);
    int moved = cable_pump(cable, true);
    if (moved >= 0 && atomic_exchange(&cable->segment->clock_wanted, false)) {
        cable_read_clock(cable);
        cable->wakes = true;
        atomic_store(&cable->segment->waiting, 0);
        moved = 1;
    }
    b->just_moved = moved > 0;
    if (moved < 0)
        b->events[CABLE].fd = -1;
    if (moved <= 0)
        return;
    b->last_traffic = clock_now();
    /* A rank with a message is about to wake, and will soon have something to say. */
    atomic_fetch_and(&cable->segment->waiting, ~(unsigned)cable->state->flags.inbound);
}

/* A rank that has posted a call and gone off to compute would not notice that its frame was lost.
 */
static bool is_unanswered(struct broker *b, int64_t now)
{
    const struct link_window *w = &lock_peek(&b->cable)->link.window;

    if (now - b->last_look < LOOK_PERIOD / 2)
        return false;
    b->last_look = now;

    bool stands = link_window_unacknowledged(w) && w->acknowledged == b->acknowledged;

    b->acknowledged = w->acknowledged;
    return stands;
}

static void service(struct broker *b)
{
    struct cable *cable = &b->cable;
    int64_t now = port_time(b);
    uint16_t sent = lock_peek(cable)->link.window.sent;
    bool is_busy = sent != b->sent;

    /* Any message shows that the host lives, so a busy rank is left in peace. */
    if (is_busy) {
        b->last_beat = now;
        b->ranks_seen = clock_now();
        b->asleep = false;
    }
    b->sent = sent;

    bool beat_due = now - b->last_beat >= BEAT_PERIOD || b->asleep != b->said_asleep;

    relieve_watcher(b);
    /* The lock is unfair, and ranks that poll would keep it. */
    if (beat_due || b->ended)
        lock_reserve(cable);

    bool repeats = is_unanswered(b, now);
    b->reserved |= beat_due || b->ended;

    bool must_lock = b->reserved || b->carries || (cable->state->switched && !is_busy);
    bool locked = must_lock ? acquire(b, LOOK_PERIOD) : repeats && lock_take(cable, 0);
    b->reserved &= !locked;
    /* Only a rank that stands still keeps the lock for long. */
    if (beat_due && (locked || now - b->last_beat >= 2 * BEAT_PERIOD))
        beat(b, now);
    if (locked) {
        while (b->ended)
            free_slot(b, __builtin_ctz(b->ended));
        if (cable->state->switched)
            pump(b);
        else if (repeats && b->slots)
            link_repeat(&cable->state->link, cable->port);
        lock_release(cable);
    }
    /* Reading /proc is slow on a crowded host, so it must not delay the heartbeat. */
    if (clock_now() - b->ranks_seen >= BEAT_PERIOD) {
        b->asleep = look_at_ranks(b);
        b->ranks_seen = clock_now();
    }
}

/* True if a socket or the cable has something to say within `limit`. */
static bool poll_events(struct broker *b, int64_t limit)
{
    struct timespec timeout = clock_timespec(limit);

    if (ppoll(b->events, EVENTS, &timeout, NULL) <= 0)
        return false;
    for (int slot = 0; slot < SLOTS; slot++) {
        char nudge;
        if (b->events[slot].revents && recv(b->events[slot].fd, &nudge, 1, MSG_DONTWAIT) <= 0)
            b->ended |= 1U << slot;
    }
    return true;
}

/* The emulator's USB has nothing to poll, and a wait on it is for when no rank has more to say. */
static int64_t wait_on_cable(struct broker *b)
{
    if (atomic_load(&b->cable.segment->waiting) != b->slots || b->cable.state->failure)
        return clock_min(NAP_MIN + (clock_now() - b->last_traffic) / NAP_FRACTION, NAP_MAX);
    b->cable.port->wait(b->cable.port, 0, CABLE_SLICE); /* a failure shows again in the next call */
    return 0;
}

/* While messages flow it stays awake, so that carrying one costs no wake-up at either end. */
static bool stay_awake(struct broker *b)
{
    struct cable_segment *s = b->cable.segment;
    int64_t until = b->spinners ? clock_now() + LOOK_PERIOD : b->last_traffic + CABLE_POLL_TIME;

    /* The transport may hold more than the last pump took, and no descriptor shows that. */
    if (b->just_moved)
        return true;
    atomic_store(&s->broker_polls, true);
    for (; clock_now() < until; sched_yield())
        if (atomic_load(&s->broker_wanted) || poll_events(b, 0))
            return true;
    atomic_store(&s->broker_polls, b->spinners != 0);
    return b->spinners || atomic_load(&s->broker_wanted);
}

static void await_event(struct broker *b)
{
    int64_t limit = b->ended ? 0 : LOOK_PERIOD;

    b->cable.spin = b->spinners && b->carries;
    if (limit && b->carries)
        limit = b->events[CABLE].fd < 0 ? wait_on_cable(b) : stay_awake(b) ? 0 : limit;
    cable_idle(&b->cable);
    poll_events(b, limit);
}

_Noreturn void broker_serve(const struct carrier *carrier, const char *arguments)
{
    struct broker b = {.holder = -1, .ranks_seen = clock_now()};

    for (int i = 0; i < EVENTS; i++)
        b.events[i] =
            (struct pollfd){.fd = i == LISTENER ? DAEMON_LISTENER_FD : -1, .events = POLLIN};
    if (claim(&b, carrier, arguments) != 0)
        b.refusal = *fault_latest();
    /* Standard error was kept for an emulator to inherit. Whoever reads it must not wait for us. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    admit(&b);
    while (b.slots) {
        service(&b);
        if (b.slots && b.events[LISTENER].revents)
            admit(&b);
        if (b.slots)
            await_event(&b);
    }
    if (!b.refusal.code)
        link_disconnect(&b.cable.state->link, b.cable.port);
    if (b.cable.port)
        b.cable.port->close(b.cable.port);
    _exit(0);
}

/*
 * The process that claims a cable. It seats the ranks, reports their deaths and sends heartbeats.
 * Where the ranks cannot drive the cable themselves, it also carries their messages.
 */
#include "segment.h"

#include "driver/daemon.h"
#include "driver/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define BEAT_PERIOD (PROTOCOL_SILENCE_MS / 5 * MILLISECOND)
#define LOOK_PERIOD (50 * MILLISECOND) /* at the turn, and for the box's questions to the hub */
#define STOPPED_TURN (10 * MILLISECOND)
#define STUCK_TURN (500 * MILLISECOND) /* in a signal handler, say, or a frozen cgroup */
#define STATUS_PATIENCE (2 * SECOND)
#define NAP_MIN (50 * MICROSECOND)
#define NAP_MAX (10 * MILLISECOND)
#define CABLE_SLICE (2 * MILLISECOND)

enum { LISTENER = HUB_SEATS, CABLE, EVENTS, LISTENER_FD = DAEMON_FIRST_FD, NAP_FRACTION = 8 };

struct keeper {
    struct hold hold;
    int segment_fd;
    struct fault refusal; /* why the cable could not be claimed */
    struct pins_ticket ticket;
    char job[JOB_NAME_MAX + 1];
    struct pollfd events[EVENTS];
    pid_t pid[HUB_SEATS];
    uint8_t hub_kept[HUB_SEATS]; /* by each ousted rank */
    uint32_t seats, ended, spinners;
    int64_t last_beat, last_traffic;
    bool just_moved;

    /* What was last seen of the rank with the turn, and of the one that watches the wires. */
    int holder;
    unsigned progress, watcher;
    int64_t holder_cpu_ns, holder_ran; /* only a change in the first matters */
    int64_t holder_since, watcher_since;
};

static int make_segment(struct keeper *k)
{
    k->segment_fd = memfd_create("papers-cable", MFD_CLOEXEC);
    if (k->segment_fd < 0 || ftruncate(k->segment_fd, sizeof(struct segment)) != 0)
        return fault_errno("making the cable's shared memory");
    return turn_map(&k->hold, k->segment_fd, KEEPER);
}

static int claim(struct keeper *k, const struct carrier *carrier, const char *arguments)
{
    struct papers_pins *pins;
    int status = make_segment(k);

    if (status)
        return status;
    turn_first(&k->hold);
    if (carrier->open)
        status = carrier->open(arguments, &k->hold.uplink, &k->events[CABLE]);
    else if ((status = carrier->open_pins(arguments, &pins, &k->ticket)) == 0)
        status = lines_attach(&k->hold, pins);
    turn_end(&k->hold);
    return status;
}

/* ---- Turns that do not end ---- */

/* A rank under strace is nearly always found stopped, but it uses the processor in between. */
static bool stays_stopped(struct keeper *k, pid_t process, int64_t now)
{
    struct timespec used = {0};
    clockid_t clock;

    if (clock_getcpuclockid(process, &clock) == 0)
        clock_gettime(clock, &used);
    if (used.tv_nsec != k->holder_cpu_ns) {
        k->holder_cpu_ns = used.tv_nsec;
        k->holder_ran = now;
    }
    return now - k->holder_ran >= STOPPED_TURN && process_state(process) == PROCESS_STOPPED;
}

static bool is_stuck(struct keeper *k, int holder)
{
    unsigned progress = atomic_load(&k->hold.segment->desk[holder].progress);
    int64_t now = clock_now();

    if (k->ended >> holder & 1)
        return true;
    if (holder != k->holder || progress != k->progress) {
        k->holder = holder;
        k->progress = progress;
        k->holder_since = now;
    }
    return now - k->holder_since >= STUCK_TURN ||
           (now - k->holder_since >= STOPPED_TURN && stays_stopped(k, k->pid[holder], now));
}

/* The ousted rank may yet write to the spare hub, so another takes its place. */
static void replace_spare(struct keeper *k, int seat)
{
    struct record *record = &k->hold.record;
    struct hub *hubs = k->hold.segment->hub;
    uint32_t in_use = 1U << record->hub;

    k->hub_kept[seat] = record->spare;
    for (int other = 0; other < HUB_SEATS; other++)
        if (record->ousted >> other & 1)
            in_use |= 1U << k->hub_kept[other];
    record->spare = (uint8_t)__builtin_ctz(~in_use);
    record->last_step.action = HUB_NOTHING;
    hubs[record->spare] = hubs[record->hub];
}

/* True if the keeper now has the turn, from a rank that is dead or does not move. */
static bool oust(struct keeper *k)
{
    struct hold *hold = &k->hold;
    int seat = turn_holder(hold->segment);

    if (seat < 0 || !is_stuck(k, seat) || !turn_seize(hold, seat))
        return false;
    atomic_store(&hold->segment->desk[seat].barred, true);
    hold->record.ousted |= (uint16_t)(1U << seat);
    replace_spare(k, seat);
    hold_finish_turn(hold);
    return true;
}

static bool take_turn(struct keeper *k, int64_t patience)
{
    for (int64_t until = clock_now() + patience; !oust(k);) {
        if (turn_take(&k->hold, STOPPED_TURN))
            return true;
        if (clock_now() >= until)
            return false;
    }
    return true;
}

/* The others would not hear from the box, if the rank that watches for them were stopped. */
static void relieve_watcher(struct keeper *k)
{
    unsigned watcher = atomic_load(&k->hold.segment->watcher);

    if (watcher != k->watcher) {
        k->watcher = watcher;
        k->watcher_since = clock_now();
    } else if (watcher && clock_now() - k->watcher_since >= STOPPED_TURN) {
        atomic_compare_exchange_strong(&k->hold.segment->watcher, &watcher, 0);
    }
}

/* ---- Seats ---- */

static void step(struct keeper *k, enum hub_action action, int seat)
{
    turn_step(&k->hold, &(struct hub_step){.action = (uint8_t)action, .seat = (uint8_t)seat}, NULL);
}

/* A rank that was alone on the cable begins again, on the first seat. */
static void start_hub(struct keeper *k)
{
    k->hold.record.through_hub = true;
    k->hold.record.to_greet = (uint16_t)k->seats;
    step(k, k->hold.pins ? HUB_START_WITH_WIRE : HUB_START, 0);
    if (k->seats)
        step(k, HUB_SIT, 0);
}

/* Gives the seat, or a fault. */
static int seat_rank(struct keeper *k, const struct petition *petition)
{
    const struct record *record = &k->hold.record;
    int seat = __builtin_ctz(~k->seats);

    if (record->failure)
        return fault_set(record->failure, "%s", turn_error(&k->hold));
    if (k->seats && (strcmp(k->job, petition->job) != 0 || record->started))
        return fault_set(PAPERS_EBUSY, "this host's cable is in use by the job \"%s\"", k->job);
    if (seat == HUB_SEATS)
        return fault_set(PAPERS_ELIMIT, "at most %d ranks can share a cable", HUB_SEATS);
    if (!record->through_hub && (k->seats || !k->hold.pins))
        start_hub(k);
    if (record->through_hub)
        step(k, HUB_SIT, seat);
    hold_pump(&k->hold, false);
    memcpy(k->job, petition->job, sizeof k->job);
    return seat;
}

static void unseat(struct keeper *k, int seat)
{
    struct record *record = &k->hold.record;
    uint32_t others = ~(1U << seat);

    atomic_fetch_and(&k->hold.segment->waiting, others);
    atomic_fetch_and(&k->hold.segment->sleepers, others);
    record->to_greet &= (uint16_t)others;
    if (record->ousted & ~others)
        hold_pardon(&k->hold, (unsigned)seat);
    if (record->through_hub && !record->failure)
        step(k, HUB_RISE, seat);
    hold_pump(&k->hold, false);
    k->seats &= others;
    k->ended &= others;
    k->spinners &= others;
    /* The last rank waits for its socket to close, and so until the cable is free. */
    if (k->seats)
        close(k->events[seat].fd);
    k->events[seat].fd = -1;
}

/* ---- The box's status ---- */

/* One place is kept for a message that an ousted rank had in hand. */
static int listen_for_status(struct hold *hold)
{
    int result = 1;

    if (hold->record.through_hub)
        return hold_pump(hold, true);
    while (result > 0 && hold->status && hold->record.set_aside_count < SET_ASIDE_MAX - 1)
        result = hold_listen(hold);
    return result;
}

static int read_status(struct hold *hold, uint8_t *status)
{
    struct assembly answer = {0};
    int64_t deadline = clock_now() + STATUS_PATIENCE;

    hold->status = &answer;
    hold_send(hold, &(uint8_t){MSG_STATUS}, 1);
    while (listen_for_status(hold) >= 0 && hold->status && clock_now() < deadline)
        hold_checked(hold, hold->uplink->ops->wait(hold->uplink, NAP_MIN));

    bool has_come = !hold->status;
    hold->status = NULL;
    if (hold->record.failure)
        return fault_set(hold->record.failure, "%s", turn_error(hold));
    if (!has_come)
        return fault_set(PAPERS_EBOX, "the box has not sent its status");
    memcpy(status, answer.bytes + 1, ENGINE_STATUS_MAX);
    return 0;
}

/* ---- Serving ---- */

static int consider(struct keeper *k, const struct petition *petition, struct grant *grant)
{
    if (petition->format != CABLE_FORMAT || petition->segment_bytes != sizeof(struct segment))
        return fault_set(PAPERS_EBUSY, "the cable is in use by another version of libpapers");
    if (k->refusal.code)
        return fault_restore(&k->refusal);
    if (!take_turn(k, STATUS_PATIENCE))
        return fault_set(PAPERS_EBUSY, "the ranks on this host keep the cable busy");

    int result =
        petition->only_status ? read_status(&k->hold, grant->record) : seat_rank(k, petition);
    turn_end(&k->hold);
    return result;
}

static void admit(struct keeper *k)
{
    struct petition petition;
    struct grant grant = {.ticket = k->ticket};
    pid_t pid;
    int socket = door_admit(LISTENER_FD, &petition, &pid);

    if (socket < 0)
        return;
    grant.seat = consider(k, &petition, &grant);
    if (grant.seat < 0) {
        grant.status = grant.seat;
        memcpy(grant.error, fault_latest()->message, sizeof grant.error);
    }

    bool seated = grant.seat >= 0 && !petition.only_status;
    door_answer(socket, &grant, seated ? k->segment_fd : -1);
    if (seated) {
        k->seats |= 1U << grant.seat;
        k->events[grant.seat].fd = socket;
        k->pid[grant.seat] = pid;
        k->spinners |= (uint32_t)petition.spin << grant.seat;
    } else if (k->seats) {
        close(socket);
    }
}

/* Gives true if no rank is running. A forked child may keep a dead rank's socket open. */
static bool look_at_ranks(struct keeper *k)
{
    bool asleep = true;

    for (int seat = 0; seat < HUB_SEATS; seat++) {
        if (!(k->seats >> seat & 1))
            continue;
        enum process_state state = process_state(k->pid[seat]);
        if (state == PROCESS_GONE)
            k->ended |= 1U << seat;
        asleep &= state != PROCESS_RUNNING;
    }
    return asleep;
}

static bool carries(const struct keeper *k)
{
    return !k->hold.pins;
}

static void pump(struct keeper *k)
{
    struct hold *hold = &k->hold;

    atomic_store(&hold->segment->keeper_wanted, false);
    int moved = hold_pump(hold, true);
    k->just_moved = moved > 0;
    if (moved < 0)
        k->events[CABLE].fd = -1;
    if (moved <= 0)
        return;
    k->last_traffic = clock_now();
    /* A rank with mail is about to wake, and will soon have something to say. */
    atomic_fetch_and(&hold->segment->waiting, ~(unsigned)hold->record.news.mail);
}

static void tend(struct keeper *k)
{
    struct hold *hold = &k->hold;
    bool beat_due = clock_now() - k->last_beat >= BEAT_PERIOD;
    bool has_work = beat_due || k->ended || hold->record.through_hub;
    bool asleep = beat_due && look_at_ranks(k);

    relieve_watcher(k);
    if (!(has_work ? take_turn(k, LOOK_PERIOD) : oust(k)))
        return;
    while (k->ended)
        unseat(k, __builtin_ctz(k->ended));
    if (beat_due && k->seats) {
        hold_beat(hold, asleep);
        k->last_beat = clock_now();
    }
    pump(k);
    turn_end(hold);
}

/* True if a socket or the cable has something to say within `limit`. */
static bool poll_events(struct keeper *k, int64_t limit)
{
    struct timespec timeout = clock_timespec(limit);

    if (ppoll(k->events, EVENTS, &timeout, NULL) <= 0)
        return false;
    for (int seat = 0; seat < HUB_SEATS; seat++) {
        char nudge;
        if (k->events[seat].revents && recv(k->events[seat].fd, &nudge, 1, MSG_DONTWAIT) <= 0)
            k->ended |= 1U << seat;
    }
    return true;
}

/* The emulator's USB has nothing to poll, and a wait on it is for when no rank has more to say. */
static int64_t wait_on_cable(struct keeper *k)
{
    struct transport *uplink = k->hold.uplink;

    if (atomic_load(&k->hold.segment->waiting) != k->seats || k->hold.record.failure)
        return clock_min(NAP_MIN + (clock_now() - k->last_traffic) / NAP_FRACTION, NAP_MAX);
    uplink->ops->wait(uplink, CABLE_SLICE); /* a failure shows again in the next call */
    return 0;
}

/* While messages flow it stays awake, so that carrying one costs no wake-up at either end. */
static bool stay_awake(struct keeper *k)
{
    struct segment *s = k->hold.segment;
    int64_t until = k->spinners ? clock_now() + LOOK_PERIOD : k->last_traffic + CABLE_POLL_TIME;

    /* The transport may hold more than the last turn took, and no descriptor shows that. */
    if (k->just_moved)
        return true;
    atomic_store(&s->keeper_polls, true);
    for (; clock_now() < until; sched_yield())
        if (atomic_load(&s->keeper_wanted) || poll_events(k, 0))
            return true;
    atomic_store(&s->keeper_polls, k->spinners != 0);
    return k->spinners || atomic_load(&s->keeper_wanted);
}

static void await_event(struct keeper *k)
{
    int64_t limit = k->ended ? 0 : LOOK_PERIOD;

    k->hold.spin = k->spinners && carries(k);
    if (limit && carries(k))
        limit = k->events[CABLE].fd < 0 ? wait_on_cable(k) : stay_awake(k) ? 0 : limit;
    turn_idle(&k->hold);
    poll_events(k, limit);
}

static _Noreturn void keep(const struct carrier *carrier, const char *arguments)
{
    struct keeper k = {.holder = -1, .last_beat = clock_now() - BEAT_PERIOD};

    for (int i = 0; i < EVENTS; i++)
        k.events[i] = (struct pollfd){.fd = i == LISTENER ? LISTENER_FD : -1, .events = POLLIN};
    if (claim(&k, carrier, arguments) != 0)
        k.refusal = *fault_latest();
    admit(&k);
    while (k.seats) {
        await_event(&k);
        tend(&k);
        if (k.seats && k.events[LISTENER].revents)
            admit(&k);
    }
    if (k.hold.uplink)
        turn_take(&k.hold, 0);
    lines_close(&k.hold);
    _exit(0);
}

/* It takes no signal, so that it outlives the ranks by long enough to report their end. */
static _Noreturn void become_keeper(const struct carrier *carrier, const char *arguments,
                                    int listener)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    daemon_detach(&listener, 1);
    fcntl(LISTENER_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "papers-keeper");

    pid_t grandchild = fork();
    if (grandchild == 0)
        keep(carrier, arguments);
    _exit(grandchild < 0);
}

int keeper_start(const struct carrier *carrier, const char *arguments, int listener)
{
    pid_t child = fork();

    if (child < 0)
        return fault_errno("starting the process that keeps the cable");
    if (child == 0)
        become_keeper(carrier, arguments, listener);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return 0;
}

/* A rank's transport on a kept cable: straight to the link if it is alone, else through the hub. */
#include "segment.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define TURN_PATIENCE (10 * MILLISECOND)
#define WATCH_SLICE (2 * MILLISECOND) /* another rank may take the watcher's mail off the wires */
#define KEEPER_CHECK_PERIOD (200 * MILLISECOND)

struct seat {
    struct transport transport;
    struct hold hold;
    unsigned bit;
    unsigned watches;
    int64_t keeper_checked;
};

static struct hold *hold_of(struct transport *t)
{
    return &((struct seat *)t)->hold;
}

static void begin(struct hold *hold)
{
    turn_take_at_last(hold);
    hold->took_effect = false;
}

/* A wait or a poll gives up on its turn, unless nobody is left to free that. */
static bool begin_within(struct hold *hold, int64_t limit)
{
    hold->took_effect = false;
    if (turn_take(hold, limit))
        return true;
    if (!door_keeper_has_gone(hold->keeper))
        return false;
    begin(hold);
    return true;
}

static void come_back(struct hold *hold)
{
    do {
        turn_idle(hold);
        if (hold->pins)
            lines_attach(hold, NULL);
        turn_take_at_last(hold);
        hold_pardon(hold, hold->number);
    } while (!turn_end(hold));
}

static void call_keeper(struct hold *hold)
{
    struct segment *s = hold->segment;

    if (!atomic_exchange(&s->keeper_wanted, true) && !atomic_load(&s->keeper_polls))
        send(hold->keeper, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Ends a turn. Gives `result`, or OUSTED if the turn came to nothing and must be taken again. */
static int finish(struct transport *t, int result)
{
    struct hold *hold = hold_of(t);

    if (!turn_end(hold)) {
        come_back(hold);
        result = !hold->took_effect ? OUSTED : result < 0 ? 0 : result;
    } else if (result < 0) {
        memcpy(t->error, turn_error(hold), sizeof t->error);
    }
    t->recoveries = hold->record.link.node.retries;
    if (!hold->uplink && hold->record.news.mail_for_box)
        call_keeper(hold);
    return result;
}

/* Gives 0 or the failure. */
static int step(struct hold *hold, enum hub_action action, const uint8_t *message, size_t length,
                struct letter *given)
{
    struct hub_step own = {(uint8_t)action, (uint8_t)hold->number, {(uint8_t)length, {0}}};

    if (message)
        memcpy(own.letter.bytes, message, length);

    int status = turn_step(hold, &own, given);
    hold->took_effect = status == 0;
    return status;
}

static int step_and_pump(struct hold *hold, enum hub_action action, const uint8_t *message,
                         size_t length)
{
    if (!hold->record.failure && step(hold, action, message, length, NULL) == 0)
        hold_pump(hold, false);
    return hold->record.failure;
}

/* ---- Messages ---- */

static int seat_send(struct transport *t, const uint8_t *message, size_t length)
{
    struct hold *hold = hold_of(t);
    int result;

    do {
        begin(hold);
        result = hold->record.through_hub ? step_and_pump(hold, HUB_FROM_SEAT, message, length)
                                          : hold_send(hold, message, length);
    } while ((result = finish(t, result)) == OUSTED);
    return result;
}

static int receive_alone(struct hold *hold, struct letter *letter)
{
    struct record *record = &hold->record;

    if (record->set_aside_count == 0 || !hold->has_turn) {
        int length = hold_receive(hold, letter);
        if (length <= 0)
            return length;
        hold_deliver(hold);
    } else {
        *letter = hold->segment->set_aside[record->set_aside_taken];
        if (++record->set_aside_taken == record->set_aside_count)
            record->set_aside_taken = record->set_aside_count = 0;
    }
    record->started |= letter->bytes[0] == MSG_START;
    return letter->length;
}

/* Without its keeper, a rank that cannot drive the cable would wait for ever. */
static void check_keeper(struct seat *seat)
{
    int64_t now = clock_now();

    if (now - seat->keeper_checked < KEEPER_CHECK_PERIOD)
        return;
    seat->keeper_checked = now;
    if (door_keeper_has_gone(seat->hold.keeper))
        turn_fail(&seat->hold, PAPERS_EBOX, KEEPER_KILLED);
}

static bool has_news(const struct seat *seat)
{
    const struct record *record = &seat->hold.record;

    return (record->news.mail | record->news.released | record->to_greet) & seat->bit;
}

static int receive_from_hub(struct seat *seat, struct letter *letter)
{
    struct hold *hold = &seat->hold;

    if (hold->record.to_greet & seat->bit) {
        hold->record.to_greet &= (uint16_t)~seat->bit;
        *letter = (struct letter){sizeof(struct msg_byte), {MSG_RESET, REASON_RESTART}};
        return letter->length;
    }
    if (!has_news(seat) && hold->uplink)
        hold_pump(hold, true);
    else if (!has_news(seat))
        check_keeper(seat);
    if (!(hold->record.news.mail & seat->bit))
        return hold->record.failure;

    int status = step(hold, HUB_TO_SEAT, NULL, 0, letter);
    return status ? status : letter->length;
}

static int seat_receive(struct transport *t, uint8_t *message)
{
    struct hold *hold = hold_of(t);
    struct letter letter = {0};
    int length;

    do {
        if (!begin_within(hold, TURN_PATIENCE))
            return 0;
        length = hold->record.through_hub ? receive_from_hub((struct seat *)t, &letter)
                                          : receive_alone(hold, &letter);
    } while ((length = finish(t, length)) == OUSTED);
    if (length > 0)
        memcpy(message, letter.bytes, (size_t)length);
    return length;
}

/* ---- Waiting ---- */

static void await_bell(struct seat *seat, unsigned bell, int64_t limit)
{
    struct segment *s = seat->hold.segment;
    int64_t began = clock_now();
    int64_t spin = seat->hold.spin ? limit : clock_min(limit, CABLE_POLL_TIME);

    turn_idle(&seat->hold);
    while (atomic_load(&s->bell) == bell && clock_now() - began < spin)
        sched_yield();
    if (atomic_load(&s->bell) != bell || spin == limit)
        return;
    atomic_fetch_or(&s->sleepers, seat->bit);
    futex_wait(&s->bell, bell, limit - spin);
    atomic_fetch_and(&s->sleepers, ~seat->bit);
}

/* One waiting rank watches the wires for all, and the others wait for it to ring the bell. */
static void wait_in_hub(struct seat *seat, int64_t limit)
{
    struct hold *hold = &seat->hold;
    struct segment *s = hold->segment;
    unsigned bell = atomic_load(&s->bell);
    unsigned watch = ++seat->watches * HOLDERS * 2 + hold->number * 2 + 1;

    if (hold->record.failure || has_news(seat)) {
        finish(&seat->transport, 0);
    } else if (hold->uplink && atomic_compare_exchange_strong(&s->watcher, &(unsigned){0}, watch)) {
        hold_wait(hold, clock_min(limit, WATCH_SLICE));
        atomic_compare_exchange_strong(&s->watcher, &watch, 0);
        hold_pump(hold, true);
        finish(&seat->transport, 0);
    } else {
        atomic_fetch_or(&s->waiting, seat->bit);
        finish(&seat->transport, 0);
        await_bell(seat, bell, limit);
        atomic_fetch_and(&s->waiting, ~seat->bit);
    }
}

static int seat_wait(struct transport *t, uint64_t limit_ns)
{
    struct hold *hold = hold_of(t);
    int64_t limit = (int64_t)limit_ns;

    if (hold->spin)
        limit = clock_min(limit, PAPERS_PINS_POLL_NS);
    if (!begin_within(hold, limit))
        return 0;
    if (hold->record.through_hub) {
        wait_in_hub((struct seat *)t, limit);
        return 0;
    }
    int result = finish(t, hold->record.set_aside_count ? 0 : hold_wait(hold, limit));
    return result == OUSTED ? 0 : result;
}

static uint64_t seat_now(struct transport *t)
{
    struct papers_pins *pins = hold_of(t)->pins;
    return pins->ops->now_ns(pins);
}

static void seat_close(struct transport *t)
{
    struct hold *hold = hold_of(t);

    lines_close(hold);
    if (hold->segment)
        munmap(hold->segment, sizeof *hold->segment);
    door_leave(hold->keeper);
    free(t);
}

/* ---- The wire barrier ---- */

static int seat_barrier_reset(struct transport *t, int armed)
{
    struct hold *hold = hold_of(t);
    int result;

    do {
        begin(hold);
        result = hold->record.through_hub ? step_and_pump(hold, HUB_WITHDRAW, NULL, 0)
                                          : hold_arm(hold, armed);
    } while ((result = finish(t, result)) == OUSTED);
    return result;
}

static int seat_barrier_arrive(struct transport *t)
{
    struct hold *hold = hold_of(t);
    int result;

    do {
        begin(hold);
        result =
            hold->record.through_hub ? step_and_pump(hold, HUB_ARRIVE, NULL, 0) : hold_arrive(hold);
    } while ((result = finish(t, result)) == OUSTED);
    return result;
}

static int test_release(struct seat *seat)
{
    struct hold *hold = &seat->hold;

    if (hold->record.through_hub)
        return hold->record.news.released & seat->bit &&
               step(hold, HUB_TAKE_RELEASE, NULL, 0, NULL) == 0;
    return hold->record.failure ? hold->record.failure
                                : hold_checked(hold, hold->uplink->ops->barrier_test(hold->uplink));
}

/* It cannot give up on its turn: after DISARM, "not released" has to be the truth. */
static int seat_barrier_test(struct transport *t)
{
    int result;

    do
        begin(hold_of(t));
    while ((result = finish(t, test_release((struct seat *)t))) == OUSTED);
    return result;
}

/* ---- Opening ---- */

#define MESSAGE_OPS                                                                                \
    .send = seat_send, .receive = seat_receive, .wait = seat_wait, .close = seat_close

static int sit_down(struct seat *seat, const struct carrier *carrier, const char *arguments,
                    const struct grant *grant, int segment_fd)
{
    static const struct transport_ops carried = {MESSAGE_OPS};
    static const struct transport_ops driving = {
        MESSAGE_OPS, .now = seat_now, .barrier_reset = seat_barrier_reset,
        .barrier_arrive = seat_barrier_arrive, .barrier_test = seat_barrier_test};
    struct papers_pins *pins = NULL;

    seat->bit = 1U << grant->seat;
    seat->transport.ops = carrier->open ? &carried : &driving;

    int status = carrier->open ? 0 : carrier->attach_pins(arguments, &grant->ticket, &pins);
    if (status == 0)
        status = turn_map(&seat->hold, segment_fd, (unsigned)grant->seat);
    close(segment_fd);
    if (status && pins)
        pins->ops->close(pins);
    return status || !pins ? status : lines_attach(&seat->hold, pins);
}

int cable_open(const struct carrier *carrier, const char *arguments, const struct job_spec *spec,
               struct box_group **job)
{
    struct petition petition = {.format = CABLE_FORMAT, .segment_bytes = sizeof(struct segment)};
    struct grant grant;
    int segment_fd = -1;
    int status = wire_check_spec(spec);

    if (status)
        return status;

    struct seat *seat = calloc(1, sizeof *seat);
    if (!seat)
        return fault_no_memory();
    memcpy(petition.job, spec->name, sizeof petition.job);
    petition.spin = seat->hold.spin = spec->spin;
    seat->hold.keeper = door_ask(carrier, arguments, &petition, &grant, &segment_fd);
    if (seat->hold.keeper < 0) {
        status = seat->hold.keeper;
        free(seat);
        return status;
    }
    status = sit_down(seat, carrier, arguments, &grant, segment_fd);
    if (status == 0)
        return wire_open(&seat->transport, spec, job);
    seat_close(&seat->transport);
    return status;
}

int cable_read_status(const struct carrier *carrier, const char *arguments,
                      uint8_t record[ENGINE_STATUS_MAX])
{
    struct petition petition = {CABLE_FORMAT, sizeof(struct segment), .only_status = true};
    struct grant grant;
    int segment_fd;
    int socket = door_ask(carrier, arguments, &petition, &grant, &segment_fd);

    if (socket < 0)
        return socket;
    memcpy(record, grant.record, sizeof grant.record);
    door_leave(socket);
    return 0;
}

/*
 * Turns on a cable. A rank may be stopped or killed at any instruction, so it never writes what
 * others read: it prepares a record and a hub of its own, and one compare-and-swap makes them
 * current. The keeper can therefore take a turn away, and that swap then fails.
 */
#include "segment.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The bits of segment.turn. The holder is 1 + its number, and the record twice its desk + 0 or 1.
 */
enum { HOLDER = 0xff, CONTENDED = 0x100, RECORD_SHIFT = 16, RECORD = 0xff << RECORD_SHIFT };

/* A turn lasts microseconds, which is less than it costs to sleep. */
enum { SPINS = 200 };

#define KEEPER_CHECK_PERIOD (20 * MILLISECOND)

void futex_wait(atomic_uint *word, unsigned seen, int64_t limit)
{
    /* SYS_futex takes longs even where time_t is wider. */
    long timeout[2] = {(long)(limit / SECOND), (long)(limit % SECOND)};

    syscall(SYS_futex, word, FUTEX_WAIT, seen, timeout, NULL, 0);
}

static void futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

int turn_map(struct hold *hold, int segment_fd, unsigned number)
{
    void *memory =
        mmap(NULL, sizeof *hold->segment, PROT_READ | PROT_WRITE, MAP_SHARED, segment_fd, 0);

    if (memory == MAP_FAILED)
        return fault_errno("mapping the cable's shared memory");
    hold->segment = memory;
    hold->number = number;
    hold->desk = &hold->segment->desk[number];
    return 0;
}

static struct record *record_of(const struct hold *hold, unsigned turn)
{
    unsigned number = turn >> RECORD_SHIFT;

    return &hold->segment->desk[number / 2].record[number % 2];
}

/* Most of a record is the link's outbox and inbox, which mean nothing while they are empty. */
enum {
    BOXES = offsetof(struct record, link.node.outbox),
    REST = BOXES + (1 + LINK_SLOTS) * LINK_SLOT_BYTES,
};

_Static_assert(offsetof(struct record, link.node.inbox) == BOXES + LINK_SLOT_BYTES,
               "nothing lies between the two");

static void copy_record(struct record *to, const struct record *from)
{
    memcpy(to, from, BOXES);
    memcpy((char *)to + REST, (const char *)from + REST, sizeof *to - REST);
    if (to->link.node.loaded || to->link.node.received != to->delivered)
        memcpy((char *)to + BOXES, (const char *)from + BOXES, REST - BOXES);
}

/* The boxes never change without a count changing too. */
static bool records_differ(const char *one, const char *other)
{
    return memcmp(one, other, BOXES) != 0 ||
           memcmp(one + REST, other + REST, sizeof(struct record) - REST) != 0;
}

static bool is_mine(const struct hold *hold, unsigned turn)
{
    return (turn & HOLDER) == hold->number + 1;
}

static int lose(struct hold *hold)
{
    hold->has_turn = false;
    hold->record.serial = 0;
    return hold->record.failure = OUSTED;
}

/* Makes the turn ours, if it is still as in `turn`. */
static bool claim(struct hold *hold, unsigned turn)
{
    struct segment *s = hold->segment;
    const struct record *current = record_of(hold, turn);

    if (!atomic_compare_exchange_strong(&s->turn, &turn, (turn & ~HOLDER) | (hold->number + 1)))
        return false;
    turn_progress(hold);
    hold->has_turn = true;
    if (hold->record.serial != current->serial)
        copy_record(&hold->record, current);
    hold->committed_taken = hold->record.link.node.taken;

    /* The copy is whole only if the turn was still ours after it. */
    atomic_thread_fence(memory_order_acquire);
    if (!is_mine(hold, atomic_load_explicit(&s->turn, memory_order_relaxed)))
        lose(hold);
    return true;
}

void turn_first(struct hold *hold)
{
    claim(hold, 0);
    hold->record.spare = 1;
}

static bool try_to_take(struct hold *hold)
{
    unsigned turn = atomic_load_explicit(&hold->segment->turn, memory_order_relaxed);

    return !(turn & HOLDER) && claim(hold, turn);
}

static void sleep_on_turn(struct segment *s, int64_t limit)
{
    unsigned turn = atomic_load(&s->turn);

    if (turn & HOLDER && atomic_compare_exchange_strong(&s->turn, &turn, turn | CONTENDED))
        futex_wait(&s->turn, turn | CONTENDED, limit);
}

bool turn_take(struct hold *hold, int64_t limit)
{
    for (int i = 0; i < SPINS; i++, cpu_relax())
        if (try_to_take(hold))
            return true;
    turn_idle(hold);
    for (int64_t until = clock_now() + limit; limit > 0; limit = until - clock_now()) {
        if (hold->spin)
            sched_yield();
        else
            sleep_on_turn(hold->segment, limit);
        if (try_to_take(hold))
            return true;
    }
    return false;
}

int turn_holder(const struct segment *s)
{
    return (int)(atomic_load(&s->turn) & HOLDER) - 1;
}

bool turn_seize(struct hold *hold, int holder)
{
    unsigned turn = atomic_load(&hold->segment->turn);

    return (int)(turn & HOLDER) - 1 == holder && claim(hold, turn);
}

void turn_take_at_last(struct hold *hold)
{
    while (!turn_take(hold, KEEPER_CHECK_PERIOD)) {
        if (door_keeper_has_gone(hold->keeper) && turn_seize(hold, turn_holder(hold->segment))) {
            hold->record.hub_lost = true;
            turn_fail(hold, PAPERS_EBOX, KEEPER_KILLED);
            return;
        }
    }
}

/* Gives the turn's word as it was, or 0 if the turn is lost. `kept` is what stays of that word. */
static unsigned publish(struct hold *hold, unsigned kept)
{
    struct segment *s = hold->segment;
    struct record *record = &hold->record;
    unsigned turn = atomic_load_explicit(&s->turn, memory_order_relaxed);
    unsigned number = turn >> RECORD_SHIFT;

    if (!hold->has_turn || !is_mine(hold, turn))
        return 0;
    if (records_differ((const char *)record, (const char *)record_of(hold, turn))) {
        number = 2 * hold->number + (number == 2 * hold->number);
        record->serial++;
        copy_record(&hold->desk->record[number % 2], record);
    }
    hold->committed_taken = record->link.node.taken;

    /* This releases the record, and the hub that it names, to whoever has the next turn. */
    while (!atomic_compare_exchange_weak(&s->turn, &turn, (turn & kept) | number << RECORD_SHIFT))
        if (!is_mine(hold, turn))
            return 0;
    return turn;
}

int turn_commit(struct hold *hold)
{
    return publish(hold, HOLDER | CONTENDED) ? 0 : lose(hold);
}

bool turn_end(struct hold *hold)
{
    struct segment *s = hold->segment;
    unsigned turn = publish(hold, 0);

    if (!turn)
        lose(hold);
    hold->has_turn = false;
    if (turn & CONTENDED)
        futex_wake(&s->turn);
    if (hold->rings) {
        hold->rings = false;
        atomic_fetch_add(&s->bell, 1);
        if (atomic_load(&s->sleepers))
            futex_wake(&s->bell);
    }
    return turn != 0;
}

int turn_step(struct hold *hold, const struct hub_step *step, struct letter *given)
{
    struct record *record = &hold->record;
    struct hub_news before = record->news;
    struct letter given_already;
    uint8_t draft = record->spare;

    if (!hold->has_turn || record->hub_lost)
        return record->failure;
    hub_take_step(&hold->segment->hub[draft], &record->last_step, &given_already);
    record->news = hub_take_step(&hold->segment->hub[draft], step, given);
    record->last_step = *step;
    record->spare = record->hub;
    record->hub = draft;
    hold->rings |= (record->news.mail & ~before.mail) || (record->news.released & ~before.released);
    return turn_commit(hold);
}

int turn_fail(struct hold *hold, int code, const char *error)
{
    struct record *record = &hold->record;

    if (!record->failure) {
        snprintf(hold->desk->error, sizeof hold->desk->error, "%s", error);
        record->failure = code;
        record->failed_by = (uint8_t)hold->number;
        hold->rings = true;
        turn_commit(hold);
    }
    return record->failure;
}

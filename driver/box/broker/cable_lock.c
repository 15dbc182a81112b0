/*
 * A cable's lock. A rank may be stopped or killed at any instruction, so it never writes what
 * others read: it prepares a state and a switch of its own, and one compare-and-swap makes them
 * current. The broker can therefore revoke the lock, and that swap then fails.
 *
 * The lock covers the cable and the switch, and is never held during a wait. What a rank is about
 * to send is made current first, so that the broker can recover the link and send it exactly once.
 * The broker revokes within 0.2 s from a rank that is dead or stopped, and after 0.5 s from one
 * that makes no progress for another reason. A rank that resumes may still make one write. That is
 * noise to the link, but could pass for an arrival if ARRIVE had moved meanwhile, so the host
 * enters no wire barrier until that rank is back.
 */
#include "cable_state.h"

#include "driver/os/process.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The lock's bits. The holder is 1 + its number, and the state twice its workspace + 0 or 1. */
enum { HOLDER = 0xff, CONTENDED = 0x100, RESERVED = 0x200, STATE_SHIFT = 16 };

/* The lock is held for microseconds, which is less than it costs to sleep. */
enum { SPINS = 200 };

#define BROKER_CHECK_PERIOD (20 * MILLISECOND)
#define BROKER_PATIENCE (PROTOCOL_SILENCE_MS * MILLISECOND) /* the box gives up on it then too */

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

int cable_map(struct cable *cable, int segment_fd, unsigned number)
{
    void *memory =
        mmap(NULL, sizeof *cable->segment, PROT_READ | PROT_WRITE, MAP_SHARED, segment_fd, 0);

    if (memory == MAP_FAILED)
        return fault_errno("mapping the cable's shared memory");
    cable->segment = memory;
    cable->number = number;
    cable->workspace = &cable->segment->workspace[number];
    return 0;
}

static struct cable_state *state_of(const struct cable *cable, unsigned lock)
{
    unsigned number = lock >> STATE_SHIFT;

    return &cable->segment->workspace[number / 2].state[number % 2];
}

/* Most of the state is the link's outbox and inbox, which mean nothing while they are empty. */
enum {
    BOXES = offsetof(struct cable_state, link.node.outbox),
    REST = BOXES + (1 + LINK_SLOTS) * LINK_SLOT_BYTES,
};

_Static_assert(offsetof(struct cable_state, link.node.inbox) == BOXES + LINK_SLOT_BYTES,
               "nothing lies between the two");

static void copy_state(struct cable_state *to, const struct cable_state *from)
{
    memcpy(to, from, BOXES);
    memcpy((char *)to + REST, (const char *)from + REST, sizeof *to - REST);
    if (to->link.node.loaded || to->link.node.received != to->delivered)
        memcpy((char *)to + BOXES, (const char *)from + BOXES, REST - BOXES);
}

/* The boxes never change without a count changing too. */
static bool states_differ(const char *one, const char *other)
{
    return memcmp(one, other, BOXES) != 0 ||
           memcmp(one + REST, other + REST, sizeof(struct cable_state) - REST) != 0;
}

static bool is_mine(const struct cable *cable, unsigned lock)
{
    return (lock & HOLDER) == cable->number + 1;
}

static int lose(struct cable *cable)
{
    cable->has_lock = false;
    cable->state.serial = 0;
    return cable->state.failure = REVOKED;
}

/* Makes the lock ours, if it is still as in `lock`. */
static bool claim(struct cable *cable, unsigned lock)
{
    struct cable_segment *s = cable->segment;
    const struct cable_state *current = state_of(cable, lock);
    unsigned mine = (lock & ~(HOLDER | RESERVED)) | (cable->number + 1);

    if (!atomic_compare_exchange_strong(&s->lock, &lock, mine))
        return false;
    lock_progress(cable);
    cable->has_lock = true;
    if (cable->state.serial != current->serial)
        copy_state(&cable->state, current);
    cable->committed_taken = cable->state.link.node.taken;

    /* The copy is whole only if the lock was still ours after it. */
    atomic_thread_fence(memory_order_acquire);
    if (!is_mine(cable, atomic_load_explicit(&s->lock, memory_order_relaxed)))
        lose(cable);
    return true;
}

void lock_first(struct cable *cable)
{
    claim(cable, 0);
    cable->state.spare = 1;
}

void lock_reserve(struct cable *cable)
{
    atomic_fetch_or(&cable->segment->lock, RESERVED);
}

static bool is_available(const struct cable *cable, unsigned lock)
{
    return !(lock & (cable->number == BROKER ? HOLDER : HOLDER | RESERVED));
}

static bool try_to_take(struct cable *cable)
{
    unsigned lock = atomic_load_explicit(&cable->segment->lock, memory_order_relaxed);

    return is_available(cable, lock) && claim(cable, lock);
}

static void sleep_on_lock(const struct cable *cable, int64_t limit)
{
    struct cable_segment *s = cable->segment;
    unsigned lock = atomic_load(&s->lock);

    if (!is_available(cable, lock) &&
        atomic_compare_exchange_strong(&s->lock, &lock, lock | CONTENDED))
        futex_wait(&s->lock, lock | CONTENDED, limit);
}

bool lock_take(struct cable *cable, int64_t limit)
{
    for (int i = 0; i < SPINS; i++, cpu_relax())
        if (try_to_take(cable))
            return true;
    cable_idle(cable);
    for (int64_t until = clock_now() + limit; limit > 0; limit = until - clock_now()) {
        if (cable->spin)
            sched_yield();
        else
            sleep_on_lock(cable, limit);
        if (try_to_take(cable))
            return true;
    }
    return false;
}

int lock_holder(const struct cable_segment *s)
{
    return (int)(atomic_load(&s->lock) & HOLDER) - 1;
}

bool lock_seize(struct cable *cable, int holder)
{
    unsigned lock = atomic_load(&cable->segment->lock);

    return (int)(lock & HOLDER) - 1 == holder && claim(cable, lock);
}

/* Why nobody will free the lock, or NULL. */
static const char *broker_trouble(const struct cable *cable, int64_t waited)
{
    if (broker_has_gone(cable->broker))
        return BROKER_KILLED;
    if (waited > BROKER_PATIENCE && process_state(cable->segment->broker) == PROCESS_STOPPED)
        return "the cable's broker was stopped";
    return NULL;
}

void lock_take_at_last(struct cable *cable)
{
    for (int64_t waited = 0; !lock_take(cable, BROKER_CHECK_PERIOD);
         waited += BROKER_CHECK_PERIOD) {
        const char *trouble = broker_trouble(cable, waited);
        if (trouble && lock_seize(cable, lock_holder(cable->segment))) {
            cable->state.switch_lost = true;
            cable_fail(cable, PAPERS_EBOX, trouble);
            return;
        }
    }
}

/* Gives the lock's word as it was, or 0 if the lock is lost. `kept` is what stays of that word. */
static unsigned publish(struct cable *cable, unsigned kept)
{
    struct cable_segment *s = cable->segment;
    struct cable_state *state = &cable->state;
    unsigned lock = atomic_load_explicit(&s->lock, memory_order_relaxed);
    unsigned number = lock >> STATE_SHIFT;

    if (!cable->has_lock || !is_mine(cable, lock))
        return 0;
    if (states_differ((const char *)state, (const char *)state_of(cable, lock))) {
        number = 2 * cable->number + (number == 2 * cable->number);
        state->serial++;
        copy_state(&cable->workspace->state[number % 2], state);
    }
    cable->committed_taken = state->link.node.taken;

    /* This releases the state, and the switch that it names, to the next holder. */
    while (!atomic_compare_exchange_weak(&s->lock, &lock, (lock & kept) | number << STATE_SHIFT))
        if (!is_mine(cable, lock))
            return 0;
    return lock;
}

int lock_commit(struct cable *cable)
{
    return publish(cable, HOLDER | CONTENDED | RESERVED) ? 0 : lose(cable);
}

bool lock_release(struct cable *cable)
{
    struct cable_segment *s = cable->segment;
    unsigned lock = publish(cable, RESERVED);

    if (!lock)
        lose(cable);
    cable->has_lock = false;
    if (lock & CONTENDED)
        futex_wake(&s->lock);
    if (cable->wakes) {
        cable->wakes = false;
        atomic_fetch_add(&s->wakeups, 1);
        if (atomic_load(&s->sleepers))
            futex_wake(&s->wakeups);
    }
    return lock != 0;
}

int cable_step(struct cable *cable, const struct switch_step *step, struct switch_message *given)
{
    struct cable_state *state = &cable->state;
    struct switch_flags before = state->flags;
    struct switch_message given_already;
    uint8_t draft = state->spare;

    if (!cable->has_lock || state->switch_lost)
        return state->failure;
    switch_take_step(&cable->segment->sw[draft], &state->last_step, &given_already);
    state->flags = switch_take_step(&cable->segment->sw[draft], step, given);
    state->last_step = *step;
    state->spare = state->sw;
    state->sw = draft;
    cable->wakes |=
        (state->flags.inbound & ~before.inbound) || (state->flags.released & ~before.released);
    return lock_commit(cable);
}

int cable_fail(struct cable *cable, int code, const char *error)
{
    struct cable_state *state = &cable->state;

    if (!state->failure) {
        snprintf(cable->workspace->error, sizeof cable->workspace->error, "%s", error);
        state->failure = code;
        state->failed_by = (uint8_t)cable->number;
        cable->wakes = true;
        lock_commit(cable);
    }
    return state->failure;
}

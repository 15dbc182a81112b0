/*
 * A cable's lock, which covers the link and the switch, and is never held in a long wait.
 *
 * A rank may be stopped or killed at any instruction. One that is alone keeps the lock then: the
 * broker's heartbeats need no state, and if they collide with its transfer, that is only noise.
 *
 * With a switch, a rank never writes what others read. It prepares a state and a switch of its own,
 * and one compare-and-swap makes them current. So the broker can revoke the lock, and that swap
 * then fails. It does so within 0.2 s from a rank that is dead or stopped, and after 0.5 s from one
 * that makes no progress for another reason. A message is made current before it is sent or
 * acknowledged, so whatever a revoked rank still does on the cable costs at most a retry.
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

/* The lock's bits. The holder is 1 + its number, and the state 0 or 2 + its place. */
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
    cable->state = &cable->segment->alone;
    return 0;
}

static struct cable_state *state_of(const struct cable *cable, unsigned lock)
{
    unsigned number = lock >> STATE_SHIFT;

    return number ? &cable->segment->workspace[number / 2 - 1].state[number % 2]
                  : &cable->segment->alone;
}

const struct cable_state *lock_peek(const struct cable *cable)
{
    return state_of(cable, atomic_load(&cable->segment->lock));
}

static bool is_mine(const struct cable *cable, unsigned lock)
{
    return (lock & HOLDER) == cable->number + 1;
}

static int lose(struct cable *cable)
{
    cable->has_lock = false;
    cable->state = &cable->draft;
    cable->draft.serial = 0;
    return cable->draft.failure = REVOKED;
}

void cable_resume(struct cable *cable)
{
    if (cable->drives && atomic_exchange(&cable->segment->user, cable->number) != cable->number &&
        cable->port->resume)
        cable->port->resume(cable->port);
}

/* Makes the lock ours, if it is still as in `lock`. */
static bool claim(struct cable *cable, unsigned lock)
{
    struct cable_segment *s = cable->segment;
    unsigned mine = (lock & ~(HOLDER | RESERVED)) | (cable->number + 1);

    if (!atomic_compare_exchange_strong(&s->lock, &lock, mine))
        return false;
    lock_progress(cable);
    cable_resume(cable);
    cable->has_lock = true;
    if (lock >> STATE_SHIFT == 0)
        return true;
    cable->state = &cable->draft;
    if (cable->draft.serial != state_of(cable, lock)->serial)
        cable->draft = *state_of(cable, lock);

    /* The copy is whole only if the lock was still ours after it. */
    atomic_thread_fence(memory_order_acquire);
    if (!is_mine(cable, atomic_load_explicit(&s->lock, memory_order_relaxed)))
        lose(cable);
    return true;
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
            cable->state->switch_lost = true;
            cable_fail(cable, PAPERS_EBOX, trouble);
            return;
        }
    }
}

/* Gives the lock's word as it was, or 0 if the lock is lost. `kept` is what stays of that word. */
static unsigned publish(struct cable *cable, unsigned kept)
{
    struct cable_segment *s = cable->segment;
    struct cable_state *state = cable->state;
    unsigned lock = atomic_load_explicit(&s->lock, memory_order_relaxed);
    unsigned number = 0, own = 2 * cable->number + 2;

    if (!is_mine(cable, lock))
        return 0;
    if (state->switched) {
        number = own + (lock >> STATE_SHIFT == own);
        state->serial++;
        s->workspace[cable->number].state[number % 2] = *state;
    }
    atomic_store_explicit(&s->seen, state->link.seen, memory_order_relaxed);
    atomic_store(&s->inbound, state->failure ? ~0U : state->flags.inbound | state->to_reset);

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

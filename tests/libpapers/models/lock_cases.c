/* The fair lock, the readers-writers lock and the group lock. */
#include "models_node.h"

enum { OCCUPANTS, ENTRIES, DONE, HEIGHT, PARTY, PUSHING, STACK };
enum { WRITER = 1000 };

static papers_lock_t *make_lock(void)
{
    papers_lock_t *lock;
    OK(papers_lock_alloc(job, &lock));
    return lock;
}

static int acquire(papers_lock_t *lock, bool writes)
{
    return writes ? papers_lock_acquire(lock) : papers_lock_acquire_read(lock);
}

static int contenders(void *lock)
{
    return papers_lock_contenders(lock);
}

static void visit(papers_lock_t *lock, bool writes)
{
    OK(acquire(lock, writes));
    int64_t others = counter(OCCUPANTS, writes ? WRITER : 1);
    REQUIRE(writes ? others == 0 : others < WRITER);
    random_delay();
    counter(OCCUPANTS, writes ? -WRITER : -1);
    OK(papers_lock_release(lock));
}

static void exclusion(unsigned percent_writes)
{
    papers_lock_t *lock = make_lock();
    for (int round = 0; round < rounds; round++) {
        visit(lock, random_below(100) < percent_writes);
        random_delay();
    }
    OK(papers_lock_free(lock));
}

static void lock_exclusion(void)
{
    exclusion(100);
}

static void rwlock_exclusion(void)
{
    exclusion(30);
}

/*
 * The nodes line up in a known order behind one that holds the lock, in the roles that `roles`
 * spells. Each run of readers must be inside together, and everything else one at a time, in order.
 */
static void line_up(papers_lock_t *lock, const char *roles, int turn)
{
    int place = (rank + turn) % size, first = place, end = place + 1;
    while (roles[place] == 'r' && first > 0 && roles[first - 1] == 'r')
        first--;
    while (roles[place] == 'r' && end < size && roles[end] == 'r')
        end++;

    await_value(contenders, lock, place);
    random_delay();
    OK(acquire(lock, roles[place] == 'w'));
    if (place == 0)
        await_value(contenders, lock, size);
    int64_t entered = counter(ENTRIES, 1) - turn * size;
    REQUIRE(entered >= first && entered < end);
    await_counter(ENTRIES, turn * size + end);
    random_delay();
    OK(papers_lock_release(lock));
    OK(papers_barrier(job));
}

static void order(const char *const *patterns, int count)
{
    EQUAL(size, 4);
    papers_lock_t *lock = make_lock();
    for (int turn = 0; turn < count + rounds / 20; turn++)
        line_up(lock, patterns[turn % count], turn);
    OK(papers_lock_free(lock));
}

static void lock_order(void)
{
    order((const char *[]){"wwww"}, 1);
}

static void rwlock_order(void)
{
    order((const char *[]){"rwrr", "wrrw", "wrwr"}, 3);
}

/* The others never pause until rank 0 has had its turns, so if it starved, they would not end. */
static void starvation(bool victim_writes, bool others_write)
{
    papers_lock_t *lock = make_lock();
    for (int round = 0; rank == 0 && round < 1 + rounds / 4; round++) {
        random_delay();
        visit(lock, victim_writes);
    }
    counter(DONE, rank == 0);
    while (!counter(DONE, 0))
        visit(lock, others_write);
    OK(papers_lock_free(lock));
}

static void lock_starvation(void)
{
    starvation(true, true);
}

static void writer_starvation(void)
{
    starvation(true, false);
}

static void reader_starvation(void)
{
    starvation(false, true);
}

/* The lock's counts have 16 bits. */
static void counts_wrap(void)
{
    papers_lock_t *lock = make_lock();
    for (int round = 0; rank == 0 && round < 65536 - 50; round++) {
        OK(papers_lock_acquire(lock));
        OK(papers_lock_release(lock));
    }
    OK(papers_barrier(job));
    for (int turn = 0; turn < 60; turn++)
        line_up(lock, turn % 2 ? "wrwr" : "wwww", turn);
    OK(papers_lock_free(lock));
}

/* Nobody leaves until all have seen the death, so that it alone is what they see. */
static void survive(int result)
{
    EQUAL(result, PAPERS_EDEAD);
    REQUIRE(blames(1));
    counter(DONE, 1);
    await_counter(DONE, size - 1);
}

static void dead_holder(bool holder_writes)
{
    papers_lock_t *lock = make_lock();
    if (rank == 1)
        OK(acquire(lock, holder_writes));
    OK(papers_barrier(job));
    if (rank == 1) {
        await_value(contenders, lock, size);
        die();
    }
    survive(acquire(lock, !holder_writes || rank == 0));
    FAILS(papers_lock_acquire(lock), PAPERS_ESTATE, "broken");
    REQUIRE(papers_lock_free(lock) < 0);
}

static void dead_writer(void)
{
    dead_holder(true);
}

static void dead_reader(void)
{
    dead_holder(false);
}

/* Rank 0 holds the lock, rank 1 times out, and rank 2 would wait behind it for ever. */
static void place_given_up(void)
{
    papers_lock_t *lock = make_lock();
    FAILS(papers_lock_release(lock), PAPERS_ESTATE, "does not hold");
    if (rank == 0) {
        OK(papers_lock_acquire(lock));
        FAILS(papers_lock_acquire_read(lock), PAPERS_ESTATE, "already holds");
    }
    OK(papers_barrier(job));
    if (rank == 1) {
        OK(papers_set_timeout(job, papers_is_emulated(job) ? 1 : 0.02));
        EQUAL(papers_lock_acquire(lock), PAPERS_ETIMEDOUT);
        OK(papers_set_timeout(job, PAPERS_FOREVER));
    }
    OK(papers_barrier(job));
    if (rank == 0)
        OK(papers_lock_release(lock));
    if (rank == 2)
        FAILS(papers_lock_acquire(lock), PAPERS_ESTATE, "given up by rank 1");
    OK(papers_lock_free(lock));

    lock = make_lock();
    if (rank == 0)
        OK(papers_lock_acquire(lock));
    OK(papers_barrier(job));
    if (rank != 0)
        FAILS(papers_lock_acquire(lock), PAPERS_ESTATE, "given up by rank 0");
    OK(papers_lock_free(lock));
}

static papers_group_lock_t *make_group_lock(void)
{
    papers_group_lock_t *lock;
    OK(papers_group_lock_alloc(job, &lock));
    return lock;
}

static int join(papers_group_lock_t *lock)
{
    int party = papers_group_lock_join(lock);
    EQUAL(party < 0 ? party : 0, 0);
    return party;
}

static int waiting(void *lock)
{
    return papers_group_lock_waiting(lock);
}

/*
 * A parallel stack. Each node pushes on one visit and pops on the next. A pop that overlapped a
 * push would find an empty place, or leave a full one for a later push to find.
 */
static void stack(void)
{
    papers_group_lock_t *lock = make_group_lock();
    int64_t balance = 0;
    for (int round = 0; round < 2 * rounds; round++) {
        join(lock);
        if (round % 2 == 0) {
            counter(PUSHING, 1);
            int place = STACK + (int)counter(HEIGHT, 1), item = 1 + round * size + rank;
            random_delay();
            EQUAL(counter(place, item), 0);
            counter(PUSHING, -1);
            balance += item;
        }
        /* A pusher has no need to wait for the barrier: leaving counts as arriving. */
        if (round % 2 || random_below(2))
            OK(papers_group_lock_barrier(lock));
        if (round % 2) {
            EQUAL(counter(PUSHING, 0), 0);
            int place = STACK + (int)counter(HEIGHT, -1) - 1;
            random_delay();
            int64_t item = counter(place, 0);
            REQUIRE(item > 0 && counter(place, -item) == item);
            balance -= item;
        }
        OK(papers_group_lock_leave(lock));
        random_delay();
    }
    OK(papers_reduce_one(job, &balance, PAPERS_SUM));
    EQUAL(balance, 0);
    OK(papers_group_lock_free(lock));
}

/* The others never pause until rank 0 is done. All who are inside must be of one party. */
static void parties_exclude(void)
{
    papers_group_lock_t *lock = make_group_lock();
    for (int round = 0, last = 0; rank == 0 ? round < rounds : !counter(DONE, 0); round++) {
        int party = join(lock);
        REQUIRE(party > last);
        last = party;
        /* The counter is the sum of the occupants' parties, above their number. */
        int64_t mark = (int64_t)party * WRITER + 1, others = counter(PARTY, mark);
        EQUAL(others, others % WRITER * mark);
        for (unsigned barriers = random_below(3); barriers > 0; barriers--) {
            random_delay();
            OK(papers_group_lock_barrier(lock));
        }
        counter(PARTY, -mark);
        OK(papers_group_lock_leave(lock));
    }
    counter(DONE, rank == 0);
    OK(papers_group_lock_free(lock));
}

/* Those who come while rank 0 is inside enter together, and it goes behind them. */
static void parties_in_order(void)
{
    papers_group_lock_t *lock = make_group_lock();
    FAILS(papers_group_lock_barrier(lock), PAPERS_ESTATE, "not joined");
    FAILS(papers_group_lock_leave(lock), PAPERS_ESTATE, "not joined");
    if (rank == 0)
        EQUAL(join(lock), 1);
    OK(papers_barrier(job));
    if (rank == 0) {
        FAILS(papers_group_lock_join(lock), PAPERS_ESTATE, "already");
        await_value(waiting, lock, size - 1);
        OK(papers_group_lock_leave(lock));
        EQUAL(join(lock), 3);
    } else {
        EQUAL(join(lock), 2);
        for (int phase = 1; phase <= rounds; phase++) {
            random_delay();
            counter(ENTRIES, 1);
            OK(papers_group_lock_barrier(lock));
            REQUIRE(counter(ENTRIES, 0) >= phase * (size - 1));
        }
    }
    REQUIRE(counter(ENTRIES, 0) == rounds * (size - 1));
    OK(papers_group_lock_leave(lock));
    OK(papers_group_lock_free(lock));
}

/* Ranks 1 and 2 make a party. One dies, while the other is at the barrier and rank 0 outside. */
static void dead_in_party(void)
{
    EQUAL(size, 3);
    papers_group_lock_t *lock = make_group_lock();
    if (rank == 0)
        join(lock);
    OK(papers_barrier(job));
    if (rank == 0) {
        await_value(waiting, lock, 2);
        OK(papers_group_lock_leave(lock));
    } else {
        join(lock);
    }
    if (rank == 1)
        die();
    survive(rank == 0 ? papers_group_lock_join(lock) : papers_group_lock_barrier(lock));
    REQUIRE(papers_group_lock_free(lock) < 0);
}

const struct test_case lock_cases[] = {{"lock-exclusion", lock_exclusion},
                                       {"lock-order", lock_order},
                                       {"lock-starvation", lock_starvation},
                                       {"lock-wrap", counts_wrap},
                                       {"lock-dead", dead_writer},
                                       {"lock-given-up", place_given_up},
                                       {"rwlock-exclusion", rwlock_exclusion},
                                       {"rwlock-order", rwlock_order},
                                       {"rwlock-writer", writer_starvation},
                                       {"rwlock-reader", reader_starvation},
                                       {"rwlock-dead", dead_reader},
                                       {"group-lock-stack", stack},
                                       {"group-lock-exclusion", parties_exclude},
                                       {"group-lock-order", parties_in_order},
                                       {"group-lock-dead", dead_in_party},
                                       {0}};

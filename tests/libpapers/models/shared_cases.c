#include "models_node.h"

#include <pthread.h>
#include <unistd.h>

static papers_shared_t *make_shared(papers_t *group, size_t bytes)
{
    papers_shared_t *shared;
    OK(papers_shared_alloc(group, bytes, &shared));
    return shared;
}

static int64_t read_word(papers_shared_t *shared, int index)
{
    int64_t word;
    OK(papers_shared_read(shared, (size_t)index * sizeof word, &word, sizeof word));
    return word;
}

static void write_word(papers_shared_t *shared, int index, int64_t word)
{
    OK(papers_shared_write(shared, (size_t)index * sizeof word, &word, sizeof word));
}

/* One writer at a time, against a plain array, at every length and alignment. */
static void matches_plain_memory(void)
{
    unsigned char plain[43] = {0}, copy[sizeof plain], data[sizeof plain];
    papers_shared_t *shared = make_shared(job, sizeof plain);
    for (int round = 0; round < rounds; round++) {
        size_t length = (size_t)round * 5 % 27,
               offset = (size_t)round % (sizeof plain - length + 1);
        for (size_t i = 0; i < length; i++)
            data[i] = plain[offset + i] = (unsigned char)(round * 31 + (int)i);
        if (round % size == rank)
            OK(papers_shared_write(shared, offset, data, length));
        OK(papers_barrier(job));
        OK(papers_shared_read(shared, 0, copy, sizeof plain));
        OK(memcmp(copy, plain, sizeof plain));
        size_t from = random_below(sizeof plain - 12), part = random_below(13);
        OK(papers_shared_read(shared, from, copy, part));
        OK(memcmp(copy, plain + from, part));
        OK(papers_barrier(job));
    }
    OK(papers_shared_free(shared));
}

enum { RECORD = 21, RECORD_OFFSET = 3 };

static void *write_and_read_records(void *shared)
{
    for (int round = 0; round < rounds; round++) {
        unsigned char record[RECORD];
        memset(record, (int)random_below(256), RECORD);
        OK(papers_shared_write(shared, RECORD_OFFSET, record, RECORD));
        for (int look = 0; look < 3; look++) {
            random_delay();
            OK(papers_shared_read(shared, RECORD_OFFSET, record, RECORD));
            OK(memcmp(record, record + 1, RECORD - 1));
        }
    }
    return NULL;
}

static void require_same_copies(papers_shared_t *shared)
{
    unsigned char mine[RECORD], first[RECORD];
    OK(papers_barrier(job));
    OK(papers_shared_read(shared, RECORD_OFFSET, mine, RECORD));
    memcpy(first, mine, RECORD);
    OK(papers_bcast(job, first, RECORD, PAPERS_BYTE, 0));
    OK(memcmp(mine, first, RECORD));
}

static void atomic_writes(void)
{
    papers_shared_t *shared = make_shared(job, RECORD_OFFSET + RECORD);
    write_and_read_records(shared);
    require_same_copies(shared);
    OK(papers_shared_free(shared));
}

static void threads(void)
{
    papers_shared_t *shared = make_shared(job, RECORD_OFFSET + RECORD);
    pthread_t other;
    OK(pthread_create(&other, NULL, write_and_read_records, shared));
    write_and_read_records(shared);
    OK(pthread_join(other, NULL));
    require_same_copies(shared);
    OK(papers_shared_free(shared));
}

enum { PAGE = 4096, LAST_FILL = 255 };

static void *watch_page(void *shared)
{
    unsigned char page[PAGE];
    do {
        OK(papers_shared_read(shared, 0, page, PAGE));
        OK(memcmp(page, page + 1, PAGE - 1));
    } while (page[0] != LAST_FILL);
    return NULL;
}

/* Long reads are under way on some threads while another applies a write. */
static void reads_during_writes(void)
{
    papers_shared_t *shared = make_shared(job, PAGE);
    pthread_t watchers[2];
    for (int i = 0; i < 2; i++)
        OK(pthread_create(&watchers[i], NULL, watch_page, shared));
    for (int fill = 1; fill <= LAST_FILL; fill++) {
        unsigned char page[PAGE];
        memset(page, fill, PAGE);
        OK(papers_shared_write(shared, 0, page, PAGE));
        usleep(100);
    }
    for (int i = 0; i < 2; i++)
        OK(pthread_join(watchers[i], NULL));
    OK(papers_shared_free(shared));
}

/* Dekker's test: if all write and then read, in one order, the last writer sees all the writes. */
static void one_order(void)
{
    papers_shared_t *shared = make_shared(job, ((size_t)size + 1) * sizeof(int64_t));
    for (int round = 1; round <= rounds; round++) {
        random_delay();
        write_word(shared, size, rank);
        write_word(shared, rank, round);
        int saw_all = 1, someone_did;
        for (int other = 0; other < size; other++)
            saw_all &= read_word(shared, other) == round;
        EQUAL(read_word(shared, rank), round);
        OK(papers_any(job, saw_all, &someone_did));
        REQUIRE(someone_did);
        int64_t winner = read_word(shared, size), highest = winner;
        OK(papers_reduce_one(job, &highest, PAPERS_MAX));
        EQUAL(winner, highest);
    }
    OK(papers_shared_free(shared));
}

/* The signals' sequence numbers count what was sent in between. */
static void signal_costs(void)
{
    static const size_t lengths[] = {1, 8, 9, 24}, signals[] = {1, 1, 2, 3};
    papers_shared_t *shared = make_shared(job, 32);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        if (rank == 0) {
            char data[32] = {0};
            OK(papers_signal(job, 1, 0));
            OK(papers_shared_write(shared, 5, data, lengths[i]));
            OK(papers_shared_read(shared, 5, data, lengths[i]));
            OK(papers_signal(job, 1, 0));
        }
        papers_signal_t before, after;
        OK(papers_signal_wait(job, &before));
        OK(papers_signal_wait(job, &after));
        EQUAL(after.sequence - before.sequence - 1, signals[i]);
    }
    OK(papers_shared_free(shared));
}

static void under_a_lock(void)
{
    papers_shared_t *shared = make_shared(job, sizeof(int64_t));
    papers_lock_t *lock;
    OK(papers_lock_alloc(job, &lock));
    for (int round = 0; round < rounds; round++) {
        OK(papers_lock_acquire(lock));
        OK(papers_shared_sync(shared));
        write_word(shared, 0, read_word(shared, 0) + 1);
        OK(papers_lock_release(lock));
        random_delay();
    }
    OK(papers_lock_free(lock));
    EQUAL(read_word(shared, 0), rounds * size);
    OK(papers_shared_free(shared));
}

/* Rank 0 stays out, and the others make two groups, which pick the same channel number. */
static void subgroups(void)
{
    papers_t *part;
    OK(papers_split(job, rank ? rank % 2 : PAPERS_NO_COLOUR, -rank, &part));
    papers_shared_t *shared = part ? make_shared(part, sizeof(int64_t)) : NULL;
    for (int round = 0; round < rounds; round++) {
        if (part)
            write_word(shared, 0, rank);
        OK(papers_barrier(job));
        if (part)
            EQUAL(read_word(shared, 0) % 2, rank % 2);
    }
    OK(papers_shared_free(shared));
    papers_close(part);
    OK(papers_barrier(job));
    papers_signal_t stray;
    EQUAL(papers_signal_poll(job, &stray), PAPERS_PENDING);
}

static void write_from_handler(const papers_signal_t *signal, void *shared)
{
    write_word(shared, rank, (int64_t)signal->value + rank);
    FAILS(papers_shared_sync(shared), PAPERS_ESTATE, "handler");
}

static int last_word(void *shared)
{
    return (int)read_word(shared, size - 1);
}

static void in_a_handler(void)
{
    papers_shared_t *shared = make_shared(job, (size_t)size * sizeof(int64_t));
    OK(papers_signal_handle(job, 7, 7, write_from_handler, shared));
    if (rank == 0) {
        OK(papers_signal(job, 7, 100));
        await_value(last_word, shared, 100 + size - 1);
    }
    OK(papers_barrier(job));
    OK(papers_signal_poll(job, NULL));
    OK(papers_shared_free(shared));
}

/* This node's own unpolled signals leave room for only part of a write, which then is void. */
static void window_blocked(void)
{
    papers_shared_t *shared = make_shared(job, 3 * sizeof(int64_t));
    const int64_t words[3] = {1, 2, 3};
    int unpolled = papers_signal_window(job) - 2;
    for (int i = 0; i < unpolled; i++)
        OK(papers_signal(job, 1, 0));
    FAILS(papers_shared_write(shared, 0, words, sizeof words), PAPERS_EBUSY, "unacknowledged");
    for (papers_signal_t signal; unpolled > 0; unpolled--)
        OK(papers_signal_wait(job, &signal));
    OK(papers_shared_sync(shared));
    EQUAL(read_word(shared, 0), 0);
    OK(papers_shared_write(shared, 0, words, sizeof words));
    EQUAL(read_word(shared, 0) + read_word(shared, 2), 4);
    OK(papers_shared_free(shared));
}

static void bad_arguments(void)
{
    static char data[PAPERS_MAX_MESSAGE + 1];
    papers_shared_t *shared;
    FAILS(papers_shared_alloc(job, 8, NULL), PAPERS_EINVAL, "papers_shared_alloc");
    EQUAL(papers_shared_alloc(NULL, 8, &shared), PAPERS_EINVAL);
    FAILS(papers_shared_alloc(job, PAPERS_MAX_SHARED + 1, &shared), PAPERS_ELIMIT, "1048577");
    FAILS(papers_shared_alloc(job, 8 + (size_t)rank, &shared), PAPERS_EMISMATCH, "size");
    REQUIRE(!shared);

    shared = make_shared(job, PAPERS_MAX_SHARED);
    FAILS(papers_shared_write(shared, PAPERS_MAX_SHARED - 1, data, 2), PAPERS_EINVAL, "overrun");
    FAILS(papers_shared_read(shared, SIZE_MAX, data, 2), PAPERS_EINVAL, "overrun");
    FAILS(papers_shared_read(shared, 2, data, SIZE_MAX), PAPERS_EINVAL, "overrun");
    FAILS(papers_shared_write(shared, 0, NULL, 1), PAPERS_EINVAL, "null");
    FAILS(papers_shared_write(shared, 0, data, sizeof data), PAPERS_ELIMIT, "65537");
    OK(papers_shared_write(shared, PAPERS_MAX_SHARED, NULL, 0));
    write_word(shared, PAPERS_MAX_SHARED / 8 - 1, -2);
    EQUAL(read_word(shared, PAPERS_MAX_SHARED / 8 - 1), -2);
    OK(papers_shared_free(shared));
    OK(papers_shared_free(NULL));
}

static void most_objects(void)
{
    papers_shared_t *objects[PAPERS_MAX_CHANNELS], *extra;
    for (int i = 0; i < PAPERS_MAX_CHANNELS; i++) {
        objects[i] = make_shared(job, sizeof(int64_t));
        write_word(objects[i], 0, i);
    }
    FAILS(papers_shared_alloc(job, 8, &extra), PAPERS_ELIMIT, "32");
    OK(papers_shared_free(objects[5]));
    objects[5] = make_shared(job, sizeof(int64_t));
    for (int i = 0; i < PAPERS_MAX_CHANNELS; i++) {
        EQUAL(read_word(objects[i], 0), i == 5 ? 0 : i);
        OK(papers_shared_free(objects[i]));
    }
}

const struct test_case shared_cases[] = {{"shared-plain", matches_plain_memory},
                                         {"shared-atomic", atomic_writes},
                                         {"shared-threads", threads},
                                         {"shared-torn", reads_during_writes},
                                         {"shared-order", one_order},
                                         {"shared-costs", signal_costs},
                                         {"shared-lock", under_a_lock},
                                         {"shared-subgroups", subgroups},
                                         {"shared-handler", in_a_handler},
                                         {"shared-blocked", window_blocked},
                                         {"shared-arguments", bad_arguments},
                                         {"shared-most", most_objects},
                                         {0}};

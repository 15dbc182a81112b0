/* Each case takes every signal that it sends, so that the next starts with none. */
#include "suite.h"

#include <stdlib.h>

enum { PLAIN = 7, PING = 100, PONG, FIRST_RANGE = 1000, RANGES = 64 };

struct log {
    int count, wanted;
    int *sent_by; /* how many each node has sent */
    uint64_t next_sequence, digest;
};

static uint64_t value_of(int sender, int number)
{
    return mix(mix(suite.seed, (uint64_t)sender), (uint64_t)number);
}

static void record(const papers_signal_t *signal, void *context)
{
    struct log *log = context;
    REQUIRE(signal->sender >= 0 && signal->sender < suite.size);
    REQUIRE(log->count == 0 || signal->sequence == log->next_sequence);
    int number = log->sent_by[signal->sender]++;
    EQUAL(signal->code, PAPERS_SIGNAL_RESERVED - 1 - (uint32_t)number);
    EQUAL(signal->value, value_of(signal->sender, number));
    log->next_sequence = signal->sequence + 1;
    log->digest = mix(log->digest + signal->sequence, (uint64_t)signal->sender);
    log->count++;
}

static int is_complete(void *context)
{
    const struct log *log = context;
    return log->count >= log->wanted ? PAPERS_OK : PAPERS_PENDING;
}

static void require_no_signal(void)
{
    papers_signal_t signal;
    EXPECT(PAPERS_PENDING, papers_signal_poll(suite.job, &signal));
}

static void require_plain(const papers_signal_t *signal, int sender, uint64_t value)
{
    EQUAL(signal->code, PLAIN);
    EQUAL(signal->sender, sender);
    EQUAL(signal->value, value);
}

/* A signal sent before a collective call is there after it, whichever handle sent it. */
static void check_arrives_by_barrier(void)
{
    papers_t *reversed;
    OK(papers_split(suite.job, 0, -suite.rank, &reversed));
    for (int round = 0; round < 4 * suite.scale; round++) {
        int sender = pick(suite.seed, (uint64_t)round, suite.size);
        papers_signal_t signal;
        if (suite.rank == sender)
            OK(papers_signal(reversed, PLAIN, (uint64_t)round));
        if (round % 2)
            require_usable(reversed);
        else
            OK(papers_barrier(suite.job));
        OK(papers_signal_poll(suite.job, &signal));
        require_plain(&signal, sender, (uint64_t)round);
    }
    papers_close(reversed);
}

/* All send at once, and together more than the window holds. */
void case_signal_order(void)
{
    int each = (papers_signal_window(suite.job) + 8) * suite.scale / suite.size + 1;
    struct log log = {.wanted = each * suite.size,
                      .sent_by = allocate((size_t)suite.size * sizeof(int))};
    OK(papers_signal_handle(suite.job, 0, PAPERS_SIGNAL_RESERVED - 1, record, &log));
    for (int i = 0; i < each; i++) {
        uint32_t code = PAPERS_SIGNAL_RESERVED - 1 - (uint32_t)i;
        papers_request_t *request = NULL;
        dawdle(mix(suite.seed, (uint64_t)i));
        if (i % 3)
            OK(papers_signal(suite.job, code, value_of(suite.rank, i)));
        else
            OK(papers_signal_post(suite.job, code, value_of(suite.rank, i), &request));
        OK(papers_wait(&request));
    }
    OK(papers_wait_until(suite.job, is_complete, &log));
    OK(papers_signal_handle(suite.job, 0, PAPERS_SIGNAL_RESERVED - 1, NULL, NULL));
    require_no_signal();
    require_agreement(suite.job, log.digest);
    EQUAL(log.count, log.wanted);
    free(log.sent_by);

    check_arrives_by_barrier();
}

static void take_plain(int first, int count)
{
    for (int value = first; value < first + count; value++) {
        papers_signal_t signal;
        OK(papers_signal_wait(suite.job, &signal));
        require_plain(&signal, 0, (uint64_t)value);
    }
}

/* The others are at a barrier and take nothing, until the sender joins them. */
static void overfill(int window)
{
    papers_request_t *flush, *extra;
    for (int i = 0; i < window; i++)
        OK(papers_signal_try(suite.job, PLAIN, (uint64_t)i));
    EXPECT(PAPERS_EBUSY, papers_signal_try(suite.job, PLAIN, UINT64_MAX));
    EXPECT(PAPERS_EBUSY, papers_signal(suite.job, PLAIN, UINT64_MAX));
    take_plain(0, window);

    OK(papers_signal_flush_post(suite.job, &flush));
    if (suite.size > 1) {
        EXPECT(PAPERS_EBUSY, papers_signal_try(suite.job, PLAIN, UINT64_MAX));
        EXPECT(PAPERS_ETIMEDOUT, papers_wait_timeout(&flush, 0.01));
    }
    OK(papers_signal_post(suite.job, PLAIN, (uint64_t)window, &extra));
    if (suite.size > 1)
        EXPECT(PAPERS_PENDING, papers_test(&extra));
    OK(papers_barrier(suite.job));
    OK(papers_wait(&extra));
    OK(papers_wait(&flush));
    take_plain(window, 1);
}

void case_signal_window(void)
{
    int window = papers_signal_window(suite.job);
    REQUIRE(window >= 64);

    /* After this flush, no acknowledgement from an earlier case is still on its way. */
    if (suite.rank == 0)
        OK(papers_signal(suite.job, PLAIN, 0));
    take_plain(0, 1);
    if (suite.rank == 0) {
        OK(papers_signal_flush(suite.job));
        overfill(window);
    } else {
        OK(papers_barrier(suite.job));
        take_plain(0, window + 1);
    }
    OK(papers_barrier(suite.job));
    require_no_signal();
}

struct game {
    papers_cells_t *pinged;
    int pongs;
    bool in_handler;
};

static void play(const papers_signal_t *signal, void *context)
{
    struct game *game = context;
    REQUIRE(!game->in_handler);
    game->in_handler = true;
    if (signal->code == PING) {
        EXPECT(PAPERS_ESTATE, papers_barrier(suite.job));
        EXPECT(PAPERS_ESTATE, papers_signal_flush(suite.job));
        if (suite.rank == suite.size - 1)
            OK(papers_signal(suite.job, PONG, signal->value + 1));
        OK(papers_fetch_add(game->pinged, 0, 1, NULL));
    } else {
        EQUAL(signal->value, 42);
        game->pongs++;
    }
    game->in_handler = false;
}

/* The sender comes to the barrier only after the others, who wait there, have handled its signal.
 */
static void check_handled_at_barrier(void)
{
    struct game game = {0};
    OK(papers_cells_alloc(suite.job, 1, &game.pinged));
    OK(papers_signal_handle(suite.job, PING, PONG, play, &game));
    if (suite.rank == 0) {
        int64_t pinged;
        OK(papers_signal(suite.job, PING, 41));
        OK(papers_signal_flush(suite.job));
        OK(papers_load(game.pinged, 0, &pinged));
        REQUIRE(pinged >= suite.size - 1);
    }
    for (int i = 0; i < 2; i++) {
        OK(papers_barrier(suite.job));
        OK(papers_signal_poll(suite.job, NULL));
    }
    EQUAL(game.pongs, 1);
    OK(papers_signal_handle(suite.job, PING, PONG, NULL, NULL));
    OK(papers_cells_free(game.pinged));
}

static void count_signal(const papers_signal_t *signal, void *context)
{
    (void)signal;
    ++*(int *)context;
}

/* A handler gets what came before it was set, and is not held up by an older unhandled signal. */
static void check_late_handler(void)
{
    int replaced = 0, handled = 0;
    if (suite.rank == 0) {
        OK(papers_signal(suite.job, PLAIN, 0));
        OK(papers_signal(suite.job, PING, 0));
    }
    OK(papers_barrier(suite.job));
    OK(papers_signal_handle(suite.job, PONG, PONG, count_signal, &replaced));
    OK(papers_signal_handle(suite.job, PONG, PONG, count_signal, &handled));
    OK(papers_signal_handle(suite.job, PING, PING, count_signal, &handled));
    if (suite.rank == 0)
        OK(papers_signal(suite.job, PONG, 0));
    OK(papers_barrier(suite.job));
    OK(papers_signal_poll(suite.job, NULL));
    EQUAL(handled, 2);
    EQUAL(replaced, 0);
    take_plain(0, 1);
    require_no_signal();
    OK(papers_signal_handle(suite.job, PING, PING, NULL, NULL));
    OK(papers_signal_handle(suite.job, PONG, PONG, NULL, NULL));
}

static int handle_range(uint32_t number, papers_handler_fn *handler)
{
    uint32_t first = FIRST_RANGE + 10 * number;
    return papers_signal_handle(suite.job, first, first + 9, handler, NULL);
}

void case_signal_handlers(void)
{
    check_handled_at_barrier();
    check_late_handler();

    OK(handle_range(0, count_signal));
    EXPECT(PAPERS_EINVAL, papers_signal_handle(suite.job, 0, FIRST_RANGE, count_signal, NULL));
    for (uint32_t i = 1; i < RANGES; i++)
        OK(handle_range(i, count_signal));
    EXPECT(PAPERS_ELIMIT, handle_range(RANGES, count_signal));
    for (uint32_t i = 0; i < RANGES; i++)
        OK(handle_range(i, NULL));
}

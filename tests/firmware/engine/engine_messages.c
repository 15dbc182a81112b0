/* One engine, spoken to message by message: the orders and the nonsense that no client produces. */
#include "engine/engine_parts.h"
#include "script.h"
#include "tests/tap.h"

#include <string.h>

enum { UPLINK = 3, NODES = 3, CELL = 5 };

static struct engine box;

#define SAY(port, kind, ...)                                                                       \
    engine_receive(&box, port, (const uint8_t *)&(struct kind){__VA_ARGS__}, sizeof(struct kind))
#define SAY_BYTES(port, ...)                                                                       \
    engine_receive(&box, port, (const uint8_t[]){__VA_ARGS__}, sizeof(uint8_t[]){__VA_ARGS__})

static uint8_t heard[ENGINE_MESSAGE_MAX];
static unsigned heard_length;

/* Takes a port's messages up to the next of this type, and gives that one; else NULL. */
static const void *hear(unsigned port, unsigned type)
{
    while (engine_pending(&box) >> port & 1) {
        const struct queued *next = engine_peek(&box, port);
        heard_length = next->length;
        memcpy(heard, next->message, heard_length);
        engine_pop(&box, port);
        if (heard[0] == type)
            return heard;
    }
    return NULL;
}

static void drain(void)
{
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        hear(port, 0);
}

static bool was_evicted(unsigned port)
{
    return engine_counters(&box, port)->faults != 0;
}

static void join(unsigned port, uint16_t size, unsigned count)
{
    SAY(port, msg_hello, MSG_HELLO, PROTOCOL_VERSION, 1, count > 1 ? HELLO_BOX : 0);
    while (count-- > 0)
        SAY(port, msg_join, MSG_JOIN, size, NO_RANK);
}

static void power_on(unsigned uplink)
{
    engine_init(&box, uplink);
    for (unsigned port = 0; port <= UPLINK; port++)
        engine_port_up(&box, port);
}

static void start_root(void)
{
    power_on(ENGINE_NO_PORT);
    for (unsigned port = 0; port < NODES; port++)
        join(port, NODES, 1);
    drain();
}

static void start_job_in_child(void)
{
    SAY(UPLINK, msg_hello, MSG_WELCOME, PROTOCOL_VERSION, box.nonce, 0);
    for (unsigned port = 0; port < NODES; port++)
        join(port, NODES + 1, 1);
    SAY(UPLINK, msg_start, MSG_START, 0, NODES);
    REQUIRE(box.running);
    drain();
}

static void start_child(void)
{
    power_on(UPLINK);
    start_job_in_child();
}

/* ---- Queues ---- */

/* It is kept nearly full, so that messages of random lengths meet every boundary. */
static bool queue_keeps_order(void)
{
    uint8_t message[ENGINE_MESSAGE_MAX], sent = 0, taken = 0;
    int refused = 0, taken_back = 0;

    start_child();
    box.queue[UPLINK + 1][0] = 1;
    for (uint64_t step = 0; step < 200000; step++) {
        unsigned length = 1 + (unsigned)pick(step, 0, sizeof message);

        if (pick(step, 1, 5) < 2 && engine_pending(&box)) {
            const struct queued *oldest = engine_peek(&box, UPLINK);
            if (oldest->message[0] != taken || oldest->message[oldest->length - 1] != taken++)
                return false;
            engine_pop(&box, UPLINK);
            continue;
        }
        struct queue_mark mark = engine_send_marked(&box, memset(message, sent, length), length);
        if (box.overflowed)
            refused++;
        else if (pick(step, 2, 8) == 0 && engine_take_back(&box, mark))
            taken_back++;
        else
            sent++;
        box.overflowed = 0;
    }
    return refused > 0 && taken_back > 0 && box.queue[UPLINK + 1][0] == 1;
}

/* ---- Cells ---- */

struct request {
    unsigned op;
    uint64_t operand, expected;
};

static uint64_t result_of(struct request r, uint64_t old)
{
    bool below = (int64_t)r.operand < (int64_t)old;
    const uint64_t results[CELL_OPS] = {[PAPERS_FETCH_ADD] = old + r.operand,
                                        [PAPERS_FETCH_MIN] = below ? r.operand : old,
                                        [PAPERS_FETCH_MAX] = below ? old : r.operand,
                                        [PAPERS_FETCH_UMIN] = r.operand < old ? r.operand : old,
                                        [PAPERS_FETCH_UMAX] = r.operand < old ? old : r.operand,
                                        [PAPERS_FETCH_AND] = old & r.operand,
                                        [PAPERS_FETCH_OR] = old | r.operand,
                                        [PAPERS_FETCH_XOR] = old ^ r.operand,
                                        [PAPERS_FETCH_SWAP] = r.operand,
                                        [CELL_LOAD] = old,
                                        [CELL_COMPARE_SWAP] = old == r.expected ? r.operand : old};
    return results[r.op];
}

static void ask(unsigned port, uint16_t cell, struct request r)
{
    struct msg_cell message = {MSG_CELL, (uint8_t)r.op, cell, r.operand, r.expected};
    engine_receive(&box, port, (const uint8_t *)&message, cell_message_length(r.op, r.operand));
}

static uint64_t value_on(unsigned port)
{
    REQUIRE(hear(port, MSG_VALUE));
    return trimmed_value(heard + VALUE_HEAD, heard_length - VALUE_HEAD);
}

static uint64_t answer_to(uint16_t cell, struct request r)
{
    ask(0, cell, r);
    return value_on(0);
}

static struct request passed_up(const struct msg_cell *cell)
{
    unsigned op = cell->tag_and_op & 15;

    if (op == CELL_COMPARE_SWAP)
        return (struct request){op, cell->operand, cell->expected};
    return (struct request){op, trimmed_value(heard + CELL_HEAD, heard_length - CELL_HEAD), 0};
}

/* Plays the root, with one cell. Gives the number of requests that reached it. */
static int serve(uint64_t *value)
{
    int count = 0;

    for (const struct msg_cell *cell; (cell = hear(UPLINK, MSG_CELL)); count++) {
        uint64_t old = *value;
        *value = result_of(passed_up(cell), old);
        SAY(UPLINK, msg_value, MSG_VALUE, cell->tag_and_op >> 4, old);
    }
    return count;
}

/* Few, so that they are often equal, or equal in one half. */
static uint64_t some_value(uint64_t seed, uint64_t salt)
{
    static const uint64_t values[] = {0,          6,         3, UINT64_C(6) + UINT32_MAX + 1,
                                      UINT64_MAX, 1ULL << 63};
    return values[pick(seed, salt, LENGTH(values))];
}

static bool root_computes(void)
{
    uint64_t value = 0;

    start_root();
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct request r = {seed % CELL_OPS, some_value(seed, 0), some_value(seed, 1)};
        if (answer_to(CELL, r) != value)
            return false;
        value = result_of(r, value);
    }
    return true;
}

static bool fit_some_order(const struct request *requests, uint64_t before, uint64_t after)
{
    static const int orders[][NODES] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                        {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const uint64_t olds[NODES] = {value_on(0), value_on(1), value_on(2)};

    for (int i = 0; i < LENGTH(orders); i++) {
        uint64_t value = before;
        int done = 0;
        for (; done < NODES && olds[orders[i][done]] == value; done++)
            value = result_of(requests[orders[i][done]], value);
        if (done == NODES && value == after)
            return true;
    }
    return false;
}

static bool combining_keeps_an_order(void)
{
    start_child();
    for (uint64_t seed = 0; seed < 5000; seed++) {
        struct request requests[NODES];
        uint64_t before = some_value(seed, 9), value = before;

        for (unsigned port = 0; port < NODES; port++) {
            unsigned op = (unsigned)pick(seed, 10 + (uint64_t)pick(seed, 20 + port, 2), CELL_OPS);
            requests[port] =
                (struct request){op, some_value(seed, port), some_value(seed, 5 + port)};
            ask(port, CELL, requests[port]);
        }
        serve(&value);
        if (!fit_some_order(requests, before, value))
            return false;
    }
    return true;
}

static void test_cells(void)
{
    const struct request add = {PAPERS_FETCH_ADD, 1, 0};
    uint64_t value = 0;

    check(root_computes(), "the root computes every operation on a cell");
    check(combining_keeps_an_order(), "any mix of operations through a child fits some order");

    start_child();
    for (unsigned port = 0; port < NODES; port++)
        ask(port, CELL, add);
    check(serve(&value) == 1 && value == NODES, "additions join one that is still queued");
    ask(0, CELL, add);
    SAY(1, msg_raise, MSG_RAISE, 7, 0);
    ask(2, CELL, add);
    check(hear(UPLINK, MSG_SIGNAL), "but not past another message");

    start_child();
    ask(0, CELL, (struct request){PAPERS_FETCH_SWAP, 10, 0});
    ask(1, CELL, (struct request){PAPERS_FETCH_SWAP, 11, 0});
    drain();
    ask(2, CELL, (struct request){PAPERS_FETCH_SWAP, 12, 0});
    const struct msg_cell *next = hear(UPLINK, MSG_CELL);
    check(next && passed_up(next).operand == 11, "a newcomer does not overtake a held request");
    SAY(UPLINK, msg_byte, MSG_RESET, REASON_RESTART);
    start_job_in_child();
    ask(0, CELL, add);
    check(hear(UPLINK, MSG_CELL), "a job's unanswered requests do not hinder the next");

    start_root();
    answer_to(0, (struct request){CELL_ALLOCATE, 4, 0});
    answer_to(0, (struct request){CELL_ALLOCATE, 4, 0});
    answer_to(0, (struct request){CELL_RELEASE, 4, 0});
    check(answer_to(0, (struct request){CELL_ALLOCATE, 5, 0}) == 8 &&
              answer_to(0, (struct request){CELL_ALLOCATE, 4, 0}) == 0,
          "released cells are given again, to a run that fits");
}

/* ---- Rounds and groups ---- */

static void call(unsigned port, aggregate_kind kind, uint32_t count, unsigned bytes)
{
    uint8_t message[ENGINE_MESSAGE_MAX] = {MSG_CALL, JOB_HANDLE};
    uint32_t words[DESCRIPTOR_MAX / 4];
    uint32_t signature = aggregate_signature(&(struct aggregate){.kind = kind, .type = PAPERS_U8});
    unsigned length = descriptor_write(words, (struct descriptor){signature, count});

    memcpy(message + ROUND_HEAD, words, length);
    engine_receive(&box, port, message, ROUND_HEAD + length + bytes);
}

static unsigned open_pair(uint16_t member)
{
    SAY(member, msg_open, MSG_OPEN, member, 0, 2, member, 77);
    const struct msg_opened *opened = hear(member, MSG_OPENED);
    return opened ? opened->handle : NO_HANDLE;
}

static void test_rounds(void)
{
    start_root();
    for (unsigned port = 0; port < NODES; port++)
        call(port, AGGREGATE_GATHER, 4, port == 1 ? 2 : 4);
    check(hear(0, MSG_ERROR), "parts of unequal length fail a gather");

    for (uint32_t count = COUNT_FOLLOWS - 2; count <= COUNT_FOLLOWS; count++) {
        start_root();
        for (unsigned port = 0; port < NODES; port++)
            call(port, AGGREGATE_REDUCE, count + (port == 1), PROTOCOL_PIECE_MAX);
        check(hear(0, MSG_ERROR), "counts of %u and %u fail a round, though its pieces are alike",
              count, count + 1);
    }

    start_root();
    SAY_BYTES(0, MSG_ANY_FALSE, JOB_HANDLE);
    SAY_BYTES(1, MSG_ANY_FALSE, JOB_HANDLE);
    SAY_BYTES(0, MSG_LEAVE);
    engine_port_down(&box, 1);
    SAY_BYTES(2, MSG_ANY_FALSE, JOB_HANDLE);
    const struct msg_broken *broken = hear(2, MSG_BROKEN);
    check(broken && broken->status == MEMBER_DEAD && broken->member == 1,
          "a member that died is blamed before one that left");

    start_root();
    unsigned first = open_pair(0), second = open_pair(0);
    check(first != second && open_pair(1) == first && open_pair(1) == second,
          "openings of one key are paired in order");
}

/* ---- Signals ---- */

static void test_signals(void)
{
    power_on(ENGINE_NO_PORT);
    join(0, 3, 1);
    join(1, 3, 2);
    for (int i = 0; i < 3; i++)
        SAY(0, msg_raise, MSG_RAISE, 7, 0);
    SAY(0, msg_number, MSG_ACK, 3);
    SAY(1, msg_acked, MSG_ACKED, 0, 2, 1);
    SAY_BYTES(0, MSG_WATCH);
    const struct msg_acked *acked = hear(0, MSG_ACKED);
    check(acked && acked->least == 0 && acked->holder == 2 && acked->second == 1,
          "the second slowest node counts, when it is on the slowest's box");

    start_root();
    for (int count = 1; count <= UINT16_MAX + 1; count++) {
        SAY(0, msg_raise, MSG_RAISE, 7, 0);
        for (unsigned port = count > UINT16_MAX; port < NODES; port++)
            SAY_BYTES(port, MSG_ACK_NEXT);
        drain();
    }
    SAY(1, msg_who, MSG_WHO, 1, 0, NO_HANDLE, 0);
    const struct msg_presence *presence = hear(1, MSG_PRESENCE);
    check(presence && presence->member == 0 && presence->missing,
          "a node that lags is found as the count of signals wraps");
}

/* ---- Greeting, and nonsense ---- */

static void test_greeting(void)
{
    power_on(UPLINK);
    SAY(UPLINK, msg_hello, MSG_WELCOME, PROTOCOL_VERSION, box.nonce - 1, 0);
    check(!box.connected, "a welcome to an earlier hello does not count");

    power_on(ENGINE_NO_PORT);
    join(0, 1, 1);
    SAY_BYTES(0, MSG_PART, MSG_ANY_FALSE);
    join(0, 1, 1);
    SAY_BYTES(0, MSG_LAST, MSG_ANY_TRUE, JOB_HANDLE);
    check(hear(0, MSG_TRUE), "half a message does not outlive a hello");
}

static void check_evicts(const char *what)
{
    check(was_evicted(0) && !was_evicted(1), "%s is nonsense", what);
    start_root();
}

static void test_nonsense(void)
{
    start_root();
    ask(0, PROTOCOL_CELLS, (struct request){CELL_LOAD, 0, 0});
    check_evicts("a cell past the last");
    SAY(0, msg_number, MSG_ACK, 1);
    check_evicts("acknowledging a signal that was never sent");
    SAY(0, msg_open, MSG_OPEN, 1, 0, 2, 0, 77);
    check_evicts("opening a group as another rank");
    engine_receive(&box, 0, (const uint8_t[]){MSG_CLOSE, 0}, 1);
    check_evicts("a message cut short");
    SAY_BYTES(0, MSG_BARRIER);
    check_evicts("a round with no handle");
    SAY_BYTES(0, MSG_BARRIER, JOB_HANDLE + 1);
    check_evicts("a round of a group that is not open");
    SAY_BYTES(0, MSG_BARRIER, JOB_HANDLE);
    SAY_BYTES(0, MSG_BARRIER, JOB_HANDLE);
    check_evicts("entering a round twice");
    SAY_BYTES(0, MSG_CALL, JOB_HANDLE, 0, 0, 0, COUNT_FOLLOWS << 1);
    check_evicts("a descriptor without the count that it promises");
    SAY(0, msg_gone, MSG_GONE, MEMBER_DEAD, 0, 1, 0);
    check_evicts("a box's message from a node");
    for (int bytes = 0; bytes <= PROTOCOL_LONG_MAX; bytes++)
        SAY_BYTES(0, MSG_PART, MSG_CALL);
    check_evicts("a message a byte too long");

    power_on(ENGINE_NO_PORT);
    join(0, 3, 2);
    join(1, 3, 1);
    SAY(0, msg_signal, MSG_SIGNAL, 2, 7, 0);
    check_evicts("a signal from a rank that is elsewhere");
}

int main(void)
{
    check(queue_keeps_order(), "a full queue keeps its order and its bounds");
    test_cells();
    test_rounds();
    test_signals();
    test_greeting();
    test_nonsense();
    return done_testing();
}

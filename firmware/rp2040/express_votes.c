/*
 * Any and all, straight from the ports' buffers. Between the last bit in and the last answer out
 * there are some 200 cycles, so all else is done while the wires are busy.
 */
#include "board.h"
#include "engine/link/shortcut.h"
#include "express.h"

enum {
    VOTE_SPINS = 24, /* about as long as a vote takes to write */
    READ_SPINS = 16, /* and an answer to read */
    BEGIN_SPINS = 4, /* and the next write to begin */
    NO_VERDICT = 2,
};

/* For each set of votes, with bits for any of false and true, then all of false and true. */
static const uint8_t verdicts[16] = {
    NO_VERDICT, false,      true,       true,       false, NO_VERDICT, NO_VERDICT, NO_VERDICT,
    true,       NO_VERDICT, NO_VERDICT, NO_VERDICT, false, NO_VERDICT, NO_VERDICT, NO_VERDICT};

/* By the parity of the messages before the vote, and then by verdict. */
static const uint32_t answers[2][2] = {
    {PORT_BYTE_OFFER(LINK_DOWN_FALSE_ODD), PORT_BYTE_OFFER(LINK_DOWN_TRUE_ODD)},
    {PORT_BYTE_OFFER(LINK_DOWN_FALSE_EVEN), PORT_BYTE_OFFER(LINK_DOWN_TRUE_EVEN)}};

enum { SET_SHIFT = 16 };
#define VOTE(vote) (LINK_VOTE_DIFFERENCE(vote) | 1 << (SET_SHIFT + (vote)))

/* These lie together, so that one register reaches them all. */
static struct {
    uint32_t votes[4]; /* how each differs from an any of false; and above that, its bit in a set */
    uint32_t frame[PINMAP_PORTS];     /* of an any of false, if that came next */
    uint32_t answer[2][PINMAP_PORTS]; /* and what false and true would then be */
} expected = {.votes = {VOTE(0), VOTE(1), VOTE(2), VOTE(3)}};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `number`. */
#define UNROLLED_FOR_EACH(number, set)                                                             \
    _Pragma("GCC unroll 4") for (unsigned number = 0; number < PINMAP_PORTS;                       \
                                 number++) if ((set) >> number & 1)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct downlink *const *port_list;

LINK_UNROLLED void prepare(const struct downlink *d)
{
    unsigned number = d->port.number;
    const uint32_t *both = answers[d->link.received & 1];

    expected.frame[number] = link_shortcut_expect(&d->link, LINK_UP_VOTE);
    expected.answer[false][number] = both[false];
    expected.answer[true][number] = both[true];
}

/* The first port's header may show that this is no vote, and so leave more time for what it is. */
LINK_UNROLLED bool await_vote(const struct port *port, bool is_first)
{
    if (is_first &&
        !(port_await(port, 1, VOTE_SPINS) && express_is_vote(link_up_code(port->in[0]))))
        return false;
    return port_await(port, LINK_VOTE_SIZE, VOTE_SPINS);
}

LINK_UNROLLED unsigned collect(uint32_t set)
{
    uint32_t seen = 0; /* the set of votes; and below that, any bit that fitted none */

    /* This has to come before the ports are rested, and now there is time for it. */
    port_forget_events(set << PORT_WRITING_SHIFT);
    UNROLLED_FOR_EACH (number, set) {
        const struct port port = port_numbered(number);
        if (port_received(&port) < LINK_VOTE_SIZE && !await_vote(&port, !(set & (port.bit - 1))))
            return NO_VERDICT;
        __compiler_memory_barrier();
        unsigned difference = *(const link_half *)port.in ^ expected.frame[number];
        seen |= difference ^ expected.votes[difference >> 1 & 3];
    }
    return (uint16_t)seen ? NO_VERDICT : verdicts[seen >> SET_SHIFT];
}

LINK_UNROLLED void answer(uint32_t set, unsigned verdict)
{
    const uint32_t *offers = expected.answer[verdict];

    /* As in port_listen(), but with the offers as early as they can be. */
    mask_interrupts();
    UNROLLED_FOR_EACH (number, set) {
        const struct port port = port_numbered(number);
        port_rest(&port);
        *port.fifo = offers[number];
    }
    UNROLLED_FOR_EACH (number, set) {
        const struct port port = port_numbered(number);
        port_rewind(&port);
    }
    unmask_interrupts();
}

static __attribute__((noinline)) void account(port_list at, bool verdict)
{
    struct downlink *d = *at;

    do {
        link_shortcut_voted(&d->link, verdict);
        prepare(d);
    } while ((d = *++at));
}

LINK_UNROLLED bool await_events(uint32_t wanted, int spins)
{
    while ((port_events() & wanted) != wanted)
        if (--spins == 0)
            return false;
    return true;
}

/* A loop of votes stays here, for as long as nothing else happens. */
LINK_UNROLLED bool another_begins(uint32_t set)
{
    uint32_t expected = set | set << PORT_WRITING_SHIFT;

    if (!await_events(set, READ_SPINS) || !await_events(expected, BEGIN_SPINS) ||
        port_events() != expected || board_attention)
        return false;
    port_forget_events(set);
    return true;
}

static __attribute__((noinline)) void prepare_all(void)
{
    FOR_EACH (d, ports.served & ~ports.prepared)
        prepare(d);
    ports.prepared = ports.served;
}

LINK_UNROLLED bool serve(uint32_t set)
{
    port_list list = ports.lists[set];

    if (set & ~ports.prepared)
        prepare_all();
    FOR_EACH (d, set)
        port_show_state(&d->port);
    for (unsigned verdict; (verdict = collect(set)) != NO_VERDICT;) {
        answer(set, verdict);
        account(list, verdict);
        express_uncounted[set]++;
        ports.patient &= ~set;
        if (!another_begins(set)) {
            ports.offering |= set;
            return true;
        }
    }
    port_restore_events(set << PORT_WRITING_SHIFT);
    return false;
}

bool express_votes(uint32_t set)
{
    /* A full box has the most to do, and gets a copy that tests for no port. */
    return set == ALL_PORTS ? serve(ALL_PORTS) : serve(set);
}

uint32_t express_idle_ports(void)
{
    uint32_t set = engine_express_ports(&box);

    if (set & ~downlinks_at_rest() || port_events())
        return 0;
    if (set & ~ports.prepared)
        prepare_all();
    return set;
}

bool express_watch(uint32_t set, int spins)
{
    while (!port_events())
        if (board_attention || --spins == 0)
            return board_attention;
    if (await_events(set << PORT_WRITING_SHIFT, BEGIN_SPINS))
        express_votes(set);
    return true;
}

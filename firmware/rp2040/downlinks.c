#include "downlinks.h"

#include "express.h"
#include "hold.h"

enum {
    TEST_ENDS_AT_BYTES = 32, /* more than the test makes, and fewer than a break */
};

struct downlinks ports;

struct downlink downlinks[PINMAP_PORTS];

/* ---- Frames down ---- */

static inline void offer(struct downlink *d)
{
    uint32_t bit = d->port.bit;

    while (engine_pending(&box) & bit && link_responder_has_room(&d->link)) {
        const uint8_t *message = engine_peek(&box, d->port.number);
        link_responder_queue(&d->link, message[1], message + 2, message[0] - 1U);
        engine_pop(&box, d->port.number);
        ports.patient &= ~bit;
        ports.prepared = 0;
    }
    if (link_responder_has_frame(&d->link) && !(ports.patient & bit))
        downlink_offer(d);
    else if (d->link.in_step)
        port_show_barrier(&d->port);
    if (d->link.sent == d->link.queued || !d->link.in_step)
        ports.due &= ~bit;
    else
        ports.due |= bit;
}

static inline uint32_t ready_to_offer(void)
{
    return (ports.due | engine_pending(&box)) & ports.served & ~ports.offering;
}

static void offer_all(void)
{
    box_follow_arming();
    FOR_EACH (d, ready_to_offer())
        offer(d);
}

/* ---- Frames up ---- */

static void start_over(struct downlink *d)
{
    port_show_state(&d->port);
    port_withdraw(&d->port);
    port_listen(&d->port);
    port_forget_events(d->port.bit);
    ports.in_step = d->link.in_step ? ports.in_step | d->port.bit : ports.in_step & ~d->port.bit;
    ports.offering &= ~d->port.bit;
    ports.patient &= ~d->port.bit;
    ports.due |= d->port.bit;
}

static void end_session(struct downlink *d)
{
    link_responder_drop(&d->link);
    engine_port_down(&box, d->port.number);
    start_over(d);
}

static void begin_test(struct downlink *d)
{
    end_session(d);
    box_follow_arming(); /* while its RELEASE still shows the phase */
    port_test(&d->port, true);
    ports.testing |= d->port.bit;
    ports.served &= ~d->port.bit;
    d->health.knocks = 0;
}

static void run_test(struct downlink *d)
{
    unsigned first = first_output(d->port.number);
    uint32_t pattern = link_test_pattern[port_inputs(gpio_get_all(), d->port.number)];

    gpio_put_masked((uint32_t)WIRES_MASK << first, pattern << first);
    if (port_received(&d->port) >= TEST_ENDS_AT_BYTES) {
        ports.testing &= ~d->port.bit;
        ports.served |= d->port.bit;
        port_test(&d->port, false);
        start_over(d);
    }
}

static void take_rare(struct downlink *d, enum link_event event)
{
    bool was_in_step = ports.in_step & d->port.bit;
    struct engine_counters *counters = engine_counters(&box, d->port.number);

    if (event == LINK_GOT_NONSENSE)
        d->health.babbled = true;
    else
        d->health.heard = true;
    if (event <= LINK_GOT_POLL) {
        if (event == LINK_GOT_PARKED)
            barrier_parked(d->port.number);
        port_listen(&d->port);
        ports.due |= d->port.bit;
        return;
    }
    start_over(d);
    if (event == LINK_GOT_OPEN)
        engine_port_up(&box, d->port.number);
    else if (event == LINK_GOT_CLOSE)
        engine_port_down(&box, d->port.number);
    else if (event == LINK_GOT_TEST)
        begin_test(d);
    else if (event == LINK_GOT_RESUME)
        counters->retries++;
    else if (event == LINK_GOT_NONSENSE && was_in_step)
        counters->faults++;
}

static __attribute__((noinline)) void take_frame(struct downlink *d, unsigned size)
{
    struct link_received message;
    enum link_event event = link_responder_take(&d->link, d->port.in, size, &message);

    ports.prepared = 0;
    if (event != LINK_GOT_MESSAGE) {
        take_rare(d, event);
        return;
    }
    if (message.bytes == d->port.in) {
        downlink_be_patient(d);
    } else {
        ports.due |= d->port.bit;
        /* The node may be about to leave, and its wires with it: note now if it has arrived. */
        if (barrier_ports && message.bytes[0] >= MSG_HELLO)
            barrier_waiting();
        if (barrier_ports && message.bytes[0] == MSG_RELEASES)
            engine_wire_released(&box, barrier_new_releases());
        if (barrier_ports && message.bytes[0] == MSG_WHO)
            box_report_waiting();
    }
    engine_receive(&box, d->port.number, message.bytes, message.length);
    port_listen(&d->port);
    if (ready_to_offer())
        offer_all();
}

/* True if the express path has dealt with the frame, or is to. */
static inline bool is_express(struct downlink *d)
{
    unsigned code = link_up_code(d->port.in[0]);

    if (!(d->port.bit & downlinks_at_rest()))
        return false;
    if (code < LINK_UP_SHORT)
        return code == LINK_UP_LONG && express_long_cell(d);
    if (code == LINK_UP_CELL)
        return express_cells(d->port.bit);
    if (!express_awaits(d, code))
        return false;
    downlink_be_patient(d);
    return true;
}

/* True if the job's ports were all writing, and the express path has now answered them. */
static inline bool is_express_round(uint32_t writing)
{
    uint32_t set = engine_express_ports(&box);

    /* Nodes that set out together are a few cycles apart, so look again. */
    if (writing & ~set || set & ~(downlinks_at_rest() & port_events() >> PORT_WRITING_SHIFT))
        return false;

    /* Votes have no time to spare, so they are the first guess. */
    const struct port *first = &ports.lists[set][0]->port;
    if ((!port_received(first) || express_is_vote(link_up_code(first->in[0]))) &&
        express_votes(set))
        return true;
    if (!port_received(first))
        return false;
    unsigned code = link_up_code(first->in[0]);
    return code == LINK_UP_CELL ? express_cells(set)
                                : code >= LINK_UP_AGAIN && express_words(set, code);
}

static __attribute__((noinline)) void receive(uint32_t writing, bool impatient)
{
    FOR_EACH (d, writing) {
        unsigned have = port_received(&d->port);
        if (!have)
            continue;
        __compiler_memory_barrier();
        unsigned size = link_up_size(d->port.in, have);
        if (have >= size && (impatient || !is_express(d)))
            take_frame(d, size);
    }
}

static __attribute__((noinline)) void do_the_rest(void)
{
    if (ports.patient && --ports.patience == 0) {
        receive(ports.patient & port_events() >> PORT_WRITING_SHIFT, true);
        ports.due |= ports.patient;
        ports.patient = 0;
    }
    if (ready_to_offer())
        offer_all();
    FOR_EACH (d, ports.testing)
        run_test(d);
}

bool downlinks_poll(void)
{
    uint32_t events = port_events();
    uint32_t read = events & ALL_PORTS;
    uint32_t writing = events >> PORT_WRITING_SHIFT & ports.served;

    if (read) {
        port_forget_events(read);
        ports.offering &= ~read;
        /* A node that is writing again has no use for the barrier yet. */
        FOR_EACH (d, read & ~writing & downlinks_at_rest())
            port_show_barrier(&d->port);
        if (!writing)
            hold_lift_if_at_rest();
    }
    if (writing && !is_express_round(writing))
        receive(writing, false);
    if (ports.patient | ports.due | ports.testing | engine_pending(&box))
        do_the_rest();
    return read | ports.patient;
}

void downlinks_tick(void)
{
    FOR_EACH (d, ports.served) {
        enum health_verdict verdict = health_check(d);
        port_revive(&d->port);
        if (verdict == HEALTH_LOST)
            end_session(d);
        else if (verdict == HEALTH_KNOCKED)
            begin_test(d);
    }
    express_count();
    hold_lift_if_in_step();
}

void downlinks_init(uint32_t served)
{
    for (uint32_t set = 0; set <= ALL_PORTS; set++) {
        struct downlink **at = ports.lists[set];
        for (unsigned number = 0; number < PINMAP_PORTS; number++)
            if (set & 1U << number)
                *at++ = &downlinks[number];
    }
    ports.served = ports.due = served;
    port_load_program();
    FOR_EACH (d, served) {
        port_init(&d->port, (unsigned)(d - downlinks));
        link_responder_drop(&d->link);
    }
}

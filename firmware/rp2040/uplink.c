#include "uplink.h"

#include "hardware/timer.h"

#include "board.h"
#include "engine/link/initiator.h"

enum {
    PORT = PINMAP_UPLINK_PORT,
    FIRST_OUTPUT = PINMAP_PORT3_REPLY,
    UP_STROBE = FIRST_OUTPUT + PINMAP_BIT_STROBE,
    UP_ARRIVE = FIRST_OUTPUT + PINMAP_BIT_ARRIVE,
    INVERTED = LINK_REPLY | LINK_ATTN, /* for the barrier's relay, which tests for all zeros */
    INPUT_CYCLES = 3,                  /* from a pad to the processor */
    POLL_TICKS = 100 / BOARD_TICK_MS,
};

static struct link_initiator node;
static bool driving;  /* the processor has taken STROBE from the barrier */
static bool up;       /* as the engine knows it */
static bool park_due; /* the parent has yet to hear that our wires are parked */

static unsigned read_wires(void)
{
    return port_inputs(gpio_get_all(), PORT) ^ INVERTED;
}

static inline uint32_t cycles_in(uint32_t time_ns)
{
    return time_ns * 13 / 64; /* 5 ns each */
}

static void pause_wires(struct link_wires *wires, uint32_t gap_ns)
{
    (void)wires;
    busy_wait_at_least_cycles(cycles_in(gap_ns));
}

static inline void put_wires(unsigned lines)
{
    gpio_put_masked((uint32_t)WIRES_MASK << FIRST_OUTPUT, lines << FIRST_OUTPUT);
}

/* Every transfer begins by lowering DATA alone, so the other wires keep their levels here. */
static inline void take_wires(unsigned lines)
{
    if (driving)
        return;
    driving = true;
    put_wires(lines);
    hand_pin(UP_STROBE, BY_PROCESSOR);
    if (barrier_ports)
        barrier_hold_relay(true);
    else
        hand_pin(UP_ARRIVE, BY_PROCESSOR);
}

static void write_wires(struct link_wires *wires, const uint8_t *out, unsigned count,
                        uint32_t gap_ns)
{
    const uint8_t *end = out + count;
    uint32_t cycles = cycles_in(gap_ns);

    (void)wires;
    take_wires(*out);
    do {
        put_wires(*out);
        busy_wait_at_least_cycles(cycles);
    } while (++out != end);
}

static void exchange_wires(struct link_wires *wires, const uint8_t *out, uint8_t *in,
                           unsigned count, uint32_t gap_ns)
{
    const uint8_t *end = out + count;
    uint32_t cycles = cycles_in(gap_ns) + INPUT_CYCLES;

    (void)wires;
    take_wires(*out);
    do {
        put_wires(*out);
        busy_wait_at_least_cycles(cycles);
        *in++ = (uint8_t)read_wires();
    } while (++out != end);
}

static struct link_wires pins = {write_wires, exchange_wires, pause_wires};

static void start_session(void)
{
    link_initiator_start(&node, &pins, node.session * 69069 + time_us_32(), LINK_GAP_NS);
    driving = false;
}

void uplink_init(void)
{
    gpio_set_inover(first_input(PORT) + PINMAP_BIT_REPLY, GPIO_OVERRIDE_INVERT);
    gpio_set_inover(first_input(PORT) + PINMAP_BIT_ATTN, GPIO_OVERRIDE_INVERT);
    hand_pin(FIRST_OUTPUT + PINMAP_BIT_DATA, BY_PROCESSOR);
    start_session();
}

void uplink_armed(void)
{
    hand_pin(UP_ARRIVE, BY_BARRIER);
    hand_pin(UP_STROBE, BY_BARRIER);
    park_due = true;
}

void uplink_disarmed(void)
{
    park_due = false;
}

static void load_next(void)
{
    box_follow_arming();
    if (!up || node.loaded)
        return;
    if (park_due) {
        link_initiator_load(&node, NULL, 0);
        park_due = false;
    } else if (engine_pending(&box) & 1U << PORT) {
        const uint8_t *message = engine_peek(&box, PORT);
        link_initiator_load(&node, message + 1, message[0]);
        engine_pop(&box, PORT);
    }
}

static void step(unsigned lines)
{
    uint32_t retries = node.retries;

    /* The barrier may have moved the wires since we last did. */
    node.line.levels = gpio_get(UP_ARRIVE) ? WIRES_MASK : LINK_DATA;
    node.phase_told = false;
    link_initiator_observe(&node, &pins, lines);
    link_initiator_watch(&node, &pins, time_us_32());
    if (driving && barrier_ports) {
        hand_pin(UP_STROBE, BY_BARRIER);
        if (node.phase_told)
            barrier_catch_up(node.box_phase);
        barrier_hold_relay(false);
    }
    driving = false;
    if (up)
        engine_counters(&box, PORT)->retries += node.retries - retries;
}

static void deliver(void)
{
    const uint8_t *message;

    if (node.open && !up) {
        up = true;
        engine_port_up(&box, PORT);
    }
    while ((message = link_initiator_take(&node))) {
        if (message[1] == MSG_WHO)
            box_report_waiting();
        engine_receive(&box, PORT, message + 1, message[0]);
        box_follow_arming();
    }
}

static void give_up(void)
{
    if (up) {
        engine_counters(&box, PORT)->faults++;
        engine_port_down(&box, PORT);
        box_follow_arming();
    }
    up = false;
    start_session();
}

bool uplink_poll(void)
{
    unsigned lines = read_wires();

    load_next();
    if (lines == node.seen && link_initiator_settled(&node) && !node.poll_due)
        return false;

    unsigned stage = node.stage;
    step(lines);
    deliver();
    if (node.stage == LINK_FAILED)
        give_up();
    return node.stage != stage || (lines & LINK_OFFER) == LINK_OFFER;
}

void uplink_tick(void)
{
    static unsigned ticks;

    /* Its answer shows up a frame that noise has clocked away. */
    if (++ticks % POLL_TICKS == 0 && up)
        node.poll_due = true;
}

bool uplink_needs_watching(void)
{
    return up && !link_initiator_settled(&node);
}

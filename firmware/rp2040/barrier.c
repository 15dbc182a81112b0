#include "barrier.h"

#include "hardware/pio.h"

/*
 * PIO cannot mask its inputs, so the program is assembled for the ports in use. For each phase:
 *
 *     top: wait PHASE gpio ARRIVE    ; once for each port; the last one lingers, as a filter
 *          jmp pin top               ; PINMAP_HOLD: in a frame, STROBE is no witness
 *          mov osr, ~pins            ; then all three wires of every port, at one instant
 *          out x, BITS               ; with a gap among the ports, three more close it up
 *          jmp x-- top               ; for phase 0: jmp x!=y top
 *          mov pins, PHASE
 *
 * A child has no room for the last instruction, so it arrives at its parent by side-set.
 */
#define BLOCK pio1
enum { GATHER, RELAY, COUNTER = RELAY }; /* a child has the relay, and the root the counter */
enum { RELAY_ORIGIN = 18, COUNTER_ORIGIN = 24, PROGRAM_SPACE = 29, FILTER_CYCLES = 6 };
enum { UP_WIRES = 2 };

/* One port's wires, inverted, in phase 0. In phase 1 they are all 0. */
enum { ARRIVED_AT_0 = LINK_STROBE | LINK_ARRIVE, RELEASED_TO_0 = LINK_REPLY | LINK_RELEASE };

enum {
    UP_STROBE = PINMAP_PORT3_ATTN,
    UP_ARRIVE = PINMAP_PORT3_RELEASE,
    ALL_OUTPUTS = PINMAP_PORT3_RELEASE + 1 - PINMAP_PORT0_REPLY,
};

uint32_t barrier_ports;

static bool is_child;
static uint32_t members, parked, waiting;
static unsigned release_pin; /* of an armed port, since a wire test may be moving another's */
static unsigned relay_after_phase_1;
static unsigned side_set; /* for each instruction that is emitted */

static unsigned emit(unsigned at, unsigned instruction)
{
    BLOCK->instr_mem[at] = instruction | side_set;
    return at + 1;
}

/* Leaves the wires of `ports`, whose bit 0 is set, in X. Four ports have at most one gap. */
static unsigned emit_sample(unsigned at, uint32_t ports)
{
    unsigned run = (unsigned)__builtin_ctz(~ports);
    uint32_t rest = ports >> run;

    at = emit(at, pio_encode_mov_not(pio_osr, pio_pins));
    if (!rest)
        return emit(at, pio_encode_out(pio_x, WIRES * run));
    at = emit(at, pio_encode_out(pio_isr, WIRES * run));
    at = emit(at, pio_encode_out(pio_null, WIRES * (unsigned)__builtin_ctz(rest)));
    at = emit(at, pio_encode_in(pio_osr, WIRES * (unsigned)__builtin_popcount(rest)));
    return emit(at, pio_encode_mov(pio_x, pio_isr));
}

static unsigned drive(bool phase)
{
    return phase ? pio_encode_mov_not(pio_pins, pio_null) : pio_encode_mov(pio_pins, pio_null);
}

static unsigned emit_gather_wait(unsigned top, uint32_t ports, bool phase)
{
    unsigned at = top;

    for (uint32_t left = ports; left; left &= left - 1) {
        unsigned pin = first_input((unsigned)__builtin_ctz(left)) + PINMAP_BIT_ARRIVE;
        unsigned linger = left & (left - 1) ? 0 : FILTER_CYCLES - 1;
        at = emit(at, pio_encode_wait_gpio(phase, pin) | pio_encode_delay(linger));
    }
    return emit(at, pio_encode_jmp_pin(top));
}

/*
 * Between phase 0 and an offer, the parent's REPLY and ATTN are both low for a moment, as in phase
 * 1. So that must last, or RELEASE alone could fake a release. Both inputs are inverted.
 */
static unsigned emit_relay_wait(unsigned at, bool phase)
{
    unsigned first = first_input(PINMAP_UPLINK_PORT), linger = pio_encode_delay(FILTER_CYCLES);

    if (!phase)
        return emit(at, pio_encode_wait_gpio(false, first + PINMAP_BIT_RELEASE) | linger);
    at = emit(at, pio_encode_wait_gpio(true, first + PINMAP_BIT_ATTN));
    return emit(at, pio_encode_wait_gpio(true, first + PINMAP_BIT_REPLY) | linger);
}

static unsigned emit_phase(unsigned machine, unsigned top, uint32_t ports, bool phase)
{
    bool gathers = machine == GATHER, by_side_set = gathers && is_child;
    unsigned at = top;

    side_set = by_side_set && !phase ? pio_encode_sideset(UP_WIRES, (1U << UP_WIRES) - 1) : 0;
    at = gathers ? emit_gather_wait(at, ports, phase) : emit_relay_wait(at, phase);
    at = emit_sample(at, ports >> __builtin_ctz(ports));
    at = emit(at, phase ? pio_encode_jmp_x_dec(top) : pio_encode_jmp_x_ne_y(top));
    return by_side_set ? at : emit(at, drive(phase));
}

/* Leaves the machine stopped, with its outputs at phase 0. Gives where it goes after phase 1. */
static unsigned load(unsigned machine, unsigned origin, uint32_t ports, uint32_t at_phase_0)
{
    unsigned middle = emit_phase(machine, origin, ports, true);
    unsigned end = emit_phase(machine, middle, ports, false);
    uint32_t pattern = 0;

    for (uint32_t left = ports; left; left &= left - 1)
        pattern = pattern << WIRES | at_phase_0;
    pio_sm_set_wrap(BLOCK, machine, origin, end - 1);
    pio_sm_set_in_pins(BLOCK, machine, first_input((unsigned)__builtin_ctz(ports)));
    pio_sm_restart(BLOCK, machine);
    pio_sm_put(BLOCK, machine, pattern);
    pio_sm_exec(BLOCK, machine, pio_encode_pull(false, false));
    pio_sm_exec(BLOCK, machine, pio_encode_mov(pio_y, pio_osr));
    pio_sm_exec(BLOCK, machine, drive(false));
    pio_sm_exec(BLOCK, machine, pio_encode_jmp(origin));
    return middle;
}

static void claim(unsigned machine, unsigned first_pin, unsigned pins, bool by_side_set)
{
    pio_sm_config config = pio_get_default_sm_config();

    pio_sm_claim(BLOCK, machine);
    sm_config_set_out_pins(&config, first_pin, pins);
    sm_config_set_sideset_pins(&config, first_pin);
    sm_config_set_sideset(&config, by_side_set ? pins : 0, false, false);
    sm_config_set_jmp_pin(&config, PINMAP_HOLD);
    sm_config_set_in_shift(&config, false, false, 32);
    pio_sm_init(BLOCK, machine, 0, &config);
    pio_sm_set_consecutive_pindirs(BLOCK, machine, first_pin, pins, true);
}

/* X goes down by one at each edge of RELEASE, which must be low by now. */
static void start_counter(void)
{
    unsigned at = COUNTER_ORIGIN;

    pio_sm_set_enabled(BLOCK, COUNTER, false);
    at = emit(at, pio_encode_wait_gpio(true, release_pin));
    at = emit(at, pio_encode_jmp_x_dec(at + 1));
    at = emit(at, pio_encode_wait_gpio(false, release_pin));
    emit(at, pio_encode_jmp_x_dec(COUNTER_ORIGIN));
    pio_sm_set_wrap(BLOCK, COUNTER, COUNTER_ORIGIN, at);
    pio_sm_exec(BLOCK, COUNTER, pio_encode_jmp(COUNTER_ORIGIN));
    barrier_new_releases(); /* going back to phase 0 was none */
    pio_sm_set_enabled(BLOCK, COUNTER, true);
}

uint32_t barrier_new_releases(void)
{
    static uint32_t x_before;

    if (is_child)
        return 0;
    busy_wait_at_least_cycles(FILTER_CYCLES); /* for an edge that is still in the synchroniser */
    pio_sm_exec(BLOCK, COUNTER, pio_encode_mov(pio_isr, pio_x));
    pio_sm_exec(BLOCK, COUNTER, pio_encode_push(false, false));

    uint32_t x = pio_sm_get_blocking(BLOCK, COUNTER), count = x_before - x;
    x_before = x;
    return count;
}

void barrier_init(bool child)
{
    static const uint16_t blank[PROGRAM_SPACE];

    is_child = child;
    pio_add_program(BLOCK, &(pio_program_t){.instructions = blank, .length = PROGRAM_SPACE});
    if (child) {
        claim(GATHER, UP_STROBE, UP_WIRES, true);
        claim(RELAY, PINMAP_PORT0_REPLY, WIRES * PINMAP_UPLINK_PORT, false);
    } else {
        claim(GATHER, PINMAP_PORT0_REPLY, ALL_OUTPUTS, false);
        pio_sm_claim(BLOCK, COUNTER);
    }
}

void barrier_arm(uint32_t ports)
{
    barrier_disarm();
    barrier_ports = members = ports;
    parked = waiting = 0;
    load(GATHER, 0, ports, ARRIVED_AT_0);
    release_pin = first_output((unsigned)__builtin_ctz(ports)) + PINMAP_BIT_RELEASE;
    if (is_child) {
        relay_after_phase_1 = load(RELAY, RELAY_ORIGIN, 1U << PINMAP_UPLINK_PORT, RELEASED_TO_0);
        pio_sm_set_enabled(BLOCK, RELAY, true);
    } else {
        start_counter();
    }
}

void barrier_parked(unsigned port)
{
    parked |= barrier_ports & 1U << port;
    if (barrier_ports && parked == barrier_ports)
        pio_sm_set_enabled(BLOCK, GATHER, true);
}

void barrier_disarm(void)
{
    pio_set_sm_mask_enabled(BLOCK, 1U << GATHER | is_child << RELAY, false);
    barrier_ports = 0;
}

void barrier_hold_relay(bool held)
{
    pio_sm_set_enabled(BLOCK, RELAY, !held);
}

void barrier_catch_up(bool parent_phase)
{
    if (gpio_get(UP_ARRIVE) != parent_phase)
        return;
    pio_sm_restart(BLOCK, RELAY);
    pio_sm_exec(BLOCK, RELAY, drive(parent_phase));
    pio_sm_exec(BLOCK, RELAY, pio_encode_jmp(parent_phase ? relay_after_phase_1 : RELAY_ORIGIN));
}

/* The phase alone would hide an even number of releases, but the pin latches its edges. */
static bool released_since_asked(void)
{
    io_rw_32 *latches = &io_bank0_hw->intr[release_pin / PINS_PER_IRQ_WORD];
    uint32_t edges = *latches & EDGES << 4 * (release_pin % PINS_PER_IRQ_WORD);

    *latches = edges;
    return edges;
}

uint32_t barrier_waiting(void)
{
    if (released_since_asked())
        waiting = 0;

    uint32_t pins = gpio_get_all();
    unsigned arrived = pins >> release_pin & 1 ? LINK_DATA : WIRES_MASK;
    /* A port that is mid-frame or unplugged shows neither phase, and keeps its bit. */
    for (unsigned port = 0; port < PINMAP_PORTS; port++) {
        unsigned wires = port_inputs(pins, port);
        if (wires == arrived)
            waiting |= 1U << port;
        else if (wires == (arrived ^ (LINK_STROBE | LINK_ARRIVE)))
            waiting &= ~(1U << port);
    }
    return waiting & parked & members;
}

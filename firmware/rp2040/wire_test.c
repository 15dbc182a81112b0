#include "wire_test.h"

#include "hardware/gpio.h"
#include "hardware/timer.h"

#include "board.h"
#include "pinmap.h"

_Static_assert((int)WIRE_TEST_TICK_MS == BOARD_TICK_MS, "the host times the slots");

/* Watching holds up the other ports, so it is brief, and spares a short burst of noise. */
enum { WIRES = 3, ALL = 7, WATCH_US = 20, WATCH_FROM = 8 };

#define EDGE_BITS 0xcU

static const uint8_t inputs[] = {PINMAP_PORT0_MOSI, PINMAP_PORT1_MOSI, PINMAP_PORT2_MOSI,
                                 PINMAP_PORT3_MOSI};
static const uint8_t outputs[] = {PINMAP_PORT0_MISO, PINMAP_PORT1_MISO, PINMAP_PORT2_MISO,
                                  PINMAP_PORT3_MISO};

static struct test {
    uint8_t ticks, quiet, states;
} tests[PINMAP_PORTS];

uint32_t wire_test_selected;

static bool has_moved(unsigned port)
{
    uint32_t moved = wire_test_selected & 1U << port;

    wire_test_selected &= ~moved;
    for (unsigned pin = inputs[port]; pin < inputs[port] + (unsigned)PINMAP_BIT_CS; pin++) {
        moved |= io_bank0_hw->intr[pin / 8] & EDGE_BITS << pin % 8 * 4;
        io_bank0_hw->intr[pin / 8] = EDGE_BITS << pin % 8 * 4;
    }
    return moved != 0;
}

/* A state counts once it is read twice running, since the wires never change quite together. */
static void watch(struct test *test, unsigned first_pin)
{
    for (uint32_t began = time_us_32(), last = ALL + 1; time_us_32() - began < WATCH_US;) {
        unsigned state = sio_hw->gpio_in >> first_pin & ALL;
        test->states |= (uint8_t)((state == last) << state);
        last = state;
    }
}

static unsigned levels_in(unsigned slot, unsigned states)
{
    if (slot >= WIRE_TEST_STATES_AT)
        return states >> (slot - WIRE_TEST_STATES_AT) & 1 ? ALL : 0;
    if (slot >= WIRE_TEST_OUTPUTS_AT)
        return 1U << (slot - WIRE_TEST_OUTPUTS_AT);
    return slot == WIRE_TEST_GAP ? ALL : 0;
}

void wire_test_tick(unsigned port, bool heard)
{
    struct test *test = &tests[port];

    test->quiet = has_moved(port) ? 0 : test->quiet + 1;
    if (heard || test->quiet >= WIRE_TEST_QUIET || (test->quiet && !test->ticks)) {
        for (unsigned wire = 0; wire < WIRES && test->ticks >= WIRE_TEST_ONSET; wire++)
            gpio_set_outover(outputs[port] + wire, GPIO_OVERRIDE_NORMAL);
        *test = (struct test){0};
        return;
    }
    if (++test->ticks == WIRE_TEST_ONSET + WIRE_TEST_SLOTS)
        test->ticks = WIRE_TEST_ONSET;
    if (test->ticks >= WATCH_FROM)
        watch(test, inputs[port]);
    for (unsigned wire = 0; wire < WIRES && test->ticks >= WIRE_TEST_ONSET; wire++) {
        bool high = levels_in(test->ticks - WIRE_TEST_ONSET, test->states) >> wire & 1;
        gpio_set_outover(outputs[port] + wire, high ? GPIO_OVERRIDE_HIGH : GPIO_OVERRIDE_LOW);
    }
}

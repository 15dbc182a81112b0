#include "leds.h"

#include "hardware/clocks.h"
#include "hardware/gpio.h"
#include "hardware/pio.h"

#include "leds.pio.h"

/* The chain takes green, red, blue, top bit first. A sixth of full power keeps within USB's. */
#define COLOUR(red, green, blue) ((uint32_t)(green) << 24 | (red) << 16 | (blue) << 8)

enum { CYCLE_HZ = 10000000, BITS_PER_LED = 24, JOINED_FIFO_DEPTH = 8 };

_Static_assert(1 + ENGINE_PORTS <= JOINED_FIFO_DEPTH, "a refresh must fit the FIFO, or it waits");

static const uint32_t power_colour = COLOUR(0, 0, 40);
static const uint32_t port_colours[] = {
    [ENGINE_LIGHT_ABSENT] = COLOUR(0, 0, 0),   [ENGINE_LIGHT_IDLE] = COLOUR(0, 0, 0),
    [ENGINE_LIGHT_JOINING] = COLOUR(40, 0, 0), [ENGINE_LIGHT_RUNNING] = COLOUR(0, 40, 0),
    [ENGINE_LIGHT_WAITING] = COLOUR(40, 0, 0), [ENGINE_LIGHT_ASLEEP] = COLOUR(40, 14, 0),
    [ENGINE_LIGHT_FAULT] = COLOUR(40, 0, 40),
};

static PIO pio;
static uint machine;

void leds_init(unsigned pin)
{
    uint offset;

    hard_assert(pio_claim_free_sm_and_add_program(&leds_program, &pio, &machine, &offset));

    pio_sm_config config = leds_program_get_default_config(offset);
    sm_config_set_sideset_pins(&config, pin);
    sm_config_set_out_pins(&config, pin, 1);
    sm_config_set_out_shift(&config, false, true, BITS_PER_LED);
    sm_config_set_fifo_join(&config, PIO_FIFO_JOIN_TX);
    sm_config_set_clkdiv_int_frac8(&config, clock_get_hz(clk_sys) / CYCLE_HZ, 0);
    pio_gpio_init(pio, pin);
    pio_sm_set_consecutive_pindirs(pio, machine, pin, 1, true);
    pio_sm_init(pio, machine, offset, &config);
    pio_sm_set_enabled(pio, machine, true);
}

void leds_refresh(const struct engine *engine)
{
    if (!pio_sm_is_tx_fifo_empty(pio, machine))
        return;
    pio_sm_put(pio, machine, power_colour);
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        pio_sm_put(pio, machine, port_colours[engine_light(engine, port)]);
}

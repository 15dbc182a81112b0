/* Both PIO blocks are full, so a PWM slice shapes the bits, and DMA gives it each one's width. */
#include "leds.h"

#include "hardware/dma.h"
#include "hardware/gpio.h"
#include "hardware/pwm.h"

/* The chain takes green, red, blue, top bit first. A sixth of full power keeps within USB's. */
#define COLOUR(red, green, blue) ((uint32_t)(green) << 16 | (red) << 8 | (blue))
#define CYCLES(ns) ((ns)*SYS_CLK_MHZ / 1000)

enum { CHANNEL = 9, BITS_PER_LED = 24, POWER = ENGINE_LIGHT_FAULT + 1 };
enum { BIT_NS = 1200, ZERO_NS = 300, ONE_NS = 700 };

static const uint32_t colours[] = {
    [ENGINE_LIGHT_JOINING] = COLOUR(40, 0, 0), [ENGINE_LIGHT_RUNNING] = COLOUR(0, 40, 0),
    [ENGINE_LIGHT_WAITING] = COLOUR(40, 0, 0), [ENGINE_LIGHT_ASLEEP] = COLOUR(40, 14, 0),
    [ENGINE_LIGHT_FAULT] = COLOUR(40, 0, 40),  [POWER] = COLOUR(0, 0, 40),
};

/* The chain's last pulse is followed by a width of 0, which leaves the wire low. */
static struct pulses {
    _Alignas(4) uint16_t width[BITS_PER_LED];
} patterns[count_of(colours)], chain[1 + ENGINE_PORTS + 1];

void leds_init(unsigned pin)
{
    unsigned slice = pwm_gpio_to_slice_num(pin);
    dma_channel_config config = dma_channel_get_default_config(CHANNEL);

    for (unsigned light = 0; light < count_of(colours); light++)
        for (unsigned bit = 0; bit < BITS_PER_LED; bit++)
            patterns[light].width[BITS_PER_LED - 1 - bit] =
                colours[light] >> bit & 1 ? CYCLES(ONE_NS) : CYCLES(ZERO_NS);
    chain[0] = patterns[POWER];

    pwm_set_wrap(slice, CYCLES(BIT_NS) - 1);
    pwm_set_enabled(slice, true);
    gpio_set_function(pin, GPIO_FUNC_PWM);

    /* A 16-bit write reaches both halves of the register, so the pin may be either output. */
    channel_config_set_transfer_data_size(&config, DMA_SIZE_16);
    channel_config_set_dreq(&config, pwm_get_dreq(slice));
    dma_channel_configure(CHANNEL, &config, &pwm_hw->slice[slice].cc, chain,
                          (1 + ENGINE_PORTS) * BITS_PER_LED + 1, false);
}

void leds_refresh(const struct engine *engine)
{
    if (dma_channel_is_busy(CHANNEL))
        return;
    for (unsigned port = 0; port < ENGINE_PORTS; port++)
        chain[1 + port] = patterns[engine_light(engine, port)];
    /* Or the wraps that it counted while it was idle would let a burst of widths through. */
    dma_debug_hw->ch[CHANNEL].dbg_ctdreq = 0;
    dma_channel_set_read_addr(CHANNEL, chain, true);
}

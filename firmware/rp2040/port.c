#include "port.h"

_Alignas(PORT_RING) uint8_t port_rings[PINMAP_PORTS][PORT_RING];

static unsigned in_channel(const struct port *port)
{
    return (unsigned)(port->in_dma - dma_hw->ch);
}

static unsigned out_channel(const struct port *port)
{
    return (unsigned)(port->out_dma - dma_hw->ch);
}

void port_load_program(void)
{
    pio_add_program_at_offset(PORT_BLOCK, &link_port_program, 0);
    pio_gpio_init(PORT_BLOCK, PINMAP_HOLD);
    /* Inverted both ways, so that the LED on this pin is lit at rest. */
    gpio_set_outover(PINMAP_HOLD, GPIO_OVERRIDE_INVERT);
    gpio_set_inover(PINMAP_HOLD, GPIO_OVERRIDE_INVERT);
}

/* At rest the program waits for DATA before it drives anything, and two low wires mean no box. */
static void show_busy(unsigned number)
{
    pio_sm_exec(PORT_BLOCK, number,
                pio_encode_mov(pio_pins, pio_null) | pio_encode_sideset_opt(1, 1));
}

static void init_machine(unsigned number)
{
    pio_sm_config config = link_port_program_get_default_config(0);
    unsigned output = first_output(number);

    sm_config_set_in_pins(&config, first_input(number));
    sm_config_set_jmp_pin(&config, first_input(number) + PINMAP_BIT_DATA);
    sm_config_set_out_pins(&config, output, 2);
    sm_config_set_set_pins(&config, PINMAP_HOLD, 0);
    sm_config_set_sideset_pins(&config, output + PINMAP_BIT_ATTN);
    sm_config_set_in_shift(&config, true, true, 8);
    sm_config_set_out_shift(&config, true, false, 32);
    sm_config_set_mov_status(&config, STATUS_TX_LESSTHAN, 1);
    pio_sm_claim(PORT_BLOCK, number);
    pio_sm_init(PORT_BLOCK, number, link_port_offset_rest, &config);
    pio_sm_set_consecutive_pindirs(PORT_BLOCK, number, output, 2, true);
    pio_sm_set_consecutive_pindirs(PORT_BLOCK, number, PINMAP_HOLD, 1, true);
    show_busy(number);
    pio_sm_set_enabled(PORT_BLOCK, number, true);
}

static void init_channels(const struct port *port)
{
    dma_channel_config in = dma_channel_get_default_config(in_channel(port));
    dma_channel_config out = dma_channel_get_default_config(out_channel(port));
    /* Bits are shifted in from the top of the word. */
    const volatile uint8_t *top_byte = (const volatile uint8_t *)&PORT_BLOCK->rxf[port->number] + 3;

    dma_claim_mask(1U << in_channel(port) | 1U << out_channel(port));
    channel_config_set_transfer_data_size(&in, DMA_SIZE_8);
    channel_config_set_read_increment(&in, false);
    channel_config_set_write_increment(&in, true);
    channel_config_set_ring(&in, true, PORT_RING_BITS);
    channel_config_set_dreq(&in, pio_get_dreq(PORT_BLOCK, port->number, false));
    dma_channel_configure(in_channel(port), &in, port->in, top_byte, UINT32_MAX, true);

    channel_config_set_dreq(&out, pio_get_dreq(PORT_BLOCK, port->number, true));
    dma_channel_configure(out_channel(port), &out, port->fifo, NULL, 0, false);
}

void port_init(struct port *port, unsigned number)
{
    *port = port_numbered(number);
    init_machine(number);
    init_channels(port);
    port_test(port, false);
}

void port_withdraw(struct port *port)
{
    if (dma_channel_is_busy(out_channel(port)))
        dma_channel_abort(out_channel(port));
    pio_sm_drain_tx_fifo(PORT_BLOCK, port->number);
    show_busy(port->number);
}

void port_revive(struct port *port)
{
    if (!dma_channel_is_busy(in_channel(port)))
        dma_channel_start(in_channel(port));
}

void port_may_hold(const struct port *port, bool may)
{
    hw_write_masked(&PORT_BLOCK->sm[port->number].pinctrl, may << PIO_SM0_PINCTRL_SET_COUNT_LSB,
                    PIO_SM0_PINCTRL_SET_COUNT_BITS);
}

void port_test(struct port *port, bool testing)
{
    if (testing) {
        for (unsigned wire = 0; wire < WIRES; wire++)
            port->outputs[wire].ctrl = BY_PROCESSOR;
    } else {
        port_show_state(port);
        port->outputs[PINMAP_BIT_RELEASE].ctrl = BY_BARRIER;
    }
}

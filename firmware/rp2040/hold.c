#include "hold.h"

#include "downlink.h"

static uint32_t armed_data_pins;

void hold_follow_barrier(void)
{
    armed_data_pins = 0;
    FOR_EACH (d, ports.served | ports.testing) {
        port_lift_hold(&d->port);
        bool armed = barrier_ports & d->port.bit;
        port_may_hold(&d->port, armed);
        armed_data_pins |= (uint32_t)armed << (first_input(d->port.number) + PINMAP_BIT_DATA);
    }
}

/* Lets the barrier go on, if all of its ports are among `finished` and none has begun again. */
static inline void lift(uint32_t finished)
{
    uint32_t armed = barrier_ports;

    if (!armed || armed & ~finished)
        return;

    const struct port *any = &ports.lists[armed][0]->port;
    /* A write that these two miss is still too far off to raise the hold before we lower it. */
    mask_interrupts();
    if (!(armed_data_pins & ~gpio_get_all()) && !(port_events() >> PORT_WRITING_SHIFT & armed))
        port_lift_hold(any);
    unmask_interrupts();
}

void hold_lift_if_at_rest(void)
{
    lift(downlinks_at_rest());
}

void hold_lift_if_in_step(void)
{
    lift(ports.in_step);
}

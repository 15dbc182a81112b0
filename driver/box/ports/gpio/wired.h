/* A port on a host's own pins: SPI0's registers, spidev, or six GPIO lines. */
#ifndef DRIVER_BOX_PORTS_GPIO_WIRED_H
#define DRIVER_BOX_PORTS_GPIO_WIRED_H

#include "driver/os/inline.h"
#include "lines.h"

#include <stdatomic.h>

enum wired_kind { WIRED_GPIO, WIRED_SPIDEV, WIRED_SPI0 };
enum { CYCLE = 1 << 16 };

/* What the broker finds out, and a ticket's data. */
struct wired_layout {
    uint8_t kind, chip, maps_lines;
    uint8_t old_interface[GPIO_DIRECTIONS];
    unsigned offsets[GPIO_DIRECTIONS][GPIO_WIRES];
    int32_t load_ns, store_ns;
    uint32_t cycles_a_ns; /* of a Pi 3's or 4's core clock, in units of 1 / CYCLE */
};

struct wired_port {
    struct link_port port;
    struct wired_layout layout;
    struct gpio_lines lines[GPIO_DIRECTIONS]; /* with SPI, the outputs' descriptor is its device */
    volatile uint32_t *window, *spi;          /* the GPIO and SPI registers, or NULL */
    volatile uint32_t *set, *clear, *levels;
    uint32_t bits[GPIO_DIRECTIONS][GPIO_WIRES]; /* each wire's, in those registers or its request */
    uint32_t pins[4];                           /* the bits of each state of ATTN and RELEASE */
    bool unfinished;                            /* its last transfer was left to end by itself */
    atomic_uint changed;                        /* the bits that a wait last saw change */
    atomic_bool quiet;                          /* the last long wait saw no change */
    atomic_int watch_credit; /* how many more waits may end unslept before edges are switched off */
    char access[160];
};

static inline struct wired_port *wired_of(struct link_port *port)
{
    return (struct wired_port *)port;
}

/* Fills in all but close(), given the layout, the lines and the mappings. It touches no register.
 */
void wired_start(struct wired_port *wired);

/* In the broker: puts the controller at rest, and measures the rest of the layout. */
int wired_prepare(struct wired_port *wired);

void bitbang_start(struct wired_port *wired);
void spidev_start(struct wired_port *wired);
void rp1_start(struct wired_port *wired);
void bcm2835_start(struct wired_port *wired);

/* False if the controller does not run. */
bool bcm2835_measure_clock(struct wired_port *wired);

#endif

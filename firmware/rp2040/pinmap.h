/*
 * The one source of the pin map: the Pico's pins, the cable and the node's
 * default lines. Every value is a plain "#define NAME number", so that the
 * emulator and the board's scripts can read this file too.
 *
 * A link is six wires at 3.3 V, each with one direction:
 *
 *   up, node to box     MOSI  SCLK  CS
 *   down, box to node   MISO  ATTN  RELEASE
 */
#ifndef PAPERS_PINMAP_H
#define PAPERS_PINMAP_H

#define PINMAP_PORTS 4

/* A wire's bit in a port word, and its offset from the port's first pin. */
#define PINMAP_BIT_MOSI 0
#define PINMAP_BIT_SCLK 1
#define PINMAP_BIT_CS 2
#define PINMAP_BIT_MISO 0
#define PINMAP_BIT_ATTN 1
#define PINMAP_BIT_RELEASE 2

/*
 * Pico GP numbers. PIO needs each port's inputs in one run, and its
 * outputs too. GP26-28 leak into an unpowered Pico, so they are outputs.
 */
#define PINMAP_PORT0_MOSI 2
#define PINMAP_PORT0_SCLK 3
#define PINMAP_PORT0_CS 4
#define PINMAP_PORT1_MOSI 5
#define PINMAP_PORT1_SCLK 6
#define PINMAP_PORT1_CS 7
#define PINMAP_PORT2_MOSI 8
#define PINMAP_PORT2_SCLK 9
#define PINMAP_PORT2_CS 10
#define PINMAP_PORT3_MOSI 11
#define PINMAP_PORT3_SCLK 12
#define PINMAP_PORT3_CS 13

#define PINMAP_PORT0_MISO 14
#define PINMAP_PORT0_ATTN 15
#define PINMAP_PORT0_RELEASE 16
#define PINMAP_PORT1_MISO 17
#define PINMAP_PORT1_ATTN 18
#define PINMAP_PORT1_RELEASE 19
#define PINMAP_PORT2_MISO 20
#define PINMAP_PORT2_ATTN 21
#define PINMAP_PORT2_RELEASE 22
#define PINMAP_PORT3_MISO 26
#define PINMAP_PORT3_ATTN 27
#define PINMAP_PORT3_RELEASE 28

/*
 * A jumper from this pin to ground makes PINMAP_UPLINK_PORT the uplink. No pin
 * changes direction: the uplink is wired crossed, so that this box's MISO,
 * ATTN and RELEASE outputs drive the parent's MOSI, SCLK and CS, and the
 * parent's MISO, ATTN and RELEASE drive this box's MOSI, SCLK and CS.
 * The board crosses them on a connector of its own, so all cables are straight.
 */
#define PINMAP_UPLINK_JUMPER 0
#define PINMAP_UPLINK_PORT 3

/* One chain of WS2812 LEDs, and each LED's place in it. */
#define PINMAP_LED_DATA 1
#define PINMAP_LED_COUNT 5
#define PINMAP_LED_POWER 0
#define PINMAP_LED_PORT0 1
#define PINMAP_LED_PORT1 2
#define PINMAP_LED_PORT2 3
#define PINMAP_LED_PORT3 4

/* The level to which the receiving end pulls each wire. A loose cable leaves its port deselected.
 */
#define PINMAP_PULL_MOSI 0
#define PINMAP_PULL_SCLK 0
#define PINMAP_PULL_CS 1
#define PINMAP_PULL_MISO 0
#define PINMAP_PULL_ATTN 0
#define PINMAP_PULL_RELEASE 0

/*
 * The cable: 16-way ribbon, straight, on keyed 2x8 headers. The other pins are ground. The order is
 * symmetric, so that a socket crimped on backwards joins no output to ground.
 */
#define PINMAP_CABLE_PINS 16
#define PINMAP_CABLE_MOSI 2
#define PINMAP_CABLE_SCLK 5
#define PINMAP_CABLE_CS 7
#define PINMAP_CABLE_MISO 10
#define PINMAP_CABLE_ATTN 12
#define PINMAP_CABLE_RELEASE 15

/* A Raspberry Pi's lines, those of SPI0 and two more: BCM GPIO numbers, then pins of the 40-pin
 * header. */
#define PINMAP_PI_GPIO_MOSI 10
#define PINMAP_PI_GPIO_SCLK 11
#define PINMAP_PI_GPIO_CS 8
#define PINMAP_PI_GPIO_MISO 9
#define PINMAP_PI_GPIO_ATTN 24
#define PINMAP_PI_GPIO_RELEASE 25

#define PINMAP_PI_HEADER_MOSI 19
#define PINMAP_PI_HEADER_SCLK 23
#define PINMAP_PI_HEADER_CS 24
#define PINMAP_PI_HEADER_MISO 21
#define PINMAP_PI_HEADER_ATTN 18
#define PINMAP_PI_HEADER_RELEASE 22

/* The adapter's only power pins. Misplaced, this ground meets no supply and no driven pin. */
#define PINMAP_ADAPTER_SUPPLY 17
#define PINMAP_ADAPTER_GROUND 30

#endif

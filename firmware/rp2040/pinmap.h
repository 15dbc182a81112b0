/*
 * The one source of the pin map: the Pico's pins, the cable and the node's
 * default lines. Every value is a plain "#define NAME number", so that the
 * emulator and the board's scripts can read this file too.
 *
 * A link is six wires at 3.3 V, each with one direction:
 *
 *   up, node to box     DATA   STROBE  ARRIVE
 *   down, box to node   REPLY  ATTN    RELEASE
 */
#ifndef PAPERS_PINMAP_H
#define PAPERS_PINMAP_H

#define PINMAP_PORTS 4

/* A wire's bit in a port word, and its offset from the port's first pin. */
#define PINMAP_BIT_DATA 0
#define PINMAP_BIT_STROBE 1
#define PINMAP_BIT_ARRIVE 2
#define PINMAP_BIT_REPLY 0
#define PINMAP_BIT_ATTN 1
#define PINMAP_BIT_RELEASE 2

/*
 * Pico GP numbers. PIO needs the twelve inputs in one run and each port's
 * outputs in one run. GP26-28 leak into an unpowered Pico, so they are outputs.
 */
#define PINMAP_PORT0_DATA 2
#define PINMAP_PORT0_STROBE 3
#define PINMAP_PORT0_ARRIVE 4
#define PINMAP_PORT1_DATA 5
#define PINMAP_PORT1_STROBE 6
#define PINMAP_PORT1_ARRIVE 7
#define PINMAP_PORT2_DATA 8
#define PINMAP_PORT2_STROBE 9
#define PINMAP_PORT2_ARRIVE 10
#define PINMAP_PORT3_DATA 11
#define PINMAP_PORT3_STROBE 12
#define PINMAP_PORT3_ARRIVE 13

#define PINMAP_PORT0_REPLY 14
#define PINMAP_PORT0_ATTN 15
#define PINMAP_PORT0_RELEASE 16
#define PINMAP_PORT1_REPLY 17
#define PINMAP_PORT1_ATTN 18
#define PINMAP_PORT1_RELEASE 19
#define PINMAP_PORT2_REPLY 20
#define PINMAP_PORT2_ATTN 21
#define PINMAP_PORT2_RELEASE 22
#define PINMAP_PORT3_REPLY 26
#define PINMAP_PORT3_ATTN 27
#define PINMAP_PORT3_RELEASE 28

/*
 * A jumper from this pin to ground makes PINMAP_UPLINK_PORT the uplink. No pin
 * changes direction: the uplink is wired crossed, so that this box's REPLY,
 * ATTN and RELEASE outputs drive the parent's DATA, STROBE and ARRIVE, and the
 * parent's REPLY, ATTN and RELEASE drive this box's DATA, STROBE and ARRIVE.
 * The board crosses them on a connector of its own, so all cables are straight.
 */
#define PINMAP_UPLINK_JUMPER 0
#define PINMAP_UPLINK_PORT 3

/*
 * The box's two PIO blocks can signal each other only through a pin. This one
 * tells that a frame holds the barrier back. It leads only to the Pico's LED.
 */
#define PINMAP_HOLD 25

/* One chain of WS2812 LEDs, and each LED's place in it. */
#define PINMAP_LED_DATA 1
#define PINMAP_LED_COUNT 5
#define PINMAP_LED_POWER 0
#define PINMAP_LED_PORT0 1
#define PINMAP_LED_PORT1 2
#define PINMAP_LED_PORT2 3
#define PINMAP_LED_PORT3 4

/*
 * The level to which the receiving end pulls each wire. STROBE is pulled
 * against ARRIVE because an arrival needs both at one level: wires that come
 * loose, in any order, cannot make one. The chips' own pulls are set this way.
 */
#define PINMAP_PULL_DATA 0
#define PINMAP_PULL_STROBE 1
#define PINMAP_PULL_ARRIVE 0
#define PINMAP_PULL_REPLY 0
#define PINMAP_PULL_ATTN 0
#define PINMAP_PULL_RELEASE 0

/* The cable: ten-way ribbon, straight, on keyed 2x5 headers. The other pins are ground. */
#define PINMAP_CABLE_PINS 10
#define PINMAP_CABLE_DATA 1
#define PINMAP_CABLE_STROBE 3
#define PINMAP_CABLE_ARRIVE 5
#define PINMAP_CABLE_REPLY 7
#define PINMAP_CABLE_ATTN 8
#define PINMAP_CABLE_RELEASE 10

/* A Raspberry Pi's default lines: BCM GPIO numbers, then pins of the 40-pin header. */
#define PINMAP_PI_GPIO_DATA 17
#define PINMAP_PI_GPIO_STROBE 27
#define PINMAP_PI_GPIO_ARRIVE 22
#define PINMAP_PI_GPIO_REPLY 23
#define PINMAP_PI_GPIO_ATTN 24
#define PINMAP_PI_GPIO_RELEASE 25

#define PINMAP_PI_HEADER_DATA 11
#define PINMAP_PI_HEADER_STROBE 13
#define PINMAP_PI_HEADER_ARRIVE 15
#define PINMAP_PI_HEADER_REPLY 16
#define PINMAP_PI_HEADER_ATTN 18
#define PINMAP_PI_HEADER_RELEASE 22
#define PINMAP_PI_HEADER_GROUND_A 14
#define PINMAP_PI_HEADER_GROUND_B 20
#define PINMAP_PI_HEADER_GROUND_C 9
#define PINMAP_PI_HEADER_GROUND_D 25

#endif

/* A child box's link to its parent, on which it is the SPI master, as a node would be. */
#ifndef PAPERS_UPLINK_H
#define PAPERS_UPLINK_H

#include "engine/engine.h"

/* ATTN and RELEASE, and their levels while there is nothing to read. */
#define UPLINK_PINS (3U << (PINMAP_PORT3_MOSI + PINMAP_BIT_ATTN))
#define UPLINK_ATTN (1U << (PINMAP_PORT3_MOSI + PINMAP_BIT_ATTN))
uint32_t uplink_resting_pins(void);

void uplink_init(void);

/*
 * Arrives at the job's barrier, if the link is at rest, and waits a little. Unless that gives true
 * for a release, the engine must hear of all the ports' arrivals next.
 */
bool uplink_barrier(void);

/* False if the parent has yet to acknowledge too many others. */
bool uplink_send(const struct queued *queued);

/* Moves messages between the engine and the parent. True if any did. */
bool uplink_serve(void);

/* Asks again if an answer is overdue. Gives the microsecond at which to call it next. */
uint32_t uplink_watch(void);

void uplink_tick(void);

/* False if the link is in no state for it. */
bool uplink_ask_time(void);

/* Reads the frame on offer. False if it is not that answer, and will be asked for again. */
struct frame;
bool uplink_read_time(struct frame *frame);

#endif

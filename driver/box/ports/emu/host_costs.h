/*
 * What the emulator charges for a host's own work. tests/driver/box/ports/instructions.t counts the
 * real path, and fails if this falls short of it.
 */
#ifndef DRIVER_BOX_PORTS_EMU_HOST_COSTS_H
#define DRIVER_BOX_PORTS_EMU_HOST_COSTS_H

#include "engine/link/frame.h"

/* Instructions, the port's own included. */
enum {
    BEFORE_ARRIVAL = 125,
    AFTER_RELEASE = 83,
    TO_READ_RELEASE = 42,
    BEFORE_FRAME = 290,
    FOR_EACH_BYTE_WRITTEN = 9,
    BEFORE_ANSWER = 100, /* while the box is at work */
    AFTER_FRAME = 240,
    FOR_EACH_READ = 50,
    FOR_EACH_BYTE_READ = 7,

    /* The client asks for these where it takes no fast path. */
    FOR_PLANNED_ROUND = 750,
    FOR_ONE_SIDED = 240,

    /* Where ranks share a cable: the mean of cable_step() under callgrind, which no test checks. */
    FOR_SWITCH_STEP = 1260,
};

/* A processor runs one instruction a cycle. */
enum { PI4_MHZ = 1500, PI5_MHZ = 2400 };

/* Assumed, but for spidev's: a third to a half of the published 30 to 45 us for a call. */
enum { CLOCK_READ_NS = 40, SPIDEV_CALL_NS = 15000, LINES_CALL_NS = 800, WAKE_UP_NS = 30000 };

/* What the last wait found, which tells what the next read is for. */
enum sighting { SAW_NOTHING, SAW_ATTN, SAW_RELEASE };

static inline unsigned instructions_before_write(unsigned count)
{
    return count < FRAME_MIN ? BEFORE_ARRIVAL : BEFORE_FRAME + count * FOR_EACH_BYTE_WRITTEN;
}

static inline unsigned instructions_after_write(unsigned count)
{
    return count < FRAME_MIN ? 0 : BEFORE_ANSWER;
}

static inline unsigned instructions_after_wait(enum sighting *last, unsigned seen, int pins)
{
    *last = ((unsigned)pins ^ seen) & LINK_RELEASE ? SAW_RELEASE : SAW_ATTN;
    return *last == SAW_RELEASE ? AFTER_RELEASE : 0;
}

static inline unsigned instructions_after_read(enum sighting *last, unsigned count)
{
    enum sighting cause = *last;

    *last = SAW_NOTHING;
    if (cause == SAW_RELEASE && count == RELEASE_BYTES)
        return TO_READ_RELEASE;
    return (cause == SAW_NOTHING ? 0 : AFTER_FRAME) + FOR_EACH_READ + count * FOR_EACH_BYTE_READ;
}

#endif

/* The six wires of one link cable, as the node sees them.
 *
 * The link layer is written on this interface alone, so the same code drives libgpiod, mapped
 * registers and the emulator. Bit i of a `lines` value is wire i of its direction. A call that
 * fails returns a negative errno. One thread uses a handle at a time; processes that share a
 * cable have a handle each. */
#ifndef DRIVER_BOX_PORTS_PINS_H
#define DRIVER_BOX_PORTS_PINS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAPERS_PINS_ALL 7u

/* A wait for a change that is no longer than this polls, and never sleeps. */
#define PAPERS_PINS_POLL_NS 50000

struct papers_pins;

struct papers_pins_ops {
    /* Sets the three outgoing lines. The write may be held back, in order, until the next
     * read, wait, exchange, flush or idle. */
    int (*write)(struct papers_pins *pins, unsigned lines);

    /* Returns the three incoming lines. */
    int (*read)(struct papers_pins *pins);

    /* Lets nothing more happen until `gap_ns` after the last write reached the wires. */
    int (*pause)(struct papers_pins *pins, uint32_t gap_ns);

    /* Reads until a line in `mask` differs from `seen`, or `timeout_ns` has passed, and returns
     * the last reading either way. It reads at least once. With an empty mask it only sleeps. */
    int (*wait)(struct papers_pins *pins, unsigned mask, unsigned seen, uint64_t timeout_ns);

    /* For each i below `count`: write(out[i]), pause(gap_ns), in[i] = read(). */
    int (*exchange)(struct papers_pins *pins, const uint8_t *out, uint8_t *in, size_t count,
                    uint32_t gap_ns);

    /* Puts held writes on the wires. Call it before returning to the user's program, and before
     * handing the cable to another process. */
    int (*flush)(struct papers_pins *pins);

    /* Flushes, and says that the caller is about to block on something other than this cable.
     * Emulated time then goes on without it; on hardware there is nothing more to do. */
    int (*idle)(struct papers_pins *pins);

    /* The monotonic clock by which timeouts on this cable are judged. */
    uint64_t (*now_ns)(struct papers_pins *pins);

    /* Flushes and frees the handle. The outgoing lines may keep their level. */
    void (*close)(struct papers_pins *pins);
};

/* A back end puts this first in its own state. */
struct papers_pins {
    const struct papers_pins_ops *ops;
    /* NULL, or a flag that another process sets when it takes the cable away. At most one more
     * write then reaches the wires, however long this one was stopped and wherever. */
    const atomic_bool *barred;
};

static inline bool pins_are_barred(const struct papers_pins *pins)
{
    return pins->barred && atomic_load_explicit(pins->barred, memory_order_relaxed);
}

#endif

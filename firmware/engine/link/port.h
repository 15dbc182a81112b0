/*
 * A way into a box, as a node sees it: transfer bytes, and read two pins. The link is written on
 * this interface alone. A call that fails gives a negative errno.
 *
 * A transfer is SPI mode 3, top bit first, inside one fall and rise of CS. A port whose controller
 * another process has disturbed may garble one, but must not hang. Every buffer is aligned to four
 * bytes, and has room for LINK_TRANSFER_MAX.
 */
#ifndef ENGINE_LINK_PORT_H
#define ENGINE_LINK_PORT_H

#include <stdbool.h>
#include <stdint.h>

enum { LINK_ATTN = 1, LINK_RELEASE = 2, LINK_TRANSFER_MAX = 64 };

/* A wait no longer than this polls, and never sleeps. */
#define LINK_SPIN_NS 50000

struct link_port {
    /*
     * Sends at least `count` bytes, with a clock period of at least `period_ns`. It may round the
     * count up to a multiple of four, and may return before the transfer ends.
     */
    int (*write)(struct link_port *port, const void *bytes, unsigned count, unsigned period_ns);

    /* The same with MOSI low. Gives how many bytes it took in: `count`, or more if that is free. */
    int (*read)(struct link_port *port, void *bytes, unsigned count, unsigned period_ns);

    /*
     * Gives the two pins once they differ from `seen`, or after about `limit_ns`; with 0, it reads
     * them once. Any thread or process may be in here while another makes the other calls.
     */
    int (*wait)(struct link_port *port, unsigned seen, int64_t limit_ns);

    /* The node's own clock, in nanoseconds. */
    int64_t (*now)(struct link_port *port);

    /* Each of the next four may be NULL. */

    /* Another process has used the port since this one did, and its transfer may not have ended. */
    void (*resume)(struct link_port *port);

    /* The caller is about to block on something else, so emulated time may go on without it. */
    void (*idle)(struct link_port *port);

    /* The caller has run this many instructions beyond what its transfers are charged for. */
    void (*charge)(struct link_port *port, unsigned instructions);

    /* Lets an emulated now() reach `until`. It gives up after about 0.1 s of real time. */
    void (*sleep)(struct link_port *port, int64_t until);

    void (*close)(struct link_port *port);

    /* How long an answer may take before the link asks again. */
    uint32_t patience_ns;

    /* It carries packets of whole frames: there is no RELEASE, no token and no clock to slow. */
    bool packets;
};

#endif

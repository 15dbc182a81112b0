/*
 * What carries the protocol client's messages to a box: the six-wire link, USB or HID.
 *
 * Messages hold 1 to ENGINE_MESSAGE_MAX bytes, and arrive once and in order. Opening a transport
 * makes the box see its port come up afresh. Every call that can fail returns a negative PAPERS_E
 * code, after which the transport is only closed: a box that was reset or unplugged is such a
 * failure. No call waits for another node. The client makes one call at a time.
 */
#ifndef DRIVER_BOX_CLIENT_TRANSPORT_H
#define DRIVER_BOX_CLIENT_TRANSPORT_H

#include <stddef.h>
#include <stdint.h>

#define TRANSPORT_FAKED_RELEASE                                                                    \
    "noise on a cable has faked a barrier's release; try `papers doctor`"

/* The first member of each transport's own structure. */
struct transport {
    const struct transport_ops *ops;
    uint32_t recoveries; /* changes when the carrier has got over an error */
    char error[160];     /* the cause of the last failure, as a phrase */
};

struct transport_ops {
    /* Returns 0 once the message will reach the box with no further call from this node. */
    int (*send)(struct transport *t, const uint8_t *message, size_t length);

    /* Returns the next message's length, or 0 if there is none; finding none should be cheap. */
    int (*receive)(struct transport *t, uint8_t *message);

    /*
     * The client has nothing to do. Returns 0 as soon as a message or a release may be ready, and
     * after about `limit_ns` at the latest. Returning early is always allowed.
     */
    int (*wait)(struct transport *t, uint64_t limit_ns);

    /* The node's clock in nanoseconds, when that is not CLOCK_MONOTONIC; otherwise NULL. */
    uint64_t (*now)(struct transport *t);

    /* Frees the transport. The box should then see the port go down, where the carrier allows. */
    void (*close)(struct transport *t);

    /*
     * The wire barrier (see engine.h); all NULL if the carrier has none. Messages flow both ways
     * while a node waits in it.
     *
     * barrier_reset: the box has armed or disarmed. Withdraw any arrival, and start from idle.
     * barrier_arrive: the one write.
     * barrier_test: 1 if released, else 0. After DISARM is received it is called once more, and
     * must then report any release that the box gave before it disarmed.
     */
    int (*barrier_reset)(struct transport *t, int armed);
    int (*barrier_arrive)(struct transport *t);
    int (*barrier_test)(struct transport *t);
};

#endif

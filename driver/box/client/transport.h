/*
 * What carries the protocol client's messages to a box.
 *
 * Messages hold 1 to ENGINE_MESSAGE_MAX bytes, and arrive once and in order. Opening a transport
 * makes the box see its port come up afresh. Every call that can fail returns a negative PAPERS_E
 * code, after which the transport is only closed: a box that was reset or unplugged is such a
 * failure. No call waits for another node. The client makes one call at a time, except as noted.
 */
#ifndef DRIVER_BOX_CLIENT_TRANSPORT_H
#define DRIVER_BOX_CLIENT_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clock_reading;

enum { TRANSPORT_ERROR_MAX = 200 };

/* The first member of each transport's own structure. */
struct transport {
    const struct transport_ops *ops;
    char error[TRANSPORT_ERROR_MAX]; /* the cause of the last failure, as a phrase */
};

struct transport_ops {
    /*
     * Returns 0 once the message will reach the box with no further call from this node.
     * `answer_length` is a guess, which may save a transfer.
     */
    int (*send)(struct transport *t, const uint8_t *message, size_t length, size_t answer_length);

    /* Returns the next message's length, or 0. With `spin` it polls for some microseconds. */
    int (*receive)(struct transport *t, uint8_t *message, bool spin);

    /* Sends the job's BARRIER, and spins. 1 if it has taken the RELEASE; else 0. It may be NULL. */
    int (*barrier)(struct transport *t);

    /*
     * Returns once a message may be ready, and after about `limit_ns` at the latest. Any number of
     * threads may be in here, beside the one that makes the other calls.
     */
    void (*wait)(struct transport *t, int64_t limit_ns);

    /* Gives 0 with a reading of the box's clock, or PAPERS_PENDING if it must be called again. */
    int (*read_clock)(struct transport *t, struct clock_reading *reading);

    /* As emulated_time and emulated_sleep in driver.h. They are as free to call as wait(). */
    int64_t (*now)(struct transport *t);
    void (*sleep)(struct transport *t, int64_t until);

    /* As charge() in port.h. It may be NULL. */
    void (*charge)(struct transport *t, unsigned instructions);

    /* Frees the transport. The box should then see the port go down, where the carrier allows. */
    void (*close)(struct transport *t);
};

#endif

/* The pins that the link sees on a shared cable: the real ones, for as long as the lock is held. */
#include "cable_state.h"

#include <errno.h>

static struct cable *cable_of(struct papers_pins *guarded)
{
    return (struct cable *)guarded;
}

static struct papers_pins *real(struct papers_pins *guarded)
{
    return cable_of(guarded)->pins;
}

/* False once the lock is lost, which ends the link's call at once. */
static bool goes_on(struct cable *cable)
{
    lock_progress(cable);
    return cable->has_lock && !pins_are_barred(cable->pins);
}

/* The box forgets a message when it hears that we have taken it, so that is committed first. */
static bool may_write(struct cable *cable)
{
    if (cable->state.link.node.taken != cable->committed_taken)
        lock_commit(cable);
    return goes_on(cable);
}

static int guarded_write(struct papers_pins *guarded, unsigned lines)
{
    return may_write(cable_of(guarded)) ? real(guarded)->ops->write(real(guarded), lines)
                                        : -ECANCELED;
}

static int guarded_exchange(struct papers_pins *guarded, const uint8_t *out, uint8_t *in,
                            size_t count, uint32_t gap_ns)
{
    return may_write(cable_of(guarded))
               ? real(guarded)->ops->exchange(real(guarded), out, in, count, gap_ns)
               : -ECANCELED;
}

static int guarded_read(struct papers_pins *guarded)
{
    return goes_on(cable_of(guarded)) ? real(guarded)->ops->read(real(guarded)) : -ECANCELED;
}

/* Waiting for other nodes takes no lock. */
static int guarded_wait(struct papers_pins *guarded, unsigned mask, unsigned seen,
                        uint64_t timeout_ns)
{
    struct cable *cable = cable_of(guarded);
    struct papers_pins *pins = cable->pins;

    if (!cable->may_let_go)
        return goes_on(cable) ? pins->ops->wait(pins, mask, seen, timeout_ns) : -ECANCELED;
    cable->may_let_go = false;
    if (!lock_release(cable))
        return -ECANCELED;

    uint64_t serial = cable->state.serial;
    int lines = pins->ops->wait(pins, mask, seen, timeout_ns);
    lock_take_at_last(cable);
    return lines < 0 || cable->state.serial == serial ? lines : guarded_read(guarded);
}

static int guarded_pause(struct papers_pins *guarded, uint32_t gap_ns)
{
    return real(guarded)->ops->pause(real(guarded), gap_ns);
}

static int guarded_flush(struct papers_pins *guarded)
{
    return real(guarded)->ops->flush(real(guarded));
}

static int guarded_idle(struct papers_pins *guarded)
{
    return real(guarded)->ops->idle(real(guarded));
}

static uint64_t guarded_now(struct papers_pins *guarded)
{
    return real(guarded)->ops->now_ns(real(guarded));
}

/* The real pins outlast a link that was cut short. */
static void guarded_close(struct papers_pins *guarded)
{
    (void)guarded;
}

int shared_pins_attach(struct cable *cable, struct papers_pins *pins)
{
    static const struct papers_pins_ops ops = {.write = guarded_write,
                                               .read = guarded_read,
                                               .pause = guarded_pause,
                                               .wait = guarded_wait,
                                               .exchange = guarded_exchange,
                                               .flush = guarded_flush,
                                               .idle = guarded_idle,
                                               .now_ns = guarded_now,
                                               .close = guarded_close};
    struct transport *link;
    char error[sizeof link->error];

    if (pins) {
        cable->guarded.ops = &ops;
        cable->pins = pins;
        pins->barred = &cable->workspace->barred;
    }
    int status = link_transport_share(&link, &cable->guarded, &cable->state.link,
                                      cable->number == BROKER, error, sizeof error);
    if (status)
        return fault_set(status, "%s", error);
    if (cable->uplink)
        cable->uplink->ops->close(cable->uplink);
    cable->uplink = link;
    return 0;
}

void shared_pins_close(struct cable *cable)
{
    if (cable->uplink)
        cable->uplink->ops->close(cable->uplink);
    if (cable->pins)
        cable->pins->ops->close(cable->pins);
}

/* The pins that the link sees on a shared cable: the real ones, for as long as the turn lasts. */
#include "segment.h"

#include <errno.h>

static struct hold *hold_of(struct papers_pins *shim)
{
    return (struct hold *)shim;
}

static struct papers_pins *real(struct papers_pins *shim)
{
    return hold_of(shim)->pins;
}

/* False once the turn is lost, which ends the link's call at once. */
static bool goes_on(struct hold *hold)
{
    turn_progress(hold);
    return hold->has_turn && !pins_are_barred(hold->pins);
}

/* The box forgets a message when it hears that we have taken it, so that is committed first. */
static bool may_write(struct hold *hold)
{
    if (hold->record.link.node.taken != hold->committed_taken)
        turn_commit(hold);
    return goes_on(hold);
}

static int shim_write(struct papers_pins *shim, unsigned lines)
{
    return may_write(hold_of(shim)) ? real(shim)->ops->write(real(shim), lines) : -ECANCELED;
}

static int shim_exchange(struct papers_pins *shim, const uint8_t *out, uint8_t *in, size_t count,
                         uint32_t gap_ns)
{
    return may_write(hold_of(shim)) ? real(shim)->ops->exchange(real(shim), out, in, count, gap_ns)
                                    : -ECANCELED;
}

static int shim_read(struct papers_pins *shim)
{
    return goes_on(hold_of(shim)) ? real(shim)->ops->read(real(shim)) : -ECANCELED;
}

/* Waiting for other nodes takes no turn. */
static int shim_wait(struct papers_pins *shim, unsigned mask, unsigned seen, uint64_t timeout_ns)
{
    struct hold *hold = hold_of(shim);
    struct papers_pins *pins = hold->pins;

    if (!hold->may_let_go)
        return goes_on(hold) ? pins->ops->wait(pins, mask, seen, timeout_ns) : -ECANCELED;
    hold->may_let_go = false;
    if (!turn_end(hold))
        return -ECANCELED;

    uint64_t serial = hold->record.serial;
    int lines = pins->ops->wait(pins, mask, seen, timeout_ns);
    turn_take_at_last(hold);
    return lines < 0 || hold->record.serial == serial ? lines : shim_read(shim);
}

static int shim_pause(struct papers_pins *shim, uint32_t gap_ns)
{
    return real(shim)->ops->pause(real(shim), gap_ns);
}

static int shim_flush(struct papers_pins *shim)
{
    return real(shim)->ops->flush(real(shim));
}

static int shim_idle(struct papers_pins *shim)
{
    return real(shim)->ops->idle(real(shim));
}

static uint64_t shim_now(struct papers_pins *shim)
{
    return real(shim)->ops->now_ns(real(shim));
}

/* The real pins outlast a link that was cut short. */
static void shim_close(struct papers_pins *shim)
{
    (void)shim;
}

int lines_attach(struct hold *hold, struct papers_pins *pins)
{
    static const struct papers_pins_ops ops = {.write = shim_write,
                                               .read = shim_read,
                                               .pause = shim_pause,
                                               .wait = shim_wait,
                                               .exchange = shim_exchange,
                                               .flush = shim_flush,
                                               .idle = shim_idle,
                                               .now_ns = shim_now,
                                               .close = shim_close};
    struct transport *link;
    char error[sizeof link->error];

    if (pins) {
        hold->shim.ops = &ops;
        hold->pins = pins;
        pins->barred = &hold->desk->barred;
    }
    int status = link_transport_share(&link, &hold->shim, &hold->record.link,
                                      hold->number == KEEPER, error, sizeof error);
    if (status)
        return fault_set(status, "%s", error);
    if (hold->uplink)
        hold->uplink->ops->close(hold->uplink);
    hold->uplink = link;
    return 0;
}

void lines_close(struct hold *hold)
{
    if (hold->uplink)
        hold->uplink->ops->close(hold->uplink);
    if (hold->pins)
        hold->pins->ops->close(hold->pins);
}

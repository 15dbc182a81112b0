#include "wires.h"

#include <string.h>

static unsigned keep(struct pin_wires *w, int result)
{
    if (result >= 0)
        return (unsigned)result;
    w->error = result;
    return 0;
}

struct wire_meter *pin_wires_meter;

/* The clock is read only when the activity changes, so never between two edges of a frame. */
static void meter(struct pin_wires *w, enum wire_activity activity)
{
    struct wire_meter *m = pin_wires_meter;

    if (!m || m->activity == activity || w->error)
        return;
    keep(w, w->pins->ops->flush(w->pins));
    uint64_t now = w->pins->ops->now_ns(w->pins);
    if (m->activity != WIRES_WAITING)
        m->spent_ns[m->activity] += now - m->since_ns;
    m->activity = activity;
    m->since_ns = now;
}

static void pause_pins(struct link_wires *wires, uint32_t gap_ns)
{
    struct pin_wires *w = (struct pin_wires *)wires;

    if (!w->error && gap_ns)
        keep(w, w->pins->ops->pause(w->pins, gap_ns));
}

static void write_pins(struct link_wires *wires, const uint8_t *out, unsigned count,
                       uint32_t gap_ns)
{
    struct pin_wires *w = (struct pin_wires *)wires;

    meter(w, WIRES_SENDING);
    for (unsigned i = 0; i < count && !w->error; i++) {
        keep(w, w->pins->ops->write(w->pins, out[i]));
        pause_pins(wires, gap_ns);
    }
}

static void exchange_pins(struct link_wires *wires, const uint8_t *out, uint8_t *in, unsigned count,
                          uint32_t gap_ns)
{
    struct pin_wires *w = (struct pin_wires *)wires;

    meter(w, WIRES_RECEIVING);
    if (!w->error)
        keep(w, w->pins->ops->exchange(w->pins, out, in, count, gap_ns));
    if (w->error)
        memset(in, 0, count);
}

void pin_wires_init(struct pin_wires *w, struct papers_pins *pins)
{
    *w = (struct pin_wires){.wires = {write_pins, exchange_pins, pause_pins}, .pins = pins};
}

unsigned pin_wires_read(struct pin_wires *w)
{
    meter(w, WIRES_WAITING);
    return w->error ? 0 : keep(w, w->pins->ops->read(w->pins));
}

unsigned pin_wires_wait(struct pin_wires *w, unsigned seen, uint64_t limit_ns)
{
    meter(w, WIRES_WAITING);
    return w->error ? 0 : keep(w, w->pins->ops->wait(w->pins, PAPERS_PINS_ALL, seen, limit_ns));
}

void pin_wires_sleep(struct pin_wires *w, uint64_t time_ns)
{
    if (!w->error)
        keep(w, w->pins->ops->wait(w->pins, 0, 0, time_ns));
}

void pin_wires_flush(struct pin_wires *w)
{
    meter(w, WIRES_WAITING);
    if (!w->error)
        keep(w, w->pins->ops->flush(w->pins));
}

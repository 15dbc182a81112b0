/* Each port's queue of messages to send. */
#include "engine_parts.h"

uint8_t *engine_reserve(struct engine *e, unsigned port, unsigned length)
{
    struct engine_port *p = PINNED(&e->port[port]);
    uint8_t *queue = PINNED(e->queue[port]);
    unsigned at = p->tail;
    unsigned limit = at < p->head ? p->head : ENGINE_QUEUE_BYTES;
    unsigned size = queued_size(length);

    p->counters.sent++;
    e->pending |= port_bit(port);
    if (at + size >= limit) {
        if (at < p->head || size >= p->head) {
            e->overflowed |= port_bit(port);
            return e->discard.message;
        }
        queue[at] = 0;
        at = 0;
    }
    queue[at] = (uint8_t)length;
    p->tail = at + size;
    return queue + at + offsetof(struct queued, message);
}

bool engine_is_backlogged(const struct engine *e, unsigned ports)
{
    FOR_EACH_PORT (port, ports) {
        const struct engine_port *p = &e->port[port];
        unsigned unread = p->tail - p->head + (p->tail < p->head ? ENGINE_QUEUE_BYTES : 0);
        if (unread > ENGINE_QUEUE_BYTES / 4)
            return true;
    }
    return false;
}

void engine_drop_queue(struct engine *e, unsigned port)
{
    e->port[port].head = 0;
    e->port[port].tail = 0;
    e->pending &= (uint8_t)~port_bit(port);
    e->overflowed &= (uint8_t)~port_bit(port);
}

void engine_send_parts(struct engine *e, unsigned ports, struct outgoing message)
{
    FOR_EACH_PORT (port, ports) {
        message.sent = 0;
        for (unsigned length; (length = fragment_length(&message)) != 0;)
            fragment_write(&message, engine_reserve(e, port, length));
    }
}

void engine_send(struct engine *e, unsigned ports, const void *message, unsigned length)
{
    if (length > ENGINE_MESSAGE_MAX) {
        engine_send_parts(e, ports, (struct outgoing){.head = message, .head_length = length});
        return;
    }
    FOR_EACH_PORT (port, ports)
        copy_bytes(engine_reserve(e, port, length), message, length);
}

void engine_send_byte(struct engine *e, unsigned ports, unsigned type, unsigned value)
{
    struct msg_byte message = {(uint8_t)type, (uint8_t)value};
    engine_send(e, ports, &message, sizeof message);
}

void engine_send_up(struct engine *e, const void *message, unsigned length)
{
    engine_send(e, port_bit(e->uplink), message, length);
}

struct queue_mark engine_send_marked(struct engine *e, const void *message, unsigned length)
{
    const struct engine_port *p = &e->port[e->uplink];
    uint32_t tail_before = p->tail;

    engine_send_up(e, message, length);
    return (struct queue_mark){tail_before, p->tail - queued_size(length), p->counters.sent};
}

bool engine_take_back(struct engine *e, struct queue_mark mark)
{
    struct engine_port *p = &e->port[e->uplink];

    if (p->tail == 0 || p->counters.sent != mark.sent || e->overflowed)
        return false;
    p->counters.sent--;
    if (p->head == mark.start)
        engine_drop_queue(e, e->uplink);
    else
        p->tail = mark.tail_before;
    return true;
}

bool engine_pass_up(struct engine *e, const void *message, unsigned length)
{
    if (is_root(e))
        return false;
    engine_send_up(e, message, length);
    return true;
}

bool engine_to_rank(struct engine *e, unsigned port, const void *message, unsigned length)
{
    port = engine_route(e, ((const struct msg_number *)message)->value);
    if (port != ENGINE_NO_PORT)
        engine_send(e, port_bit(port), message, length);
    return true;
}

bool engine_to_all(struct engine *e, unsigned port, const void *message, unsigned length)
{
    (void)port;
    engine_send(e, e->in_job, message, length);
    return true;
}

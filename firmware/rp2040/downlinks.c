#include "downlinks.h"

#include "port.pio.h"
#include "wire_test.h"

enum { SENDER_ORIGIN = 0, BOTH_FLAGS = 1 | 1 << FRAME_FLAGS_SHIFT };

/* Whole laps of a ring, in the 16-bit transfers that its channel counts down. */
#define RING_TRANSFERS (0U - RING_BYTES)

struct downlink downlinks[PINMAP_PORTS];
struct downlink_sets ports;

static _Alignas(RING_BYTES) uint8_t rings[PINMAP_PORTS][RING_BYTES];

/* ---- Down ---- */

static inline bool is_sending(const struct downlink *d)
{
    return d->sending->ctrl_trig & DMA_CH0_CTRL_TRIG_BUSY_BITS;
}

/* In the order that the bytes move, so that none slips past. */
bool downlink_is_read(const struct downlink *d)
{
    return !is_sending(d) && pio_sm_is_tx_fifo_empty(SENDERS, d->link.port) &&
           pio_sm_get_pc(SENDERS, d->link.port) == SENDER_ORIGIN;
}

static inline void offer_frame(struct downlink *d)
{
    unsigned seed;
    const struct frame *frame = link_responder_next(&d->link, &box, &seed);
    unsigned covered = frame_size(frame) - 2;
    uint8_t *offer = (uint8_t *)d->offer;

    sniffer_start(COPY_PLAIN, seed, offer + 1, frame, covered);
    offer[0] = (uint8_t)(covered << 1 | 1);
    d->sending->transfer_count = (covered + 3) / 4 + 1;
    recount_requests(DMA_SEND + d->link.port);
    frame_put_crc(offer + 1 + covered, sniffer_finish());
    __compiler_memory_barrier();
    d->sending->al3_read_addr_trig = (uintptr_t)offer;
}

/* True if the job's release was next, and has gone as a token that RELEASE is yet to announce. */
static bool offer_release(struct downlink *d)
{
    struct link_responder *link = &d->link;
    const struct queued *next = engine_peek(&box, link->port);

    if (next->message[1] != JOB_HANDLE || link_responder_owes_frame(link) || !link_window_has_room(&link->window) ||
        !downlink_is_read(d))
        return false;
    if (!link->bare)
        SENDERS->txf[link->port] = release_offer(link->window.counts);
    link_responder_count_release(link);
    engine_pop(&box, link->port);
    return true;
}

/* One frame for each, so that no port waits for another's backlog. */
static inline void offer_all(uint32_t wanting)
{
    uint32_t releases = 0, pending = engine_pending(&box);

    ports.due = 0;
    FOR_EACH_DOWNLINK (d, wanting) {
        if (pending & d->bit && engine_peek(&box, d->link.port)->message[0] == MSG_RELEASE &&
            offer_release(d)) {
            releases |= release_pin(d);
            continue;
        }
        if (!is_sending(d) && link_responder_has_frame(&d->link, &box))
            offer_frame(d);
        if (link_responder_owes_frame(&d->link))
            ports.due |= d->bit;
    }
    sio_hw->gpio_togl = releases;
}

/* ---- Up ---- */

static __attribute__((noinline)) void take_arrival(struct downlink *d)
{
    const uint8_t *token = ring_advance(d->tail, MARKER_BYTES);
    struct frame barrier;

    RECEIVERS->irq = d->bit; /* or barrier.c would count it again */
    if (!d->link.open || !link_responder_expects(&d->link, token[0] << 8 | token[1])) {
        link_responder_reject(&d->link);
        return;
    }
    link_responder_count_arrival(&d->link);
    frame_set_barrier(&barrier, MSG_BARRIER);
    engine_receive(&box, d->link.port, barrier.message, ROUND_HEAD);
}

/* A new session may have tokens of another length. */
static __attribute__((noinline)) void take_notice(struct downlink *d, const struct frame *frame)
{
    d->heard = true;
    link_responder_take(&d->link, &box, frame);
    if (frame->message[0] != NOTICE_OPEN)
        return;
    pio_sm_put(RECEIVERS, d->link.port, d->link.bare ? 0 : TOKEN_BITS);
    pio_sm_exec(RECEIVERS, d->link.port, pio_encode_pull(false, false));
}

static __attribute__((noinline)) void reject_frame(struct downlink *d)
{
    engine_counters(&box, d->link.port)->faults += d->link.open;
    link_responder_reject(&d->link);
}

static inline void take_frame(struct downlink *d, unsigned size)
{
    static struct frame frame;
    const uint8_t *tail = d->tail;

    if (!frame_count_is_valid(tail[0])) {
        reject_frame(d);
        return;
    }

    /* Only the head need be in place to tell the seed. */
    frame.count = tail[0];
    frame.control = tail[1];
    frame.message[0] = *ring_advance(tail, FRAME_HEAD);
    sniffer_start(COPY_FROM_RING, link_window_seed(&d->link.window, &frame), &frame, tail, size);
    if (sniffer_finish() != 0)
        reject_frame(d);
    else if (frame_is_notice(&frame) || frame_is_empty(&frame))
        take_notice(d, &frame);
    else
        link_responder_take(&d->link, &box, &frame);
}

/* By the count, since a ring's address may read wrong (erratum E12). */
static inline unsigned bytes_received(const struct downlink *d)
{
    return (0 - 2 * d->receiving->transfer_count - (uintptr_t)d->tail) & (RING_BYTES - 1);
}

static inline void receive(struct downlink *d)
{
    RECEIVERS->irq = d->bit * BOTH_FLAGS;
    for (unsigned have; (have = bytes_received(d)) != 0;) {
        __compiler_memory_barrier();
        unsigned count = *d->tail;
        unsigned size = count ? (count + 1) & ~1U : arrival_size(d);
        if (have < size)
            break;
        if (count)
            take_frame(d, size);
        else
            take_arrival(d);
        d->tail = ring_advance(d->tail, size);
    }
    if (link_responder_owes_frame(&d->link))
        ports.due |= d->bit;
}

bool downlinks_serve(void)
{
    uint32_t flags = RECEIVERS->irq;
    struct downlink *const *next = ports.lists[(flags | flags >> FRAME_FLAGS_SHIFT) & ALL_PORTS];

    /* An answer goes before the next request is looked at. */
    for (;;) {
        uint32_t wanting = (ports.due | engine_pending(&box)) & ports.served;
        if (wanting)
            offer_all(wanting);
        if (!*next)
            return flags;
        receive(*next++);
    }
}

void downlinks_tick(void)
{
    FOR_EACH_DOWNLINK (d, ports.served) {
        unsigned port = d->link.port, have = bytes_received(d);

        /* A ring that has overflowed may end in what looks like half a frame. */
        if (pio_sm_get_pc(RECEIVERS, port) <= port_receiver_offset_selecting &&
            !(RECEIVERS->irq & d->bit * BOTH_FLAGS))
            d->tail = ring_advance(d->tail, have);
        /* Its count runs out after some hours of traffic. */
        if (!dma_channel_is_busy(DMA_RECEIVE + port))
            dma_channel_start(DMA_RECEIVE + port);
        wire_test_tick(port, d->heard || d->link.window.received != d->received_at_tick);
        d->heard = false;
        d->received_at_tick = d->link.window.received;
    }
}

/* ---- Starting ---- */

static void machines_init(unsigned port)
{
    pio_sm_config receiver = port_receiver_program_get_default_config(0);
    pio_sm_config sender = port_sender_program_get_default_config(SENDER_ORIGIN);
    unsigned output = first_output(port);

    sm_config_set_in_pins(&receiver, first_input(port));
    sm_config_set_jmp_pin(&receiver, first_input(port) + PINMAP_BIT_MOSI);
    sm_config_set_in_shift(&receiver, false, true, 16);
    pio_sm_init(RECEIVERS, port, 0, &receiver);
    pio_sm_set_enabled(RECEIVERS, port, true);

    sm_config_set_in_pins(&sender, first_input(port));
    sm_config_set_jmp_pin(&sender, first_input(port) + PINMAP_BIT_MOSI);
    sm_config_set_in_shift(&sender, false, false, 32);
    sm_config_set_out_pins(&sender, output, 2);
    sm_config_set_out_shift(&sender, false, true, 32);
    sm_config_set_fifo_join(&sender, PIO_FIFO_JOIN_TX);
    pio_sm_init(SENDERS, port, SENDER_ORIGIN, &sender);
    pio_sm_set_consecutive_pindirs(SENDERS, port, output, 2, true);
    pio_gpio_init(SENDERS, output + PINMAP_BIT_MISO);
    pio_gpio_init(SENDERS, output + PINMAP_BIT_ATTN);
    pio_sm_set_enabled(SENDERS, port, true);
}

/* The state machines shift the top bit first, so both channels swap bytes. */
static void channels_init(unsigned port)
{
    dma_channel_config in = dma_channel_get_default_config(DMA_RECEIVE + port);
    dma_channel_config out = dma_channel_get_default_config(DMA_SEND + port);

    channel_config_set_transfer_data_size(&in, DMA_SIZE_16);
    channel_config_set_read_increment(&in, false);
    channel_config_set_write_increment(&in, true);
    channel_config_set_ring(&in, true, RING_BITS);
    channel_config_set_bswap(&in, true);
    channel_config_set_high_priority(&in, true);
    channel_config_set_dreq(&in, pio_get_dreq(RECEIVERS, port, false));
    dma_channel_set_config(DMA_RECEIVE + port, &in, false);
    recount_requests(DMA_RECEIVE + port);
    dma_channel_configure(DMA_RECEIVE + port, &in, rings[port], &RECEIVERS->rxf[port], RING_TRANSFERS,
                          true);

    channel_config_set_bswap(&out, true);
    channel_config_set_dreq(&out, pio_get_dreq(SENDERS, port, true));
    dma_channel_configure(DMA_SEND + port, &out, &SENDERS->txf[port], NULL, 0, false);
}

void downlinks_init(uint32_t served)
{
    for (uint32_t set = 0; set <= ALL_PORTS; set++) {
        struct downlink **at = ports.lists[set];
        for (unsigned port = 0; port < PINMAP_PORTS; port++)
            if (set & 1U << port)
                *at++ = &downlinks[port];
    }
    ports.served = served;
    pio_add_program_at_offset(RECEIVERS, &port_receiver_program, 0);
    pio_add_program_at_offset(SENDERS, &port_sender_program, SENDER_ORIGIN);
    FOR_EACH_DOWNLINK (d, served) {
        unsigned port = (unsigned)(d - downlinks);
        d->tail = rings[port];
        d->receiving = dma_channel_hw_addr(DMA_RECEIVE + port);
        d->sending = dma_channel_hw_addr(DMA_SEND + port);
        d->bit = 1U << port;
        d->link.port = (uint8_t)port;
        channels_init(port);
        machines_init(port);
    }
}

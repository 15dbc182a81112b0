#include "downlinks.h"

#include "barrier.h"
#include "board.h"
#include "box_clock.h"
#include "port.pio.h"
#include "uplink.h"
#include "wire_test.h"

enum { SENDER_ORIGIN = 0 };

/* Whole laps of a ring, in the 16-bit transfers that its channel counts down. */
#define RING_TRANSFERS (0U - RING_BYTES)

struct downlink downlinks[PINMAP_PORTS];
struct downlink_sets ports;

static _Alignas(RING_BYTES) uint8_t rings[PINMAP_PORTS][RING_BYTES];

static uint32_t offers[PINMAP_PORTS][LINK_TRANSFER_MAX / 4];

/* ---- Down ---- */

/* The ports whose sender has taken all that it was given, so that their DMA is idle too. */
SNIFFER_INLINE uint32_t open_to_offers(void)
{
    return SENDERS->fstat >> PIO_FSTAT_TXEMPTY_LSB;
}

/* In the order that the bytes move, so that none slips past. */
bool downlink_is_read(const struct downlink *d)
{
    return open_to_offers() & d->bit && ELEMENT(SENDERS->sm, d->port)->addr == SENDER_ORIGIN;
}

/*
 * The first word goes straight to the sender, which raises ATTN. While the node clocks that out,
 * the frame passes through the sniffer into the offer, for the DMA. So interrupts must be off.
 */
SNIFFER_INLINE void begin_offer(struct downlink *d, const struct frame *frame)
{
    *d->sender = __builtin_bswap32(*(const uint32_t *)frame << 8 | (2U * frame->count - 1));
}

SNIFFER_INLINE void end_offer(struct downlink *d, const struct frame *frame, unsigned seed,
                              struct frame *copy)
{
    unsigned covered = frame->count - 1U;

    sniffer_start(COPY_PLAIN, seed, d->offer + 1, frame, covered);
    if (copy)
        copy_aligned(copy, frame, covered);

    dma_channel_hw_t *sending = d->sending;
    sending->transfer_count = (covered + 3) / 4;
    recount_requests(sending);
    frame_put_crc(d->offer + 1 + covered, sniffer_finish());
    __compiler_memory_barrier();
    sending->al3_read_addr_trig = (uintptr_t)d->offer + 4;
}

void downlink_offer(struct downlink *d, const struct frame *frame, unsigned seed)
{
    begin_offer(d, frame);
    end_offer(d, frame, seed, NULL);
}

/* One frame for each, so that no port waits for another's backlog. */
static OUT_OF_THE_WAY void offer_queued(uint32_t wanting)
{
    ports.due = 0;
    FOR_EACH_DOWNLINK(d, wanting)
    {
        if (link_responder_owes_time(&d->link)) {
            box_clock_answer(d);
        } else if (open_to_offers() & d->bit && link_responder_has_frame(&d->link, &box)) {
            unsigned seed;
            struct frame *frame = link_responder_next(&d->link, &box, &seed);
            if (frame_is_empty(frame))
                frame_seal(frame, seed); /* its first word reaches into its CRC */
            __asm__ volatile("cpsid i");
            downlink_offer(d, frame, seed);
            __asm__ volatile("cpsie i");
        }
        if (link_responder_owes_frame(&d->link))
            ports.due |= d->bit;
    }
}

static OUT_OF_THE_WAY unsigned release_by_tokens(unsigned set)
{
    uint32_t pins = 0;

    FOR_EACH_DOWNLINK(d, set & ports.served & ~ports.due)
    {
        if (!link_window_has_room(&d->link.window) || !downlink_is_read(d))
            continue;
        if (!d->link.bare)
            *d->sender = release_offer(d->link.window.counts);
        link_responder_count_release(&d->link);
        d->counters->sent++;
        pins |= d->release_pin;
        set ^= d->bit;
    }
    sio_hw->gpio_togl = pins;
    return set;
}

static OUT_OF_THE_WAY void end_answer(struct downlink *d, const struct frame *frame)
{
    struct link_window *w = &d->link.window;
    unsigned number = w->sent;

    w->next = w->sent = (uint16_t)(number + 1);
    end_offer(d, frame, frame_seed(number, w->received), &w->slot[number % LINK_WINDOW]);
    d->counters->sent++;
}

unsigned engine_send_at_once(unsigned set, struct queued *message)
{
    struct frame *frame = (struct frame *)message;

    if (set & ports.uplink)
        return uplink_send(message) ? 0 : set;
    if (message->message[0] == MSG_RELEASE && message->message[1] == JOB_HANDLE)
        return release_by_tokens(set);
    frame_set_length(frame, message->length);
    __asm__ volatile("cpsid i");
    FOR_EACH_DOWNLINK(d, set & ports.served & ~ports.due & open_to_offers())
    {
        const struct link_window *w = &d->link.window;
        if (!link_window_has_room(w))
            continue;
        frame->control =
            (uint8_t)((frame->control & FRAME_ODD) | link_window_numbers(w->sent, w->received));
        begin_offer(d, frame);
        end_answer(d, frame);
        set ^= d->bit;
    }
    __asm__ volatile("cpsie i");
    return set;
}

/* ---- Up ---- */

static void take_arrival(struct downlink *d)
{
    const uint8_t *token = ring_advance(d->tail, MARKER_BYTES);
    struct frame barrier;

    RECEIVERS->irq = d->bit; /* or barrier.c would count it again */
    if (!d->link.open || !link_responder_expects(&d->link, token[0] << 8 | token[1])) {
        link_responder_reject(&d->link);
        return;
    }
    link_responder_count_message(&d->link);
    frame_set_barrier(&barrier, MSG_BARRIER);
    engine_receive(&box, d->link.port, barrier.message, ROUND_HEAD);
}

static void set_token_length(struct downlink *d)
{
    pio_sm_put(RECEIVERS, d->port, d->link.bare ? 0 : TOKEN_BITS);
    pio_sm_exec(RECEIVERS, d->port, pio_encode_pull(false, false));
}

static void take_sound_frame(struct downlink *d, const struct frame *frame)
{
    d->heard = true;
    link_responder_take(&d->link, &box, frame);
    if (frame_is_notice(frame) && frame->message[0] == NOTICE_OPEN)
        set_token_length(d);
}

static void reject_frame(struct downlink *d)
{
    d->counters->faults += d->link.open;
    link_responder_reject(&d->link);
}

static struct frame received;

static void take_frame(struct downlink *d, unsigned size)
{
    if (!frame_count_is_valid(*d->tail)) {
        reject_frame(d);
        return;
    }

    /* The head tells the seed. */
    for (unsigned i = 0; i <= FRAME_HEAD; i++)
        ((uint8_t *)&received)[i] = *ring_advance(d->tail, i);
    sniffer_start(COPY_FROM_RING, link_window_seed(&d->link.window, &received), &received, d->tail,
                  size);
    if (sniffer_finish() != 0)
        reject_frame(d);
    else
        take_sound_frame(d, &received);
}

/* By the count, since a ring's address may read wrong (erratum E12). */
static inline unsigned bytes_received(const struct downlink *d)
{
    return (0 - 2 * d->receiving->transfer_count - (uintptr_t)d->tail) & (RING_BYTES - 1);
}

static OUT_OF_THE_WAY void take_all(struct downlink *d)
{
    for (unsigned have; (have = bytes_received(d)) != 0;) {
        __compiler_memory_barrier();
        unsigned count = *d->tail;
        unsigned size = count ? (count + 1) & ~1U : arrival_size(d);
        if (have < size)
            break;
        if (count) {
            ports.due |= d->bit; /* whatever it asks for must go before any answer */
            take_frame(d, size);
        } else {
            take_arrival(d);
        }
        d->tail = ring_advance(d->tail, size);
    }
    if (link_responder_owes_frame(&d->link))
        ports.due |= d->bit;
}

/* As TCP's header prediction: nearly always there is one frame, with the next message in it. */
SNIFFER_INLINE void receive(struct downlink *d)
{
    struct frame *frame = PINNED(&received);
    const uint8_t *tail = d->tail;

    RECEIVERS->irq = d->flags;
    unsigned size = bytes_received(d);
    if (size - (FRAME_MIN + 1) < FRAME_MAX - FRAME_MIN) {
        unsigned number = d->link.window.received, sent = d->link.window.sent;
        sniffer_start(COPY_FROM_RING, frame_seed(number, sent), frame, tail, size);
        __asm__ volatile("" : "+l"(number), "+l"(sent), "+l"(tail));
        unsigned head = link_window_numbers(number, sent) << 8 | (size - 1);
        tail = ring_advance(tail, size);
        __asm__ volatile("" : "+l"(head), "+l"(tail)); /* while the copy runs, and not after */
        if (sniffer_finish() == 0 && (*(uint16_t *)frame ^ head) << 17 == 0) {
            d->tail = tail;
            link_responder_count_message(&d->link);
            engine_take(PINNED(&box), d->port, frame->message,
                        size - FRAME_MIN - frame->control / FRAME_ODD);
            d->counters->received++;
            return;
        }
    }
    take_all(d);
}

/* Answers leave in the order of the ports, so that is how the next frames come. */
static OUT_OF_THE_WAY void receive_in_turn(void)
{
    do {
        for (struct downlink *d = downlinks; d; d = d->next)
            if (RECEIVERS->irq & d->flags)
                receive(d);
    } while (RECEIVERS->irq >> FRAME_FLAGS_SHIFT &&
             !(ports.due | ports.uplink | engine_pending(&box) | board_attention));
    barrier_forget();
}

bool downlinks_serve(unsigned laps, uint32_t watched_pins, uint32_t resting_pins)
{
    for (unsigned left = laps;;) {
        uint32_t wanting = (ports.due | engine_pending(&box)) & ports.served, flags;

        if (wanting)
            offer_queued(wanting);
        do {
            flags = RECEIVERS->irq;
            if (flags)
                break;
            if (board_attention | ((gpio_get_all() & watched_pins) ^ resting_pins))
                return true;
            if (--left == 0)
                return false;
        } while (!wanting);
        if (!flags)
            continue;
        if (flags >> FRAME_FLAGS_SHIFT == 0 && !barrier_gather(laps))
            return false;
        receive_in_turn();
        if (engine_pending(&box) & ~ports.served || board_attention ||
            (gpio_get_all() & watched_pins) != resting_pins)
            return true;
        left = laps;
    }
}

void downlinks_tick(void)
{
    FOR_EACH_DOWNLINK(d, ports.served)
    {
        unsigned port = d->link.port, have = bytes_received(d);

        /* A ring that has overflowed may end in what looks like half a frame. */
        if (pio_sm_get_pc(RECEIVERS, port) <= port_receiver_offset_selecting &&
            !(RECEIVERS->irq & d->flags))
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
    recount_requests(dma_channel_hw_addr(DMA_RECEIVE + port));
    dma_channel_configure(DMA_RECEIVE + port, &in, rings[port], &RECEIVERS->rxf[port],
                          RING_TRANSFERS, true);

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
    ports.uplink = ALL_PORTS & ~served;
    pio_add_program_at_offset(RECEIVERS, &port_receiver_program, 0);
    pio_add_program_at_offset(SENDERS, &port_sender_program, SENDER_ORIGIN);
    FOR_EACH_DOWNLINK(d, served)
    {
        unsigned port = (unsigned)(d - downlinks);
        d->tail = rings[port];
        d->receiving = dma_channel_hw_addr(DMA_RECEIVE + port);
        d->sending = dma_channel_hw_addr(DMA_SEND + port);
        d->bit = (uint8_t)(1U << port);
        d->flags = (uint8_t)(d->bit | d->bit << FRAME_FLAGS_SHIFT);
        d->next = at[1];
        d->release_pin = 1U << (first_output(port) + PINMAP_BIT_RELEASE);
        d->sender = &SENDERS->txf[port];
        d->offer = (uint8_t *)offers[port];
        d->counters = engine_counters(&box, port);
        d->port = d->link.port = (uint8_t)port;
        channels_init(port);
        machines_init(port);
        set_token_length(d);
    }
}

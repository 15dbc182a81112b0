#include "uplink.h"

#include "hardware/timer.h"

#include "board.h"
#include "box_clock.h"
#include "engine/link/initiator.h"
#include "port.pio.h"

enum {
    PORT = PINMAP_UPLINK_PORT,
    ORIGIN = 32 - sizeof port_master_program_instructions / 2,
    CYCLE_NS = 5,
    SLOWEST_NS = 400, /* the main loop waits for a read, so a dead parent must not slow it more */
    PATIENCE_NS = 200000,
    RELEASE_LAPS = 512,
    BEAT_TICKS = PROTOCOL_SILENCE_MS / 5 / BOARD_TICK_MS,
};

_Static_assert(LINK_ATTN << 1 == 1 << PINMAP_BIT_ATTN &&
                   LINK_RELEASE << 1 == 1 << PINMAP_BIT_RELEASE,
               "the link and the pin map order the wires alike");

static struct link_initiator link;
static bool up;      /* as the engine knows it */
static bool arrived; /* at the job's barrier, ahead of the engine */

/* ---- The port ---- */

/* A bit takes the program 1 << `shift` instructions, and the divider has eight bits of fraction. */
SNIFFER_INLINE void await_idle_and_set_period(unsigned period_ns, unsigned shift)
{
    unsigned cycles =
        ((period_ns < SLOWEST_NS ? period_ns : SLOWEST_NS) + CYCLE_NS - 1) * 205 >> 10;

    while (!pio_sm_is_tx_fifo_empty(SENDERS, PORT) ||
           pio_sm_get_pc(SENDERS, PORT) != ORIGIN + port_master_offset_idle)
        continue;
    SENDERS->sm[PORT].clkdiv = cycles << (PIO_SM0_CLKDIV_INT_LSB - shift);
}

static uint32_t command(unsigned bytes, unsigned entry)
{
    return (8 * bytes - 1) << 16 | (ORIGIN + entry);
}

static int write_bytes(struct link_port *port, const void *bytes, unsigned count,
                       unsigned period_ns)
{
    dma_channel_hw_t *channel = PINNED(dma_channel_hw_addr(DMA_SEND + PORT));
    unsigned words = (count + 3) / 4;

    (void)port;
    await_idle_and_set_period(period_ns, 1);
    pio_sm_put(SENDERS, PORT, command(4 * words, port_master_offset_write));
    recount_requests(channel);
    channel->transfer_count = words;
    __compiler_memory_barrier();
    channel->al3_read_addr_trig = (uintptr_t)bytes;
    while (channel_is_busy(channel))
        continue;
    return 0;
}

static int read_bytes(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    uint8_t *to = bytes;

    (void)port;
    count += count & 1;
    await_idle_and_set_period(period_ns, 2);
    pio_sm_put(SENDERS, PORT, command(count, port_master_offset_read));
    for (const uint8_t *end = to + count; to != end; to += 2) {
        uint32_t pair = pio_sm_get_blocking(SENDERS, PORT);
        to[0] = (uint8_t)(pair >> 8);
        to[1] = (uint8_t)pair;
    }
    return (int)count;
}

static inline unsigned read_pins(void)
{
    return port_inputs(gpio_get_all(), PORT) >> 1;
}

/* Any wait at all is for a release, and ends as soon as something else needs the processor. */
static int look(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    (void)port;
    for (unsigned laps = limit_ns ? RELEASE_LAPS : 0; laps > 0 && read_pins() == seen; laps--)
        if (RECEIVERS->irq >> FRAME_FLAGS_SHIFT || board_attention)
            break;
    return (int)read_pins();
}

static int64_t now(struct link_port *port)
{
    (void)port;
    return (int64_t)time_us_64() * 1000;
}

static struct link_port master = {
    .write = write_bytes, .read = read_bytes, .wait = look, .now = now, .patience_ns = PATIENCE_NS};

/* ---- The session ---- */

static void open_session(void)
{
    box_clock_follow();
    link_open(&link, &master, (link.nonce + time_us_32()) * 69069 + 1, 0, false);
}

static __attribute__((noinline)) void follow_session(void)
{
    up = link.stage == LINK_OPEN;
    arrived = false;
    if (up) {
        engine_port_up(&box, PORT);
        link_notify(&link, &master, (const uint8_t[]){NOTICE_BEAT, false}, 2);
        return;
    }
    engine_port_down(&box, PORT);
    open_session();
}

static inline void receive(void)
{
    static struct frame frame;
    uint32_t retries = link.retries;

    if (link_receive(&link, &master, 0, true, &frame))
        engine_receive(&box, PORT, frame.message, frame_length(&frame));
    if (up)
        engine_counters(&box, PORT)->retries += link.retries - retries;
    if (link.stage != (up ? LINK_OPEN : LINK_OPENING))
        follow_session();
}

uint32_t uplink_resting_pins(void)
{
    return (uint32_t)link.seen << (first_input(PORT) + PINMAP_BIT_ATTN);
}

bool uplink_barrier(void)
{
    if (!link_is_at_rest(&link) || read_pins() != link.seen)
        return false;
    arrived = !link_barrier(&link, &master);
    return !arrived;
}

static inline bool send(const struct queued *queued)
{
    if (arrived && queued->message[0] == MSG_BARRIER && queued->message[1] == JOB_HANDLE) {
        arrived = false;
        return true;
    }
    if (arrived && queued->message[0] == MSG_HELLO)
        arrived = false;
    if (!link_has_room(&link))
        return false;
    link_queue(&link, queued->message, queued->length,
               likely_answer_length(queued->message, queued->length));
    link_transmit(&link, &master);
    return true;
}

bool uplink_send(const struct queued *queued)
{
    bool sent = send(queued);

    engine_counters(&box, PORT)->sent += sent;
    return sent;
}

bool uplink_serve(void)
{
    if (engine_pending(&box) & 1U << PORT && send(engine_peek(&box, PORT))) {
        engine_pop(&box, PORT);
        return true;
    }
    if (read_pins() == link.seen && (link.resting || !link_window_has_frame(&link.window)))
        return false;
    receive();
    return true;
}

uint32_t uplink_watch(void)
{
    receive();
    return (uint32_t)(link.deadline / 1000) + 1;
}

void uplink_tick(void)
{
    static unsigned ticks;

    receive();
    if (up && ++ticks % BEAT_TICKS == 0)
        link_notify(&link, &master, (const uint8_t[]){NOTICE_BEAT, false}, 2);
}

bool uplink_ask_time(void)
{
    return up && !link.resting && read_pins() == link.seen &&
           link_notify(&link, &master, (const uint8_t[]){NOTICE_TIME, 0}, 2) == 0;
}

bool uplink_read_time(struct frame *frame)
{
    if (link_read_frame(&link, &master, frame) > 0 && frame_is_notice(frame) &&
        frame->message[0] == NOTICE_TIME)
        return true;
    link.window.owed |= FRAME_RETRY;
    return false;
}

void uplink_init(void)
{
    pio_sm_config config = port_master_program_get_default_config(ORIGIN);
    dma_channel_config out = dma_channel_get_default_config(DMA_SEND + PORT);
    unsigned output = first_output(PORT), miso = first_input(PORT) + PINMAP_BIT_MISO;

    pio_add_program_at_offset(SENDERS, &port_master_program, ORIGIN);
    sm_config_set_out_pins(&config, output + PINMAP_BIT_MOSI, 1);
    sm_config_set_sideset_pins(&config, output + PINMAP_BIT_SCLK);
    sm_config_set_in_pins(&config, miso);
    sm_config_set_out_shift(&config, false, true, 32);
    sm_config_set_in_shift(&config, false, true, 16);
    pio_sm_init(SENDERS, PORT, ORIGIN, &config);
    pio_sm_set_consecutive_pindirs(SENDERS, PORT, output, WIRES, true);
    /* MISO follows our own clock, and the synchroniser would take 10 ns of each period. */
    hw_set_bits(&SENDERS->input_sync_bypass, 1U << miso);
    pio_sm_set_enabled(SENDERS, PORT, true);
    for (unsigned wire = 0; wire < WIRES; wire++)
        pio_gpio_init(SENDERS, output + wire);
    gpio_set_irq_enabled(first_input(PORT) + PINMAP_BIT_ATTN, GPIO_IRQ_EDGE_RISE, true);

    channel_config_set_bswap(&out, true);
    channel_config_set_dreq(&out, pio_get_dreq(SENDERS, PORT, true));
    dma_channel_configure(DMA_SEND + PORT, &out, &SENDERS->txf[PORT], NULL, 0, false);
    open_session();
}

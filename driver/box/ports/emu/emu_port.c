/*
 * The hardware's own ports, compiled over the emulator's registers. Accesses are held as steps
 * until one's value is needed or the call ends. firmware/emulator/src/protocol.ts describes the
 * steps.
 */
#include "emu_socket.h"
#include "host_costs.h"

#include "driver/box/ports/gpio/lines.h"
#include "driver/os/clock.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/spi/spidev.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum step_kind { STEP_STORE, STEP_LOAD, STEP_MARK, STEP_SPIN, STEP_AWAIT_EDGE };
enum { SPI_ADDRESS = 0x20000, LINES_ADDRESS = 0x20100, STEPS_MAX = 1024, STEP_WORDS = 5 };

/* A thread has one to itself for the length of a call, so a wait holds up nobody. */
struct channel {
    struct channel *next;
    struct emu_socket socket;
    size_t held, loads;
    uint32_t steps[STEPS_MAX][STEP_WORDS];
    uint32_t reply[STEPS_MAX], *values[STEPS_MAX];
};

static _Thread_local struct {
    struct emu_port *emu; /* the last that this thread used; the rest is about that one */
    struct channel *channel;
    int error;
    int64_t time_ns, time_good_to, owed_ps;
    enum sighting sighting;
} caller;

/* Only the addresses in it are used. */
static uint32_t address_space[LINES_ADDRESS / sizeof(uint32_t) + 1];
#define LINES (address_space + LINES_ADDRESS / sizeof(uint32_t))

static void note_reply(int result)
{
    const struct emu_socket *socket = &caller.channel->socket;

    if (result < 0)
        caller.error = result;
    if ((int64_t)socket->time_ns > caller.time_ns)
        caller.time_ns = (int64_t)socket->time_ns;
    caller.time_good_to = socket->time_good_to;
}

static void bus_finish(void)
{
    struct channel *channel = caller.channel;
    const struct emu_call call = {
        EMU_STEPS,      channel->steps,        channel->held * sizeof *channel->steps,
        channel->reply, sizeof channel->reply, false};

    if (channel->held)
        note_reply(emu_socket_call(&channel->socket, &call));
    for (size_t i = 0; i < channel->loads; i++)
        *channel->values[i] = caller.error ? 0 : le32toh(channel->reply[i]);
    channel->held = channel->loads = 0;
}

static void pass_time(int64_t until, bool then_idle)
{
    bus_finish();
    note_reply(emu_socket_pass(&caller.channel->socket, caller.owed_ps / 1000, until, then_idle));
    caller.owed_ps %= 1000;
}

static void append(enum step_kind kind, const volatile uint32_t *at, uint32_t a, uint32_t b,
                   uint32_t c, uint32_t *value)
{
    struct channel *channel = caller.channel;
    uint32_t *step = channel->steps[channel->held++];
    uint32_t address = at ? (uint32_t)(at - address_space) * sizeof *at : 0;

    step[0] = htole32(address << 8 | kind);
    step[1] = htole32((uint32_t)(caller.owed_ps / 1000));
    step[2] = htole32(a), step[3] = htole32(b), step[4] = htole32(c);
    caller.owed_ps %= 1000;
    if (value)
        channel->values[channel->loads++] = value;
    if (channel->held == STEPS_MAX)
        bus_finish();
}

static void spend(int64_t ns)
{
    caller.owed_ps += ns * 1000;
}

/* ---- gpio/bus.h, gpio/lines.h and the clock, as the ports see them here ---- */

#define DRIVER_BOX_PORTS_GPIO_BUS_H

static void bus_store(volatile uint32_t *at, uint32_t value, unsigned times)
{
    if (times)
        append(STEP_STORE, at, value, times, 0, NULL);
}

static void bus_poll(const volatile uint32_t *at, uint32_t *value, uint32_t mask, uint32_t seen,
                     int32_t ns, int32_t lap_ns)
{
    append(STEP_LOAD, at, mask, seen, ns > 0 ? (uint32_t)((ns - 1) / lap_ns + 1) : 1, value);
}

static void bus_load(const volatile uint32_t *at, uint32_t *value)
{
    bus_poll(at, value, UINT32_MAX, 0, 0, 0);
}

static int64_t bus_mark(void)
{
    spend(CLOCK_READ_NS / 2);
    append(STEP_MARK, NULL, 0, 0, 0, NULL);
    spend(CLOCK_READ_NS / 2);
    return 0;
}

static void bus_spin(int64_t mark, uint32_t ns)
{
    (void)mark;
    append(STEP_SPIN, NULL, ns, CLOCK_READ_NS, 0, NULL);
}

static int64_t emulated_now(void)
{
    spend(CLOCK_READ_NS);
    if (caller.channel->held || clock_now() >= caller.time_good_to)
        pass_time(0, false);
    return caller.time_ns + caller.owed_ps / 1000;
}

static int emulated_poll(uint32_t mask, uint32_t seen, int32_t ns)
{
    uint32_t bits = 0;

    bus_poll(LINES, &bits, mask, seen, ns, LINES_CALL_NS);
    bus_finish();
    return caller.error ? caller.error : (int)bits;
}

static int emulated_watch(void)
{
    spend(LINES_CALL_NS);
    return 0;
}

static int emulated_ioctl(const struct spi_ioc_transfer *transfer);

#define clock_now() (caller.error ? caller.time_ns += SECOND : emulated_now())
#define clock_sleep(ns) spend(ns)
#define gpio_lines_write(lines, levels) (bus_store(LINES, levels, 1), 0)
#define gpio_lines_read(lines) emulated_poll(UINT32_MAX, 0, 0)
#define gpio_lines_poll(lines, mask, seen, ns) emulated_poll(mask, seen, ns)
#define gpio_lines_watch(lines, on) ((void)(lines), emulated_watch())
#define gpio_lines_await_edge(lines, ns) append(STEP_AWAIT_EDGE, NULL, ns, WAKE_UP_NS, 0, NULL)
#define ioctl(fd, request, transfer) ((void)(fd), emulated_ioctl(transfer))
#define wired_start emulated_wired_start
#define wired_prepare emulated_wired_prepare
#define bitbang_start emulated_bitbang_start
#define spidev_start emulated_spidev_start
#define rp1_start emulated_rp1_start
#define bcm2835_start emulated_bcm2835_start
#define bcm2835_measure_clock emulated_bcm2835_measure_clock

// NOLINTBEGIN(bugprone-suspicious-include)
#include "driver/box/ports/gpio/bitbang.c"
#include "driver/box/ports/gpio/wired.c"
#include "driver/box/ports/spi/bcm2835.c"
#include "driver/box/ports/spi/rp1.c"
#include "driver/box/ports/spi/spidev.c"
// NOLINTEND(bugprone-suspicious-include)

#undef clock_now

/* ---- The port around them ---- */

struct emu_port {
    struct link_port port;
    struct wired_port wired;
    enum emu_role role;
    int mhz;
    pthread_mutex_t lock;
    struct channel *unused;
    struct papers_emu_place place;
    char job[PATH_MAX];
};

/* The kernel's driver, on a Pi 4. */
static int emulated_ioctl(const struct spi_ioc_transfer *transfer)
{
    struct wired_port kernel = {.spi = caller.emu->wired.spi,
                                .layout = {.load_ns = 90, .cycles_a_ns = CYCLE / 2}};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *bytes = (void *)(uintptr_t)(transfer->tx_buf | transfer->rx_buf);
    unsigned period_ns = (unsigned)(SECOND / transfer->speed_hz);

    spend(SPIDEV_CALL_NS / 2);
    bcm_resume(&kernel.port);
    if (transfer->tx_buf)
        bcm_write(&kernel.port, bytes, transfer->len, period_ns);
    else
        bcm_read(&kernel.port, bytes, transfer->len, period_ns);
    bcm_resume(&kernel.port);
    spend(SPIDEV_CALL_NS / 2);
    return 0;
}

static struct emu_port *adopt(struct link_port *port)
{
    if (caller.emu != (struct emu_port *)port)
        memset(&caller, 0, sizeof caller);
    return caller.emu = (struct emu_port *)port;
}

static void charge(struct link_port *port, unsigned instructions)
{
    int mhz = adopt(port)->mhz;

    caller.owed_ps += instructions * INT64_C(1000000) / mhz;
}

static int open_channel(struct emu_port *emu, char *why, size_t why_size)
{
    struct channel *channel = calloc(1, sizeof *channel);
    int result = channel ? emu_socket_open(&channel->socket, emu->role, &emu->place, why, why_size)
                         : emu_explain(why, why_size, ENOMEM, "out of memory");

    if (result < 0)
        free(channel);
    else
        caller.channel = channel;
    return result;
}

/* Gives the inner port, or NULL. */
static struct link_port *enter(struct link_port *port)
{
    struct emu_port *emu = adopt(port);
    char why[1];

    pthread_mutex_lock(&emu->lock);
    caller.channel = emu->unused;
    if (emu->unused)
        emu->unused = emu->unused->next;
    pthread_mutex_unlock(&emu->lock);
    caller.error = caller.channel ? 0 : open_channel(emu, why, sizeof why);
    return caller.error ? NULL : &emu->wired.port;
}

static int leave(int result)
{
    struct emu_port *emu = caller.emu;

    if (caller.channel) {
        bus_finish();
        pthread_mutex_lock(&emu->lock);
        caller.channel->next = emu->unused;
        emu->unused = caller.channel;
        pthread_mutex_unlock(&emu->lock);
    }
    return caller.error ? caller.error : result;
}

static int emu_write(struct link_port *port, const void *bytes, unsigned count, unsigned period_ns)
{
    struct link_port *inner = enter(port);

    charge(port, instructions_before_write(count));
    int result = leave(inner ? inner->write(inner, bytes, count, period_ns) : 0);
    charge(port, instructions_after_write(count));
    return result;
}

static int emu_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    struct link_port *inner = enter(port);
    int result = leave(inner ? inner->read(inner, bytes, count, period_ns) : 0);

    charge(port, instructions_after_read(&caller.sighting, count));
    return result;
}

static int emu_wait(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    struct link_port *inner = enter(port);
    int pins = leave(inner ? inner->wait(inner, seen, limit_ns) : 0);

    charge(port, instructions_after_wait(&caller.sighting, seen, pins));
    return pins;
}

static int64_t emu_now(struct link_port *port)
{
    int64_t now = enter(port) ? emulated_now() : caller.time_ns;

    leave(0);
    return now;
}

static void emu_resume(struct link_port *port)
{
    struct link_port *inner = enter(port);

    if (inner && inner->resume)
        inner->resume(inner);
    leave(0);
}

static void emu_sleep(struct link_port *port, int64_t until)
{
    if (enter(port))
        pass_time(until, false);
    leave(0);
}

static void emu_idle(struct link_port *port)
{
    if (enter(port))
        pass_time(0, true);
    leave(0);
}

static void emu_close(struct link_port *port)
{
    struct emu_port *emu = adopt(port);

    while (emu->unused) {
        struct channel *channel = emu->unused;
        emu->unused = channel->next;
        emu_socket_close(&channel->socket);
        free(channel);
    }
    caller.emu = NULL;
    free(emu);
}

/* They are in the order of HOSTS in the emulator's settings.ts. */
static void become_host(struct emu_port *emu, unsigned host)
{
    static const uint8_t hosts[][2] = {{WIRED_SPI0, PI_BROADCOM}, {WIRED_SPI0, PI_RP1},
                                       {WIRED_SPIDEV, NO_PI},     {WIRED_GPIO, PI_BROADCOM},
                                       {WIRED_GPIO, PI_RP1},      {WIRED_GPIO, NO_PI}};
    struct wired_port *wired = &emu->wired;

    wired->layout = (struct wired_layout){
        .kind = hosts[host][0],
        .chip = hosts[host][1],
        .offsets = {{PINMAP_PI_GPIO_MOSI, PINMAP_PI_GPIO_SCLK, PINMAP_PI_GPIO_CS},
                    {PINMAP_PI_GPIO_MISO, PINMAP_PI_GPIO_ATTN, PINMAP_PI_GPIO_RELEASE}}};
    wired->window = wired->layout.chip == NO_PI ? NULL : address_space;
    wired->spi = wired->layout.kind == WIRED_GPIO ? NULL : address_space + SPI_ADDRESS / 4;
    wired_start(wired);
    emu->mhz = wired->layout.chip == PI_RP1 ? PI5_MHZ : PI4_MHZ;
    emu->port = (struct link_port){.write = emu_write,
                                   .read = emu_read,
                                   .wait = emu_wait,
                                   .now = emu_now,
                                   .resume = emu_resume,
                                   .idle = emu_idle,
                                   .charge = charge,
                                   .sleep = emu_sleep,
                                   .close = emu_close,
                                   .patience_ns = wired->port.patience_ns,
                                   .packets = emu->role != EMU_LINK};
}

int emu_port_open(struct link_port **port, const struct papers_emu_place *place, enum emu_role role,
                  struct port_ticket *ticket, bool attaches, char *why, size_t why_size)
{
    struct emu_port *emu = calloc(1, sizeof *emu);

    if (!emu)
        return emu_explain(why, why_size, ENOMEM, "out of memory");
    emu->role = role;
    pthread_mutex_init(&emu->lock, NULL);
    strncpy(emu->job, place->socket ? place->socket : place->job, sizeof emu->job - 1);
    emu->place = (struct papers_emu_place){emu->job, place->node, place->nodes,
                                           place->socket ? emu->job : NULL};
    caller.emu = NULL;

    int result = open_channel(adopt(&emu->port), why, why_size);

    if (result == 0) {
        become_host(emu, caller.channel->socket.host);
        if (ticket && attaches)
            memcpy(&emu->wired.layout, ticket->data, sizeof emu->wired.layout);
        result = leave(!attaches && wired_prepare(&emu->wired) < 0 ? -EIO : 0);
        if (result < 0)
            emu_explain(why, why_size, -result, "the emulator has ended");
    }
    if (result < 0) {
        emu_close(&emu->port);
        return result;
    }
    if (ticket)
        memcpy(ticket->data, &emu->wired.layout, sizeof emu->wired.layout);
    *port = &emu->port;
    return 0;
}

int papers_emu_open_port(struct link_port **port, const struct papers_emu_place *place, char *why,
                         size_t why_size)
{
    return emu_port_open(port, place, EMU_LINK, NULL, false, why, why_size);
}

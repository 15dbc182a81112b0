/*
 * For callgrind: `counted_node barrier` or `reduce` makes that call many times, and prints what the
 * emulator charges for the last. The emulator answers each call on the port, unseen, and then the
 * hardware's Pi 4 port makes the same call on plain memory, where no poll takes a second lap.
 */
#include "driver/box/ports/emu/emu_socket.h"
#include "driver/box/ports/emu/host_costs.h"
#include "driver/box/ports/gpio/wired.h"
#include "papers.h"

#include <stdio.h>
#include <string.h>

/* Counting is switched over on entering each function named so, and back on leaving it. */
#define TOGGLES __attribute__((noinline, used))

enum { CALLS = 41, REGISTERS = 16 };

static struct link_port emulated;
static struct wired_port pi4 = {
    .layout = {.kind = WIRED_SPI0,
               .chip = PI_BROADCOM,
               .offsets[GPIO_IN] = {0, PINMAP_PI_GPIO_ATTN, PINMAP_PI_GPIO_RELEASE},
               .load_ns = 90,
               .cycles_a_ns = CYCLE / 2}};
static enum sighting sighting;
static unsigned charged;

TOGGLES int toggle_to_write(const void *bytes, unsigned count, unsigned period_ns)
{
    return pi4.port.write(&pi4.port, bytes, count, period_ns);
}

TOGGLES int toggle_to_read(void *bytes, unsigned count, unsigned period_ns)
{
    return pi4.port.read(&pi4.port, bytes, count, period_ns);
}

TOGGLES int toggle_to_wait(unsigned seen, int64_t limit_ns)
{
    return pi4.port.wait(&pi4.port, seen, limit_ns);
}

TOGGLES int toggle_write(struct link_port *port, const void *bytes, unsigned count,
                         unsigned period_ns)
{
    charged += instructions_before_write(count);
    toggle_to_write(bytes, count, period_ns);
    return emulated.write(port, bytes, count, period_ns);
}

TOGGLES int toggle_read(struct link_port *port, void *bytes, unsigned count, unsigned period_ns)
{
    charged += instructions_after_read(&sighting, count);
    toggle_to_read(bytes, count, period_ns);
    return emulated.read(port, bytes, count, period_ns);
}

TOGGLES int toggle_wait(struct link_port *port, unsigned seen, int64_t limit_ns)
{
    int pins = emulated.wait(port, seen, limit_ns);

    charged += instructions_after_wait(&sighting, seen, pins);
    *pi4.levels = pi4.pins[pins & (LINK_ATTN | LINK_RELEASE)];
    toggle_to_wait(seen, pins == (int)seen ? 0 : limit_ns);
    return pins;
}

int __real_emu_port_open(struct link_port **port, const struct papers_emu_place *place,
                         enum emu_role role, struct port_ticket *ticket, bool attaches, char *why,
                         size_t why_size);

int __wrap_emu_port_open(struct link_port **port, const struct papers_emu_place *place,
                         enum emu_role role, struct port_ticket *ticket, bool attaches, char *why,
                         size_t why_size)
{
    static uint32_t gpio[REGISTERS], spi[REGISTERS];
    int result = __real_emu_port_open(port, place, role, ticket, attaches, why, why_size);

    if (result < 0)
        return result;
    pi4.window = gpio;
    pi4.spi = spi;
    wired_start(&pi4);
    pi4.port.resume(&pi4.port); /* which leaves DONE set */
    emulated = **port;
    (*port)->write = toggle_write;
    (*port)->read = toggle_read;
    (*port)->wait = toggle_wait;
    return 0;
}

int main(int argc, char **argv)
{
    papers_t *job;
    int status = papers_open(&job, 0);
    int64_t sum;

    for (int64_t call = 0; call < CALLS && status == 0 && argc == 2; call++) {
        charged = 0;
        status = strcmp(argv[1], "barrier") == 0
                     ? papers_barrier(job)
                     : papers_reduce(job, &call, &sum, 1, PAPERS_I64, PAPERS_SUM);
        printf("charged %u\n", charged);
    }
    papers_close(job);
    return status != 0;
}

/*
 * For callgrind: makes calls of several kinds, and prints each one's name and what the emulator
 * charges for it. The emulator answers each call on the port, unseen, and then the hardware's Pi 4
 * port makes the same call on plain memory, where no poll takes a second lap.
 */
#include "driver/box/ports/emu/emu_socket.h"
#include "driver/box/ports/emu/host_costs.h"
#include "driver/box/ports/gpio/wired.h"
#include "papers.h"

#include <stdio.h>

/* Counting is switched over on entering each function named so, and back on leaving it. */
#define TOGGLES __attribute__((noinline, used))

enum { ROUNDS = 9, VECTOR_COUNT = 12, REGISTERS = 16 };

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
    charged += instructions_before_write(count) + instructions_after_write(count);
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

TOGGLES void toggle_charge(struct link_port *port, unsigned instructions)
{
    charged += instructions;
    emulated.charge(port, instructions);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_emu_port_open(struct link_port **port, const struct papers_emu_place *place,
                         enum emu_role role, struct port_ticket *ticket, bool attaches, char *why,
                         size_t why_size);

int __wrap_emu_port_open(struct link_port **port, const struct papers_emu_place *place,
                         enum emu_role role, struct port_ticket *ticket, bool attaches, char *why,
                         size_t why_size)
/* NOLINTEND(bugprone-reserved-identifier) */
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
    (*port)->charge = toggle_charge;
    (*port)->wait = toggle_wait;
    return 0;
}

enum kind { BARRIER, REDUCE, ANY, SUBSET_BARRIER, FETCH_ADD, SCAN, BCAST, VECTOR, GATHER, KINDS };

static papers_t *job, *subset;
static papers_cells_t *cells;

TOGGLES int toggle_call(enum kind kind)
{
    int64_t mine = 0x0123456789abcd, all[VECTOR_COUNT] = {0};
    int flag;

    switch (kind) {
    case BARRIER:
        return papers_barrier(job);
    case REDUCE:
        return papers_reduce(job, &mine, all, 1, PAPERS_I64, PAPERS_SUM);
    case ANY:
        return papers_any(job, 1, &flag);
    case SUBSET_BARRIER:
        return papers_barrier(subset);
    case FETCH_ADD:
        return papers_fetch_add(cells, 0, mine, all);
    case SCAN:
        return papers_scan(job, &mine, all, 1, PAPERS_I64, PAPERS_SUM);
    case BCAST:
        return papers_bcast(job, &mine, 1, PAPERS_I64, 0);
    case VECTOR:
        return papers_reduce(job, all, all, VECTOR_COUNT, PAPERS_I64, PAPERS_SUM);
    default:
        return papers_gather(job, &mine, all, 1, PAPERS_I64);
    }
}

int main(void)
{
    static const char *const names[KINDS] = {"barrier",        "reduce",    "any",
                                             "subset_barrier", "fetch_add", "scan",
                                             "bcast",          "vector",    "gather"};
    bool failed = papers_open(&job, NULL) || papers_size(job) != 2 ||
                  papers_split(job, 0, 0, &subset) || papers_cells_alloc(job, 1, &cells);

    for (int call = 0; call < KINDS * ROUNDS && !failed; call++) {
        charged = 0;
        failed = toggle_call((enum kind)(call / ROUNDS)) != 0;
        printf("%s %u\n", names[call / ROUNDS], charged);
    }
    papers_close(job);
    return failed;
}

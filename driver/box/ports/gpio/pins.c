/* Pin access on GPIO lines: through their registers where that is possible, else system calls. */
#include "library.h"
#include "registers.h"

#include "driver/os/clock.h"
#include "driver/os/unshared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An answer to our own write is worth a longer poll. */
#define POLL_FOR_ANSWER (250 * MICROSECOND)
#define POLL_WHEN_QUIET PAPERS_PINS_POLL_NS
#define NAP (200 * MICROSECOND) /* between two reads, on a chip that reports no edges */
#define LONGEST_WAIT (3600 * SECOND)

enum {
    SYSTEM_CALL_NS = 100, /* no ioctl is quicker */
    LONGEST_PADDING_NS = 1000,
    READS_PER_LOOK_AT_CLOCK = 8,
    QUICK_WAITS_TO_UNWATCH = 4,
};

/* A ticket's data. */
struct layout {
    uint32_t offsets[GPIO_DIRECTIONS][GPIO_WIRES];
    int32_t model; /* of the registers, or -1 */
    uint8_t old_interface[GPIO_DIRECTIONS];
};

_Static_assert(sizeof(struct layout) <= sizeof((struct pins_ticket *)0)->data, "it must fit");

struct gpio_pins {
    struct papers_pins pins;
    struct gpio_registers registers;
    struct gpio_lines lines[GPIO_DIRECTIONS];
    uint32_t paused_ns; /* since the last write */
    bool written;       /* since the last sleep */
    bool edgeless;
    int watch_credit; /* how many more waits may end unslept before edges are switched off */
    char access[112];
};

static struct gpio_pins *gpio_of(struct papers_pins *pins)
{
    return (struct gpio_pins *)pins;
}

static int write_wires(struct papers_pins *pins, unsigned wires)
{
    struct gpio_pins *gpio = gpio_of(pins);

    if (pins_are_barred(pins))
        return -ECANCELED;
    gpio->written = true;
    if (!gpio->registers.window) {
        gpio->paused_ns = SYSTEM_CALL_NS;
        return gpio_lines_write(&gpio->lines[GPIO_OUT], wires);
    }
    gpio->paused_ns = gpio->registers.store_ps / 1000; /* the next access takes that long itself */
    gpio_registers_write(&gpio->registers, wires & PAPERS_PINS_ALL);
    return 0;
}

static int read_wires(struct papers_pins *pins)
{
    struct gpio_pins *gpio = gpio_of(pins);

    return gpio->registers.window ? (int)gpio_registers_read(&gpio->registers)
                                  : gpio_lines_read(&gpio->lines[GPIO_IN]);
}

static int pause_wires(struct papers_pins *pins, uint32_t gap_ns)
{
    struct gpio_pins *gpio = gpio_of(pins);

    if (gap_ns <= gpio->paused_ns)
        return 0;
    uint32_t left_ns = gap_ns - gpio->paused_ns;
    gpio->paused_ns = gap_ns;
    if (gpio->registers.window && left_ns <= LONGEST_PADDING_NS) {
        gpio_registers_pad(&gpio->registers, left_ns);
        return 0;
    }
    /* A read comes back only after the stores before it have landed. */
    if (gpio->registers.window)
        gpio_registers_read(&gpio->registers);
    for (int64_t until = clock_now() + left_ns; clock_now() < until;)
        cpu_relax();
    return 0;
}

static int exchange(struct papers_pins *pins, const uint8_t *out, uint8_t *in, size_t count,
                    uint32_t gap_ns)
{
    for (size_t i = 0; i < count; i++) {
        int result = write_wires(pins, out[i]);
        if (result < 0)
            return result;
        pause_wires(pins, gap_ns);
        result = read_wires(pins);
        if (result < 0)
            return result;
        in[i] = (uint8_t)result;
    }
    return 0;
}

static bool ends_wait(int reading, unsigned mask, unsigned seen)
{
    return reading < 0 || (((unsigned)reading ^ seen) & mask) != 0;
}

static int poll_until(struct gpio_pins *gpio, unsigned mask, unsigned seen, int64_t deadline)
{
    int reads = gpio->registers.window ? READS_PER_LOOK_AT_CLOCK : 1;
    int reading = 0;

    do {
        for (int i = 0; i < reads; i++) {
            reading = read_wires(&gpio->pins);
            if (ends_wait(reading, mask, seen))
                return reading;
        }
    } while (clock_now() < deadline);
    return reading;
}

/* Edges are switched on before the last look at the levels, so that none falls between the two. */
static int sleep_once(struct gpio_pins *gpio, unsigned mask, unsigned seen, int64_t deadline)
{
    const struct gpio_lines *inputs = &gpio->lines[GPIO_IN];

    gpio->written = false;
    if (mask && !gpio->edgeless) {
        gpio->edgeless = gpio_lines_watch(inputs, true) < 0;
        gpio->watch_credit = QUICK_WAITS_TO_UNWATCH;
    }
    int reading = read_wires(&gpio->pins);
    int64_t left = deadline - clock_now();
    if (ends_wait(reading, mask, seen) || left <= 0)
        return reading;

    int result = 0;
    if (mask && !gpio->edgeless)
        result = gpio_lines_await_edge(inputs, left);
    else
        clock_sleep(mask ? clock_min(left, NAP) : left);
    return result < 0 ? result : read_wires(&gpio->pins);
}

/* Switching edges off is slow too, so it waits until the cable is plainly busy again. */
static int note_quick_wait(struct gpio_pins *gpio, int reading)
{
    if (gpio->watch_credit > 0 && --gpio->watch_credit == 0)
        gpio_lines_watch(&gpio->lines[GPIO_IN], false);
    return reading;
}

static int wait_for_change(struct papers_pins *pins, unsigned mask, unsigned seen,
                           uint64_t timeout_ns)
{
    struct gpio_pins *gpio = gpio_of(pins);
    int reading = read_wires(pins);

    if (ends_wait(reading, mask, seen))
        return note_quick_wait(gpio, reading);
    if (timeout_ns == 0)
        return reading;

    int64_t start = clock_now();
    int64_t timeout = timeout_ns < LONGEST_WAIT ? (int64_t)timeout_ns : LONGEST_WAIT;
    int64_t polling = gpio->written ? POLL_FOR_ANSWER : POLL_WHEN_QUIET;
    if (mask) {
        reading = poll_until(gpio, mask, seen, start + clock_min(timeout, polling));
        if (ends_wait(reading, mask, seen))
            return note_quick_wait(gpio, reading);
        if (timeout <= polling)
            return reading;
    }
    do
        reading = sleep_once(gpio, mask, seen, start + timeout);
    while (!ends_wait(reading, mask, seen) && clock_now() < start + timeout);
    return reading;
}

/* Orders our stores to the registers before the next process's, as a lock alone would not. */
static int flush(struct papers_pins *pins)
{
#if defined(__aarch64__) || (defined(__ARM_ARCH) && __ARM_ARCH >= 7)
    if (gpio_of(pins)->registers.window)
        __asm__ volatile("dmb sy" ::: "memory");
#else
    (void)pins;
#endif
    return 0;
}

static uint64_t now_ns(struct papers_pins *pins)
{
    (void)pins;
    return (uint64_t)clock_now();
}

static void close_pins(struct papers_pins *pins)
{
    struct gpio_pins *gpio = gpio_of(pins);

    gpio_registers_unmap(&gpio->registers);
    unshared_close(gpio->lines[GPIO_OUT].fd);
    unshared_close(gpio->lines[GPIO_IN].fd);
    free(gpio);
}

int gpio_attach_pins(const struct pins_ticket *ticket, struct papers_pins **pins)
{
    static const struct papers_pins_ops ops = {
        .write = write_wires,
        .read = read_wires,
        .pause = pause_wires,
        .wait = wait_for_change,
        .exchange = exchange,
        .flush = flush,
        .idle = flush,
        .now_ns = now_ns,
        .close = close_pins,
    };
    struct gpio_pins *gpio = malloc(sizeof *gpio);
    struct layout copy;
    const struct layout *layout = memcpy(&copy, ticket->data, sizeof copy);

    if (!gpio) {
        unshared_close(ticket->fds[GPIO_OUT]);
        unshared_close(ticket->fds[GPIO_IN]);
        return fault_no_memory();
    }
    *gpio = (struct gpio_pins){.pins.ops = &ops, .access = "system calls"};
    for (int i = 0; i < GPIO_DIRECTIONS; i++)
        gpio->lines[i] = (struct gpio_lines){ticket->fds[i], layout->old_interface[i]};
    if (layout->model >= 0)
        gpio_registers_map(&gpio->registers, layout->model, layout->offsets, gpio->access,
                           sizeof gpio->access);
    *pins = &gpio->pins;
    return 0;
}

static int explain_refusal(const struct gpio_trio *trio, int direction, int error)
{
    for (int wire = 0; wire < GPIO_WIRES; wire++) {
        struct gpio_line line;
        if (gpio_describe_line(&trio->chip, trio->offsets[wire], &line) == 0 && line.used)
            return fault_set(
                PAPERS_EBUSY,
                "line %u of %s (%s) is in use by \"%s\": free it, or move that wire "
                "and say so, as in gpio:%s=LINE",
                trio->offsets[wire], trio->chip.label, gpio_wire_names[direction][wire],
                *line.user ? line.user : "the kernel", gpio_wire_names[direction][wire]);
    }
    errno = error;
    return fault_errno("cannot request lines %u, %u and %u of %s", trio->offsets[0],
                       trio->offsets[1], trio->offsets[2], trio->chip.label);
}

int gpio_open_pins(const struct gpio_cable *cable, struct papers_pins **pins,
                   struct pins_ticket *ticket)
{
    const struct gpio_trio *trios = cable->trios;
    bool one_chip = strcmp(trios[GPIO_OUT].chip.path, trios[GPIO_IN].chip.path) == 0;
    struct layout layout = {
        .model = one_chip && !cable->no_registers ? gpio_registers_model(trios->chip.label) : -1};
    struct pins_ticket issued = {.fd_count = GPIO_DIRECTIONS};

    /* The inputs come first, so that nothing has been driven if one of them is busy. */
    for (int direction = GPIO_IN; direction >= GPIO_OUT; direction--) {
        struct gpio_lines lines;
        int result = gpio_request_lines(&trios[direction], direction, &lines);
        if (result < 0) {
            if (direction == GPIO_OUT)
                close(issued.fds[GPIO_IN]);
            return explain_refusal(&trios[direction], direction, -result);
        }
        issued.fds[direction] = lines.fd;
        layout.old_interface[direction] = lines.old_interface;
        memcpy(layout.offsets[direction], trios[direction].offsets, sizeof *layout.offsets);
    }
    fcntl(issued.fds[GPIO_IN], F_SETFL, O_NONBLOCK);
    memcpy(issued.data, &layout, sizeof layout);
    if (ticket)
        *ticket = issued;
    return gpio_attach_pins(&issued, pins);
}

const char *gpio_describe_access(const struct papers_pins *pins)
{
    return ((const struct gpio_pins *)pins)->access;
}

/* The gpio driver, and the claiming of lines and registers, which the spi driver shares. */
#include "library.h"
#include "wired.h"

#include "driver/box/broker/cable.h"
#include "driver/os/unshared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(sizeof(struct wired_layout) <= sizeof((struct port_ticket *)0)->data, "it must fit");

enum { HEADER_LINES = 28, SPI_WINDOW = 0x1000, RP1_OUTPUT_ENABLE = 0x10004 / sizeof(uint32_t) };

/* The kernel refuses to map less than all of RP1's. */
static const struct {
    const char *path;
    size_t size;
} windows[] = {[PI_BROADCOM] = {"/dev/gpiomem", 0x1000}, [PI_RP1] = {"/dev/gpiomem0", 0x30000}};

static void *map(int fd, size_t size)
{
    void *window = fd < 0 ? NULL : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return window == MAP_FAILED ? NULL : window;
}

static void unmap(volatile uint32_t **window, size_t size)
{
    if (*window)
        munmap((void *)*window, size);
    *window = NULL;
}

/* Nothing is stored until the registers have shown the directions that the kernel just set. */
static const char *find_objection(const struct wired_port *wired)
{
    for (int direction = 0; direction < GPIO_DIRECTIONS; direction++) {
        for (int wire = gpio_first_wire(wired->layout.kind != WIRED_GPIO, direction);
             wire < GPIO_WIRES; wire++) {
            unsigned line = wired->layout.offsets[direction][wire];
            if (line >= HEADER_LINES)
                return "a line is not on the 40-pin header";
            uint32_t function = wired->layout.chip == PI_RP1
                                    ? wired->window[RP1_OUTPUT_ENABLE] >> line & 1
                                    : wired->window[line / 10] >> line % 10 * 3 & 7;
            if (function != (direction == GPIO_OUT))
                return "its registers disagree with the kernel";
        }
    }
    return NULL;
}

static void map_lines(struct wired_port *wired, size_t used)
{
    const char *path = windows[wired->layout.chip].path;
    int fd = open(path, O_RDWR | O_SYNC | O_CLOEXEC);

    wired->window = map(fd, windows[wired->layout.chip].size);
    const char *objection = wired->window ? find_objection(wired) : strerror(errno);
    unshared_close(fd);
    if (objection)
        unmap(&wired->window, windows[wired->layout.chip].size);
    snprintf(wired->access + used, sizeof wired->access - used,
             objection ? "system calls, not %s: %s" : "mapped registers, %s", path, objection);
}

static void close_wired(struct link_port *port)
{
    struct wired_port *wired = wired_of(port);

    unmap(&wired->window, windows[wired->layout.chip].size);
    unmap(&wired->spi, SPI_WINDOW);
    unshared_close(wired->lines[GPIO_OUT].fd);
    unshared_close(wired->lines[GPIO_IN].fd);
    free(wired);
}

int gpio_attach(const char *arguments, const struct port_ticket *ticket, struct link_port **port)
{
    static const char *const leads[] = {[WIRED_GPIO] = "",
                                        [WIRED_SPIDEV] = "spidev, with ATTN and RELEASE by ",
                                        [WIRED_SPI0] =
                                            "SPI0's registers, with ATTN and RELEASE by "};
    struct wired_port *wired = calloc(1, sizeof *wired);

    (void)arguments;
    if (!wired) {
        unshared_close(ticket->fds[GPIO_OUT]);
        unshared_close(ticket->fds[GPIO_IN]);
        return fault_no_memory();
    }
    const struct wired_layout *layout = memcpy(&wired->layout, ticket->data, sizeof *layout);
    for (int i = 0; i < GPIO_DIRECTIONS; i++)
        wired->lines[i] = (struct gpio_lines){ticket->fds[i], layout->old_interface[i]};
    snprintf(wired->access, sizeof wired->access, "%ssystem calls", leads[layout->kind]);
    if (layout->maps_lines)
        map_lines(wired, strlen(leads[layout->kind]));
    if (layout->kind == WIRED_SPI0 && !(wired->spi = map(ticket->fds[GPIO_OUT], SPI_WINDOW))) {
        int status = fault_errno("cannot map the SPI controller's registers");
        close_wired(&wired->port);
        return status;
    }
    wired_start(wired);
    wired->port.close = close_wired;
    *port = &wired->port;
    return 0;
}

static int explain_refusal(const struct gpio_trio *trio, int direction, int error)
{
    for (int wire = trio->first; wire < GPIO_WIRES; wire++) {
        const char *name = gpio_wire_names[direction][wire];
        struct gpio_line line;
        if (gpio_describe_line(&trio->chip, trio->offsets[wire], &line) == 0 && line.used)
            return fault_set(PAPERS_EBUSY,
                             "line %u of %s (%s) is in use by \"%s\": free it, or move that wire "
                             "and say so, as in %s:%s=LINE",
                             trio->offsets[wire], trio->chip.label, name,
                             *line.user ? line.user : "the kernel", trio->first ? "spi" : "gpio",
                             name);
    }
    errno = error;
    return fault_errno("cannot request the lines of %s", trio->chip.label);
}

int gpio_claim(const struct gpio_cable *cable, int device, struct link_port **port,
               struct port_ticket *ticket)
{
    const struct gpio_trio *trios = cable->trios;
    struct wired_layout layout = {.kind = device < 0      ? WIRED_GPIO
                                          : cable->mapped ? WIRED_SPI0
                                                          : WIRED_SPIDEV,
                                  .chip = gpio_pi_chip(&trios[GPIO_IN].chip)};

    layout.maps_lines =
        layout.chip != NO_PI && !cable->no_registers &&
        (device >= 0 || !strcmp(trios[GPIO_OUT].chip.path, trios[GPIO_IN].chip.path));
    *ticket = (struct port_ticket){GPIO_DIRECTIONS, {[GPIO_OUT] = device, [GPIO_IN] = -1}, {0}};

    /* The inputs come first, so that nothing has been driven if one of them is busy. */
    for (int direction = GPIO_IN; direction >= (device < 0 ? GPIO_OUT : GPIO_IN); direction--) {
        struct gpio_lines lines;
        int result = gpio_request_lines(&trios[direction], direction, &lines);
        if (result < 0) {
            unshared_close(ticket->fds[direction == GPIO_IN ? GPIO_OUT : GPIO_IN]);
            return explain_refusal(&trios[direction], direction, -result);
        }
        ticket->fds[direction] = lines.fd;
        layout.old_interface[direction] = lines.old_interface;
        memcpy(layout.offsets[direction], trios[direction].offsets, sizeof *layout.offsets);
    }
    fcntl(ticket->fds[GPIO_IN], F_SETFL, O_NONBLOCK);
    memcpy(ticket->data, &layout, sizeof layout);

    int status = gpio_attach(NULL, ticket, port);
    if (status == 0 && (status = wired_prepare(wired_of(*port))) < 0)
        close_wired(*port);
    if (status == 0)
        memcpy(ticket->data, &wired_of(*port)->layout, sizeof layout);
    return status;
}

const char *gpio_describe_access(const struct link_port *port)
{
    return ((const struct wired_port *)port)->access;
}

void gpio_name_cable(const struct gpio_cable *cable, char *name, size_t size)
{
    snprintf(name, size, "%s", *cable->device ? strrchr(cable->device, '/') + 1 : "gpio");
    for (int direction = 0; direction < GPIO_DIRECTIONS; direction++) {
        const struct gpio_trio *trio = &cable->trios[direction];
        size_t used = strlen(name);
        if (trio->first < GPIO_WIRES)
            snprintf(name + used, size - used, "-%s.%u.%u.%u",
                     trio->chip.path + strlen("/dev/gpiochip"), trio->offsets[0], trio->offsets[1],
                     trio->offsets[2]);
    }
}

static int identify(const char *arguments, char *name, size_t size)
{
    struct gpio_cable cable;
    int status = gpio_find_cable(arguments, &cable);

    if (status == 0)
        gpio_name_cable(&cable, name, size);
    return status;
}

static int open_lines(const char *arguments, struct link_port **port, struct port_ticket *ticket,
                      struct pollfd *ready)
{
    struct gpio_cable cable;
    int status = gpio_find_cable(arguments, &cable);

    (void)ready;
    return status < 0 ? status : gpio_claim(&cable, -1, port, ticket);
}

const struct carrier gpio_carrier = {"gpio", identify, open_lines, gpio_attach, false};

static int open_gpio(const char *arguments, const struct job_spec *spec, struct box_group **job)
{
    return cable_open(&gpio_carrier, arguments, spec, job);
}

const struct driver gpio_driver = {.name = "gpio", .open = open_gpio, CLIENT_DRIVER_CALLS};

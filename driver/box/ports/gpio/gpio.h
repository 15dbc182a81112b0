/*
 * A link cable on a host's GPIO lines. See docs/drivers.md. A call that fails returns the result of
 * one of fault.h's calls, unless it says otherwise.
 */
#ifndef DRIVER_BOX_PORTS_GPIO_GPIO_H
#define DRIVER_BOX_PORTS_GPIO_GPIO_H

#include "driver/box/ports/carrier.h"
#include "driver/fault.h"
#include "rp2040/pinmap.h"

enum { GPIO_TEXT_MAX = 32, GPIO_PATH_MAX = 128, GPIO_CHIPS_MAX = 64, GPIO_WIRES = 3 };
enum gpio_direction { GPIO_OUT, GPIO_IN, GPIO_DIRECTIONS };
enum pi_chip { NO_PI, PI_BROADCOM, PI_RP1 };

struct gpio_chip {
    char path[GPIO_TEXT_MAX]; /* "/dev/gpiochip0" */
    char label[GPIO_TEXT_MAX];
    unsigned lines;
    int error; /* the errno from opening it, in which case only the path is known */
};

struct gpio_line {
    char name[GPIO_TEXT_MAX];
    char user[GPIO_TEXT_MAX]; /* what its holder calls itself */
    bool used;
};

/* The three wires of one direction, by their bits in pinmap.h. */
struct gpio_trio {
    struct gpio_chip chip;
    unsigned offsets[GPIO_WIRES];
    int first; /* the wires before this one are an SPI controller's */
};

struct gpio_cable {
    struct gpio_trio trios[GPIO_DIRECTIONS];
    bool no_registers;
    bool settings_sound;        /* even if the lines were not found */
    bool mapped;                /* the SPI device is a controller's registers, and not spidev */
    char device[GPIO_PATH_MAX]; /* or "" */
};

/* "mosi", "sclk", "cs"; "miso", "attn", "release". */
extern const char *const gpio_wire_names[GPIO_DIRECTIONS][GPIO_WIRES];

/* The name by which the lines are held. */
#define GPIO_USER "papers"

/* Fills in up to GPIO_CHIPS_MAX chips, in order, and returns how many. */
int gpio_list_chips(struct gpio_chip *chips);

/* Returns 0, or a negative errno. */
int gpio_describe_line(const struct gpio_chip *chip, unsigned offset, struct gpio_line *line);

/* NO_PI, unless it is the chip behind a Raspberry Pi's 40-pin header. */
enum pi_chip gpio_pi_chip(const struct gpio_chip *chip);
#define gpio_is_pi(chip) (gpio_pi_chip(chip) != NO_PI)

static inline int gpio_first_wire(bool spi, int direction)
{
    return !spi ? 0 : direction == GPIO_IN ? PINMAP_BIT_ATTN : GPIO_WIRES;
}

/*
 * Works out the lines that `arguments` means: what follows "gpio:" or "spi:". It claims nothing.
 * With no `cable` it only checks their form.
 */
int gpio_find_lines(const char *arguments, bool spi, struct gpio_cable *cable);
#define gpio_find_cable(arguments, cable) gpio_find_lines(arguments, false, cable)
#define gpio_check_settings(arguments) gpio_find_lines(arguments, false, NULL)

/* The work of a carrier's three calls. `device` is the open SPI device, which it owns, or -1. */
void gpio_name_cable(const struct gpio_cable *cable, char *name, size_t size);
int gpio_claim(const struct gpio_cable *cable, int device, struct link_port **port,
               struct port_ticket *ticket);
int gpio_attach(const char *arguments, const struct port_ticket *ticket, struct link_port **port);

/* How a gpio or spi port is driven, as a phrase: through which registers, or else why not. */
const char *gpio_describe_access(const struct link_port *port);

/* The version of libgpiod in use, or NULL if this build has none. */
const char *gpio_library_version(void);

#endif

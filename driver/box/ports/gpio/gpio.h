/*
 * A link cable on a host's GPIO lines. See docs/drivers.md. A call that fails returns the result of
 * one of fault.h's calls, unless it says otherwise.
 */
#ifndef DRIVER_BOX_PORTS_GPIO_GPIO_H
#define DRIVER_BOX_PORTS_GPIO_GPIO_H

#include "driver/box/broker/cable.h"

enum { GPIO_TEXT_MAX = 32, GPIO_CHIPS_MAX = 64, GPIO_WIRES = 3 };
enum gpio_direction { GPIO_OUT, GPIO_IN, GPIO_DIRECTIONS };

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
};

struct gpio_cable {
    struct gpio_trio trios[GPIO_DIRECTIONS];
    bool no_registers;
};

/* "data", "strobe", "arrive"; "reply", "attn", "release". */
extern const char *const gpio_wire_names[GPIO_DIRECTIONS][GPIO_WIRES];

/* The name by which the lines are held. */
#define GPIO_USER "papers"

/* Fills in up to GPIO_CHIPS_MAX chips, in order, and returns how many. */
int gpio_list_chips(struct gpio_chip *chips);

/* Returns 0, or a negative errno. */
int gpio_describe_line(const struct gpio_chip *chip, unsigned offset, struct gpio_line *line);

/* True for the chip behind a Raspberry Pi's 40-pin header. */
bool gpio_is_pi(const struct gpio_chip *chip);

/* Whether `arguments` is well formed. It looks at no chip. */
int gpio_check_settings(const char *arguments);

/* Works out the lines that `arguments` means: what follows "gpio:". It claims nothing. */
int gpio_find_cable(const char *arguments, struct gpio_cable *cable);

/* Claims the lines, with the outgoing ones low. `ticket` may be NULL. */
int gpio_open_pins(const struct gpio_cable *cable, struct papers_pins **pins,
                   struct pins_ticket *ticket);

int gpio_attach_pins(const struct pins_ticket *ticket, struct papers_pins **pins);

/* How these pins are driven, as a phrase: through which registers, or else why not. */
const char *gpio_describe_access(const struct papers_pins *pins);

/* The version of libgpiod in use, or NULL if this build has none. */
const char *gpio_library_version(void);

extern const struct carrier gpio_carrier;

#endif

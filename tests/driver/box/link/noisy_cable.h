/* A link port that clocks each bit over six wires into the model of a box's port. */
#ifndef TESTS_DRIVER_BOX_LINK_NOISY_CABLE_H
#define TESTS_DRIVER_BOX_LINK_NOISY_CABLE_H

#include "pio_model.h"

enum { CABLE_HISTORY = 16 };

enum noise_kind {
    NOISE_INVERT,    /* a short one flips a bit, adds a clock, or is a glitch on CS */
    NOISE_STICK,     /* a short one loses a clock */
    NOISE_GARBAGE,   /* random levels */
    NOISE_COLLISION, /* another process cuts into a transfer with one of its own */
    NOISE_LATE,      /* a process that was stopped makes a write that is out of date */
    NOISE_KINDS
};

struct noise {
    enum noise_kind kind;
    unsigned wires, levels;
    int64_t lasts;
    int64_t gap;   /* the longest between two changes of garbage */
    int64_t every; /* from one start to the next; 0 if it strikes once */
};

struct noisy_cable {
    struct link_port port;
    struct pio_model pio;
    int64_t now; /* each cable has a clock of its own */
    uint64_t random;

    /* Gives the box a turn, which it may pass up unless it `must`. */
    void (*serve)(struct noisy_cable *cable, bool must);
    unsigned least_period[2]; /* up and down: any faster, and some bits are wrong */
    int error;                /* what every transfer gives, if not 0 */

    struct noise noise;
    unsigned countdown; /* half periods until it strikes */
    int64_t next_change, ends;
    unsigned inverted, forced, forced_levels;

    uint64_t strikes, transfers;
    unsigned writes, first_read; /* the size of the first read since this was last zeroed */
    struct offer written[CABLE_HISTORY];
};

void noisy_cable_init(struct noisy_cable *cable, uint64_t seed);
unsigned noisy_cable_random(struct noisy_cable *cable, unsigned choices);

/* It begins within the `delay`th half period, look at the pins or pause from now. */
void noisy_cable_strike(struct noisy_cable *cable, struct noise noise, unsigned delay);
void noisy_cable_mend(struct noisy_cable *cable);

static inline bool noisy_cable_is_clean(const struct noisy_cable *cable)
{
    return cable->countdown == 0 && cable->next_change == INT64_MAX;
}

void noisy_cable_pause(struct noisy_cable *cable, int64_t ns);

#endif

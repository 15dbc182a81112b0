/* The requests of /dev/rig-wires. Each mask has a bit for each of a chip's lines. */
#ifndef TESTS_GUEST_RIG_WIRES_H
#define TESTS_GUEST_RIG_WIRES_H

#include <linux/ioctl.h>
#include <linux/types.h>

struct rig_wires {
    __u32 chip;
    __u32 latch;   /* what the outputs drive */
    __u32 outputs; /* which lines are outputs */
    __u32 levels;  /* filled in by RIG_WIRES_READ */
};

#define RIG_WIRES_STATE _IOWR('r', 0, struct rig_wires)
#define RIG_WIRES_READ _IOWR('r', 1, struct rig_wires)
#define RIG_WIRES_WRITE _IOWR('r', 2, struct rig_wires)

#endif

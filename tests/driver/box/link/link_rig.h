/* A node of an emulated job, with a line to the emulator, and operations that check themselves. */
#ifndef TESTS_DRIVER_BOX_LINK_LINK_RIG_H
#define TESTS_DRIVER_BOX_LINK_LINK_RIG_H

#include <papers.h>

#include "driver/box/ports/emu/emu.h"
#include "engine/state.h"

struct rig {
    papers_t *job, *group; /* operations run on `group` */
    papers_cells_t *cell;
    struct papers_emu_console *console;
    int rank, size;
    int64_t fetched; /* the latest old value, and the sum of all */
    int64_t fetched_sum;
};

/* Each returns 0 or a PAPERS_E code, and ends the program on a wrong answer. */
typedef int rig_operation(struct rig *rig, int round);
rig_operation rig_barrier, rig_any, rig_all, rig_sum, rig_putget, rig_bcast, rig_fetch_add,
    rig_gather;

void rig_open(struct rig *rig);

/* These end the program if they fail. */
void rig_must(int result, const char *what);
void rig_command(struct rig *rig, const char *format, ...) __attribute__((format(printf, 2, 3)));
long rig_figure(struct rig *rig, const char *format, ...) __attribute__((format(printf, 2, 3)));

int64_t rig_now_ns(const struct rig *rig);

struct rig_status {
    struct status box;
    struct status_port port[ENGINE_PORTS];
};

/* Of the box on the first of that many cables, with or without a job. */
struct rig_status rig_read_status(int cables);

#endif

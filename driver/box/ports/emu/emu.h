/* Ports into the firmware running in the emulator. See docs/emulator.md. */
#ifndef DRIVER_BOX_PORTS_EMU_EMU_H
#define DRIVER_BOX_PORTS_EMU_EMU_H

#include "driver/box/ports/carrier.h"

/* Which cable of which emulated cluster to take. The first opening of a job starts its emulator,
 * which ends when the last handle is closed. */
struct papers_emu_place {
    const char *job;
    int node;           /* cables are numbered depth first through the tree of boxes */
    int nodes;          /* how many cables the cluster has */
    const char *socket; /* NULL, or one from papers_emu_list(), which then stands for the job */
};

/* Visits this user's emulators. `name` is the start of the job's; the emulator may have ended. */
void papers_emu_list(void (*visit)(const char *name, const char *socket, void *context),
                     void *context);

/* Both return 0, or a negative errno with the cause written to `why`. */
int papers_emu_open_port(struct link_port **port, const struct papers_emu_place *place, char *why,
                         size_t why_size);
int papers_emu_open_usb(struct link_port **port, bool hid, const struct papers_emu_place *place,
                        char *why, size_t why_size);

/* A line to the emulator itself, for faults and figures. It keeps the emulator alive while open.
 * With place->nodes at 0 it only joins one that is running, and otherwise gives -ENOENT. */
struct papers_emu_console;

int papers_emu_open_console(struct papers_emu_console **console,
                            const struct papers_emu_place *place, char *why, size_t why_size);

/* Runs a command at the calling thread's emulated time. Returns 0 with its output in `answer`, or a
 * negative errno with the cause there. */
int papers_emu_command(struct papers_emu_console *console, const char *command, char *answer,
                       size_t answer_size);

/* Lets emulated time go on without the calling thread, until its next call. */
void papers_emu_console_idle(struct papers_emu_console *console);

void papers_emu_close_console(struct papers_emu_console *console);

#endif

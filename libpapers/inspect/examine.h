/* What the parts of `papers doctor` share. */
#ifndef LIBPAPERS_INSPECT_EXAMINE_H
#define LIBPAPERS_INSPECT_EXAMINE_H

#include "targets.h"

/* ---- examine.c ---- */

void say(enum finding finding, const char *format, ...) __attribute__((format(printf, 2, 3)));
int faults_found(void);

/* ---- examine_host.c ---- */

void examine_settings(const char *box);
void examine_virtual_box(const struct scope *scope);
void examine_mpi(const struct scope *scope);

/* False if this user may not read and write it; that is then reported at this level. */
bool examine_device(const char *path, enum finding level);

/* ---- examine_wires.c and examine_rates.c ---- */

enum { WIRES_EACH_WAY = 3, CABLE_WIRES = 2 * WIRES_EACH_WAY };

/* Each wire's end at this node, in words: the upward ones by their bits, then the downward. */
struct wiring {
    char end[CABLE_WIRES][80];
};

const char *wire_name(unsigned wire);
void wiring_set_pi(struct wiring *wiring, unsigned wire, unsigned gpio);
void wiring_set_default(struct wiring *wiring);

/* Each is false if the cable cannot carry a message. */
bool examine_wires(struct link_port *port, const struct wiring *wiring);
bool examine_rates(struct link_port *port, int rounds, bool emulated);

/* ---- examine_setup.c ---- */

/* It says nothing on another board than a Pi. */
void examine_setup(void);

/* ---- examine_gpio.c ---- */

enum lines_verdict { LINES_FREE, LINES_IN_JOB, LINES_UNUSABLE };

/* If the lines were not `named`, what is wrong with them is only noted. */
enum lines_verdict examine_lines(const struct target *target, bool named, struct wiring *wiring);

/* Says whether claimed lines have the fast path. */
void examine_access(const struct link_port *port);

/* ---- examine_box.c ---- */

/* False if the box gives no status that makes sense. */
bool examine_box(const struct target *target, struct box_status *status);

/* False if this build, or this user, cannot open a box that is on the bus. */
bool examine_usb_access(const struct target *target);

#endif

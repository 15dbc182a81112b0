/* Finds the wire at fault in a cable, even one that can carry no frame: rp2040/wire_test.h's host.
 */
#ifndef LIBPAPERS_INSPECT_WIRE_SURVEY_H
#define LIBPAPERS_INSPECT_WIRE_SURVEY_H

#include "engine/link/port.h"

enum wire_fault {
    WIRE_SOUND,
    WIRE_STUCK_LOW,
    WIRE_STUCK_HIGH,
    WIRE_SWAPPED,
    WIRE_SHORTED,
    WIRE_MUDDLED
};

/* Of one direction. Wires go by their bits, as in pinmap.h. `other` is for a swap or a short. */
struct wire_finding {
    enum wire_fault fault; /* WIRE_MUDDLED if no one fault explains it */
    unsigned wire, other;
    unsigned live; /* the wires that changed at all */
};

enum wire_outcome {
    WIRES_ANSWER, /* so `up` and `down` hold */
    WIRES_STILL,  /* the downward wires never changed */
    WIRES_BABBLE, /* they changed, but not as the box blinks */
};

struct wire_report {
    enum wire_outcome outcome;
    struct wire_finding up, down;
};

/* It takes two seconds or so, on a port with no session. Gives 0, or the port's negative errno. */
int survey_wires(struct link_port *port, struct wire_report *report);

#endif

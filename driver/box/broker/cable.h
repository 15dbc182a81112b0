/*
 * A host's cable to a box, for up to 16 ranks of one job. See docs/drivers.md.
 *
 * The first rank to ask for a cable starts papers-broker, a process that claims the hardware,
 * watches the ranks and sends heartbeats. It lets go as the last rank closes.
 */
#ifndef DRIVER_BOX_BROKER_CABLE_H
#define DRIVER_BOX_BROKER_CABLE_H

#include "driver/box/client/client_api.h"
#include "driver/box/ports/carrier.h"
#include "engine/protocol.h"

enum { CABLE_RANKS_MAX = 16 };

/* A driver's open(). The rest of the driver is CLIENT_DRIVER_CALLS. */
int cable_open(const struct carrier *carrier, const char *arguments, const struct job_spec *spec,
               struct box_group **job);

/* Asks the box for its status record without joining, even during a job. Gives 0 or a fault. */
int cable_read_status(const struct carrier *carrier, const char *arguments,
                      uint8_t record[ENGINE_STATUS_MAX]);

#endif

/* The protocol client: driver.h over any transport. A driver adds only its name and its open(). */
#ifndef DRIVER_BOX_CLIENT_WIRE_H
#define DRIVER_BOX_CLIENT_WIRE_H

#include "driver/driver.h"
#include "transport.h"

/* What wire_open() checks first, for a driver that would rather know before it connects. */
int wire_check_spec(const struct job_spec *spec);

/* Takes over the transport, even if it fails, and greets the box. */
int wire_open(struct transport *transport, const struct job_spec *spec, struct box_group **job);

void wire_close(struct box_group *job);
int wire_group_open(struct box *box, const struct group_spec *spec, struct box_group **group);
void wire_leave(struct box_group *group);
void wire_group_free(struct box_group *group);
int wire_start(struct box_group *group, struct operation *operation, bool may_spin);
int wire_test(struct box_group *group, struct operation *operation, bool may_spin);
void wire_cancel(struct box_group *job, struct operation *operation);
void wire_blame_missing(struct box_group *group, const struct operation *operation);
void wire_idle(struct box_group *group, struct idle *idle);
int wire_signal_peek(struct box *box, uint64_t sequence, papers_signal_t *signal);
void wire_signal_acknowledge(struct box *box, uint64_t count);
int wire_node_status(struct box *box, int job_rank);

/* The transport's own clock. */
int64_t wire_time(struct box *box);

#define WIRE_DRIVER_CALLS                                                                          \
    .close = wire_close, .group_open = wire_group_open, .leave = wire_leave,                       \
    .group_free = wire_group_free, .start = wire_start, .test = wire_test, .cancel = wire_cancel,  \
    .blame_missing = wire_blame_missing, .idle = wire_idle, .signal_peek = wire_signal_peek,       \
    .signal_acknowledge = wire_signal_acknowledge, .node_status = wire_node_status

#endif

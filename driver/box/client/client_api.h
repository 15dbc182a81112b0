/* The protocol client: driver.h over any transport. A driver adds only its name and its open(). */
#ifndef DRIVER_BOX_CLIENT_CLIENT_API_H
#define DRIVER_BOX_CLIENT_CLIENT_API_H

#include "driver/driver.h"
#include "transport.h"

/* What client_open() checks first, for a driver that would rather know before it connects. */
int client_check_spec(const struct job_spec *spec);

/* Takes over the transport, even if it fails, and greets the box. */
int client_open(struct transport *transport, const struct job_spec *spec, struct box_group **job);

void client_close(struct box_group *job);
int client_group_open(struct box *box, const struct group_spec *spec, struct box_group **group);
void client_leave(struct box_group *group);
void client_group_free(struct box_group *group);
int client_start(struct box_group *group, struct operation *operation, bool may_spin);
int client_test(struct box_group *group, struct operation *operation, bool may_spin);
void client_cancel(struct box_group *job, struct operation *operation);
void client_blame_missing(struct box_group *group, const struct operation *operation);
void client_idle(struct box_group *group, struct idle *idle);
int client_signal_peek(struct box *box, uint64_t sequence, papers_signal_t *signal);
void client_signal_acknowledge(struct box *box, uint64_t count);
int client_node_status(struct box *box, int job_rank);

extern const struct fast_paths client_fast_paths;

/* For the emulator's driver. */
int64_t client_time(struct box *box);
void client_sleep(struct box *box, int64_t until);

#define CLIENT_DRIVER_CALLS                                                                        \
    .close = client_close, .group_open = client_group_open, .leave = client_leave,                 \
    .group_free = client_group_free, .start = client_start, .test = client_test,                   \
    .cancel = client_cancel, .blame_missing = client_blame_missing, .idle = client_idle,           \
    .signal_peek = client_signal_peek, .signal_acknowledge = client_signal_acknowledge,            \
    .node_status = client_node_status, .fast_paths = &client_fast_paths

#endif

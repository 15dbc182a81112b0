/* Who this node is: from the options, else the PAPERS_ variables, else the launcher's. */
#ifndef LIBPAPERS_ENVIRONMENT_H
#define LIBPAPERS_ENVIRONMENT_H

#include "driver/driver.h"

struct settings {
    const char *box;
    struct job_spec job;
    int64_t timeout;
};

int settings_resolve(const papers_options_t *options, struct settings *settings);

/* False if nothing speaks of a rank or a size, which makes a job of one node. */
bool settings_give_job(const papers_options_t *options);

#endif

/* papers_open_with() in two halves. In between, the clock is all that the handle is good for. */
#ifndef LIBPAPERS_OPENING_H
#define LIBPAPERS_OPENING_H

#include "papers.h"

/*
 * Connects, untraced, and gives a request that ends once every node has joined. `timeout` gets the
 * nanoseconds that the settings allow a wait.
 */
int opening_post(const papers_options_t *options, papers_t **group, papers_request_t **join,
                 int64_t *timeout);

/* Once that request has ended with 0. */
void opening_end(papers_t *group);

#endif

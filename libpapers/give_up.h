/* For collective calls that are made of several steps, not all of them collective. */
#ifndef LIBPAPERS_GIVE_UP_H
#define LIBPAPERS_GIVE_UP_H

#include "papers.h"

/*
 * Gives `status`. After a timeout or a cancellation it leaves the group, as papers.h says: this
 * node's next call must not meet the step that the others are still in.
 */
int group_give_up(papers_t *group, int status);

#endif

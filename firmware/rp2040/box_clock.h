/* The common clock. The root's timer is it, and a child reads its parent's when it is asked. */
#ifndef PAPERS_BOX_CLOCK_H
#define PAPERS_BOX_CLOCK_H

#include "downlinks.h"

/* This is a child, and it has yet to read its parent's clock, or has lost that parent. */
void box_clock_follow(void);

/* Answers the port's NOTICE_TIME, unless the node has something else to read first. */
void box_clock_answer(struct downlink *d);

/* USB has no edge to aim for. The first may wait for the parent; the second takes no time. */
void box_clock_refresh(void);
void box_clock_stamp(struct frame *notice, uint64_t us, uint32_t error_ns);

#endif

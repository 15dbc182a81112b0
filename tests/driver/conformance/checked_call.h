/* Makes a step's call on the library, and compares the outcome with the model's. */
#ifndef TESTS_DRIVER_CONFORMANCE_CHECKED_CALL_H
#define TESTS_DRIVER_CONFORMANCE_CHECKED_CALL_H

#include "model.h"

struct call;

/* Each node picks its own alignment, and whether to work in place. */
struct call *call_begin(papers_t *group, struct step step, bool posted);

/* Waits for the call, checks it, and frees it. NULL is ignored. */
void call_end(struct call *call);

/* Both of those. Each node picks the posted or the blocking form by itself. */
void call_check(papers_t *group, struct step step);

/* The same, for a call that is to fail: returns its result, and checks nothing else. */
int call_result(papers_t *group, struct step step);

/* Any function, type and operator, on a few elements. */
struct step random_step(uint64_t seed);

/* Gives the step vectors of about `bytes`; a gather or all-to-all shares that among all nodes. */
struct step with_length(struct step step, size_t bytes);

/* The length in bytes of the longest vectors at this scale. */
size_t longest_vector(void);

#endif

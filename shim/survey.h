/* For `papers advise`: times a run on plain MPI, and brings every rank's calls to rank 0. */
#ifndef SHIM_SURVEY_H
#define SHIM_SURVEY_H

#include "shim.h"
#include "survey_format.h"

bool survey_is_wanted(void);

/* Both are collective. Where no survey has started, the second does nothing. */
void survey_start(void);
void survey_finish(void);

/* Safe from any thread. */
void survey_add(call_kind kind, const struct traced_call *call);

#endif

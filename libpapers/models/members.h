/* What every model asks of its group. */
#ifndef LIBPAPERS_MODELS_MEMBERS_H
#define LIBPAPERS_MODELS_MEMBERS_H

#include "driver/driver.h"
#include "papers_models.h"

#include <stdbool.h>

/* Refuses a NULL argument of the calling function. */
#define null_argument() fault_set(PAPERS_EINVAL, "%s was given a null pointer", __func__)

/*
 * Collective. Fails on all members unless each has its memory and all give the same two settings,
 * which `what` names.
 */
int members_agree(papers_t *group, bool has_memory, uint64_t first, uint64_t second,
                  const char *what);

/*
 * Collective. As members_agree(), and stores `size` zeroed bytes for a handle, or NULL on failure.
 */
int members_allocate(papers_t *group, size_t size, uint64_t first, uint64_t second,
                     const char *what, void **handle);

/* 0 if member `rank`, or for PAPERS_ANY every member, is still in the job; else the fault. */
int members_present(papers_t *group, int rank);

#endif

/* The calling thread's latest failure: its code, its cause in words, and the nodes behind it. */
#ifndef DRIVER_FAULT_H
#define DRIVER_FAULT_H

#include "engine/aggregate.h"

struct fault {
    int code;
    char message[384];
    uint64_t blamed[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)]; /* job ranks */
};

struct fault *fault_latest(void);

/* Records a failure that blames nobody yet. The arguments may point into the latest message. */
void fault_record(int code, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));

/* As fault_record(), and gives `code`. A macro, so that static analysis sees the value. */
#define fault_set(code, ...) (fault_record(code, __VA_ARGS__), (code))

/* Records "<what>: <errno's text>". Gives PAPERS_ENOMEM or PAPERS_ESYS. */
int fault_errno(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

#define fault_no_memory() fault_set(PAPERS_ENOMEM, "out of memory")

void fault_blame(int job_rank);

/* Appends `lead` and the blamed ranks, as in "; missing: ranks 1, 4-7". Gives the fault's code. */
int fault_name_ranks(const char *lead);

/* Records PAPERS_EDEAD or PAPERS_ELEFT in the usual words, for a mask of `size` job ranks. */
int fault_gone(int code, const uint64_t *job_ranks, int size);

/* The nodes that a wait is stuck on for good. The dead are named in place of those that left. */
struct absentees {
    int code; /* 0 while there are none */
    uint64_t job_ranks[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)];
};

/* `code` is PAPERS_EDEAD, PAPERS_ELEFT, or 0 for a node that may yet come. */
void absentees_add(struct absentees *absentees, int job_rank, int code);

/* Records their fault, or gives PAPERS_PENDING if there are none. */
int absentees_verdict(const struct absentees *absentees);

/* Records PAPERS_EMISMATCH between this node's call and that of another, which it blames. */
int fault_mismatch(const struct aggregate *mine, const struct aggregate *theirs, int job_rank);

/* Makes a saved failure the latest again, and gives its code. */
int fault_restore(const struct fault *saved);

#endif

/* What papers bcast, gather and reduce have in common: one node's bad input stops them all. */
#ifndef CLI_SHARING_H
#define CLI_SHARING_H

#include "meeting.h"

enum sharing_kind { SHARING_BCAST, SHARING_GATHER, SHARING_REDUCE };

/* What each node tells the others before any data moves. */
struct offer {
    int64_t length; /* of its input */
    int32_t choice; /* the root or the operator, which must be the same everywhere */
    uint8_t kind;   /* enum sharing_kind */
    uint8_t is_real, has_mistake, unused;
};

enum { OPERANDS_MAX = 2 };

struct sharing {
    papers_options_t options;
    const char *root, *operands[OPERANDS_MAX]; /* as typed, or NULL */
    char mistake[VALUE_PROBLEM_MAX];           /* this node's first */
    int failure;                               /* its exit status after that */
    bool has_told;                             /* the mistake is printed already */
    struct offer mine, *offers;
    papers_t *job;
};

void sharing_read_arguments(struct sharing *sharing, int argc, char **argv, int operands);

/* Each of these gives false if the command must end, having said why. */

bool sharing_has_job(struct sharing *sharing);
bool sharing_join(struct sharing *sharing);

/* Collective. Fills in `offers`. `describe` puts a node's choice into words. */
bool sharing_agree(struct sharing *sharing, void (*describe)(int choice, char text[32]));

/* For the result of a call on the job. */
bool sharing_check(int status);

/* Collective. For a failure that all nodes have found; one of a launcher's nodes prints it. */
bool sharing_refuse(struct sharing *sharing, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Keeps the first mistake, for sharing_agree() to tell the others. */
void sharing_note(struct sharing *sharing, int exit_status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Leaves the job, and gives the exit status. */
int sharing_end(struct sharing *sharing, bool succeeded);

#endif

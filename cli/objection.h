/* One node's bad input, which it tells the others so that all stop with the cause. */
#ifndef CLI_OBJECTION_H
#define CLI_OBJECTION_H

#include "command.h"

/* It comes first in a greeting: what each node of a command puts into its first gather. */
struct objection {
    int32_t exit_status; /* 0 if there is none */
    char cause[VALUE_PROBLEM_MAX - 4];
};

/* Keeps only the first. */
void object(struct objection *objection, int exit_status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Greets the job, if it comes within some seconds, and prints the cause. Gives the exit status. */
int objection_tell(papers_options_t options, const struct objection *greeting, size_t bytes);

/* Gives 0 if no greeting has an objection. Else it prints the first, and gives its exit status. */
int objections_report(const void *greetings, size_t bytes, int count);

#endif

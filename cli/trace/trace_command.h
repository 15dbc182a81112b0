#ifndef CLI_TRACE_TRACE_COMMAND_H
#define CLI_TRACE_TRACE_COMMAND_H

struct trace;

/* Reads and links one run's files, whose list ends in NULL. Gives an exit status. */
int trace_read_files(struct trace *trace, char *const *paths);

#endif

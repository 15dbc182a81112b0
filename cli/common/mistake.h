/* When every node of a job makes the same mistake, one of them reports it. */
#ifndef CLI_COMMON_MISTAKE_H
#define CLI_COMMON_MISTAKE_H

/* Prints the text on stderr, unless rank 0 prints the same. Only for a process that then ends. */
void mistake_print_once(const char *text);

#endif

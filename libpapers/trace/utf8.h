/* Making text from files and the environment safe to write. Each '?' stands for one byte. */
#ifndef LIBPAPERS_TRACE_UTF8_H
#define LIBPAPERS_TRACE_UTF8_H

#include <stddef.h>

/* The bytes in the first character; 0 at the end, or if it is not valid UTF-8. */
size_t utf8_length(const char *text);

/* As utf8_length(), but also 0 for a control character, which could steer a terminal. */
size_t utf8_printable_length(const char *text);

/* Replaces what is not UTF-8 with '?'. */
void utf8_repair(char *text);

/* Replaces control characters too. */
void text_make_printable(char *text);

#endif

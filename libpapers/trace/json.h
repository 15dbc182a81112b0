/* Writing JSON. Only the `papers` command reads any, with Jansson. */
#ifndef LIBPAPERS_TRACE_JSON_H
#define LIBPAPERS_TRACE_JSON_H

#include <stdio.h>

/* Writes text as a JSON string, quotes included. A byte that is not UTF-8 becomes '?'. */
void json_write_string(FILE *file, const char *text);

#endif

#ifndef TESTS_LIBPAPERS_AFAPI_AFAPI_NODE_H
#define TESTS_LIBPAPERS_AFAPI_AFAPI_NODE_H

#include <afapi.h>

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require(condition, __FILE__, __LINE__, #condition)

static inline void require(int holds, const char *file, int line, const char *text)
{
    if (!holds) {
        fprintf(stderr, "node %d: %s:%d: false: %s\n", IPROC, file, line, text);
        exit(2);
    }
}

/* Checks every call, given that the nodes in `mask` are taking part. */
void check_functions(uint64_t mask);

#endif

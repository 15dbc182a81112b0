/* Every operation has a blocking form and a posted one, made from one line. */
#ifndef LIBPAPERS_FORMS_H
#define LIBPAPERS_FORMS_H

#include "papers.h"

/* In place of a place for the request: run the call now. */
static papers_request_t *blocking;

/* Defines papers_NAME() and papers_NAME_post(). The submitter's last argument tells them apart. */
#define LIST(...) __VA_ARGS__
#define BOTH_FORMS(name, parameters, submitter, ...)                                               \
    int papers_##name(LIST parameters)                                                             \
    {                                                                                              \
        return submitter(__VA_ARGS__, &blocking);                                                  \
    }                                                                                              \
    int papers_##name##_post(LIST parameters, papers_request_t **request)                          \
    {                                                                                              \
        return submitter(__VA_ARGS__, request);                                                    \
    }

#endif

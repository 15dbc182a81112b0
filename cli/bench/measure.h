/* Timing one operation at one size, by every route that a backend has for it. */
#ifndef CLI_BENCH_MEASURE_H
#define CLI_BENCH_MEASURE_H

#include "workload.h"

struct method {
    struct backend *backend;
    int paths;
    double seconds;    /* to spend on each route */
    double clock_cost; /* seconds for one reading */
    bool shared_clock; /* the nodes' readings can be compared */
    bool crowded;      /* they are on one host, and outnumber their processors */
};

struct measurement {
    struct result rows[ROUTES_MAX]; /* all nodes get the medians, but only rank 0 the rest */
    int count;
    char last_path[RESULT_NAME_MAX]; /* the route that an error came from, or "" */
};

double measure_clock_cost(const struct backend *backend);

/* Collective. Gives 0, WRONG_ANSWER, OUT_OF_MEMORY or the backend's error. */
int measure(const struct method *method, enum op op, size_t bytes, struct measurement *result);

#endif

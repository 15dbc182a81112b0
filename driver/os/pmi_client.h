/*
 * Asks a launcher's server for what it left out of the environment. The program may start MPI
 * before or after.
 */
#ifndef DRIVER_OS_PMI_CLIENT_H
#define DRIVER_OS_PMI_CLIENT_H

#include <stdbool.h>

enum { PMI_PATIENCE_S = 20 };

struct pmi_answer {
    int rank, size;
    int local_size; /* 0 if it does not say */
};

int pmi_ask_pmix(struct pmi_answer *answer);

/* In papers-broker, which pmi_ask_pmix() runs. False if it could not write to `fd`. */
bool pmi_report_pmix(int fd);

#endif

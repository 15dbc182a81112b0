/* Asks a launcher about the job by PMI-1. The program may start MPI before or after. */
#ifndef LIBPAPERS_PMI_PORT_H
#define LIBPAPERS_PMI_PORT_H

#include "driver/os/pmi_client.h"

/* `address` has the form HOST:PORT. `local_size` is 0 if it is not known. */
int pmi_ask_port(const char *address, int id, int local_size, struct pmi_answer *answer);

#endif

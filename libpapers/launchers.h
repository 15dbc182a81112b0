/* What the program that started this process, such as mpiexec or srun, says about the job. */
#ifndef LIBPAPERS_LAUNCHERS_H
#define LIBPAPERS_LAUNCHERS_H

#include "driver/driver.h"

/* The members after the first two name environment variables. */
struct launcher {
    const char *name; /* starts the job's name */
    bool starts_mpi;
    const char *sign; /* with `rank`, it shows that this launcher started the process */
    const char *rank, *size[2], *local_size, *hosts[2];
    const char *job[2];
};

/* Leaves *value alone if the variable is unset, or `name` is NULL. */
int launcher_read_integer(const char *name, int least, int *value);

/* The one that started this process, or NULL. */
const struct launcher *launcher_find(void);

/* Sets all that the launcher's variables give. The size stays 0 if they do not give it. */
int launcher_read(const struct launcher *launcher, struct job_spec *job);

/* After launcher_read(): gets the size from the launcher's server, or fails. */
int launcher_ask_size(const struct launcher *launcher, struct job_spec *job);

#endif

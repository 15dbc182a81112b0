#include "launchers.h"

#include "driver/os/value.h"
#include "pmi_port.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/*
 * A process also has the variables of whatever started its launcher, so the innermost comes first:
 * torchrun runs under mpiexec, mpiexec under Flux, and any of them under srun. The last few are
 * conventions that many launchers follow.
 */
static const struct launcher launchers[] = {
    {.name = "torch",
     .sign = "TORCHELASTIC_RUN_ID",
     .rank = "RANK",
     .size = {"WORLD_SIZE"},
     .local_size = "LOCAL_WORLD_SIZE",
     .job = {"TORCHELASTIC_RUN_ID", "MASTER_PORT"}},
    {.name = "ompi",
     .starts_mpi = true,
     .rank = "OMPI_COMM_WORLD_RANK",
     .size = {"OMPI_COMM_WORLD_SIZE"},
     .local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .job = {"PMIX_NAMESPACE"}},
    {.name = "prte",
     .starts_mpi = true,
     .sign = "PRTE_LAUNCHED",
     .rank = "PMIX_RANK",
     .job = {"PMIX_NAMESPACE"}},
    /* The mpiexec of MPICH, Intel MPI and MVAPICH, and then the same with -pmi-port. */
    {.name = "hydra",
     .starts_mpi = true,
     .sign = "MPI_LOCALNRANKS",
     .rank = "PMI_RANK",
     .size = {"PMI_SIZE"},
     .local_size = "MPI_LOCALNRANKS"},
    {.name = "hydra",
     .starts_mpi = true,
     .sign = "MPI_LOCALNRANKS",
     .rank = "PMI_ID",
     .local_size = "MPI_LOCALNRANKS",
     .job = {"PMI_PORT"}},
    /* The mpirun_rsh of MVAPICH 2, and of later ones. */
    {.name = "mv2",
     .starts_mpi = true,
     .rank = "MV2_COMM_WORLD_RANK",
     .size = {"MV2_COMM_WORLD_SIZE"},
     .local_size = "MV2_COMM_WORLD_LOCAL_SIZE",
     .job = {"MPIRUN_ID"}},
    {.name = "mvp",
     .starts_mpi = true,
     .rank = "MVP_COMM_WORLD_RANK",
     .size = {"MVP_COMM_WORLD_SIZE"},
     .local_size = "MVP_COMM_WORLD_LOCAL_SIZE",
     .job = {"MPIRUN_ID"}},
    {.name = "flux",
     .starts_mpi = true,
     .rank = "FLUX_TASK_RANK",
     .size = {"FLUX_JOB_SIZE"},
     .hosts = {"FLUX_JOB_NNODES"},
     .job = {"FLUX_JOB_ID"}},
    {.name = "jsrun",
     .starts_mpi = true,
     .rank = "JSM_NAMESPACE_RANK",
     .size = {"JSM_NAMESPACE_SIZE"},
     .local_size = "JSM_NAMESPACE_LOCAL_SIZE",
     .job = {"PMIX_NAMESPACE"}},
    {.name = "pals",
     .starts_mpi = true,
     .rank = "PALS_RANKID",
     .size = {"PMI_SIZE"},
     .local_size = "PALS_LOCAL_SIZE",
     .job = {"PALS_APID"}},
    {.name = "alps", .rank = "ALPS_APP_PE", .size = {"PMI_SIZE"}, .job = {"ALPS_APP_ID"}},
    /* A batch script has SLURM_PROCID too, but is no step of srun's. */
    {.name = "slurm",
     .sign = "SLURM_STEP_ID",
     .rank = "SLURM_PROCID",
     .size = {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"},
     .hosts = {"SLURM_STEP_NUM_NODES", "SLURM_NNODES"},
     .job = {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {.name = "pmi",
     .starts_mpi = true,
     .rank = "PMI_RANK",
     .size = {"PMI_SIZE"},
     .job = {"PMI_JOBID"}},
    {.name = "mpirun",
     .starts_mpi = true,
     .rank = "MPIRUN_RANK",
     .size = {"MPIRUN_NPROCS"},
     .job = {"MPIRUN_ID"}},
    {.name = "pmi",
     .starts_mpi = true,
     .rank = "PMI_ID",
     .size = {"PMI_SIZE"},
     .job = {"PMI_PORT"}},
    {.name = "pmix", .starts_mpi = true, .rank = "PMIX_RANK", .job = {"PMIX_NAMESPACE"}},
    {.name = "torch",
     .sign = "WORLD_SIZE",
     .rank = "RANK",
     .size = {"WORLD_SIZE"},
     .local_size = "LOCAL_WORLD_SIZE",
     .job = {"MASTER_ADDR", "MASTER_PORT"}},
};

static const char *variable(const char *name)
{
    return name ? value_variable(name) : NULL;
}

/* Slurm numbers the shell of salloc, and its other special steps, from -1 down in 32 bits. */
static bool has_sign(const char *sign)
{
    const char *text = variable(sign);
    return text &&
           (strcmp(sign, "SLURM_STEP_ID") != 0 || (uint32_t)strtoll(text, NULL, 10) < 0xfffffff0);
}

const struct launcher *launcher_find(void)
{
    for (size_t i = 0; i < sizeof launchers / sizeof launchers[0]; i++)
        if (variable(launchers[i].rank) && (!launchers[i].sign || has_sign(launchers[i].sign)))
            return &launchers[i];
    return NULL;
}

int launcher_read_integer(const char *name, int least, int *value)
{
    char problem[VALUE_PROBLEM_MAX];
    long long number = *value;
    if (!value_integer(name, variable(name), least, INT_MAX, &number, problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    *value = (int)number;
    return 0;
}

static int read_either(const char *const names[2], int *value)
{
    return launcher_read_integer(names[variable(names[0]) ? 0 : 1], 1, value);
}

/* Hydra exports no job id, but all its ranks on a host hold a socket made by one process. */
static int pmi_server_process(void)
{
    int descriptor = -1;
    struct ucred peer = {0};
    socklen_t length = sizeof peer;
    if (launcher_read_integer("PMI_FD", 0, &descriptor) == 0 && descriptor >= 0)
        getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &length);
    return peer.pid;
}

static void name_job(const struct launcher *launcher, struct job_spec *job)
{
    const char *id = variable(launcher->job[0]);
    const char *step = variable(launcher->job[1]);
    if (!id) {
        snprintf(job->name, sizeof job->name, "%s-%d", launcher->name, pmi_server_process());
        return;
    }
    /* The end of a long id is what differs between jobs. */
    enum { ID_KEPT = 44 };
    id += strlen(id) > ID_KEPT ? strlen(id) - ID_KEPT : 0;
    snprintf(job->name, sizeof job->name, "%.6s-%.44s%s%.10s", launcher->name, id, step ? "." : "",
             step ? step : "");
}

static void note_hosts(struct job_spec *job, int hosts)
{
    job->several_hosts |= hosts > 1 || (job->local_size > 0 && job->local_size < job->size);
}

int launcher_read(const struct launcher *launcher, struct job_spec *job)
{
    int hosts = 1;
    name_job(launcher, job);
    int status = launcher_read_integer(launcher->rank, 0, &job->rank);
    if (status == 0)
        status = read_either(launcher->size, &job->size);
    if (status == 0)
        status = launcher_read_integer(launcher->local_size, 1, &job->local_size);
    if (status == 0)
        status = read_either(launcher->hosts, &hosts);
    note_hosts(job, hosts);
    return status;
}

static int ask_server(int local_size, struct pmi_answer *answer)
{
    int id = -1;
    if (variable("PMI_PORT") && variable("PMI_ID")) {
        int status = launcher_read_integer("PMI_ID", 0, &id);
        return status ? status : pmi_ask_port(variable("PMI_PORT"), id, local_size, answer);
    }
    if (variable("PMIX_RANK") && variable("PMIX_NAMESPACE"))
        return pmi_ask_pmix(answer);
    return fault_set(PAPERS_ECONFIG, "it names no PMI or PMIx server to ask");
}

int launcher_ask_size(const struct launcher *launcher, struct job_spec *job)
{
    /* A server takes one connection from a rank at a time, and its answer never changes. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct pmi_answer known;
    pthread_mutex_lock(&lock);
    struct pmi_answer answer = known;
    int status = answer.size > 0 ? 0 : ask_server(job->local_size, &answer);
    if (status == 0)
        known = answer;
    pthread_mutex_unlock(&lock);
    if (status)
        return fault_set(PAPERS_ECONFIG,
                         "a launcher set %s to %d, but did not give the job's size (%.200s): set "
                         "PAPERS_SIZE",
                         launcher->rank, job->rank, fault_latest()->message);
    job->rank = answer.rank;
    job->size = answer.size;
    job->local_size = job->local_size ? job->local_size : answer.local_size;
    note_hosts(job, 1);
    return 0;
}

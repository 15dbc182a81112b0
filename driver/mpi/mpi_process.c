/*
 * What belongs to the process: MPI's start and end, and the courier, a thread that moves messages
 * while the program computes or has closed the job. MPI starts only once, so it ends at exit.
 */
#include "driver/os/interrupt.h"
#include "flavour.h"
#include "mesh.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAILURE_GRACE (1 * SECOND)       /* for the others to report a failure in their own words */
#define ATTENDED_NAP (1 * MILLISECOND)   /* while the program's own calls move the messages */
#define SERVING_SPIN (100 * MICROSECOND) /* questions come in runs */

pthread_mutex_t mesh_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    const struct mpi_flavour *flavour;
    const struct mpi_plugin *plugin; /* NULL until MPI has started */
    struct mpi_world world;
    _Atomic pid_t owner; /* 0 until MPI has started */
    struct mesh *meshes;
    int64_t courier_deadline;
    bool has_courier, finalized;
} process;

/* The courier needs MPI_THREAD_MULTIPLE. These ask it of a program's own plain MPI_Init. */
__attribute__((constructor)) static void ask_for_threads(void)
{
    if (!flavour_arguments(getenv("PAPERS_BOX")))
        return;
    setenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_MULTIPLE", 0);
    setenv("OMPI_MPI_THREAD_LEVEL", "3", 0);
}

static void mesh_free(struct mesh *mesh)
{
    mesh_groups_free(mesh);
    free(mesh->home);
    free(mesh);
}

/* Nothing more will be sent or received. */
static bool is_over(const struct mesh *mesh)
{
    return !mesh->failure.code && mesh->ended == mesh->size &&
           !mesh->plugin->is_sending(mesh->channel);
}

struct counts {
    uint64_t activity, polls, served;
};

static struct counts count_all(void)
{
    struct counts counts = {0};
    for (const struct mesh *mesh = process.meshes; mesh; mesh = mesh->next) {
        counts.activity += mesh->activity;
        counts.polls += mesh->polls;
        counts.served += mesh->served;
    }
    return counts;
}

static void abort_job(int status)
{
    fflush(NULL);
    process.plugin->abort(status);
}

static void tend_all(void)
{
    for (struct mesh **place = &process.meshes; *place;) {
        struct mesh *mesh = *place;
        mesh_drain(mesh);
        mesh_probe(mesh);
        /* The others cannot be told, and would wait for this node for ever. */
        if (mesh->failure.code && clock_now() - mesh->failed_at > FAILURE_GRACE)
            abort_job(EXIT_FAILURE);
        if (!is_over(mesh)) {
            place = &mesh->next;
            continue;
        }
        *place = mesh->next;
        mesh->plugin->close(mesh->channel);
        mesh->channel = NULL;
        mesh_fail(mesh, PAPERS_EBOX, "MPI has been finalized");
        if (mesh->closed)
            mesh_free(mesh);
    }
}

/* Tends the meshes until all are over, or the deadline, which may move during a nap. */
static void tend_until(const int64_t *deadline)
{
    struct counts before = count_all();
    int64_t active_at = clock_now();
    int64_t served_at = 0;
    while (process.meshes && clock_now() < *deadline) {
        bool attended = count_all().polls != before.polls;
        tend_all();
        struct counts after = count_all();
        int64_t now = clock_now();
        if (after.activity != before.activity)
            active_at = now;
        if (after.served != before.served && !attended)
            served_at = now;
        before = after;

        int64_t nap = mesh_nap(now - active_at);
        pthread_mutex_unlock(&mesh_lock);
        if (attended || now - served_at > SERVING_SPIN)
            clock_sleep(attended && nap < ATTENDED_NAP ? ATTENDED_NAP : nap);
        pthread_mutex_lock(&mesh_lock);
    }
}

static void *run_courier(void *unused)
{
    pthread_mutex_lock(&mesh_lock);
    tend_until(&process.courier_deadline);
    process.has_courier = false;
    pthread_mutex_unlock(&mesh_lock);
    return unused;
}

static int start_courier(void)
{
    if (process.has_courier || !process.world.threaded)
        return 0;
    /* The program's signals are not for this thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t courier;
    process.courier_deadline = INT64_MAX;
    int error = pthread_create(&courier, NULL, run_courier, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return fault_set(PAPERS_ESYS, "cannot start the mpi driver's thread: %s", strerror(error));
    pthread_setname_np(courier, "papers-mpi");
    pthread_detach(courier);
    process.has_courier = true;
    return 0;
}

void mesh_dismiss_courier(void)
{
    pthread_mutex_lock(&mesh_lock);
    process.world.threaded = false;
    process.courier_deadline = 0;
    pthread_mutex_unlock(&mesh_lock);
}

static bool has_begun(const struct mesh *mesh)
{
    return mesh->groups && mesh->groups->joined == mesh->size;
}

/*
 * Waits for every node of every job to go. After a failure the others get a moment, and then the
 * job is ended, which not every launcher would do.
 */
static void leave_all(int code, int exit_status)
{
    bool failed = exit_status != 0;
    for (struct mesh *mesh = process.meshes; mesh; mesh = mesh->next) {
        mesh_depart(mesh, code);
        failed |= !has_begun(mesh);
    }
    int64_t deadline = failed ? clock_now() + FAILURE_GRACE : INT64_MAX;
    tend_until(&deadline);
    if (process.meshes)
        abort_job(exit_status ? exit_status : EXIT_FAILURE);
}

static void on_finalize(void)
{
    pthread_mutex_lock(&mesh_lock);
    process.finalized = true;
    process.courier_deadline = 0;
    leave_all(PAPERS_ELEFT, 0);
    pthread_mutex_unlock(&mesh_lock);
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    /* A signal handler may call exit() while its own thread holds the lock. */
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 5;
    if (mesh_is_inherited() || pthread_mutex_timedlock(&mesh_lock, &limit) != 0)
        return;
    leave_all(PAPERS_EDEAD, status);
    pthread_mutex_unlock(&mesh_lock);
    if (!process.finalized)
        process.plugin->finalize();
}

static int start_mpi(const char *arguments)
{
    const struct mpi_flavour *flavour;
    const struct mpi_plugin *plugin;
    if (process.finalized)
        return fault_set(PAPERS_EBOX, "the program has already called MPI_Finalize");
    if (process.plugin && *arguments && strcasecmp(arguments, process.flavour->name) != 0)
        return fault_set(PAPERS_ECONFIG, "the box is mpi:%.64s, but this program uses %s",
                         arguments, process.flavour->title);
    if (process.plugin)
        return 0;
    int status = flavour_load(arguments, &flavour, &plugin);
    if (status)
        return status;
    const char *cause = plugin->start(&process.world, on_finalize);
    if (cause)
        return fault_set(PAPERS_EBOX, "cannot start %s: %s", flavour->title, cause);
    if (process.world.threaded)
        process.world.threaded = mesh_intercept_finalize(flavour_library());
    process.flavour = flavour;
    process.plugin = plugin;
    process.owner = getpid();
    if (process.world.ours && on_exit(on_process_exit, NULL) != 0)
        return fault_no_memory();
    return 0;
}

bool mesh_is_inherited(void)
{
    return process.owner && process.owner != getpid();
}

/* Under another MPI's launcher, or none, every process finds itself alone. */
static int check_place(const struct job_spec *spec)
{
    const struct mpi_world *world = &process.world;
    if (world->size > PAPERS_MAX_NODES)
        return fault_set(PAPERS_ELIMIT, "a job has at most %d nodes, but MPI has %d",
                         PAPERS_MAX_NODES, world->size);
    if ((spec->size > 0 && spec->size != world->size) ||
        (spec->rank >= 0 && spec->rank != world->rank))
        return fault_set(PAPERS_ECONFIG,
                         "%s makes this node rank %d of %d, unlike its launcher or PAPERS_RANK and "
                         "PAPERS_SIZE: start it with mpiexec.%s, and leave those unset",
                         process.flavour->title, world->rank, world->size, process.flavour->name);
    return 0;
}

int mesh_open(const char *arguments, const struct job_spec *spec, struct mesh **opened)
{
    int status = start_mpi(arguments);
    if (status == 0)
        status = check_place(spec);
    if (status == 0)
        status = start_courier();
    if (status)
        return status;

    struct mesh *mesh =
        calloc(1, sizeof *mesh + (size_t)process.world.size * sizeof mesh->peers[0]);
    if (!mesh)
        return fault_no_memory();
    mesh->base.signal_window = MESH_WINDOW;
    mesh->rank = process.world.rank;
    mesh->size = process.world.size;
    mesh->plugin = process.plugin;
    mesh->pace.never_sleep = spec->spin;
    /* Until all have said which cores they have, assume that they share them. */
    atomic_init(&mesh->pace.nodes_per_core, 2);
    mesh->home = mesh->rank == MESH_HOME ? calloc(1, sizeof *mesh->home) : NULL;
    if (mesh->home || mesh->rank != MESH_HOME)
        mesh->channel = process.plugin->open();
    if (!mesh->channel) {
        mesh_free(mesh);
        return fault_no_memory();
    }
    mesh->next = process.meshes;
    *opened = process.meshes = mesh;
    return 0;
}

/* With no courier, nobody would answer for a home that had closed. */
static void serve_to_the_end(struct mesh *mesh)
{
    uint64_t activity = mesh->activity;
    struct interrupt_watch watch = {0};
    int64_t began = clock_now(), active_at = began;
    while (has_begun(mesh) && mesh->gone < mesh->size && !mesh->failure.code &&
           interrupt_check(&watch, clock_now() - began) == 0) {
        pthread_mutex_unlock(&mesh_lock);
        int64_t age = clock_now() - active_at;
        if (!pace_pause(&mesh->pace, age))
            clock_sleep(mesh_nap(age));
        pthread_mutex_lock(&mesh_lock);
        mesh_drain(mesh);
        mesh_probe(mesh);
        if (activity != mesh->activity)
            active_at = clock_now();
        activity = mesh->activity;
    }
    interrupt_end(&watch);
}

void mesh_close(struct mesh *mesh)
{
    mesh_depart(mesh, PAPERS_ELEFT);
    if (mesh->home && !process.world.threaded)
        serve_to_the_end(mesh);
    mesh->closed = true;
    if (!mesh->channel)
        mesh_free(mesh);
    tend_all();
}

/*
 * What belongs to the process: MPI's start and end, and the progress thread, which moves messages
 * while the program computes or has closed the job. MPI starts only once, so it ends at exit.
 */
#include "driver/os/interrupt.h"
#include "flavour.h"
#include "mpibox.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FAILURE_GRACE (1 * SECOND)       /* for the others to report a failure in their own words */
#define ATTENDED_NAP (1 * MILLISECOND)   /* while the program's own calls move the messages */
#define SERVING_SPIN (100 * MICROSECOND) /* requests come in runs */

pthread_mutex_t mpibox_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    const struct mpi_flavour *flavour;
    const struct mpi_plugin *plugin; /* NULL until MPI has started */
    struct mpi_world world;
    _Atomic pid_t owner; /* 0 until MPI has started */
    struct mpibox *boxes;
    int64_t progress_deadline;
    bool has_progress_thread, finalized;
} process;

/* The progress thread needs MPI_THREAD_MULTIPLE. These ask it of a program's own plain MPI_Init. */
__attribute__((constructor)) static void ask_for_threads(void)
{
    if (!flavour_arguments(getenv("PAPERS_BOX")))
        return;
    setenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_MULTIPLE", 0);
    setenv("OMPI_MPI_THREAD_LEVEL", "3", 0);
}

static void mpibox_free(struct mpibox *box)
{
    mpibox_groups_free(box);
    free(box->server);
    free(box);
}

/* Nothing more will be sent or received. */
static bool is_over(const struct mpibox *box)
{
    return !box->failure.code && box->ended == box->size && !box->plugin->is_sending(box->channel);
}

struct counts {
    uint64_t activity, polls, served;
};

static struct counts count_all(void)
{
    struct counts counts = {0};
    for (const struct mpibox *box = process.boxes; box; box = box->next) {
        counts.activity += box->activity;
        counts.polls += box->polls;
        counts.served += box->served;
    }
    return counts;
}

static void abort_job(int status)
{
    fflush(NULL);
    process.plugin->abort(status);
}

static void progress_all(void)
{
    for (struct mpibox **place = &process.boxes; *place;) {
        struct mpibox *box = *place;
        mpibox_drain(box);
        mpibox_probe(box);
        /* The others cannot be told, and would wait for this node for ever. */
        if (box->failure.code && clock_now() - box->failed_at > FAILURE_GRACE)
            abort_job(EXIT_FAILURE);
        if (!is_over(box)) {
            place = &box->next;
            continue;
        }
        *place = box->next;
        box->plugin->close(box->channel);
        box->channel = NULL;
        mpibox_fail(box, PAPERS_EBOX, "MPI has been finalized");
        if (box->closed)
            mpibox_free(box);
    }
}

/* Makes progress on the boxes until all are over, or the deadline, which may move during a nap. */
static void progress_until(const int64_t *deadline)
{
    struct counts before = count_all();
    int64_t active_at = clock_now();
    int64_t served_at = 0;
    while (process.boxes && clock_now() < *deadline) {
        bool attended = count_all().polls != before.polls;
        progress_all();
        struct counts after = count_all();
        int64_t now = clock_now();
        if (after.activity != before.activity)
            active_at = now;
        if (after.served != before.served && !attended)
            served_at = now;
        before = after;

        int64_t nap = mpibox_nap(now - active_at);
        pthread_mutex_unlock(&mpibox_lock);
        if (attended || now - served_at > SERVING_SPIN)
            clock_sleep(attended && nap < ATTENDED_NAP ? ATTENDED_NAP : nap);
        pthread_mutex_lock(&mpibox_lock);
    }
}

static void *run_progress_thread(void *unused)
{
    pthread_mutex_lock(&mpibox_lock);
    progress_until(&process.progress_deadline);
    process.has_progress_thread = false;
    pthread_mutex_unlock(&mpibox_lock);
    return unused;
}

static int start_progress_thread(void)
{
    if (process.has_progress_thread || !process.world.threaded)
        return 0;
    /* The program's signals are not for this thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    process.progress_deadline = INT64_MAX;
    int error = pthread_create(&thread, NULL, run_progress_thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return fault_set(PAPERS_ESYS, "cannot start the mpi driver's thread: %s", strerror(error));
    pthread_setname_np(thread, "papers-mpi");
    pthread_detach(thread);
    process.has_progress_thread = true;
    return 0;
}

void mpibox_stop_progress_thread(void)
{
    pthread_mutex_lock(&mpibox_lock);
    process.world.threaded = false;
    process.progress_deadline = 0;
    pthread_mutex_unlock(&mpibox_lock);
}

static bool has_begun(const struct mpibox *box)
{
    const struct mpibox_group *job = (const struct mpibox_group *)box->base.groups;
    return job && job->joined == box->size;
}

/*
 * Waits for every node of every job to go. After a failure the others get a moment, and then the
 * job is ended, which not every launcher would do.
 */
static void leave_all(int code, int exit_status)
{
    bool failed = exit_status != 0;
    for (struct mpibox *box = process.boxes; box; box = box->next) {
        mpibox_depart(box, code);
        failed |= !has_begun(box);
    }
    int64_t deadline = failed ? clock_now() + FAILURE_GRACE : INT64_MAX;
    progress_until(&deadline);
    if (process.boxes)
        abort_job(exit_status ? exit_status : EXIT_FAILURE);
}

static void on_finalize(void)
{
    pthread_mutex_lock(&mpibox_lock);
    process.finalized = true;
    process.progress_deadline = 0;
    leave_all(PAPERS_ELEFT, 0);
    pthread_mutex_unlock(&mpibox_lock);
}

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    /* A signal handler may call exit() while its own thread holds the lock. */
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 5;
    if (mpibox_is_inherited() || pthread_mutex_timedlock(&mpibox_lock, &limit) != 0)
        return;
    leave_all(PAPERS_EDEAD, status);
    pthread_mutex_unlock(&mpibox_lock);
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
        process.world.threaded = mpibox_intercept_finalize(flavour_library());
    process.flavour = flavour;
    process.plugin = plugin;
    process.owner = getpid();
    if (process.world.ours && on_exit(on_process_exit, NULL) != 0)
        return fault_no_memory();
    return 0;
}

bool mpibox_is_inherited(void)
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

int mpibox_open(const char *arguments, const struct job_spec *spec, struct mpibox **opened)
{
    int status = start_mpi(arguments);
    if (status == 0)
        status = check_place(spec);
    if (status == 0)
        status = start_progress_thread();
    if (status)
        return status;

    struct mpibox *box = calloc(1, sizeof *box + (size_t)process.world.size * sizeof box->peers[0]);
    if (!box)
        return fault_no_memory();
    box->base.signal_window = MPIBOX_WINDOW;
    memcpy(box->name, spec->name, sizeof box->name);
    box->rank = process.world.rank;
    box->size = process.world.size;
    box->base.keeps_clock = box->rank == MPIBOX_SERVER;
    box->first_reading.earliest = clock_raw();
    box->plugin = process.plugin;
    box->pace.never_sleep = spec->spin;
    /* Until all have said which cores they have, assume that they share them. */
    atomic_init(&box->pace.nodes_per_core, 2);
    box->server = box->rank == MPIBOX_SERVER ? calloc(1, sizeof *box->server) : NULL;
    if (box->server || box->rank != MPIBOX_SERVER)
        box->channel = process.plugin->open();
    if (!box->channel) {
        mpibox_free(box);
        return fault_no_memory();
    }
    box->next = process.boxes;
    *opened = process.boxes = box;
    return 0;
}

/* With no progress thread, nobody would answer for a server that had closed. */
static void serve_to_the_end(struct mpibox *box)
{
    uint64_t activity = box->activity;
    struct interrupt_watch watch = {0};
    int64_t began = clock_now(), active_at = began;
    while (has_begun(box) && box->gone < box->size && !box->failure.code &&
           interrupt_check(&watch, clock_now() - began) == 0) {
        pthread_mutex_unlock(&mpibox_lock);
        int64_t age = clock_now() - active_at;
        if (!pace_pause(&box->pace, age))
            clock_sleep(mpibox_nap(age));
        pthread_mutex_lock(&mpibox_lock);
        mpibox_drain(box);
        mpibox_probe(box);
        if (activity != box->activity)
            active_at = clock_now();
        activity = box->activity;
    }
    interrupt_end(&watch);
}

void mpibox_close(struct mpibox *box)
{
    mpibox_depart(box, PAPERS_ELEFT);
    if (box->server && !process.world.threaded)
        serve_to_the_end(box);
    box->closed = true;
    if (!box->channel)
        mpibox_free(box);
    progress_all();
}

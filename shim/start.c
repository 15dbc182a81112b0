/* Start-up, where all ranks agree whether to use the box, and the end. */
#include "box_race.h"
#include "communicator.h"
#include "datatype.h"
#include "discovery.h"
#include "driver/os/value.h"
#include "shim_tracing.h"
#include "survey.h"
#include "window.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The ranks come from MPI_Init together, so only a box that they do not share takes this long. */
#define JOIN_SECONDS 60.0

struct shim shim;

static bool is_partial; /* some rank has no shim */

/* What rank 0 tells the others. */
struct plan {
    struct settings settings;
    char job[64];
    char place[160]; /* names rank 0's shared memory; empty on any other box */
};

struct attempt {
    int rank, size;
    bool strict;
    char problem[512];     /* why this rank cannot use the box; empty if it can */
    MPI_Request neighbour; /* brings `neighbour_failed` from the rank before this one */
    int neighbour_failed;
};

#define COMPLAIN(attempt, ...) snprintf((attempt)->problem, sizeof(attempt)->problem, __VA_ARGS__)

static bool read_switch(struct attempt *attempt, const char *name)
{
    bool on = false;
    /* A misspelt PAPERS_MPI_STRICT must not let the job pass. */
    return !value_flag(name, value_variable(name), &on, attempt->problem) || on;
}

static void read_limit(struct attempt *attempt, struct settings *settings)
{
    const char *name = "PAPERS_MPI_LIMIT", *text = value_variable(name);
    long long bytes;
    if (text && value_bytes(name, text, 0, LIMIT_MAX, &bytes, attempt->problem))
        limits_set_all(settings, (uint32_t)bytes);
}

static bool box_is(const char *driver)
{
    const char *box = value_variable("PAPERS_BOX");
    if (!box)
        box = "shm";
    return strcspn(box, ": \t") == strlen(driver) && strncasecmp(box, driver, strlen(driver)) == 0;
}

/* Only rank 0 reads the file, so the others need not have it. */
static void read_profile(struct attempt *attempt, struct settings *settings)
{
    const char *file = value_variable("PAPERS_MPI_PROFILE");
    char problem[PROFILE_PROBLEM_MAX];
    if (!limits_default(settings, shim.crowded, problem))
        COMPLAIN(attempt, "the built-in profile, %s", problem);
    if (!file || attempt->rank != 0)
        return;
    if (!profile_load(&settings->profile, file, problem))
        COMPLAIN(attempt, "PAPERS_MPI_PROFILE: %s", problem);
    else if (*settings->profile.box && !box_is(settings->profile.box))
        COMPLAIN(attempt, "PAPERS_MPI_PROFILE: %.200s is for the box %s, not this one", file,
                 settings->profile.box);
}

/* Ranks can meet in shared memory only with the same kernel, the same /dev/shm and one user. */
static void name_place(char *place, size_t capacity)
{
    char boot[40] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(boot, sizeof boot, file))
        gethostname(boot, sizeof boot - 1);
    if (file)
        fclose(file);
    struct stat folder = {0};
    stat("/dev/shm", &folder);
    snprintf(place, capacity, "%s %ju %ju %ju", boot, (uintmax_t)folder.st_dev,
             (uintmax_t)folder.st_ino, (uintmax_t)geteuid());
}

static void draft_plan(struct attempt *attempt, struct plan *plan)
{
    memset(plan, 0, sizeof *plan);
    attempt->strict = read_switch(attempt, "PAPERS_MPI_STRICT");
    plan->settings.stats = read_switch(attempt, "PAPERS_MPI_STATS");
    plan->settings.all_windows = read_switch(attempt, "PAPERS_MPI_ATOMICS");
    plan->settings.survey = survey_is_wanted();
    read_profile(attempt, &plan->settings);
    read_limit(attempt, &plan->settings);
    if (binding_problem())
        COMPLAIN(attempt, "%s", binding_problem());
    if (fault_tolerance_is_on())
        COMPLAIN(attempt, "MPI's fault tolerance (ULFM) is in use");
    if (sessions_came_first())
        COMPLAIN(attempt, "an MPI session made a communicator before MPI_Init");
    if (shim.virtual_box)
        name_place(plan->place, sizeof plan->place);

    /* A name of its own leaves the launcher's job to the program's papers_open(). */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(plan->job, sizeof plan->job, "mpi-shim-%d-%jx-%lx", (int)getpid(),
             (uintmax_t)now.tv_sec, now.tv_nsec);
}

static bool on_one_host(int ranks)
{
    MPI_Comm host;
    int neighbours = 0;
    if (PMPI_Comm_split_type(shim.quiet, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host))
        return false;
    PMPI_Comm_size(host, &neighbours);
    PMPI_Comm_free(&host);
    return neighbours == ranks;
}

/* A pinned rank sees only its own core, so this counts everyone's together. */
static bool outnumber_cores(int ranks)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xFF, sizeof cores);
    PMPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, shim.quiet);
    return ranks > CPU_COUNT(&cores);
}

static void agree_on_plan(struct attempt *attempt, struct plan *plan)
{
    struct plan own;
    shim.crowded = outnumber_cores(attempt->size);
    draft_plan(attempt, &own);
    *plan = own;
    PMPI_Bcast(plan, sizeof *plan, MPI_BYTE, 0, shim.quiet);
    if (*plan->place && !on_one_host(attempt->size))
        COMPLAIN(attempt,
                 "the job spans several hosts, and \"shm\" serves only one; set PAPERS_BOX");
    else if (box_is("mpi"))
        COMPLAIN(attempt, "the box \"mpi\" is MPI itself");
    else if (!*own.place != !*plan->place)
        COMPLAIN(attempt, "its PAPERS_BOX names another kind of box than rank 0's");
    else if (strcmp(own.place, plan->place) != 0)
        COMPLAIN(attempt, "it does not share /dev/shm, or its user, with rank 0");
}

static int cancel_if_neighbour_failed(void *context)
{
    struct attempt *attempt = context;
    int arrived;
    PMPI_Test(&attempt->neighbour, &arrived, MPI_STATUS_IGNORE);
    return arrived && attempt->neighbour_failed ? -1 : 0;
}

static papers_t *open_box(struct attempt *attempt, const struct plan *plan)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    options.job = plan->job;
    options.rank = attempt->rank;
    options.size = attempt->size;
    options.timeout = value_variable("PAPERS_TIMEOUT") ? 0 : JOIN_SECONDS;
    options.untraced = options.uninterruptible = 1;
    options.progress = cancel_if_neighbour_failed;
    options.progress_context = attempt;

    papers_t *job;
    int error = papers_open_with(&job, &options);
    if (error) {
        if (error != PAPERS_ECANCELED)
            COMPLAIN(attempt, "%s", papers_strerror(error));
        return NULL;
    }
    papers_set_progress(job, NULL, NULL);
    return job;
}

/* Opening waits for every rank, so the news of a failure goes round a ring to call it off. */
static papers_t *join(struct attempt *attempt, const struct plan *plan)
{
    /* With fault tolerance on, MPICH 4.0 could not even wait for the ring. */
    int hopeless = *attempt->problem != '\0';
    PMPI_Allreduce(MPI_IN_PLACE, &hopeless, 1, MPI_INT, MPI_LOR, shim.quiet);
    if (hopeless)
        return NULL;

    int before = (attempt->rank + attempt->size - 1) % attempt->size;
    int after = (attempt->rank + 1) % attempt->size;
    PMPI_Irecv(&attempt->neighbour_failed, 1, MPI_INT, before, 0, shim.quiet, &attempt->neighbour);
    papers_t *job = open_box(attempt, plan);
    int failed = !job;
    PMPI_Send(&failed, 1, MPI_INT, after, 0, shim.quiet);
    PMPI_Wait(&attempt->neighbour, MPI_STATUS_IGNORE);
    return job;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF newest first, and this is the oldest. */
static int finish(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    survey_finish();
    tracing_stop();
    char box[64];
    snprintf(box, sizeof box, "%s", shim.job ? papers_box(shim.job) : "no box");
    if (shim.job) {
        windows_stop();
        communicators_stop();
        sessions_stop();
        papers_close(shim.job);
        shim.job = NULL;
    }
    race_forget();
    /* Only now, so that a rank still waiting in the box learns that this one has gone. */
    if (shim.settings.stats)
        stats_print(box);
    shim.settings.stats = false;
    if (!is_partial)
        hydra_meet(shim.quiet);
    return PMPI_Comm_free(&shim.quiet);
}

static void finish_in_finalize(void)
{
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

static int do_without_box(const struct attempt *attempt, int failed_rank, bool speaks, bool strict)
{
    if (speaks)
        say("%s: rank %d cannot use the box: %s", strict ? "error" : "using plain MPI", failed_rank,
            attempt->problem);
    if (!strict)
        return MPI_SUCCESS;
    PMPI_Barrier(shim.quiet);
    return raise_error(MPI_COMM_WORLD, MPI_ERR_OTHER);
}

/* The ranks that have the shim cannot confer, so each follows its own settings. */
static int do_without_rank(struct attempt *attempt, int absent, bool speaks)
{
    bool strict = read_switch(attempt, "PAPERS_MPI_STRICT");
    shim.settings.stats = speaks && read_switch(attempt, "PAPERS_MPI_STATS");
    tracing_identify(attempt->rank);
    COMPLAIN(attempt, "it did not start MPI through the shim");
    return do_without_box(attempt, absent, speaks || strict, strict);
}

/* The lowest rank with a problem says what it is. */
enum { COMPLAINT, STRICT, THREADS, FACTS };

static void share_facts(const struct attempt *attempt, int facts[FACTS])
{
    int level;
    PMPI_Query_thread(&level);
    facts[COMPLAINT] = *attempt->problem ? attempt->size - attempt->rank : 0;
    facts[STRICT] = attempt->strict;
    facts[THREADS] = level == MPI_THREAD_MULTIPLE;
    PMPI_Allreduce(MPI_IN_PLACE, facts, FACTS, MPI_INT, MPI_MAX, shim.quiet);
}

static int start(void)
{
    struct attempt attempt = {0};
    PMPI_Comm_rank(MPI_COMM_WORLD, &attempt.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &attempt.size);
    struct discovery discovery = discovery_check(attempt.rank, attempt.size);
    is_partial = discovery.absent >= 0;
    int error = PMPI_Comm_dup(is_partial ? MPI_COMM_SELF : MPI_COMM_WORLD, &shim.quiet);
    if (error)
        return error;
    PMPI_Comm_set_errhandler(shim.quiet, MPI_ERRORS_RETURN);
    finish_in_finalize();
    tracing_start(attempt.rank);
    if (is_partial)
        return do_without_rank(&attempt, discovery.absent, discovery.is_lowest);

    struct plan plan;
    shim.virtual_box = box_is("shm");
    agree_on_plan(&attempt, &plan);
    shim.settings = plan.settings;
    if (plan.settings.survey) {
        tracing_identify(attempt.rank);
        tracing_turn_on();
        survey_start();
        return MPI_SUCCESS;
    }
    papers_t *job = join(&attempt, &plan);

    int facts[FACTS];
    share_facts(&attempt, facts);
    if (!facts[COMPLAINT] && !shim.virtual_box) {
        error = race_run(job);
        if (error)
            COMPLAIN(&attempt, "%s", papers_strerror(error));
        share_facts(&attempt, facts);
    }
    if (facts[COMPLAINT]) {
        papers_close(job);
        tracing_identify(attempt.rank);
        int failed_rank = attempt.size - facts[COMPLAINT];
        return do_without_box(&attempt, failed_rank, failed_rank == attempt.rank, facts[STRICT]);
    }
    shim.threads = facts[THREADS];
    shim.world = MPI_COMM_WORLD;
    shim.job = job;
    if (!value_variable("PAPERS_TIMEOUT"))
        papers_set_timeout(job, PAPERS_FOREVER);
    tracing_identify(attempt.rank);
    papers_set_progress(job, progress_while_waiting, NULL);
    datatypes_start();
    sessions_start();
    communicators_start();
    if (shim.settings.stats && !shim.virtual_box && attempt.rank == 0)
        limits_print();
    return MPI_SUCCESS;
}

static int start_and_time(void)
{
    int error = start();
    stats_start();
    return error;
}

int MPI_Init(int *argc, char ***argv)
{
    discovery_announce();
    int error = PMPI_Init(argc, argv);
    return error ? error : start_and_time();
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    discovery_announce();
    int error = PMPI_Init_thread(argc, argv, required, provided);
    return error ? error : start_and_time();
}

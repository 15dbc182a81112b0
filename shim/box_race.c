/*
 * Every time is the slowest rank's, shared through MPI, so all ranks decide alike. An emulated box
 * stands for a cluster, and its clock is not this host's, so its rival is modelled Ethernet.
 */
#include "box_race.h"

#include "box_timing.h"
#include "driver/os/value.h"
#include "ethernet.h"
#include "hosts.h"

#include <fenv.h>
#include <limits.h>
#include <stdlib.h>

enum { STEPS = 5 }; /* blocks of 8, 32, 128, 512 and 2048 bytes */
enum { BUFFER_BYTES = 1 << 16, BATCHES = 3, BATCH_CALLS = 8 };

#define MARGIN 1.1         /* MPI keeps a call unless it takes this many times as long */
#define BATCH_SECONDS 1e-3 /* a slow call gets smaller batches, and fewer */
#define RACE_SECONDS 0.1   /* after this, no longer blocks are tried */

static const struct {
    timed_function function;
    call_kind raced; /* the call itself, or one that stands for it */
} entrants[PROFILE_CALLS] = {
    [CALL_BCAST] = {TIMED_BCAST, CALL_BCAST},
    [CALL_REDUCE] = {TIMED_REDUCE, CALL_REDUCE},
    [CALL_ALLREDUCE] = {TIMED_REDUCE, CALL_ALLREDUCE},
    [CALL_SCAN] = {TIMED_SCAN, CALL_SCAN},
    [CALL_EXSCAN] = {TIMED_SCAN, CALL_SCAN},
    [CALL_GATHER] = {TIMED_GATHER, CALL_GATHER},
    [CALL_ALLGATHER] = {TIMED_GATHER, CALL_ALLGATHER},
    [CALL_SCATTER] = {TIMED_SCATTER, CALL_SCATTER},
    [CALL_ALLTOALL] = {TIMED_ALLTOALL, CALL_ALLTOALL},
    [CALL_REDUCE_SCATTER_BLOCK] = {TIMED_REDUCE, CALL_ALLREDUCE},
    [CALL_BARRIER] = {TIMED_BARRIER, CALL_BARRIER},
};

static struct {
    int ranks, hosts;
    int *host_of;             /* each rank's host, named by its lowest rank */
    int steps[PROFILE_CALLS]; /* how many were timed */
    double box[TIMED_FUNCTIONS][STEPS], mpi[PROFILE_CALLS][STEPS];
} results;

struct race {
    papers_t *job;
    double *in, *out;
    double began;
    int error;             /* this rank's */
    bool failed, overtime; /* on any rank */
};

static size_t block_bytes(int step)
{
    return sizeof(double) << 2 * step;
}

static size_t longest_bytes(call_kind call, int step)
{
    return block_bytes(step) * (has_block_each(entrants[call].function) ? results.ranks : 1);
}

static void make_plain(call_kind kind, const struct timed_call *call)
{
    double *in = call->in, *out = call->out;
    int count = (int)call->count;
    MPI_Datatype type = MPI_DOUBLE;
    if (kind == CALL_BCAST)
        PMPI_Bcast(in, count, type, 0, shim.quiet);
    else if (kind == CALL_REDUCE)
        PMPI_Reduce(in, out, count, type, MPI_SUM, 0, shim.quiet);
    else if (kind == CALL_ALLREDUCE)
        PMPI_Allreduce(in, out, count, type, MPI_SUM, shim.quiet);
    else if (kind == CALL_SCAN)
        PMPI_Scan(in, out, count, type, MPI_SUM, shim.quiet);
    else if (kind == CALL_GATHER)
        PMPI_Gather(in, count, type, out, count, type, 0, shim.quiet);
    else if (kind == CALL_ALLGATHER)
        PMPI_Allgather(in, count, type, out, count, type, shim.quiet);
    else if (kind == CALL_SCATTER)
        PMPI_Scatter(in, count, type, out, count, type, 0, shim.quiet);
    else if (kind == CALL_ALLTOALL)
        PMPI_Alltoall(in, count, type, out, count, type, shim.quiet);
    else
        PMPI_Barrier(shim.quiet);
}

/* Senders run ahead in a batch of rooted calls, which is MPI at its best. */
static double time_plain(struct race *race, call_kind kind, const struct timed_call *call,
                         int calls)
{
    PMPI_Barrier(shim.quiet);
    double began = papers_time(race->job);
    for (int i = 0; i < calls; i++)
        make_plain(kind, call);
    return (papers_time(race->job) - began) / calls;
}

static double slowest(struct race *race, double seconds)
{
    double shared[] = {seconds, race->error != 0, papers_time(race->job) - race->began};
    PMPI_Allreduce(MPI_IN_PLACE, shared, 3, MPI_DOUBLE, MPI_MAX, shim.quiet);
    race->failed = shared[1] > 0;
    race->overtime = shared[2] > RACE_SECONDS;
    return shared[0];
}

/* Times `plain` in MPI, or the box if that is NULL. The first batch also opens connections. */
static double best_time(struct race *race, const struct timed_call *call, const call_kind *plain)
{
    int calls = 1;
    double best = 0;
    for (int batch = 0; batch < BATCHES && !race->failed; batch++) {
        double seconds;
        if (plain)
            seconds = time_plain(race, *plain, call, calls);
        else
            race->error = box_time(race->job, call, calls, &seconds);
        seconds = slowest(race, seconds);
        best = batch == 0 || seconds < best ? seconds : best;
        /* An emulated time is exact, unless a rank slept through milliseconds of it. */
        if (papers_is_emulated(race->job) ? best < BATCH_SECONDS
                                          : batch > 0 && best > BATCH_SECONDS)
            break;
        calls = best * BATCH_CALLS > BATCH_SECONDS ? 1 + (int)(BATCH_SECONDS / best) : BATCH_CALLS;
    }
    return best;
}

static void time_box(struct race *race, timed_function function, int step)
{
    struct timed_call call = {function, block_bytes(step) / sizeof(double), race->in, race->out};
    if (results.box[function][step] == 0)
        results.box[function][step] = best_time(race, &call, NULL);
}

static void time_both(struct race *race, call_kind kind, int step)
{
    timed_function function = entrants[kind].function;
    struct timed_call call = {function, block_bytes(step) / sizeof(double), race->in, race->out};
    time_box(race, function, step);
    if (kind == CALL_BARRIER)
        time_box(race, TIMED_ANY, 0);
    results.mpi[kind][step] =
        papers_is_emulated(race->job)
            ? ethernet_seconds(results.hosts, block_bytes(step), has_block_each(function))
            : best_time(race, &call, &kind);
    results.steps[kind] = step + 1;
}

/* By how much the box wins, if MPI takes `share` of the time that it took on the world. */
static double lead(call_kind call, timed_function function, int step, double share)
{
    return results.mpi[call][step] * share - MARGIN * results.box[function][step];
}

static bool is_left_open(call_kind raced)
{
    for (int call = 0; call < PROFILE_CALLS; call++)
        if (entrants[call].raced == raced &&
            !profile_find(&shim.settings.profile, call, results.ranks))
            return true;
    return false;
}

static bool goes_on(const struct race *race, call_kind call, int step)
{
    if (race->failed || longest_bytes(call, step) > BUFFER_BYTES)
        return false;
    if (step == 0)
        return is_left_open(call);
    return call != CALL_BARRIER && !race->overtime && results.steps[call] == step &&
           lead(call, entrants[call].function, step - 1, 1) > 0;
}

static int own_host(papers_t *job)
{
    if (!papers_is_emulated(job))
        return lowest_rank_on_host();
    const char *name = "PAPERS_EMU_SHARE";
    long long share = 1;
    value_integer(name, value_variable(name), 1, INT_MAX, &share, (char[VALUE_PROBLEM_MAX]){0});
    return papers_rank(job) - papers_rank(job) % (int)share;
}

static void find_hosts(papers_t *job)
{
    int host = own_host(job);
    PMPI_Allgather(&host, 1, MPI_INT, results.host_of, 1, MPI_INT, shim.quiet);
    for (int rank = 0; rank < results.ranks; rank++)
        results.hosts += results.host_of[rank] == rank;
}

static int keep_mpi_moving(void *context)
{
    (void)context;
    progress_probe();
    return 0;
}

int race_run(papers_t *job)
{
    fenv_t environment; /* the program's flags and traps */
    feholdexcept(&environment);
    results.ranks = papers_size(job);
    results.host_of = calloc((size_t)results.ranks, sizeof *results.host_of);
    double *buffers = calloc(2, BUFFER_BYTES);
    struct race race = {job, buffers, buffers ? buffers + BUFFER_BYTES / sizeof *buffers : NULL,
                        papers_time(job), .error = buffers && results.host_of ? 0 : PAPERS_ENOMEM};
    papers_set_progress(job, keep_mpi_moving, NULL);
    slowest(&race, 0);
    if (!race.failed && results.host_of)
        find_hosts(job);
    for (int step = 0; step < STEPS && results.ranks > 1; step++)
        for (int call = 0; call < PROFILE_CALLS; call++)
            if (goes_on(&race, call, step))
                time_both(&race, call, step);
    free(buffers);
    fesetenv(&environment);
    return race.error;
}

/* MPI's time goes with its rounds: between hosts, or between ranks if the job has only one host. */
static double share_of_rounds(MPI_Comm comm)
{
    MPI_Group members, everyone;
    uint64_t seen[PAPERS_MASK_WORDS(PAPERS_MAX_NODES)] = {0};
    int size, hosts = 0;
    PMPI_Comm_size(comm, &size);
    PMPI_Comm_group(comm, &members);
    PMPI_Comm_group(shim.quiet, &everyone);
    for (int rank = 0, node; rank < size; rank++) {
        PMPI_Group_translate_ranks(members, 1, &rank, everyone, &node);
        int host = node == MPI_UNDEFINED ? 0 : results.host_of[node];
        hosts += !(seen[host / 64] >> host % 64 & 1);
        seen[host / 64] |= UINT64_C(1) << host % 64;
    }
    PMPI_Group_free(&members);
    PMPI_Group_free(&everyone);
    return results.hosts > 1   ? (double)rounds_among(hosts) / rounds_among(results.hosts)
           : results.ranks > 1 ? (double)rounds_among(size) / rounds_among(results.ranks)
                               : 0;
}

/* Where the lead runs out, on a line from the last win to the first loss. */
static uint32_t crossover(call_kind call, timed_function function, double share)
{
    int step = 0;
    while (step < results.steps[call] && lead(call, function, step, share) > 0)
        step++;
    if (step == 0 || call == CALL_BARRIER)
        return step ? LIMIT_MAX : 0;
    size_t bytes = longest_bytes(call, step - 1);
    if (step == results.steps[call])
        return (uint32_t)bytes;
    double won = lead(call, function, step - 1, share), lost = -lead(call, function, step, share);
    double further = (double)(longest_bytes(call, step) - bytes) * won / (won + lost);
    return (uint32_t)(bytes + (size_t)further) / sizeof(double) * sizeof(double);
}

void race_limits(MPI_Comm comm, uint32_t limits[PROFILE_CALLS])
{
    fenv_t environment;
    feholdexcept(&environment);
    fesetround(FE_TONEAREST); /* or ranks might disagree */
    double share = share_of_rounds(comm);
    for (int call = 0; call < PROFILE_CALLS; call++) {
        /* Only the whole job's barrier has wires of its own. */
        bool by_message = call == CALL_BARRIER && comm != MPI_COMM_WORLD;
        limits[call] = crossover(entrants[call].raced,
                                 by_message ? TIMED_ANY : entrants[call].function, share);
    }
    fesetenv(&environment);
}

void race_forget(void)
{
    free(results.host_of);
    results.host_of = NULL;
}

/* A node for the scripts in this folder. It joins, reports its place, and acts as told. */
#include <papers.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static papers_t *job;

static void must(int result)
{
    if (result < 0) {
        fprintf(stderr, "error %d: %s\n", result, papers_strerror(result));
        papers_close(job);
        exit(1);
    }
}

/* Each job finds its cell at 0 and no signal, and leaves both otherwise. */
static void meet(void)
{
    papers_cells_t *cells;
    papers_signal_t signal;
    int64_t arrivals;
    int sum = papers_rank(job), stale = papers_signal_poll(job, &signal) != PAPERS_PENDING;
    must(papers_cells_alloc(job, 1, &cells));
    must(papers_fetch_add(cells, 0, 1, NULL));
    must(papers_signal(job, 1, 1));
    must(papers_reduce_one(job, &sum, PAPERS_SUM));
    must(papers_load(cells, 0, &arrivals));
    printf("rank %d of %d: sum %d, %d arrived%s\n", papers_rank(job), papers_size(job), sum,
           (int)arrivals, stale ? ", stale signal" : "");
    fflush(stdout);
}

/* Rank 0 stays away from the barrier until the file exists. */
static void hold(const char *path)
{
    while (papers_rank(job) == 0 && access(path, F_OK) != 0)
        usleep(10000);
    must(papers_barrier(job));
}

/* The child outlives rank 0, until the last rank has heard of the death and made the file. */
static void fork_and_die(const char *path)
{
    if (papers_rank(job) == 0) {
        if (fork() != 0)
            raise(SIGKILL);
        for (int i = 0; i < 3000 && access(path, F_OK) != 0; i++)
            usleep(10000);
        _exit(0);
    }
    int result = papers_barrier_timeout(job, 20);
    FILE *file = fopen(path, "w");
    if (file)
        fclose(file);
    must(result);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static volatile double cpu_after_a_second;

static void note_usage(int signal_number)
{
    (void)signal_number;
    cpu_after_a_second = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

/* Rank 1 waits at a barrier, rank 2 for a signal and rank 3 for a request, all for 2.5 s. */
static void wait_long(void)
{
    papers_signal_t wanted;
    papers_request_t *request;
    for (int i = 0; i < papers_size(job); i++)
        must(papers_signal_wait(job, &wanted));
    if (papers_rank(job) == 0) {
        nanosleep(&(struct timespec){2, 500000000}, NULL);
        must(papers_signal(job, 2, 2));
        must(papers_barrier(job));
        return;
    }
    signal(SIGALRM, note_usage);
    alarm(1);
    if (papers_rank(job) == 2)
        must(papers_signal_wait(job, &wanted));
    if (papers_rank(job) == 3) {
        must(papers_barrier_post(job, &request));
        must(papers_wait(&request));
    } else {
        must(papers_barrier(job));
    }
    double share = (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu_after_a_second) / 1.5;
    printf("used %.2f%% of a core\n", 100 * share);
    if (share >= 0.01)
        exit(1);
}

/* Long vectors on many groups need more of /dev/shm than opening did. */
static void use_groups(void)
{
    static char data[20000];
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++) {
        papers_t *group;
        must(papers_split(job, 0, 0, &group));
        must(papers_reduce(group, data, data, sizeof data, PAPERS_U8, PAPERS_OR));
    }
}

static int never(void *context)
{
    (void)context;
    return PAPERS_PENDING;
}

static void wait_on_new_group(void)
{
    papers_t *group;
    must(papers_split(job, 0, 0, &group));
    must(papers_wait_until(group, never, NULL));
}

int main(int argc, char **argv)
{
    const char *action = argc > 1 ? argv[1] : "";
    must(papers_open(&job, NULL));
    meet();
    if (strcmp(action, "hold") == 0 && argc > 2)
        hold(argv[2]);
    if (strcmp(action, "fork") == 0 && argc > 2)
        fork_and_die(argv[2]);
    if (strcmp(action, "wait") == 0)
        wait_long();
    if (strcmp(action, "groups") == 0)
        use_groups();
    if (strcmp(action, "stall") == 0)
        wait_on_new_group();
    papers_close(job);
    return 0;
}

/* Counts what the virtual box costs. The linker sends the library's calls through the wrappers. */
#include <papers.h>

#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_long allocations, pauses;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names. */
#define COUNTED(counter, Result, name, parameters, arguments)                                      \
    Result __real_##name parameters;                                                               \
    Result __wrap_##name parameters                                                                \
    {                                                                                              \
        counter++;                                                                                 \
        return __real_##name arguments;                                                            \
    }

COUNTED(allocations, void *, malloc, (size_t a), (a))
COUNTED(allocations, void *, calloc, (size_t a, size_t b), (a, b))
COUNTED(allocations, void *, realloc, (void *a, size_t b), (a, b))
COUNTED(allocations, void *, aligned_alloc, (size_t a, size_t b), (a, b))
COUNTED(allocations, int, posix_memalign, (void **a, size_t b, size_t c), (a, b, c))
COUNTED(pauses, int, sched_yield, (void), ())
COUNTED(pauses, long, syscall, (long a, long b, long c, long d, long e, long f, long g),
        (a, b, c, d, e, f, g))
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static void must(int result)
{
    if (result != PAPERS_OK) {
        fprintf(stderr, "error %d: %s\n", result, papers_strerror(result));
        exit(1);
    }
}

struct node {
    int rank;
    papers_t *job, *group;
    papers_cells_t *cells;
};

static void *join(void *context)
{
    struct node *node = context;
    papers_options_t options = PAPERS_OPTIONS_INIT;
    options.rank = node->rank;
    options.size = 2;
    must(papers_open_with(&node->job, &options));
    must(papers_split(node->job, 0, 0, &node->group));
    must(papers_cells_alloc(node->job, 1, &node->cells));
    return NULL;
}

/* The first posts and the second blocks, so neither ever waits, however loaded the machine is. */
static void play_round(papers_t *first, papers_t *second, papers_cells_t *cells)
{
    static double in[64], out[2][128];
    papers_request_t *request;
    papers_signal_t signal;
    int flags[2];
    must(papers_barrier_post(first, &request));
    must(papers_barrier(second));
    must(papers_wait(&request));
    must(papers_any_post(first, 1, &flags[0], &request));
    must(papers_any(second, 0, &flags[1]));
    must(papers_wait(&request));
    must(papers_reduce_post(first, in, out[0], 1, PAPERS_F64, PAPERS_SUM, &request));
    must(papers_reduce(second, in, out[1], 1, PAPERS_F64, PAPERS_SUM));
    must(papers_wait(&request));
    must(papers_gather_post(first, in, out[0], 64, PAPERS_F64, &request));
    must(papers_gather(second, in, out[1], 64, PAPERS_F64));
    must(papers_wait(&request));
    must(papers_fetch_add(cells, 0, 1, NULL));
    must(papers_signal(first, 1, 1));
    must(papers_signal_poll(first, &signal));
    must(papers_signal_wait(second, &signal));
}

/* One thread plays both nodes. In a trace, getppid() marks each end of the counted part. */
static void count_without_waiting(void)
{
    struct node nodes[2] = {{.rank = 0}, {.rank = 1}};
    pthread_t thread;
    must(pthread_create(&thread, NULL, join, &nodes[1]));
    join(&nodes[0]);
    must(pthread_join(thread, NULL));

    long before = 0;
    for (int round = -2; round < 2000; round++) {
        if (round == 0) {
            before = allocations;
            getppid();
        }
        int i = round & 1;
        play_round(nodes[i].job, nodes[!i].job, nodes[i].cells);
        play_round(nodes[i].group, nodes[!i].group, nodes[i].cells);
    }
    getppid();
    printf("%ld allocations to start, %ld after\n", before, allocations - before);
    for (int i = 0; i < 2; i++) {
        papers_close(nodes[i].group);
        papers_close(nodes[i].job);
    }
}

/* Other programs take the cores now and then, so this looks for one undisturbed stretch. */
static void count_while_spinning(papers_t *job)
{
    long before = allocations;
    double began = papers_time(job);
    int calm = 0, out_of_time = 0;
    while (!calm && !out_of_time) {
        long paused = pauses;
        for (int i = 0; i < 500; i++)
            must(papers_barrier(job));
        must(papers_all(job, pauses == paused, &calm));
        must(papers_any(job, papers_time(job) - began > 3, &out_of_time));
    }
    struct rusage usage;
    must(getrusage(RUSAGE_SELF, &usage));
    if (calm)
        printf("500 barriers without a pause, %ld allocations\n", allocations - before);
    else
        puts(usage.ru_nivcsw > 100 ? "the cores were shared" : "every stretch had a pause");
}

static long segment_bytes(void)
{
    char pattern[128];
    glob_t found;
    struct stat status;
    snprintf(pattern, sizeof pattern, "/dev/shm/papers-*-%s", getenv("PAPERS_JOB"));
    must(glob(pattern, 0, NULL, &found));
    must(stat(found.gl_pathv[0], &status));
    globfree(&found);
    return (long)status.st_blocks * 512;
}

/* The most that a node can use: every group open, and long vectors on each. */
static void measure_memory(papers_t *job)
{
    static char data[200000];
    papers_t *groups[PAPERS_MAX_GROUPS];
    must(papers_bcast(job, data, sizeof data, PAPERS_U8, 0));
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++) {
        must(papers_split(job, 0, 0, &groups[i]));
        must(papers_putget(groups[i], data, data, 10000, PAPERS_U8, 0));
    }
    struct mallinfo2 heap = mallinfo2();
    long bytes = segment_bytes() / papers_size(job) + (long)(heap.uordblks + heap.hblkhd);
    must(papers_reduce_one(job, &bytes, PAPERS_MAX));
    if (papers_rank(job) == 0)
        printf("%ld KiB a node\n", bytes / 1024);
    for (int i = 0; i < PAPERS_MAX_GROUPS; i++)
        papers_close(groups[i]);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        count_without_waiting();
        return 0;
    }
    papers_t *job;
    must(papers_open(&job, NULL));
    if (strcmp(argv[1], "memory") == 0)
        measure_memory(job);
    else
        count_while_spinning(job);
    papers_close(job);
    return 0;
}

/*
 * The virtual box under ThreadSanitizer, which judges by the C11 memory model and not by what this
 * processor happens to allow. It sees one process and tells memory apart by address, so the nodes
 * here are threads, and the linker hands all of them the same mapping of the segment.
 */
#include "tests/tap.h"

#include <papers.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NODES_MAX = 4, ROUNDS = 300, LONG_VECTOR = 20000, SIGNALS = 700 };

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_mmap64(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
int __real_fcntl64(int file, int command, void *argument);

void *__wrap_mmap64(void *at, size_t bytes, int protection, int flags, int file, off_t offset)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static ino_t mapped_file;
    static void *mapping;
    struct stat status;
    fstat(file, &status);
    pthread_mutex_lock(&lock);
    if (status.st_ino != mapped_file)
        mapping = __real_mmap64(at, bytes, protection, flags, file, offset);
    mapped_file = status.st_ino;
    void *result = mapping;
    pthread_mutex_unlock(&lock);
    return result;
}

int __wrap_munmap(void *at, size_t bytes)
{
    (void)at;
    (void)bytes;
    return 0;
}

/* The kernel orders the holders of a file lock, which the sanitizer cannot see. */
int __wrap_fcntl64(int file, int command, void *argument)
{
    static atomic_int holders;
    if (command == F_OFD_SETLK)
        atomic_fetch_add(&holders, 1);
    int result = __real_fcntl64(file, command, argument);
    if (command == F_OFD_SETLK)
        atomic_fetch_add(&holders, 1);
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */

struct node {
    papers_t *job;
    int rank, size;
    bool (*scenario)(struct node *node);
    bool passed;
};

/* Plain memory, ordered by nothing but the calls under test. */
static int board[NODES_MAX];
static int mail[SIGNALS];

static bool pass_notes(papers_t *group, int (*meet)(papers_t *group))
{
    int rank = papers_rank(group);
    int *mine = &board[papers_job_rank(group, rank)];
    const int *theirs = &board[papers_job_rank(group, (rank + 1) % papers_size(group))];
    bool right = true;
    for (int round = 0; round < ROUNDS; round++) {
        *mine = round;
        right &= meet(group) == 0 && *theirs == round;
        right &= meet(group) == 0;
    }
    return right;
}

static int split_barrier(papers_t *group)
{
    papers_request_t *request;
    int status = papers_barrier_post(group, &request);
    return status ? status : papers_wait(&request);
}

static int scalar_sum(papers_t *group)
{
    int one = 1;
    int status = papers_reduce_one(group, &one, PAPERS_SUM);
    return status || one != papers_size(group);
}

static bool barriers(struct node *node)
{
    return pass_notes(node->job, papers_barrier) && pass_notes(node->job, split_barrier) &&
           pass_notes(node->job, scalar_sum);
}

static bool vectors(struct node *node)
{
    int64_t *data = malloc(LONG_VECTOR * sizeof *data);
    bool right = data != NULL;
    for (int count = 2; right && count <= LONG_VECTOR; count *= 10) {
        for (int i = 0; i < count; i++)
            data[i] = i + 1;
        right = papers_reduce(node->job, data, data, count, PAPERS_I64, PAPERS_SUM) == 0 &&
                papers_putget(node->job, data, data, count, PAPERS_I64, 0) == 0 &&
                data[count - 1] == count * node->size;
    }
    free(data);
    return right;
}

static bool reused_slots(struct node *node)
{
    bool right = true;
    for (int round = 0; round < 100 && right; round++) {
        papers_t *part;
        right = papers_split(node->job, (node->rank + round) / 2, 0, &part) == 0 &&
                scalar_sum(part) == 0;
        papers_close(part);
    }
    return right;
}

static bool spin_lock(struct node *node)
{
    papers_cells_t *cell;
    bool right = papers_cells_alloc(node->job, 1, &cell) == 0;
    if (node->rank == 0)
        board[0] = 0;
    right = right && papers_barrier(node->job) == 0;
    for (int round = 0; round < ROUNDS && right; round++) {
        for (int64_t held = 1; held && right; sched_yield())
            right = papers_compare_swap(cell, 0, 0, 1, &held) == 0;
        board[0]++;
        right = right && papers_store(cell, 0, 0) == 0;
    }
    return papers_cells_free(cell) == 0 && right && board[0] == ROUNDS * node->size;
}

static void read_mail(const papers_signal_t *signal, void *right)
{
    *(bool *)right &= mail[signal->value] == (int)signal->value + 1;
}

static bool signals(struct node *node)
{
    bool right = true;
    papers_signal_handle(node->job, 0, 0, read_mail, &right);
    for (int i = node->rank; i < SIGNALS; i += node->size) {
        mail[i] = i + 1;
        int status = papers_signal(node->job, 0, (uint64_t)i);
        right &= status == 0;
    }
    return papers_signal_flush(node->job) == 0 && papers_barrier(node->job) == 0 && right;
}

static void *sum_repeatedly(void *group)
{
    bool right = true;
    for (int round = 0; round < ROUNDS && right; round++)
        right = scalar_sum(group) == 0 && split_barrier(group) == 0;
    return right ? group : NULL;
}

static bool two_threads_a_node(struct node *node)
{
    papers_t *twin;
    pthread_t other;
    void *other_result;
    if (papers_split(node->job, 0, 0, &twin) != 0)
        return false;
    pthread_create(&other, NULL, sum_repeatedly, twin);
    bool right = sum_repeatedly(node->job);
    pthread_join(other, &other_result);
    papers_close(twin);
    return right && other_result;
}

static void *be_a_node(void *context)
{
    struct node *node = context;
    char name[32];
    snprintf(name, sizeof name, "ordering-%d", getpid());
    papers_options_t options = PAPERS_OPTIONS_INIT;
    options.box = "shm";
    options.job = name;
    options.rank = node->rank;
    options.size = node->size;
    node->passed = papers_open_with(&node->job, &options) == 0 && node->scenario(node);
    papers_close(node->job);
    return NULL;
}

static void run(const char *name, bool (*scenario)(struct node *), int size)
{
    struct node nodes[NODES_MAX];
    pthread_t threads[NODES_MAX];
    for (int rank = 0; rank < size; rank++) {
        nodes[rank] = (struct node){.rank = rank, .size = size, .scenario = scenario};
        pthread_create(&threads[rank], NULL, be_a_node, &nodes[rank]);
    }
    bool passed = true;
    for (int rank = 0; rank < size; rank++) {
        pthread_join(threads[rank], NULL);
        passed &= nodes[rank].passed;
    }
    check(passed, "%s on %d nodes", name, size);
}

int main(void)
{
    for (int size = 2; size <= NODES_MAX; size += 2) {
        run("barriers order plain memory", barriers, size);
        run("vectors pass through the bulk buffers", vectors, size);
        run("slots are reused", reused_slots, size);
        run("a cell makes a lock", spin_lock, size);
        run("a signal carries what came before it", signals, size);
        run("two threads use a group each", two_threads_a_node, size);
    }
    return done_testing();
}

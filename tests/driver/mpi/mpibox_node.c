/* A node that knows nothing of MPI. It plays the scenes that its arguments name, in an empty
 * folder. */
#include "scenes.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

static papers_t *job;

static void reopen(void)
{
    papers_t *second;
    OK(papers_open(&second, NULL));
    check_sum(second);
    check_sum(job);
    papers_close(job);
    papers_close(second);
    OK(papers_open(&job, NULL));
    check_sum(job);
}

static void fork_a_child(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        papers_t *own;
        exit(papers_open(&own, NULL) != PAPERS_ESTATE);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    check_sum(job);
}

/* Processor time, of all threads: a loaded machine can only lower it. */
static void wait_long(void)
{
    if (papers_rank(job) == 1) {
        clock_sleep(600 * MILLISECOND);
    } else {
        clock_t before = clock();
        OK(papers_barrier(job));
        REQUIRE(clock() - before < CLOCKS_PER_SEC / 10);
        return;
    }
    OK(papers_barrier(job));
}

/* A message this long needs its sender's MPI to run again after the receiver has asked for it. */
static void post_and_compute(void)
{
    static char data[60000];
    papers_request_t *request;
    memset(data, papers_rank(job) == 1, sizeof data);
    OK(papers_bcast_post(job, data, sizeof data, PAPERS_BYTE, 1, &request));
    if (papers_rank(job) == 1)
        await_file("posted");
    OK(papers_wait(&request));
    REQUIRE(data[0] == 1 && data[sizeof data - 1] == 1);
    if (papers_rank(job) == 0)
        create_file("posted");
}

/* A subset that one member gave up on must not be taken for the next with the same members. */
static void give_up_joining(void)
{
    uint64_t pair = 3;
    papers_t *group = NULL;
    if (papers_rank(job) == 0) {
        OK(papers_set_timeout(job, 0.01));
        REQUIRE(papers_subset(job, &pair, &group) == PAPERS_ETIMEDOUT);
        OK(papers_set_timeout(job, PAPERS_FOREVER));
    }
    OK(papers_barrier(job));
    if (papers_rank(job) == 1)
        REQUIRE(papers_subset(job, &pair, &group) == PAPERS_ELEFT);
    if (papers_rank(job) < 2) {
        OK(papers_subset(job, &pair, &group));
        check_sum(group);
    }
    papers_close(group);
}

static void return_unclosed(void)
{
    if (papers_rank(job) > 0) {
        int rank;
        REQUIRE(papers_barrier(job) == PAPERS_EDEAD);
        REQUIRE(papers_error_ranks(&rank, 1) >= 1 && rank == 0);
    }
    job = NULL;
}

static void fail_while_others_compute(void)
{
    OK(papers_barrier(job));
    if (papers_rank(job) == 1)
        exit(7);
    await_file("never");
}

static void vanish_while_others_compute(void)
{
    OK(papers_barrier(job));
    if (papers_rank(job) == 1)
        _exit(0);
    await_file("never");
}

/* The child lasts as long as rank 0, and must not hide its parent's end. */
static void vanish_leaving_a_child(void)
{
    int survivor = papers_rank(job) == 0 ? getpid() : 0;
    OK(papers_reduce_one(job, &survivor, PAPERS_MAX));
    if (papers_rank(job) == 1 && fork() == 0) {
        while (kill(survivor, 0) == 0)
            clock_sleep(MILLISECOND);
        _exit(0);
    }
    vanish_while_others_compute();
}

static void leave_server(int closes, const char *done)
{
    do_without_server(job, closes, done);
    job = NULL;
}

static void play(const char *scene)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"reopen", reopen},
                  {"fork", fork_a_child},
                  {"sleep", wait_long},
                  {"post", post_and_compute},
                  {"give-up", give_up_joining},
                  {"unclosed", return_unclosed},
                  {"fail", fail_while_others_compute},
                  {"orphan", vanish_leaving_a_child},
                  {"vanish", vanish_while_others_compute}};
    for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++) {
        if (strcmp(scene, scenes[i].name) == 0) {
            scenes[i].run();
            return;
        }
    }
    REQUIRE(strcmp(scene, "server-computes") == 0 || strcmp(scene, "server-closes") == 0);
    leave_server(strcmp(scene, "server-closes") == 0, scene);
}

int main(int argc, char **argv)
{
    int rank = 0, size = 0;
    for (int i = 1; i < argc || i == 1; i++) {
        int status = job ? 0 : papers_open(&job, NULL);
        if (status) {
            fprintf(stderr, "%s\n", papers_strerror(status));
            return -status;
        }
        rank = papers_rank(job);
        size = papers_size(job);
        check_sum(job);
        if (i < argc)
            play(argv[i]);
        if (i < argc && rank == 0)
            printf("played %s\n", argv[i]);
    }
    papers_close(job);
    if (rank == 0)
        printf("%d nodes\n", size);
    return 0;
}

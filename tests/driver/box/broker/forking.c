/*
 * forking close        rank 1's child closes its parent's handles, and exits
 * forking fork|clone   rank 1 is killed, unreaped, while a child that it made in that way lives on
 */
#include "cable_steps.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static papers_t *job, *part;

static void close_all(void)
{
    papers_close(part);
    papers_close(job);
}

static void be_refused(papers_cells_t *cells, papers_request_t *posted)
{
    papers_options_t alone = {sizeof alone, .box = "shm", .rank = 0, .size = 1, .untraced = 1};
    papers_t *own;

    GIVES(PAPERS_ESTATE, papers_barrier(job));
    GIVES(PAPERS_ESTATE, papers_reduce_one(job, &(int){0}, PAPERS_SUM));
    GIVES(PAPERS_ESTATE, papers_wait(&posted));
    GIVES(PAPERS_ESTATE, papers_subset(job, &(uint64_t){2}, &own));
    GIVES(PAPERS_ESTATE, papers_fetch_add(cells, 0, 1, NULL));
    GIVES(PAPERS_ESTATE, papers_signal(job, 1, 1));
    GIVES(PAPERS_ESTATE, papers_signal_wait(job, &(papers_signal_t){0}));
    GIVES(PAPERS_ESTATE, papers_node_status(job, 0));
    GIVES(PAPERS_ESTATE, papers_cells_free(cells));
    GIVES(0, papers_open_with(&own, &alone));
    GIVES(0, papers_barrier(own));
    papers_close(own);
}

static void outlive_child(void)
{
    int descriptors = count_descriptors();
    papers_request_t *posted;
    papers_cells_t *cells;
    int status;

    GIVES(0, papers_open(&job, NULL));
    GIVES(0, papers_split(job, 0, 0, &part));
    GIVES(0, papers_cells_alloc(job, 1, &cells));
    INSIST(atexit(close_all) == 0);
    if (papers_rank(job) == 0)
        await("forked");
    GIVES(0, papers_barrier_post(part, &posted));
    if (papers_rank(job) == 1) {
        pid_t child = fork();
        if (child == 0) {
            INSIST(count_descriptors() == descriptors || is_set_to("PAPERS_BOX", "mpi"));
            be_refused(cells, posted);
            exit(0);
        }
        INSIST(waitpid(child, &status, 0) == child && status == 0);
        announce("forked");
    }
    GIVES(0, papers_wait(&posted));
    GIVES(0, papers_barrier(job));
}

/* The child, and the parent that does not reap, both stay until rank 0 has its result. */
static void die_before_child(bool by_clone)
{
    bool is_victim = is_set_to("PAPERS_RANK", "1");

    if (is_victim && fork() != 0) {
        await("noticed");
        return;
    }
    GIVES(0, papers_open(&job, NULL));
    GIVES(0, papers_barrier(job));
    if (is_victim) {
        if ((by_clone ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) != 0)
            raise(SIGKILL);
        await("noticed");
        _exit(0);
    }
    int status = papers_barrier_timeout(job, 20);
    announce("noticed");
    GIVES(PAPERS_EDEAD, status);
    papers_close(job);
}

int main(int argc, char **argv)
{
    INSIST(argc == 2);
    if (strcmp(argv[1], "close") == 0)
        outlive_child();
    else
        die_before_child(strcmp(argv[1], "clone") == 0);
    return puts("finished") < 0;
}

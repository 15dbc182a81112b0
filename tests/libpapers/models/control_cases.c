/* Job control and gang scheduling. */
#include "models_node.h"

#include "driver/os/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS, DONE };

static papers_control_t *make_control(void)
{
    papers_control_t *control;
    OK(papers_control_alloc(job, &control));
    return control;
}

/* Each rank has a turn as the operator, while the others count steps. */
static void stop_and_continue(void)
{
    papers_control_t *control = make_control();
    for (int turn = 0; turn < size; turn++) {
        if (rank == turn) {
            OK(papers_control_stop(control));
            /* Each of the others may finish the step that it had begun. */
            int64_t steps = counter(STEPS, 0);
            clock_sleep((papers_is_emulated(job) ? 200 : 20) * MILLISECOND);
            REQUIRE(counter(STEPS, 0) - steps <= size - 1);
            OK(papers_control_continue(control));
            await_counter(STEPS, steps + 2 * size);
            counter(DONE, 1);
        }
        while (counter(DONE, 0) == turn) {
            OK(papers_control_check(control, NULL));
            counter(STEPS, 1);
            random_delay();
        }
        OK(papers_barrier(job));
    }
    OK(papers_control_free(control));
}

/* The abort finds rank 0 at a barrier, and rank 1 stopped. */
static void abort_all(void)
{
    EQUAL(size, 3);
    papers_control_t *control = make_control();
    int status = 0;
    if (rank == 2)
        OK(papers_control_stop(control));
    OK(papers_barrier(job));
    if (rank == 0) {
        OK(papers_set_progress(job, papers_control_progress, control));
        EQUAL(papers_barrier(job), PAPERS_ECANCELED);
        OK(papers_set_progress(job, NULL, NULL));
    } else if (rank == 2) {
        OK(papers_control_abort(control, -17));
        OK(papers_control_continue(control));
        OK(papers_control_abort(control, 5));
    }
    FAILS(papers_control_check(control, &status), PAPERS_ECANCELED, "status -17 by rank 2");
    EQUAL(status, -17);
    OK(papers_control_free(control));
    counter(DONE, 1);
    await_counter(DONE, size);
}

/* The others have not yet looked at their signals when they free the control. */
static void unseen_abort(void)
{
    papers_control_t *control = make_control();
    if (rank == 0) {
        await_counter(STEPS, size - 1);
        OK(papers_control_abort(control, 1));
        counter(DONE, 1);
    } else {
        for (counter(STEPS, 1); counter(DONE, 0) == 0;)
            clock_sleep(MILLISECOND);
    }
    OK(papers_control_free(control));
    OK(papers_barrier(job));
}

static void dead_operator(void)
{
    papers_control_t *control = make_control();
    if (rank == 1)
        OK(papers_control_stop(control));
    OK(papers_barrier(job));
    if (rank == 1)
        die();
    FAILS(papers_control_check(control, NULL), PAPERS_EDEAD, "rank 1");
    EQUAL(papers_control_free(control), PAPERS_EDEAD);
}

/* Rank 2 is in one of the two controls. */
static void stop_after_death(void)
{
    papers_t *pair;
    papers_control_t *of_all = make_control(), *of_pair;
    OK(papers_split(job, rank / 2, 0, &pair));
    OK(papers_control_alloc(pair, &of_pair));
    OK(papers_barrier(job));
    if (rank == 2)
        die();
    EQUAL(papers_barrier(job), PAPERS_EDEAD);
    if (rank == 0) {
        OK(papers_control_stop(of_pair));
        FAILS(papers_control_stop(of_all), PAPERS_EDEAD, "rank 2");
    }
    OK(papers_barrier(pair));
    FAILS(papers_control_check(of_all, NULL), PAPERS_EDEAD, "rank 2");
    OK(papers_control_free(of_pair));
    EQUAL(papers_control_free(of_all), PAPERS_EDEAD);
    papers_close(pair);
}

static pid_t fork_child(void)
{
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0)
        alarm(100);
    return child;
}

static int status_after_order(pid_t child, int options)
{
    int status;
    OK(papers_barrier(job));
    OK(papers_signal_poll(job, NULL));
    EQUAL(waitpid(child, &status, options), child);
    OK(papers_barrier(job));
    return status;
}

static void attached_processes(void)
{
    pid_t child = fork_child();
    if (child == 0)
        _exit(pause());
    papers_control_t *control = make_control();
    FAILS(papers_control_attach(control, -1), PAPERS_EINVAL, "process -1");
    FAILS(papers_control_attach(control, getpid()), PAPERS_EINVAL, "job control");
    OK(papers_control_attach(control, child));

    if (rank == 0)
        OK(papers_control_stop(control));
    int status = status_after_order(child, WUNTRACED);
    REQUIRE(WIFSTOPPED(status));
    if (rank == 1)
        OK(papers_control_continue(control));
    status = status_after_order(child, WCONTINUED);
    REQUIRE(WIFCONTINUED(status));
    if (rank == size - 1)
        OK(papers_control_abort(control, 1));
    status = status_after_order(child, 0);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    OK(papers_control_free(control));
}

/* One file for all the nodes, which the tests run on one host. */
static int open_log(void)
{
    char path[] = "/tmp/papers-gang-XXXXXX";
    int file = rank == 0 ? mkostemp(path, O_APPEND) : -1;
    OK(papers_bcast(job, path, sizeof path, PAPERS_BYTE, 0));
    if (rank != 0)
        file = open(path, O_RDWR | O_APPEND);
    REQUIRE(file >= 0);
    OK(papers_barrier(job));
    if (rank == 0)
        OK(unlink(path));
    return file;
}

/* How often the log changes from one job to the other. */
static int count_switches(int log)
{
    static char letters[1 << 20];
    ssize_t length = pread(log, letters, sizeof letters, 0);
    int switches = 0;
    for (ssize_t i = 1; i < length; i++)
        switches += letters[i] != letters[i - 1];
    return switches;
}

/* Logs its job's letter over and over, until the jobs have changed places a few times. */
static pid_t start_logger(int log, int number, int switches)
{
    pid_t child = fork_child();
    if (child != 0)
        return child;
    raise(SIGSTOP);
    do
        clock_sleep(500 * MICROSECOND);
    while (write(log, &"ab"[number], 1) == 1 && count_switches(log) < switches);
    _exit(10 * number + rank);
}

static void gang(void)
{
    enum { SWITCHES = 6 };
    const double slice = 0.04;
    int log = open_log(), statuses[2];
    pid_t children[2];
    for (int number = 0; number < 2; number++) {
        children[number] = start_logger(log, number, SWITCHES);
        EQUAL(waitpid(children[number], NULL, WUNTRACED), children[number]);
    }
    FAILS(papers_gang_run(job, children, 2, 0, statuses), PAPERS_EINVAL, "slice");
    FAILS(papers_gang_run(job, (pid_t[]){getpid()}, 1, 1, statuses), PAPERS_ESYS, "not a child");

    int64_t start = clock_now();
    OK(papers_gang_run(job, children, 2, slice, statuses));
    double seconds = (double)(clock_now() - start) / SECOND;
    for (int number = 0; number < 2; number++)
        REQUIRE(WIFEXITED(statuses[number]) && WEXITSTATUS(statuses[number]) == 10 * number + rank);
    /* Jobs that ran side by side would change places at once. Load only makes this take longer. */
    REQUIRE(count_switches(log) >= SWITCHES);
    REQUIRE(rank != 0 || count_switches(log) <= seconds / slice + 2);
}

/* The survivor gets an error, and its child is left running, so it can end. */
static void gang_dead(void)
{
    pid_t parent = getpid(), child = fork_child();
    if (child == 0) {
        raise(SIGSTOP);
        if (rank == 1)
            _exit(kill(parent, SIGKILL));
        _exit(pause());
    }
    EQUAL(waitpid(child, NULL, WUNTRACED), child);
    /* Rank 1's child kills it, in the first turn. */
    if (rank == 1) {
        printf("rank 1 passed\n");
        fflush(stdout);
    }
    int status;
    FAILS(papers_gang_run(job, &child, 1, 0.02, &status), PAPERS_EDEAD, "rank 1");
    EQUAL(status, -1);
    OK(kill(child, SIGTERM));
    EQUAL(waitpid(child, &status, 0), child);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

const struct test_case control_cases[] = {{"control-stop", stop_and_continue},
                                          {"control-abort", abort_all},
                                          {"control-unseen", unseen_abort},
                                          {"control-dead", dead_operator},
                                          {"control-after-dead", stop_after_death},
                                          {"control-processes", attached_processes},
                                          {"gang-turns", gang},
                                          {"gang-dead", gang_dead},
                                          {0}};

/*
 * Two processes stand above the nodes: the one that the user started, and under it a supervisor.
 * Both adopt orphans, so whichever is killed, the other clears up.
 */
#include "launch.h"

#include "command.h"
#include "mpiexec.h"
#include "placement.h"
#include "reaper.h"
#include "sentinel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The survivors of a failure get this long to report it and finish by themselves. */
#define GRACE (5 * SECOND)
#define SIGNAL_PARENT_DIED SIGRTMIN
/* It carries a signal's number. Sent as itself, that would merge with one already pending. */
#define SIGNAL_TO_PASS_ON (SIGRTMIN + 1)

struct supervisor {
    const struct launch *job;
    sigset_t watched, original_mask;
    struct placement placement;
    struct sentinel sentinel;
    int exit_list;
    char name[INSPECT_NAME_MAX];
    pid_t nodes[PAPERS_MAX_NODES]; /* 0 once it has ended */
    int running;
    int exit_status;
    bool interrupted;
    int64_t give_up_at; /* 0 for never */
};

int exit_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_SIGNALLED + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

static void set_number(const char *variable, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(variable, text, 1);
}

static void describe_job(struct supervisor *supervisor)
{
    const struct launch *job = supervisor->job;
    char unique[64];
    snprintf(unique, sizeof unique, "run-%d-%llx", getpid(), (long long)clock_now());
    /* Inside another job, the variable names that one. */
    const char *inherited = value_variable("PAPERS_RANK") ? NULL : value_variable("PAPERS_JOB");
    const char *name = job->name ? value_trim(job->name) : inherited ? inherited : unique;

    snprintf(supervisor->name, sizeof supervisor->name, "%s", name);
    supervisor->exit_list = exit_list_create(name);
    setenv("PAPERS_JOB", supervisor->name, 1);
    set_number("PAPERS_SIZE", job->nodes);
    if (job->box)
        setenv("PAPERS_BOX", value_box(job->box), 1);
}

/* Returns only if the program cannot be run. */
static void become_node(const struct supervisor *supervisor, int rank, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    if (!supervisor->job->unpinned)
        placement_pin(&supervisor->placement, rank, supervisor->job->nodes);
    if (rank > 0)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    set_number("PAPERS_RANK", rank);
    sigprocmask(SIG_SETMASK, &supervisor->original_mask, NULL);
    execvp(supervisor->job->argv[0], supervisor->job->argv);
}

/* Gives an errno value. A pipe that closes on exec tells success from failure. */
static int start_node(struct supervisor *supervisor, int rank)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    pid_t parent = getpid();
    pid_t node = fork();
    if (node == 0) {
        become_node(supervisor, rank, parent);
        _exit(write(report[1], &errno, sizeof errno) > 0 ? EXIT_NOT_FOUND : EXIT_FAILURE);
    }
    int error = node < 0 ? errno : 0;
    close(report[1]);
    if (node > 0 && read(report[0], &error, sizeof error) <= 0) {
        supervisor->nodes[rank] = node;
        supervisor->running++;
    }
    close(report[0]);
    return error;
}

static void note_end(struct supervisor *supervisor, int rank, int wait_status)
{
    supervisor->nodes[rank] = 0;
    supervisor->running--;
    if (!exit_list_add(supervisor->exit_list, supervisor->name, rank))
        complain("cannot tell the nodes that rank %d has ended: %m", rank);

    int status = exit_status_of(wait_status);
    if (status == 0)
        return;
    if (WIFSIGNALED(wait_status) && !supervisor->interrupted && WTERMSIG(wait_status) != SIGPIPE)
        complain("rank %d was killed: %s", rank, strsignal(WTERMSIG(wait_status)));
    if (supervisor->exit_status <= EXIT_FAILURE)
        supervisor->exit_status = status;
    if (!supervisor->give_up_at && !supervisor->job->keep_going)
        supervisor->give_up_at = clock_now() + GRACE;
}

static void reap(struct supervisor *supervisor)
{
    int wait_status;
    for (pid_t child; (child = waitpid(-1, &wait_status, WNOHANG)) > 0;)
        for (int rank = 0; rank < supervisor->job->nodes; rank++)
            if (supervisor->nodes[rank] == child)
                note_end(supervisor, rank, wait_status);
}

/* These reach every process without our help. */
static bool is_from_keyboard(const siginfo_t *signal)
{
    return signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
}

static void pass_on(struct supervisor *supervisor, const siginfo_t *signal)
{
    supervisor->interrupted = true;
    /* The launcher sends on any other that it had too, except the keyboard's. */
    if (signal->si_signo != SIGNAL_TO_PASS_ON) {
        if (is_from_keyboard(signal))
            sentinel_saw(&supervisor->sentinel, signal->si_signo);
        return;
    }
    int number = signal->si_value.sival_int;
    bool group_has_it = sentinel_saw(&supervisor->sentinel, number);
    for (int rank = 0; rank < supervisor->job->nodes; rank++) {
        pid_t node = supervisor->nodes[rank];
        if (node && !(group_has_it && getpgid(node) == getpgrp()))
            kill(node, number);
    }
}

static void watch_nodes(struct supervisor *supervisor)
{
    while (supervisor->running > 0) {
        int64_t left =
            supervisor->give_up_at ? supervisor->give_up_at - clock_now() : SECOND * 3600;
        if (left <= 0) {
            complain("a node failed, so ending the %d still running", supervisor->running);
            return;
        }
        siginfo_t signal;
        struct timespec limit = clock_timespec(left);
        int number = sigtimedwait(&supervisor->watched, &signal, &limit);
        if (number == SIGNAL_PARENT_DIED)
            return;
        if (number == SIGCHLD)
            reap(supervisor);
        else if (number > 0)
            pass_on(supervisor, &signal);
    }
}

static int supervise(struct supervisor *supervisor, pid_t parent)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGNAL_PARENT_DIED);
    if (getppid() != parent)
        return EXIT_FAILURE;
    describe_job(supervisor);
    placement_survey(&supervisor->placement);

    int error = 0;
    for (int rank = 0; rank < supervisor->job->nodes && !error; rank++)
        error = start_node(supervisor, rank);
    /* No sooner, since a node that starts after a signal has not had it. */
    sentinel_start(&supervisor->sentinel);
    if (error) {
        const char *program = supervisor->job->argv[0];
        complain("cannot run %s: %s%s", program, strerror(error), program_advice(program, error));
        supervisor->exit_status = error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    } else {
        watch_nodes(supervisor);
    }
    sentinel_stop(&supervisor->sentinel);
    return supervisor->exit_status;
}

static int relay_signals(const sigset_t *watched, pid_t supervisor)
{
    for (;;) {
        siginfo_t signal;
        int number = sigwaitinfo(watched, &signal);
        int wait_status;
        if (number == SIGCHLD && waitpid(supervisor, &wait_status, WNOHANG) == supervisor) {
            /* Else it has cleared up, and any child left is the shell's, as in `> >(tee log)`. */
            if (WIFSIGNALED(wait_status))
                orphans_end();
            return exit_status_of(wait_status);
        }
        if (number > 0 && number != SIGCHLD && !is_from_keyboard(&signal))
            sigqueue(supervisor, SIGNAL_TO_PASS_ON, (union sigval){.sival_int = number});
    }
}

int launch(const struct launch *job)
{
    const char *box = value_box(job->box);
    /* What every node would refuse is refused here, once. */
    int refusal = inspect_check_job(box, job->name, job->nodes);
    if (refusal)
        usage_error("%s", papers_strerror(refusal));
    /* Only a box that was asked for by name: a program need not use the default one. */
    int absence = job->box && job->nodes > 1 ? inspect_find_box(box) : 0;
    if (absence)
        return complain("%s", papers_strerror(absence));
    if (value_box_is(box, "mpi"))
        return mpiexec_launch(job, box);

    static struct supervisor supervisor;
    supervisor = (struct supervisor){.job = job};
    const int watched[] = {SIGCHLD,          SIGHUP,  SIGINT,  SIGQUIT,
                           SIGTERM,          SIGUSR1, SIGUSR2, SIGNAL_PARENT_DIED,
                           SIGNAL_TO_PASS_ON};
    sigemptyset(&supervisor.watched);
    for (size_t i = 0; i < sizeof watched / sizeof watched[0]; i++)
        sigaddset(&supervisor.watched, watched[i]);
    sigprocmask(SIG_BLOCK, &supervisor.watched, &supervisor.original_mask);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork();
    int status = child < 0    ? complain("cannot start a process: %m")
                 : child == 0 ? supervise(&supervisor, parent)
                              : relay_signals(&supervisor.watched, child);
    if (child == 0)
        orphans_end();
    papers_sweep();
    if (child == 0)
        _exit(status);
    const char *trace = inspect_trace_path();
    if (trace && !inspect_recover_trace(trace))
        complain("cannot write the trace %s: %m", trace);
    sigprocmask(SIG_SETMASK, &supervisor.original_mask, NULL);
    return status;
}

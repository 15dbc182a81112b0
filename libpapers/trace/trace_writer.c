/*
 * papers-trace-writer TRACE
 *
 * A traced job starts it. It leaves behind a daemon that sleeps until every node has gone, and then
 * writes the trace if the last node could not. Ctrl-C and launchers do not reach its session.
 */
#include "driver/os/daemon.h"
#include "journal.h"

#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 2 || *argv[1] != '/') {
        fputs("papers-trace-writer saves a stopped job's trace. libpapers starts it when it is "
              "needed.\n",
              stderr);
        return 2;
    }
    /* A batch system signals every process of a job, and this one must be the last to go. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    daemon_close_inherited(STDIN_FILENO);
    pid_t daemon = fork();
    if (daemon != 0)
        return daemon < 0;
    return chdir("/") != 0 || !journal_await_end(argv[1]) || !journal_recover(argv[1]);
}

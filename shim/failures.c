/* The shim's messages and errors, made so that the launcher loses neither words nor status. */
#include "driver/os/clock.h"
#include "shim.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAUNCHER_GRACE (3 * SECOND)

/* An abort may follow, and Hydra then drops what it has not yet read. */
static void await_reader(void)
{
    struct stat file;
    int unread;
    if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode))
        return;
    int64_t deadline = clock_now() + SECOND;
    while (ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0 && clock_now() < deadline)
        clock_sleep(100 * MICROSECOND);
}

void say(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "papers-mpi: %s\n", text);
    await_reader();
}

int report_box_error(int error)
{
    return report_box_failure(error, papers_strerror(error));
}

int report_box_failure(int error, const char *text)
{
    /* The launcher is about to end the job, with the dead rank's status and no word from this. */
    static atomic_flag has_waited = ATOMIC_FLAG_INIT;
    if (error == PAPERS_EDEAD && !atomic_flag_test_and_set(&has_waited))
        clock_sleep(LAUNCHER_GRACE);
    say("rank %d: %s", papers_rank(shim.job), text);
    return error == PAPERS_ENOMEM ? MPI_ERR_NO_MEM : MPI_ERR_OTHER;
}

/*
 * MPICH 4.2's fatal handler may only exit, and its Hydra may then report success. An abort's status
 * is never lost. This frees the handler.
 */
static void abort_if_fatal(MPI_Errhandler handler, int error)
{
#ifndef OPEN_MPI
    if (handler == MPI_ERRORS_ARE_FATAL) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        PMPI_Error_string(error, text, &length);
        say("fatal error: %s", text);
        PMPI_Abort(MPI_COMM_WORLD, error);
        _Exit(EXIT_FAILURE); /* it may return before Hydra acts */
    }
#endif
    (void)error;
    PMPI_Errhandler_free(&handler);
}

int raise_error(MPI_Comm comm, int error)
{
    MPI_Errhandler handler;
    if (PMPI_Comm_get_errhandler(comm, &handler) == MPI_SUCCESS)
        abort_if_fatal(handler, error);
    PMPI_Comm_call_errhandler(comm, error);
    return error;
}

int raise_window_error(MPI_Win win, int error)
{
    MPI_Errhandler handler;
    if (PMPI_Win_get_errhandler(win, &handler) == MPI_SUCCESS)
        abort_if_fatal(handler, error);
    PMPI_Win_call_errhandler(win, error);
    return error;
}

/*
 * papers-broker cable FORMAT CARRIER ARGUMENTS   serves a cable
 * papers-broker emulator SCRIPT SOCKET           starts the emulator
 * papers-broker pmix                             asks the launcher about the job
 *
 * libpapers runs it, as daemon.h describes.
 */
#include "cable_state.h"

#include "driver/os/daemon.h"
#include "driver/os/pmi_client.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct carrier *const carriers[] = {&spi_carrier, &gpio_carrier,     &usb_carrier,
                                                 &hid_carrier, &emu_link_carrier, &emu_usb_carrier};

static void detach(void)
{
    cpu_set_t any_core; /* the node may be pinned to one */
    int null = open("/dev/null", O_RDWR);

    memset(&any_core, 0xff, sizeof any_core);
    sched_setaffinity(0, sizeof any_core, &any_core);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(null, STDERR_FILENO);
    daemon_close_inherited(DAEMON_REPORT_FD + 1);
    fcntl(DAEMON_REPORT_FD, F_SETFD, FD_CLOEXEC);
}

static int start_emulator(char *script, char *socket)
{
    char *words[] = {"node", script, socket, NULL};
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    int error = posix_spawnp(&(pid_t){0}, words[0], NULL, NULL, words, environ);
    return error ? fault_set(PAPERS_EBOX,
                             "cannot run `node` for the emulator: %s (install the nodejs package)",
                             strerror(error))
                 : 0;
}

static int start_broker(const struct carrier *carrier, const char *arguments)
{
    pid_t daemon = fork();

    if (daemon != 0)
        return daemon < 0 ? fault_errno("starting the cable's broker") : 0;
    close(DAEMON_REPORT_FD);
    fcntl(DAEMON_LISTENER_FD, F_SETFD, FD_CLOEXEC);
    broker_serve(carrier, arguments);
}

static int start(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "emulator") == 0)
        return start_emulator(argv[2], argv[3]);
    if (argc == 5 && strcmp(argv[1], "cable") == 0 && strcmp(argv[2], broker_format()) == 0)
        for (size_t i = 0; i < sizeof carriers / sizeof carriers[0]; i++)
            if (strcmp(argv[3], carriers[i]->name) == 0)
                return start_broker(carriers[i], argv[4]);
    return fault_set(PAPERS_EBOX,
                     "%.200s comes from another version of libpapers: install this one, or set "
                     "PAPERS_BROKER to the path of its papers-broker",
                     argv[0]);
}

int main(int argc, char **argv)
{
    struct stat file;

    if (argc < 2 || fstat(DAEMON_REPORT_FD, &file) != 0 || !S_ISFIFO(file.st_mode)) {
        fputs("papers-broker shares a cable among a host's ranks. libpapers starts it when it is "
              "needed.\n",
              stderr);
        return 2;
    }
    detach();
    if (strcmp(argv[1], "pmix") == 0)
        _exit(!pmi_report_pmix(DAEMON_REPORT_FD));

    const char *report = start(argc, argv) ? fault_latest()->message : "";
    return write(DAEMON_REPORT_FD, report, strlen(report) + 1) < 0 || *report;
}

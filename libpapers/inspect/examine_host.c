/* The doctor's look at this host: its settings, its devices' permissions, shm and mpi. */
#include "examine.h"

#include "driver/mpi/flavour.h"
#include "driver/os/process.h"
#include "job_view.h"
#include "libpapers/environment.h"
#include "pi_setup.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

void examine_settings(const char *box)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    struct settings settings;
    options.box = box;
    int status = settings_resolve(&options, &settings);
    if (status == 0)
        return;
    say(HEADING, "settings");
    say(FAULT, "%s", papers_strerror(status));
    say(CURE, "correct that variable, or unset it");
}

static void prescribe_access(const char *path, const struct stat *status)
{
    const struct passwd *me = getpwuid(geteuid());
    const struct group *group = status->st_gid ? getgrgid(status->st_gid) : NULL;
    bool group_may = group && (status->st_mode & S_IRGRP) && (status->st_mode & S_IWGRP);
    if (group_member(status->st_gid) && group_may)
        say(CURE, "its mode allows this user, so look to the container or the security policy");
    else if (group_may && me && group_lists(group, me->pw_name))
        say(CURE, "log in again: this session began before you joined the group %s",
            group->gr_name);
    else if (group_may)
        say(CURE, "run `sudo usermod -aG %s $USER`, and log in again", group->gr_name);
    else if (strstr(path, "/gpio") || strstr(path, "/spidev") || strstr(path, "/uio"))
        say(CURE,
            "on a Pi, run `sudo papers setup`; docs/troubleshooting.md has a rule for others");
    else
        say(CURE, "`sudo make install` adds the udev rule 60-papers.rules; then replug the box");
}

bool examine_device(const char *path, enum finding level)
{
    struct stat status;
    if (eaccess(path, R_OK | W_OK) == 0) {
        say(SOUND, "this user may use %s", path);
        return true;
    }
    if (errno == ENOENT || stat(path, &status) != 0) {
        say(level, "%s: %m", path);
        say(CURE, "in a container, pass the device in; otherwise look at `sudo dmesg`");
        return false;
    }
    const struct group *group = getgrgid(status.st_gid);
    say(level, "permission denied on %s, which has the mode %03o and the group %s", path,
        status.st_mode & ACCESSPERMS, group ? group->gr_name : "of no name");
    prescribe_access(path, &status);
    return false;
}

static void examine_job(const struct job_view *job, void *scope)
{
    const char *wanted = ((const struct scope *)scope)->job;
    if (!scope_has(scope, job->is_over_mpi ? KIND_MPI : KIND_SHM) ||
        (wanted && strcmp(wanted, job->name) != 0))
        return;
    if (job->size == 0) {
        say(NOTE, "another version of libpapers runs the job %s", job->name);
        say(CURE, "link all of a job's nodes with one version");
    }
    for (int rank = 0; rank < job->size; rank++) {
        const struct node_view *node = &job->nodes[rank];
        if (node->state == NODE_PRESENT && node->process &&
            process_state(node->process) == PROCESS_STOPPED) {
            say(NOTE, "rank %d of the job %s is stopped, and will hold up the rest", rank,
                job->name);
            say(CURE, "let it go on in its debugger, or with `kill -CONT %d`", node->process);
        }
    }
}

void examine_virtual_box(const struct scope *scope)
{
    struct statvfs space;
    say(HEADING, "shm");
    if (eaccess(SEGMENT_FOLDER, R_OK | W_OK | X_OK) != 0 || statvfs(SEGMENT_FOLDER, &space) != 0) {
        say(FAULT, "cannot use " SEGMENT_FOLDER ": %m");
        say(CURE, "mount a tmpfs there, with the mode 1777");
        return;
    }
    /* A tmpfs with no limit has no blocks. */
    uint64_t room = space.f_blocks ? (uint64_t)space.f_bavail * space.f_frsize : UINT64_MAX;
    int nodes = SHM_MAX_NODES;
    while (nodes > 1 && segment_reserved_bytes(nodes) > room)
        nodes--;
    if (nodes == 1)
        say(FAULT, SEGMENT_FOLDER " is full");
    else
        say(nodes < SHM_MAX_NODES ? NOTE : SOUND, SEGMENT_FOLDER " has room for a job of %d nodes",
            nodes);
    if (nodes < SHM_MAX_NODES)
        say(CURE, "remove files from it, or enlarge it; in Docker, with --shm-size");
    jobs_inspect(examine_job, (void *)scope);
}

void examine_mpi(const struct scope *scope)
{
    const struct mpi_flavour *flavour;
    const struct mpi_plugin *plugin;
    say(HEADING, "mpi");
    int status = flavour_load(scope->arguments, &flavour, &plugin);
    if (status) {
        say(FAULT, "%s", papers_strerror(status));
        say(CURE, "install the package papers-mpi, or build with libmpich-dev or libopenmpi-dev");
        return;
    }
    say(SOUND, "the plug-in for %s loads", flavour->title);
    jobs_inspect(examine_job, (void *)scope);
}

/* What a launcher asks and provides around a job's nodes. */
#include "driver/box/link/link.h"
#include "driver/box/ports/gpio/gpio.h"
#include "driver/box/ports/spi/spi.h"
#include "driver/mpi/flavour.h"
#include "driver/shm/layout.h"
#include "emu_settings.h"
#include "inspect.h"
#include "libpapers/environment.h"
#include "libpapers/exits.h"
#include "libpapers/launchers.h"
#include "libpapers/trace/recorder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int inspect_check_box(const char *box)
{
    static const char *const emulated[] = {"emu", "emu:usb", "emu:hid", NULL};
    const struct driver *driver;
    const char *arguments;
    char problem[VALUE_PROBLEM_MAX];
    int choice;
    int status = driver_find(box, &driver, &arguments);
    if (status || !*arguments)
        return status;
    if (value_box_is(box, "spi"))
        return spi_check_settings(arguments);
    if (value_box_is(box, "gpio"))
        return gpio_check_settings(arguments);
    if (value_box_is(box, "mpi"))
        return flavour_find(arguments, &(const struct mpi_flavour *){NULL});
    if (value_box_is(box, "shm"))
        return fault_set(PAPERS_ECONFIG, "there is no box called \"%s\": shm takes no arguments",
                         VALUE_SHOW(value_box(box)));
    if (value_box_is(box, "emu") &&
        !value_choice("the emulated box", value_box(box), emulated, &choice, problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    return 0;
}

int inspect_check_job(const char *box, const char *name, int nodes)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    struct settings settings;
    char problem[PATH_MAX + VALUE_PROBLEM_MAX];
    long long limit;
    options.box = box;
    options.job = name;
    options.rank = 0;
    options.size = nodes;
    int status = inspect_check_box(box);
    if (status == 0)
        status = settings_resolve(&options, &settings);
    if (status == 0 &&
        (value_box_is(box, "spi") || value_box_is(box, "gpio") || strcmp(settings.box, "emu") == 0))
        status = link_read_settings(&(struct link_settings){0});
    if (status == 0 && !recorder_check(&limit, problem, sizeof problem))
        return fault_set(PAPERS_ECONFIG, "%s", problem);
    if (status == 0 && value_box_is(box, "emu"))
        status = emu_check_settings(settings.box, nodes);
    if (status == 0 && nodes > SHM_MAX_NODES && value_box_is(box, "shm"))
        return fault_set(PAPERS_ELIMIT, "shm takes at most %d nodes, not %d", SHM_MAX_NODES, nodes);
    return status;
}

int inspect_find_box(const char *box)
{
    const struct carrier *carrier = value_box_is(box, "spi")    ? &spi_carrier
                                    : value_box_is(box, "gpio") ? &gpio_carrier
                                    : value_box_is(box, "usb")  ? &usb_carrier
                                    : value_box_is(box, "hid")  ? &hid_carrier
                                                                : NULL;
    const struct driver *driver;
    const char *arguments;
    char name[INSPECT_NAME_MAX];
    int status = driver_find(box, &driver, &arguments);
    if (status == 0 && carrier)
        status = carrier->identify(arguments, name, sizeof name);
    /* Where there is a choice of boxes or lines, each node may make its own. */
    return status == PAPERS_EBOX || status == PAPERS_ENOTSUP ? status : 0;
}

bool inspect_job_is_given(const papers_options_t *options)
{
    return settings_give_job(options);
}

bool inspect_started_by_mpiexec(void)
{
    const struct launcher *launcher = value_variable("PAPERS_RANK") ? NULL : launcher_find();
    /* srun starts MPI only through one of these. */
    return launcher &&
           (launcher->starts_mpi || value_variable("PMI_RANK") || value_variable("PMIX_RANK"));
}

bool inspect_is_first_node(void)
{
    struct settings settings;
    return settings_resolve(&(papers_options_t)PAPERS_OPTIONS_INIT, &settings) == 0 &&
           settings.job.rank <= 0 && (settings.job.rank == 0 || settings.job.size <= 1);
}

int inspect_given_rank(const papers_options_t *options)
{
    struct settings settings;
    return settings_resolve(options, &settings) == 0 ? settings.job.rank : -1;
}

int inspect_job_name(const char *given, char name[INSPECT_NAME_MAX])
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    struct settings settings;
    options.job = given;
    int status = settings_resolve(&options, &settings);
    snprintf(name, INSPECT_NAME_MAX, "%s", settings.job.name);
    return status;
}

int inspect_mpi_launcher(const char *box, struct mpi_launcher *launcher)
{
    const struct mpi_flavour *flavour;
    const struct mpi_plugin *plugin;
    int status = flavour_load(value_box_is(box, "mpi") ? flavour_arguments(value_box(box)) : "",
                              &flavour, &plugin);
    if (status == 0)
        *launcher = (struct mpi_launcher){flavour->name, flavour->title, flavour->package,
                                          flavour->crowding};
    return status;
}

/* The format is in exits.h. */
int exit_list_create(const char *job)
{
    char path[64];
    int list = memfd_create("papers-exits", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), list);
    if (write(list, job, strlen(job) + 1) > 0)
        setenv(EXITS_VARIABLE, path, 1);
    return list;
}

bool exit_list_add(int list, const char *job, int rank)
{
    return pwrite(list, "x", 1, (off_t)strlen(job) + 1 + rank) == 1;
}

const char *inspect_trace_path(void)
{
    return recorder_path();
}

bool inspect_recover_trace(const char *path)
{
    return journal_recover(path);
}

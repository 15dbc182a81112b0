/* Joining a job, and leaving it. */
#include "driver/os/interrupt.h"
#include "environment.h"
#include "exits.h"
#include "internal.h"
#include "libpapers/trace/recorder.h"
#include "opening.h"

#include <stdlib.h>
#include <string.h>

static void job_free(struct job *job)
{
    forks_remove_job(job);
    common_clock_free(job);
    if (job->everyone)
        job->driver->close(job->everyone);
    recorder_finish(job->recorder);
    requests_free(job);
    orphans_free(job);
    pthread_mutex_destroy(&job->lock);
    pthread_mutex_destroy(&job->signals.lock);
    free(job->box_name);
    free(job);
}

static int connect_job(const struct settings *settings, bool untraced, papers_t **connected)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return fault_no_memory();
    pthread_mutex_init(&job->lock, NULL);
    signals_init(&job->signals);
    common_clock_init(&job->clock);
    job->never_sleeps = settings->job.spin;
    job->box_name = strdup(settings->box);
    int status = untraced ? 0 : tracing_start(job);
    papers_t *group = group_new(job, settings->timeout);

    const char *arguments = "";
    struct box_group *link = NULL;
    if (status == 0)
        status = group && job->box_name ? driver_find(job->box_name, &job->driver, &arguments)
                                        : fault_no_memory();
    interrupt_limit_open(settings->timeout);
    if (status == 0)
        status = job->driver->open(arguments, &settings->job, &link);
    interrupt_limit_open(NO_TIMEOUT); /* the wait for the others has its own, and names them */
    if (status) {
        free(group);
        job_free(job);
        return status;
    }
    job->everyone = link;
    job->box = link->box;
    group_adopt(group, link);
    forks_add_job(job);
    *connected = group;
    return 0;
}

/* The box cannot know of a node that ended before it joined, but the launcher does. */
struct joining {
    struct exits exits;
    bool hopeless;
};

static int watch_exits(void *context)
{
    struct joining *joining = context;
    joining->hopeless = exits_seen(&joining->exits);
    return joining->hopeless ? -1 : interrupt_check_open();
}

void opening_end(papers_t *group)
{
    group->rank = group->link->rank;
    group->size = group->link->size;
}

int opening_post(const papers_options_t *options, papers_t **group, papers_request_t **join,
                 int64_t *timeout)
{
    struct settings settings;
    papers_t *everyone = NULL;
    interrupt_begin_open(options);
    int status = settings_resolve(options, &settings);
    if (status == 0)
        status = connect_job(&settings, true, &everyone);
    status = interrupt_end_open(status);
    if (status == 0) {
        papers_request_t request;
        request_prepare(&request, everyone, OPERATION_JOIN);
        status = request_post(&request, join);
        *timeout = settings.timeout;
    }
    if (status)
        papers_close(everyone);
    *group = status ? NULL : everyone;
    return status;
}

static int await_everyone(papers_t *group, const struct settings *settings,
                          const papers_options_t *options)
{
    struct joining joining = {.exits = {.job = settings->job.name}};
    papers_request_t join;
    request_prepare(&join, group, OPERATION_JOIN);
    papers_set_progress(group, watch_exits, &joining);
    int status = request_run(&join);
    papers_set_progress(group, options->progress, options->progress_context);
    group->job->interruptible = !options->uninterruptible;
    if (joining.hopeless)
        return fault_gone(PAPERS_EDEAD, joining.exits.exited, PAPERS_MAX_NODES);
    opening_end(group);
    if (status == 0 && group->job->recorder)
        recorder_identify(group->job->recorder, group->rank, papers_box(group),
                          papers_is_emulated(group));
    return status;
}

int papers_open_with(papers_t **group, const papers_options_t *given)
{
    if (!group)
        return fault_null("group");
    *group = NULL;

    papers_options_t options = PAPERS_OPTIONS_INIT;
    if (given && given->struct_size < offsetof(papers_options_t, uninterruptible))
        return fault_set(PAPERS_EINVAL, "the options must start from PAPERS_OPTIONS_INIT");
    if (given && given->struct_size > sizeof options)
        return fault_set(PAPERS_ENOTSUP, "the program needs a newer libpapers than %s",
                         PAPERS_VERSION);
    if (given)
        memcpy(&options, given, given->struct_size);

    struct settings settings;
    papers_t *everyone = NULL;
    interrupt_begin_open(&options);
    int status = settings_resolve(&options, &settings);
    if (status == 0)
        status = connect_job(&settings, options.untraced, &everyone);
    if (status == 0)
        status = await_everyone(everyone, &settings, &options);
    status = interrupt_end_open(status);
    if (status)
        papers_close(everyone);
    else
        *group = everyone;
    return status;
}

int papers_open(papers_t **group, const char *box)
{
    papers_options_t options = PAPERS_OPTIONS_INIT;
    options.box = box;
    return papers_open_with(group, &options);
}

void papers_close(papers_t *group)
{
    if (!group || forks_inherited(group->job))
        return;
    /* Programs often close first and report afterwards. */
    struct fault before = *fault_latest();
    struct job *job = group->job;
    bool is_subgroup = group->link != job->everyone;

    pthread_mutex_lock(&job->lock);
    requests_drop(group);
    group_leave(group);
    papers_t **place = &job->groups;
    while (*place && *place != group)
        place = &(*place)->next;
    *place = group->next;
    job->subgroup_count -= is_subgroup;
    if (is_subgroup)
        job->driver->group_free(group->link);
    bool was_last = !job->groups;
    pthread_mutex_unlock(&job->lock);

    cells_drop(group);
    group_free(group);
    if (was_last)
        job_free(job);
    fault_restore(&before);
}

void papers_sweep(void)
{
    driver_sweep();
}

const char *papers_version(void)
{
    return PAPERS_VERSION;
}

/* What each box, and each job on shm or mpi, shows. */
#include "driver/os/process.h"
#include "engine/mask.h"
#include "job_view.h"
#include "targets.h"
#include "wording.h"

#include <string.h>

_Static_assert((int)SHM_MAX_NODES <= PANEL_ROWS, "a job has a row for each node");

/* ---- A box ---- */

static void describe_port(struct row *row, const struct box_status *status, unsigned index)
{
    const struct status_port *port = &status->port[index];
    if (port->kind == PORT_KIND_UPLINK)
        APPEND(row->holds, status->box.flags & STATUS_CONNECTED ? "the parent box" : "no answer");
    else if (port->first_rank != NO_RANK && port->nodes > 1)
        APPEND(row->holds, "rank %u and %u more", port->first_rank, port->nodes - 1U);
    else if (port->first_rank != NO_RANK)
        APPEND(row->holds, "rank %u", port->first_rank);
    else if (port->nodes > 0)
        APPEND(row->holds, "%u node%s", port->nodes, plural(port->nodes));
    else if (index == status->box.asker && index != ENGINE_USB_PORT)
        APPEND(row->holds, "this host");
    else if (port->kind == PORT_KIND_BOX)
        APPEND(row->holds, "a box, or a host");
    else
        APPEND(row->holds, port->light == ENGINE_LIGHT_IDLE ? "a host" : "-");
    if (port->nodes > 0 && index == status->box.asker && index != ENGINE_USB_PORT)
        APPEND(row->holds, " (here)");
}

static void name_awaited_ports(struct row *row, const struct box_status *status, unsigned awaited)
{
    const char *lead = " for ";
    for (unsigned index = 0; index < ENGINE_PORTS; index++) {
        const struct status_port *port = &status->port[index];
        if (!(awaited >> index & 1))
            continue;
        if (port->kind == PORT_KIND_UPLINK)
            APPEND(row->state, "%sthe parent box", lead);
        else if (port->nodes == 1 && port->kind == PORT_KIND_NODE)
            APPEND(row->state, "%srank %u", lead, port->first_rank);
        else
            APPEND(row->state, "%s%s", lead, port_name(status, index));
        lead = ", ";
    }
}

static void light_port(struct row *row, const struct box_status *status, unsigned index)
{
    static const struct {
        enum led led;
        const char *state;
    } lights[] = {
        [ENGINE_LIGHT_ABSENT] = {LED_DARK, ""},
        [ENGINE_LIGHT_IDLE] = {LED_DARK, "idle"},
        [ENGINE_LIGHT_JOINING] = {LED_RED, "waits for its job to start"},
        [ENGINE_LIGHT_RUNNING] = {LED_GREEN, "running"},
        [ENGINE_LIGHT_WAITING] = {LED_RED, "waits"},
        [ENGINE_LIGHT_ASLEEP] = {LED_ORANGE, "stopped or asleep"},
        [ENGINE_LIGHT_FAULT] = {LED_PURPLE, "died, or was cut off"},
    };
    const struct status_port *port = &status->port[index];
    if (port->light >= sizeof lights / sizeof *lights)
        return;
    row->led = lights[port->light].led;
    APPEND(row->state, "%s", lights[port->light].state);
    if (port->light == ENGINE_LIGHT_WAITING)
        name_awaited_ports(row, status, port->awaited);
}

static void describe_box(struct panel *panel, const struct box_status *status)
{
    const struct status *box = &status->box;
    APPEND(panel->facts, "firmware %s, protocol %u; ", status->release, box->version);
    if (box->flags & STATUS_RUNNING)
        APPEND(panel->facts, "a job of %u node%s", box->size, plural(box->size));
    else if (box->nodes > 0)
        APPEND(panel->facts, "%u of a job's %u nodes joined here", box->nodes, box->size);
    else
        APPEND(panel->facts, "no job");
    APPEND(panel->totals, "jobs %u, groups %u, signals %u, atomics %u", box->jobs, box->groups,
           box->signals, box->cell_requests);
}

static void panel_of_box(struct panel *panel, const struct target *target)
{
    static const char *const names[] = {"in", "out", "retries", "faults", NULL};
    struct box_status status;
    *panel = (struct panel){.counter_names = names};
    APPEND(panel->name, "%s", target->name);
    int result = target_read_status(target, &status);
    if (result) {
        APPEND(panel->trouble, "%s", papers_strerror(result));
        text_make_printable(panel->trouble);
        return;
    }
    describe_box(panel, &status);
    for (unsigned index = 0; index < ENGINE_PORTS; index++) {
        const struct status_port *port = &status.port[index];
        struct row *row = &panel->rows[panel->row_count++];
        *row = (struct row){.counters = {port->received, port->sent, port->retries, port->faults}};
        APPEND(row->label, "%s", port_name(&status, index));
        describe_port(row, &status, index);
        light_port(row, &status, index);
        row->calls = port->received;
        row->is_uplink = port->kind == PORT_KIND_UPLINK;
        if (port->kind == PORT_KIND_NODE && port->nodes == 1 && port->first_rank != NO_RANK)
            APPEND(row->name, "rank %u", port->first_rank);
        else
            APPEND(row->name, "%s", row->label);
        for (unsigned other = 0; other < ENGINE_PORTS; other++)
            row->is_awaited |= status.port[other].light == ENGINE_LIGHT_WAITING &&
                               status.port[other].awaited >> index & 1;
    }
}

/* ---- A job on shm or mpi ---- */

static void name_awaited_ranks(struct row *row, const struct node_view *node)
{
    fault_record(PAPERS_EBUSY, "waits");
    memcpy(fault_latest()->blamed, node->awaited, sizeof node->awaited);
    APPEND(row->state, "%s", papers_strerror(fault_name_ranks(" for ")));
}

static void light_node(struct row *row, const struct node_view *node)
{
    static const char *const absences[NODE_STATES] = {
        [NODE_ABSENT] = "has not joined", [NODE_LEFT] = "has left", [NODE_DEAD] = "died"};
    if (node->state != NODE_PRESENT) {
        row->led = node->state == NODE_DEAD ? LED_PURPLE : LED_DARK;
        APPEND(row->state, "%s", absences[node->state]);
        return;
    }
    enum process_state process = node->process ? process_state(node->process) : PROCESS_RUNNING;
    if (process != PROCESS_STOPPED && mask_count(node->awaited, SHM_MAX_NODES) > 0) {
        row->led = LED_RED;
        name_awaited_ranks(row, node);
    } else if (process == PROCESS_STOPPED || process == PROCESS_ASLEEP) {
        row->led = LED_ORANGE;
        APPEND(row->state, process == PROCESS_STOPPED ? "stopped" : "asleep");
    } else {
        row->led = LED_GREEN;
        APPEND(row->state, node->process ? "running" : "not waiting");
    }
}

static bool takes_every_core(const struct job_view *job)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        CPU_ZERO(&cores);
    CPU_OR(&cores, &cores, &job->cores);
    int here = 0;
    for (int rank = 0; rank < job->size; rank++)
        here += job->nodes[rank].process != 0;
    return here >= CPU_COUNT(&cores);
}

static void panel_of_job(struct panel *panel, const struct job_view *job)
{
    static const char *const names[] = {"rounds", "groups", "signals", NULL};
    static const char *const mpi_names[] = {"rounds", NULL};
    static const char *const phases[] = {
        [JOB_FORMING] = ", forming", [JOB_RUNNING] = "", [JOB_FAILED] = ", which failed to start"};
    *panel = (struct panel){.instance = job->instance,
                            .counter_names = job->is_over_mpi ? mpi_names : names,
                            .row_count = job->size};
    APPEND(panel->name, "%s, job %s", job->is_over_mpi ? "mpi" : "shm", job->name);
    text_make_printable(panel->name);
    if (job->size == 0 || job->phase > JOB_FAILED) {
        APPEND(panel->trouble, "another version of libpapers runs it");
        return;
    }
    APPEND(panel->facts, "%d nodes%s", job->size, phases[job->phase]);
    if (job->is_over_mpi)
        APPEND(panel->totals, "as this host's nodes see it");
    else
        APPEND(panel->totals, "cells %d", job->cells);
    panel->takes_every_core = takes_every_core(job);
    for (int rank = 0; rank < job->size; rank++) {
        const struct node_view *node = &job->nodes[rank];
        struct row *row = &panel->rows[rank];
        *row = (struct row){.counters = {node->steps, (uint64_t)node->groups, node->signals_taken}};
        APPEND(row->label, "rank %d", rank);
        if (node->state == NODE_ABSENT)
            APPEND(row->holds, "-");
        else if (node->process)
            APPEND(row->holds, "process %d", node->process);
        else
            APPEND(row->holds, "another host");
        light_node(row, node);
        APPEND(row->name, "%s", row->label);
        row->calls = node->all_steps;
        for (int other = 0; other < job->size; other++)
            row->is_awaited |= mask_has(job->nodes[other].awaited, rank);
    }
}

/* ---- All of them ---- */

struct survey {
    const struct scope *scope;
    panel_visitor *visit;
    void *context;
    int jobs;
    struct panel panel;
};

static void survey_target(const struct target *target, void *context)
{
    struct survey *survey = context;
    panel_of_box(&survey->panel, target);
    survey->visit(&survey->panel, survey->context);
}

static void survey_job(const struct job_view *job, void *context)
{
    struct survey *survey = context;
    if (!scope_has(survey->scope, job->is_over_mpi ? KIND_MPI : KIND_SHM) ||
        (survey->scope->job && strcmp(survey->scope->job, job->name) != 0))
        return;
    panel_of_job(&survey->panel, job);
    survey->visit(&survey->panel, survey->context);
    survey->jobs++;
}

int panels_visit(const struct scope *scope, panel_visitor *visit, void *context)
{
    struct survey survey = {.scope = scope, .visit = visit, .context = context};
    int boxes = targets_visit(scope, survey_target, &survey);
    if (boxes < 0)
        return boxes;
    bool wants_jobs = scope_has(scope, KIND_SHM) || scope->kind == KIND_MPI;
    int status = wants_jobs ? jobs_inspect(survey_job, &survey) : 0;
    return status ? status : boxes + survey.jobs;
}

void print_nothing_found(FILE *stream, const struct scope *scope)
{
    char job[JOB_NAME_MAX + 16] = "";
    if (scope->job)
        APPEND(job, " called \"%s\"", scope->job);
    text_make_printable(job);
    if (scope->kind == KIND_EMU)
        fprintf(stream, "emu: no job%s is running\n", job);
    if (scope->kind == KIND_MPI)
        fprintf(stream, "mpi: no job%s of 2 to %d nodes has a node on this host\n", job,
                PANEL_ROWS);
    if (scope_has(scope, KIND_SHM))
        fprintf(stream, "shm: the virtual box; no job%s is running on it\n", job);
    if (scope_has(scope, KIND_USB) || scope->kind == KIND_HID)
        fprintf(stream, "%s: no box%s%s is plugged in\n", scope->kind == KIND_HID ? "hid" : "usb",
                *scope->arguments ? " with the serial number " : "", scope->arguments);
    if (scope->kind == KIND_ANY)
        fputs("spi, gpio: no job is using the default lines; --box spi or --box gpio drives them, "
              "to find a box\n",
              stream);
}

int panel_holds_width(const struct panel *panel)
{
    size_t width = 0;
    for (int i = 0; i < panel->row_count; i++)
        if (strlen(panel->rows[i].holds) > width)
            width = strlen(panel->rows[i].holds);
    return (int)width;
}

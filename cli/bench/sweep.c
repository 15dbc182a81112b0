/* One node's way through a plan: first on the box, and then, having left it, on MPI. */
#include "box_backend.h"
#include "measure.h"
#include "papers.h"
#include "schedule.h"
#include "setup.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUOTED(text) #text
#define NAME_OF(symbol) QUOTED(symbol)

struct sweep {
    struct plan *plan;
    struct results *set;
    struct method method;
    const char *title;
    bool reports; /* this is rank 0 */
};

static const char *explain(const struct sweep *sweep, int error)
{
    return error == WRONG_ANSWER    ? "wrong answer"
           : error == OUT_OF_MEMORY ? "out of memory"
                                    : sweep->method.backend->explain(error);
}

/* A terminal gets one line, which is written over. */
static void show_progress(const struct sweep *sweep, int step)
{
    const struct list *ops = &sweep->plan->ops;
    bool terminal = isatty(STDERR_FILENO);
    if (sweep->reports && step < ops->count)
        fprintf(stderr, "[%d/%d] %s, %d nodes, %s%s", step + 1, ops->count,
                workloads[ops->items[step]].name, sweep->method.backend->size, sweep->title,
                terminal ? "\033[K\r" : "\n");
    else if (sweep->reports && terminal)
        fputs("\033[K", stderr);
}

/* Puts the row after the last of its operation, size and nodes, so that rivals stand together. */
static bool file_row(struct results *set, const struct result *row)
{
    if (!results_add(set, row))
        return false;
    int last = set->count - 1, place = last;
    for (int i = 0; i < last; i++)
        if (set->rows[i].nodes == row->nodes && set->rows[i].bytes == row->bytes &&
            strcmp(set->rows[i].op, row->op) == 0)
            place = i + 1;
    memmove(set->rows + place + 1, set->rows + place, (size_t)(last - place) * sizeof *row);
    set->rows[place] = *row;
    return true;
}

/* A result that would end the sweep must hold up in a longer run. */
static int measure_surely(const struct sweep *sweep, enum op op, size_t bytes,
                          struct measurement *found)
{
    struct method method = sweep->method;
    int error = measure(&method, op, bytes, found);
    if (error || !sweep->plan->is_settled || !sweep->plan->is_settled(found->rows, found->count))
        return error;
    method.seconds *= 3;
    return measure(&method, op, bytes, found);
}

static int sweep_sizes(struct sweep *sweep, enum op op)
{
    static struct measurement found;
    const struct plan *plan = sweep->plan;
    const struct workload *workload = &workloads[op];
    for (int i = 0; i < (workload->takes_bytes ? plan->sizes.count : 1); i++) {
        size_t bytes = workload->takes_bytes ? (size_t)plan->sizes.items[i] : workload->fixed_bytes;
        int error = measure_surely(sweep, op, bytes, &found);
        if (error)
            return complain("%s of %zu bytes, %s, rank %d: %s", workload->name, bytes,
                            *found.last_path ? found.last_path : sweep->title,
                            sweep->method.backend->rank, explain(sweep, error));
        for (int row = 0; sweep->reports && row < found.count; row++)
            if (!file_row(sweep->set, &found.rows[row]))
                return complain("there is no room for more than %d results", sweep->set->count);
        if (plan->is_settled && plan->is_settled(found.rows, found.count))
            break;
    }
    return 0;
}

static int sweep_group(struct sweep *sweep, int nodes)
{
    const struct backend *backend = sweep->method.backend;
    const struct list *ops = &sweep->plan->ops;
    int error = backend->narrow(nodes);
    for (int i = 0; !error && backend->rank >= 0 && i < ops->count; i++) {
        show_progress(sweep, i);
        if (sweep_sizes(sweep, (enum op)ops->items[i]))
            return EXIT_FAILURE;
    }
    show_progress(sweep, ops->count);
    if (!error)
        error = backend->widen();
    return error ? complain("%s", explain(sweep, error)) : 0;
}

/* Unpinned nodes often start on one core, where a barrier takes a hundred times as long. */
static void warn_if_unpinned(const struct sweep *sweep)
{
    static bool warned;
    const struct backend *backend = sweep->method.backend;
    char key[RESULT_NAME_MAX];
    snprintf(key, sizeof key, "%d nodes", backend->size);
    const char *pinning = results_fact(sweep->set, "pinning", key);
    bool alike = !strchr(pinning, ' ') && strchr(pinning, '-') && strchr(pinning, '*');
    if (warned || !sweep->reports || !alike || !sweep->method.shared_clock || backend->emulated)
        return;
    complain("the nodes are not pinned, so their times may jump about; try mpiexec -bind-to core");
    warned = true;
}

static int sweep_job(struct sweep *sweep, struct backend *backend, const char *title)
{
    struct plan *plan = sweep->plan;
    sweep->title = title;
    sweep->reports = backend->rank == 0;
    sweep->method = (struct method){.backend = backend,
                                    .paths = plan->paths,
                                    .seconds = plan->seconds,
                                    .clock_cost = measure_clock_cost(backend)};
    if (!backend->emulated)
        results_note(sweep->set, "setup", "clock_cost_ns", "%.0f", sweep->method.clock_cost * 1e9);
    int error =
        setup_survey_job(backend, sweep->set, &sweep->method.shared_clock, &sweep->method.crowded);
    if (error)
        return complain("%s", explain(sweep, error));
    warn_if_unpinned(sweep);

    struct list groups = plan->groups;
    if (groups.count == 0) {
        bool doubling = plan->doubling_groups && plan->nodes.count <= 1;
        for (int nodes = 2; doubling && nodes < backend->size; nodes *= 2)
            groups.items[groups.count++] = nodes;
        groups.items[groups.count++] = backend->size;
    }
    plan_check_rows(plan, groups.count);
    if (plan->nodes.count == 0)
        plan->nodes = (struct list){{backend->size}, 1};
    for (int i = 0; i < groups.count; i++)
        if (groups.items[i] > backend->size)
            return complain_once("a job of %d nodes has no group of %d", backend->size,
                                 groups.items[i]);
    for (int i = 0; i < groups.count; i++)
        if (sweep_group(sweep, groups.items[i]))
            return EXIT_FAILURE;
    return 0;
}

static int sweep_box(struct sweep *sweep)
{
    struct backend *backend;
    int status = box_open(plan_box(sweep->plan), &backend);
    if (status)
        return complain_once("%s", papers_strerror(status));
    status = sweep_job(sweep, backend, "on the box");
    if (status == 0 && sweep->reports)
        setup_note_firmware(sweep->set);
    box_close();
    return status;
}

/* Gives NULL, and says why, if there is none. */
static const struct mpi_bench *load_plugin(const struct plan *plan, char *why, size_t capacity)
{
    char named[32];
    snprintf(named, sizeof named, "mpi:%s", plan->mpi ? plan->mpi : "");
    struct mpi_launcher mpi;
    int status = inspect_mpi_launcher(plan->mpi ? named : plan_box(plan), &mpi);
    if (status) {
        snprintf(why, capacity, "%s", papers_strerror(status));
        return NULL;
    }
    char file[64], path[PATH_MAX];
    snprintf(file, sizeof file, "papers/bench-%s.so", mpi.name);
    bool found = installed_find(file, NULL, path);
    void *library = found ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    const struct mpi_bench *plugin = library ? dlsym(library, NAME_OF(MPI_BENCH_SYMBOL)) : NULL;
    if (!plugin)
        snprintf(why, capacity, "install %s and build PAPERS again (%s%s)", mpi.package,
                 found ? dlerror() : file, found ? "" : " is missing");
    return plugin;
}

static int sweep_mpi(struct sweep *sweep, const struct mpi_bench *plugin)
{
    char version[FACT_VALUE_MAX];
    /* A shim that did without the box would only be plain MPI under another name. */
    setenv("PAPERS_MPI_STRICT", "1", 1);
    int error = plugin->open(sweep->plan->paths & PATH_SHIM, version, sizeof version);
    if (error)
        return complain("cannot start MPI: error %d", error);
    results_note(sweep->set, "setup", "mpi", "%s", version);
    int status = sweep_job(sweep, plugin->backend, "on MPI");
    if (status == 0 && sweep->reports && sweep->plan->paths & PATH_SHIM)
        setup_note_firmware(sweep->set);
    if (status == 0) /* else the others may never come, and mpiexec ends them */
        plugin->close();
    return status;
}

static int choose_paths(struct plan *plan, const struct mpi_bench **plugin)
{
    bool asked = plan->paths != 0;
    bool has_shim = !plan_is_emulated(plan) && !value_box_is(plan_box(plan), "mpi");
    if (plan->paths & PATH_SHIM && !has_shim)
        return complain_once("the shim cannot be timed on %s", plan_box(plan));
    if (plan->paths & ~PATH_BOX && !inspect_started_by_mpiexec())
        return complain_once("timing MPI needs several ranks: give -n, or use mpiexec");
    if (!asked && inspect_started_by_mpiexec() && !plan->parent_file)
        plan->paths = PATH_MPI | PATH_ALGORITHMS | (has_shim ? PATH_SHIM : 0);
    plan->paths |= asked ? 0 : PATH_BOX;

    char why[1024];
    if (plan->paths == PATH_BOX || (*plugin = load_plugin(plan, why, sizeof why)))
        return 0;
    if (asked)
        return complain_once("MPI cannot be timed: %s", why);
    if (plan_is_leader(plan))
        complain("MPI cannot be timed: %s", why);
    plan->paths = PATH_BOX;
    return 0;
}

int sweep(struct plan *plan, struct results *set)
{
    struct sweep sweep = {.plan = plan, .set = set};
    const struct mpi_bench *plugin = NULL;
    if (plan->box)
        setenv("PAPERS_BOX", plan->box, 1);
    results_note(set, "setup", "box", "%s", plan_box(plan));
    setup_note_host(set);
    int status = choose_paths(plan, &plugin);
    if (status == 0 && plan->paths & PATH_BOX)
        status = sweep_box(&sweep);
    if (status == 0 && plugin)
        status = sweep_mpi(&sweep, plugin);
    if (status == 0 && sweep.reports && set->count == 0)
        status = complain("none of those operations can be timed by those paths, in those groups");
    plan_note(plan, set);
    return status;
}

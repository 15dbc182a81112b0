/* Starting a job for each node count. Its rank 0 hands the results back in a file. */
#include "cli/launch.h"
#include "cli/mpiexec.h"
#include "schedule.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* mpiexec takes the place of the process that starts it, so that is a child. */
static int launch_with_mpi(const struct plan *plan, const struct launch *job)
{
    char mpi[32];
    snprintf(mpi, sizeof mpi, "mpi%s%s", plan->mpi ? ":" : "", plan->mpi ? plan->mpi : "");
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        setenv("HYDRA_BINDING", "core", 0);
        _exit(mpiexec_launch(job, value_box_is(job->box, "mpi") && !plan->mpi ? job->box : mpi));
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return complain("cannot start a process: %m");
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

/* Both ends are this program, so the rows and facts travel as they lie in memory. */
static int hand_back(const char *name, struct results *set)
{
    FILE *file = fopen(name, "we");
    if (file) {
        fwrite(&set->count, sizeof set->count, 1, file);
        fwrite(set->rows, sizeof *set->rows, (size_t)set->count, file);
        fwrite(set->facts, sizeof *set->facts, (size_t)set->fact_count, file);
    }
    results_free(set);
    return file && fclose(file) == 0 ? 0 : complain("cannot hand back the results: %m");
}

static int take_back(int file, struct results *set)
{
    int count = 0;
    struct result row;
    struct fact fact;
    if (read(file, &count, sizeof count) != sizeof count)
        return complain("nothing was timed: no chosen path has these operations");
    while (count-- > 0 && read(file, &row, sizeof row) == sizeof row)
        if (!results_add(set, &row))
            return complain("there is no room for more than %d results", set->count);
    while (read(file, &fact, sizeof fact) == sizeof fact)
        results_note(set, fact.section, fact.key, "%s", fact.value);
    return 0;
}

static int run_job(const struct plan *plan, int nodes, char **words, char **last_word,
                   struct results *set)
{
    int file = memfd_create("papers-results", MFD_CLOEXEC);
    if (file < 0)
        return complain("cannot make a file for the results: %m");
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/fd/%d", getpid(), file);
    *last_word = name;
    struct launch job = {.nodes = nodes, .box = plan_box(plan), .name = plan->job, .argv = words};
    bool needs_mpi = plan->paths & ~PATH_BOX || value_box_is(job.box, "mpi");
    int status = needs_mpi ? launch_with_mpi(plan, &job) : launch(&job);
    if (status == 0)
        status = take_back(file, set);
    *last_word = NULL;
    close(file);
    return status;
}

static int run_jobs(const struct plan *plan, int argc, char **argv, struct results *set)
{
    if (plan->nodes.count > 1 && plan->groups.count > 0)
        usage_error("--groups goes with one node count, not several");
    plan_check_rows(plan, plan->groups.count > 0 ? plan->groups.count : plan->nodes.count);
    char *self = realpath("/proc/self/exe", NULL);
    char **words = calloc((size_t)argc + 4, sizeof *words);
    int status = 0;
    if (self && words) {
        words[0] = self;
        memcpy(words + 1, argv, (size_t)argc * sizeof *words);
        words[argc + 1] = "--as-node";
        for (int i = 0; i < plan->nodes.count && status == 0; i++)
            status = run_job(plan, plan->nodes.items[i], words, &words[argc + 2], set);
    } else {
        status = complain("cannot find this program: %m");
    }
    free(words);
    free(self);
    return status;
}

bool plan_is_leader(const struct plan *plan)
{
    return !plan->parent_file && (plan->nodes.count > 0 || inspect_is_first_node());
}

int plan_run(struct plan *plan, int argc, char **argv, struct results *set)
{
    if (plan->nodes.count > 0 && !plan->parent_file)
        return run_jobs(plan, argc, argv, set);
    if (!inspect_job_is_given(&(papers_options_t)PAPERS_OPTIONS_INIT))
        return complain("there is no job to time: give -n N, or start it under mpiexec or srun");
    int status = sweep(plan, set);
    return status == 0 && set->count > 0 && plan->parent_file ? hand_back(plan->parent_file, set)
                                                              : status;
}

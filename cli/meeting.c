#include "meeting.h"

#include <unistd.h>

bool meeting_option(int option, papers_options_t *options, char problem[VALUE_PROBLEM_MAX])
{
    long long number = 0;
    double seconds = 0;
    switch (option) {
    case 'b':
        options->box = optarg;
        return true;
    case 'j':
        options->job = optarg;
        return true;
    case 'n':
        if (!value_integer("-n", optarg, 1, PAPERS_MAX_NODES, &number, problem))
            return false;
        options->size = (int)number;
        return true;
    case 'r':
        if (!value_integer("--rank", optarg, 0, PAPERS_MAX_NODES - 1, &number, problem))
            return false;
        options->rank = (int)number;
        return true;
    case 't':
        if (!value_seconds("--timeout", optarg, "s", &seconds, problem))
            return false;
        if (seconds > 0)
            options->timeout = seconds;
        else
            snprintf(problem, VALUE_PROBLEM_MAX, "--timeout must be a time above 0");
        return seconds > 0;
    default:
        options->spin = 1;
        return true;
    }
}

bool meeting_is_arranged(const papers_options_t *options)
{
    if (inspect_job_is_given(options))
        return true;
    complain("there is no job, so there is nobody to meet. Set PAPERS_SIZE and PAPERS_RANK (or "
             "give -n and --rank) on each node, or start the script with `papers run -n N`, "
             "mpiexec or srun. To pass alone, give -n 1.");
    return false;
}

papers_t *meeting_join(papers_options_t options)
{
    /* One node is a job of its own, even inside another job, or beside another such node. */
    char name[32];
    if (options.size == 1 && options.rank < 0 && value_box_is(options.box, "shm")) {
        snprintf(name, sizeof name, "alone-%d", getpid());
        options.rank = 0;
        options.job = options.job ? options.job : name;
    }

    papers_t *job;
    int status = papers_open_with(&job, &options);
    if (status == PAPERS_ETIMEDOUT || status == PAPERS_EDEAD || status == PAPERS_ELEFT)
        complain("%s", papers_strerror(status));
    else if (status)
        complain_once("%s", papers_strerror(status));
    return job;
}

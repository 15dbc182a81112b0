/*
 * The nodes meet on shm, in a job named after the text. A node that has the mistake alone finds
 * nobody there, and prints it after the timeout.
 */
#include "mistake.h"

#include "driver/os/value.h"
#include "papers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define PATIENCE 2.0

static uint64_t mix(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = hash * 1000003 + (unsigned char)*text;
    return hash;
}

static papers_t *meet_others(const char *text)
{
    /* Nodes that were started by hand have a terminal each. */
    if (value_variable("PAPERS_RANK") && !value_variable("PAPERS_EXITS"))
        return NULL;
    char name[32];
    snprintf(name, sizeof name, "mistake-%016" PRIx64,
             mix(mix(0, text), value_variable("PAPERS_JOB")));
    papers_options_t options = PAPERS_OPTIONS_INIT;
    options.box = "shm";
    options.job = name;
    options.timeout = PATIENCE;
    options.untraced = 1;
    unsetenv("PAPERS_SPIN"); /* which may be the mistake */
    papers_t *job;
    return papers_open_with(&job, &options) == 0 ? job : NULL;
}

void mistake_print_once(const char *text)
{
    papers_t *job = meet_others(text);
    if (!job || papers_rank(job) == 0)
        fputs(text, stderr);
    /* A launcher may end all nodes as soon as one fails. */
    if (job)
        papers_barrier(job);
    papers_close(job);
}

/*
 * A node that joins, and then takes the steps on its command line. A step that starts with "R:" is
 * only for rank R.
 *
 *   barriers=N, sums=N   that many operations
 *   touch=FILE           writes this process's id to FILE, with the rank added to its name
 *   await=FILE, sleep=MS
 *   mark                 a system call that stands out in a trace
 */
#include <papers.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static papers_t *job;

static void fail(const char *cause)
{
    fprintf(stderr, "rank %d: %s\n", job ? papers_rank(job) : -1, cause);
    papers_close(job);
    exit(1);
}

static void must(int result)
{
    if (result < 0)
        fail(papers_strerror(result));
}

static void sum(int round)
{
    int size = papers_size(job);
    int value = round + papers_rank(job);

    must(papers_reduce_one(job, &value, PAPERS_SUM));
    if (value != round * size + size * (size - 1) / 2)
        fail("a sum is wrong");
}

static void touch(const char *name)
{
    char path[256];

    snprintf(path, sizeof path, "%s%d", name, papers_rank(job));
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) != 0)
        fail("cannot write a file");
}

static void take_step(const char *step, const char *argument)
{
    int count = (int)strtol(argument, NULL, 10);

    if (strcmp(step, "barriers") == 0) {
        while (count--)
            must(papers_barrier(job));
    } else if (strcmp(step, "sums") == 0) {
        while (count--)
            sum(count);
    } else if (strcmp(step, "touch") == 0) {
        touch(argument);
    } else if (strcmp(step, "await") == 0) {
        while (access(argument, F_OK) != 0)
            usleep(20000);
    } else if (strcmp(step, "sleep") == 0) {
        usleep((useconds_t)count * 1000);
    } else if (strcmp(step, "mark") == 0) {
        (void)getpgrp();
    } else {
        fail("no such step");
    }
}

int main(int argc, char **argv)
{
    must(papers_open(&job, NULL));
    for (int i = 1; i < argc; i++) {
        char *rest;
        long only = strtol(argv[i], &rest, 10);
        if (*rest == ':' && only != papers_rank(job))
            continue;
        rest += *rest == ':';
        const char *step = strsep(&rest, "=");
        take_step(step, rest ? rest : "");
    }
    printf("rank %d of %d is done\n", papers_rank(job), papers_size(job));
    papers_close(job);
    return 0;
}

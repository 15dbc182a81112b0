/*
 * actor ROLES: a node that joins, and then plays its rank's letter until it is killed.
 *
 *   w  waits in a barrier of the job     p  waits in a barrier of its pair (ranks 0-1, 2-3, ...)
 *   a  waits in papers_any               b  takes barriers without end
 *   r  runs                              z  sleeps
 *   s  stops                             q  leaves
 */
#include <papers.h>

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LIFE_SECONDS = 300 };

int main(int argc, char **argv)
{
    papers_t *job;
    papers_t *pair = NULL;
    alarm(LIFE_SECONDS);
    int status = papers_open(&job, NULL);
    if (status == 0 && argc == 2 && strchr(argv[1], 'p'))
        status = papers_split(job, papers_rank(job) / 2, 0, &pair);
    if (status || argc != 2 || strlen(argv[1]) != (size_t)papers_size(job)) {
        fprintf(stderr, "actor: %s\n", status ? papers_strerror(status) : "give a letter a rank");
        return 1;
    }
    char role = argv[1][papers_rank(job)];
    if (role == 'w' || role == 'p')
        papers_barrier(role == 'p' ? pair : job);
    if (role == 'a')
        papers_any(job, 1, &status);
    if (role == 's')
        raise(SIGSTOP);
    if (role == 'q') {
        papers_close(pair);
        papers_close(job);
        return 0;
    }
    while (role == 'b' && papers_barrier(job) == 0)
        continue;
    while (role == 'r' && sched_yield() == 0)
        continue;
    pause();
    return 0;
}

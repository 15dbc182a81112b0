/* The calls travel by MPI, so that the hosts need no shared folder. */
#include "survey.h"

#include "driver/os/clock.h"
#include "hosts.h"

#include <stdlib.h>

enum { RANK_CALLS_MAX = 200000, JOB_CALLS_MAX = 2000000 };

static struct {
    bool running;
    int64_t began, room;
    struct survey_call *calls;
    _Atomic int64_t count, small_calls, small_ns;
} survey;

bool survey_is_wanted(void)
{
    return value_variable(SURVEY_VARIABLE) != NULL;
}

void survey_start(void)
{
    int ranks;
    PMPI_Comm_size(shim.quiet, &ranks);
    survey.room = JOB_CALLS_MAX / ranks < RANK_CALLS_MAX ? JOB_CALLS_MAX / ranks : RANK_CALLS_MAX;
    survey.calls = calloc((size_t)survey.room + 1, sizeof *survey.calls);
    int ready = survey.calls != NULL;
    PMPI_Allreduce(MPI_IN_PLACE, &ready, 1, MPI_INT, MPI_LAND, shim.quiet);
    if (!survey.calls)
        say("no memory is left to record the calls in");
    survey.running = ready;
    survey.began = clock_now();
}

void survey_add(call_kind kind, const struct traced_call *call)
{
    if (!survey.running)
        return;
    if (call->nodes > 1 && call->bytes <= SMALL_BYTES) {
        survey.small_calls++;
        survey.small_ns += call->ended - call->began;
    }
    int64_t index = survey.count++;
    if (index < survey.room)
        survey.calls[index] = (struct survey_call){*call, kind};
}

static void collect(struct survey_head head, int ranks)
{
    FILE *file = fopen(value_variable(SURVEY_VARIABLE), "we");
    for (int rank = 0; rank < ranks; rank++) {
        if (rank > 0) {
            PMPI_Recv(&head, sizeof head, MPI_BYTE, rank, 0, shim.quiet, MPI_STATUS_IGNORE);
            PMPI_Recv(survey.calls, (int)(head.kept * (int64_t)sizeof *survey.calls), MPI_BYTE,
                      rank, 0, shim.quiet, MPI_STATUS_IGNORE);
        }
        if (file) {
            fwrite(&head, sizeof head, 1, file);
            fwrite(survey.calls, sizeof *survey.calls, (size_t)head.kept, file);
        }
    }
    if (!file || fclose(file) != 0)
        say("cannot hand the calls to papers advise: %m");
}

void survey_finish(void)
{
    if (survey.running) {
        struct survey_head head = {.run_ns = clock_now() - survey.began,
                                   .small_ns = survey.small_ns,
                                   .small_calls = survey.small_calls,
                                   .kept = survey.count < survey.room ? survey.count : survey.room};
        head.host = lowest_rank_on_host();
        int rank, ranks;
        PMPI_Comm_rank(shim.quiet, &rank);
        PMPI_Comm_size(shim.quiet, &ranks);
        if (rank == 0) {
            collect(head, ranks);
        } else {
            PMPI_Send(&head, sizeof head, MPI_BYTE, 0, 0, shim.quiet);
            PMPI_Send(survey.calls, (int)(head.kept * (int64_t)sizeof *survey.calls), MPI_BYTE, 0,
                      0, shim.quiet);
        }
    }
    survey.running = false;
    free(survey.calls);
}

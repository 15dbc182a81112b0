#include "late_ranks.h"

#include "communicator.h"

#include <stdlib.h>
#include <string.h>

enum { ON_TIME = -1 };

struct late_ranks {
    struct box_call call;
    int rank, size;
    size_t bytes; /* of this whole structure */
    char *parts;  /* the root has room for everyone's, and a sender for its own */
    struct member {
        int job_rank, tag; /* or ON_TIME */
    } members[];
};

static MPI_Comm channel = MPI_COMM_NULL;
static uint32_t tag_max = 1;

void late_ranks_start(void)
{
    int *bound, found;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    tag_max = found ? *bound : INT16_MAX;
    if (world.size > 2)
        PMPI_Comm_dup(shim.quiet, &channel);
}

void late_ranks_stop(void)
{
    if (channel != MPI_COMM_NULL)
        PMPI_Comm_free(&channel);
}

uint32_t late_ranks_new_tag(void)
{
    static atomic_uint tags;
    return tags++ % tag_max;
}

struct late_ranks *late_ranks_list(const struct communicator *communicator,
                                   const struct call_record *call)
{
    int size = communicator->size;
    size_t part = call->length / call_blocks(call->call, size);
    size_t offset = sizeof(struct late_ranks) + size * sizeof(struct member);
    offset += -offset % alignof(max_align_t);
    size_t bytes = offset + part * (communicator->rank == call->root ? size : 1);
    struct late_ranks *late = malloc(bytes);
    if (!late)
        return NULL;
    *late = (struct late_ranks){.call = {call->call, call->root},
                                .rank = communicator->rank,
                                .size = size,
                                .bytes = bytes,
                                .parts = (char *)late + offset};
    for (int i = 0; i < size; i++) {
        const struct call_record *record = &communicator->queue.records[i];
        late->members[i] =
            (struct member){papers_job_rank(communicator->group, i),
                            record->state == RANK_ABSENT ? (int)record->tag : ON_TIME};
    }
    return late;
}

size_t late_ranks_bytes(const struct late_ranks *late)
{
    return late ? late->bytes : 0;
}

void late_ranks_set_call(struct late_ranks *late, const struct box_call *call, const char *parts)
{
    late->call = *call;
    if (late->rank == call->root)
        memcpy(late->parts, parts, call->bytes * late->size);
    else
        memcpy(late->parts, call->in, call->bytes);
}

void late_ranks_notify(const struct late_ranks *late)
{
    for (int i = 0; i < late->size; i++) {
        MPI_Request request;
        if (i != late->rank && (late->call.call == CALL_IBARRIER || i == late->call.root) &&
            PMPI_Isend(NULL, 0, MPI_BYTE, late->members[i].job_rank, late->members[late->rank].tag,
                       channel, &request) == MPI_SUCCESS)
            PMPI_Request_free(&request);
    }
}

bool late_ranks_have_come(struct late_ranks *late)
{
    for (int i = 0; i < late->size; i++) {
        struct member *member = &late->members[i];
        int found = 0;
        if (i == late->rank || member->tag == ON_TIME)
            continue;
        PMPI_Iprobe(member->job_rank, member->tag, channel, &found, MPI_STATUS_IGNORE);
        if (!found)
            return false;
        PMPI_Recv(NULL, 0, MPI_BYTE, member->job_rank, member->tag, channel, MPI_STATUS_IGNORE);
        member->tag = ON_TIME;
    }
    return true;
}

static outcome receive_part(struct late_ranks *late, int rank)
{
    const struct member *member = &late->members[rank];
    int bytes = (int)late->call.bytes, received = 0;
    MPI_Status status;
    int error = PMPI_Recv(late->parts + rank * late->call.bytes, bytes, MPI_BYTE, member->job_rank,
                          member->tag, channel, &status);
    if (error)
        return error;
    PMPI_Get_count(&status, MPI_BYTE, &received);
    if (received == bytes)
        return MPI_SUCCESS;
    say("rank %d: rank %d made another call in place of this %s", world.rank, member->job_rank,
        call_name(late->call.call));
    return MPI_ERR_OTHER;
}

outcome late_ranks_finish(struct late_ranks *late)
{
    const struct box_call *call = &late->call;
    if (late->rank != call->root)
        return PMPI_Send(late->parts, (int)call->bytes, MPI_BYTE,
                         late->members[call->root].job_rank, late->members[late->rank].tag,
                         channel);
    outcome result = MPI_SUCCESS;
    for (int i = 0; i < late->size; i++) {
        outcome error =
            i == late->rank || late->members[i].tag == ON_TIME ? 0 : receive_part(late, i);
        result = result ? result : error;
    }
    if (!result)
        box_call_deliver(call, late->parts, late->rank, late->size);
    return result;
}

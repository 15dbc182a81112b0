#include "late_ranks.h"

#include "communicator.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { ON_TIME = -1 };

struct late_ranks {
    struct box_call call;
    int rank, size;
    size_t bytes; /* of this whole structure */
    char *parts;  /* a rank that gets anything has room for everyone's, and a sender for its own */
    outcome error;
    struct member {
        int job_rank, tag; /* or ON_TIME */
    } members[];
};

/* A nonblocking call's message, which outlasts its request. */
struct sending {
    struct sending *next;
    MPI_Request request;
    char data[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sending *sendings;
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

/* Frees the messages that have gone, and adds `next` unless that is NULL. */
static void sweep_sendings(struct sending *next)
{
    pthread_mutex_lock(&lock);
    struct sending **link = &sendings;
    for (struct sending *each; (each = *link);) {
        int done = 0;
        PMPI_Test(&each->request, &done, MPI_STATUS_IGNORE);
        if (done) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
    *link = next;
    pthread_mutex_unlock(&lock);
}

void late_ranks_stop(void)
{
    sweep_sendings(NULL);
    for (struct sending *each = sendings; each; each = each->next) /* MPI_Finalize sees them off */
        PMPI_Request_free(&each->request);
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
    size_t bytes =
        offset +
        part * (call_is_to_root(call->call) && communicator->rank != call->root ? 1 : size);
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

/* Whether the result on rank `to` needs the part of another. */
static bool is_needed(const struct late_ranks *late, int from, int to)
{
    call_kind call = late->call.call;
    return from != to &&
           (call_is_to_root(call) ? to == late->call.root : !call_is_scan(call) || from < to);
}

void late_ranks_set_call(struct late_ranks *late, const struct box_call *call, const char *parts)
{
    late->call = *call;
    if (call_is_to_root(call->call) && late->rank != call->root)
        memcpy(late->parts, call->in, call->bytes);
    else
        memcpy(late->parts, parts, call->bytes * late->size);
}

static outcome send_parts(const struct late_ranks *late, size_t bytes)
{
    for (int i = 0; i < late->size; i++) {
        if (!is_needed(late, late->rank, i))
            continue;
        struct sending *sending = calloc(1, sizeof *sending + bytes);
        if (!sending)
            return MPI_ERR_NO_MEM;
        if (bytes)
            memcpy(sending->data,
                   (const char *)late->call.in + (late->call.call == CALL_ALLTOALL ? i * bytes : 0),
                   bytes);
        if (PMPI_Isend(sending->data, (int)bytes, MPI_BYTE, late->members[i].job_rank,
                       late->members[late->rank].tag, channel, &sending->request)) {
            free(sending);
            return MPI_ERR_OTHER;
        }
        sweep_sendings(sending);
    }
    return MPI_SUCCESS;
}

void late_ranks_notify(const struct late_ranks *late)
{
    send_parts(late, 0);
}

outcome late_ranks_send(const struct late_ranks *late)
{
    return send_parts(late, late->call.bytes);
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

static outcome collect_parts(struct late_ranks *late, bool may_wait)
{
    for (int i = 0; i < late->size; i++) {
        struct member *member = &late->members[i];
        int found = 1;
        if (member->tag == ON_TIME || !is_needed(late, i, late->rank))
            continue;
        if (!may_wait)
            PMPI_Iprobe(member->job_rank, member->tag, channel, &found, MPI_STATUS_IGNORE);
        if (!found)
            return OUTCOME_PENDING;
        outcome error = receive_part(late, i);
        late->error = late->error ? late->error : error;
        member->tag = ON_TIME;
    }
    if (!late->error && late->call.out)
        box_call_deliver(&late->call, late->parts, late->rank, late->size);
    return late->error;
}

outcome late_ranks_test(struct late_ranks *late)
{
    return collect_parts(late, false);
}

outcome late_ranks_finish(struct late_ranks *late)
{
    const struct box_call *call = &late->call;
    if (late->rank == call->root)
        return collect_parts(late, true);
    return PMPI_Send(late->parts, (int)call->bytes, MPI_BYTE, late->members[call->root].job_rank,
                     late->members[late->rank].tag, channel);
}

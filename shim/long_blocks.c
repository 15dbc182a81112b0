#include "long_blocks.h"

#include "communicator.h"
#include "progress_thread.h"

#include <stdlib.h>

#if MPI_VERSION >= 4
#define LARGE(name) name##_c
typedef MPI_Count message_count;
#else
#define LARGE(name) name
typedef int message_count;
#endif

/* Messages keep their order. A call needs a tag of its own only if it waits for one in vain. */
enum { TAGS_EACH = 64 };

struct long_blocks {
    papers_t *group; /* only while the messages are being started */
    int tag, size;
    int ended; /* the messages before this one */
    int error;
    struct message {
        MPI_Request request;
        void *copy;
    } messages[]; /* to each peer, and then from each */
};

static MPI_Comm channel = MPI_COMM_NULL;
static unsigned tag_max;

void long_blocks_start(void)
{
    int *bound, found;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    tag_max = found ? *bound : INT16_MAX;
    PMPI_Comm_dup(shim.quiet, &channel);
}

void long_blocks_stop(void)
{
    PMPI_Comm_free(&channel);
}

int long_blocks_tag(const struct communicator *communicator, unsigned serial)
{
    unsigned number = communicator->number; /* the world keeps 0 to itself */
    unsigned range = number ? 1 + number % (tag_max / TAGS_EACH - 1) : 0;
    return (int)(range * TAGS_EACH + serial % TAGS_EACH);
}

struct long_blocks *long_blocks_new(const struct communicator *communicator, int tag)
{
    int size = communicator->size;
    struct long_blocks *blocks = malloc(sizeof *blocks + sizeof(struct message[2]) * size);
    if (!blocks)
        return NULL;
    *blocks = (struct long_blocks){communicator->group, tag, .size = size};
    for (int i = 0; i < 2 * size; i++)
        blocks->messages[i] = (struct message){MPI_REQUEST_NULL, NULL};
    return blocks;
}

static void note(struct long_blocks *blocks, int error)
{
    if (error && !blocks->error)
        PMPI_Error_class(error, &blocks->error);
}

void long_blocks_send(struct long_blocks *blocks, const struct buffer *block, int peer, bool copy)
{
    struct message *message = &blocks->messages[peer];
    struct buffer sent = *block;
    message_count count = (message_count)block->count;
    if (copy && !(message->copy = buffer_allocate(&sent, block->count))) {
        note(blocks, MPI_ERR_NO_MEM);
        return;
    }
    if (copy)
        note(blocks, LARGE(PMPI_Sendrecv)(block->base, count, block->type, world.rank, blocks->tag,
                                          sent.base, count, block->type, world.rank, blocks->tag,
                                          channel, MPI_STATUS_IGNORE));
    note(blocks,
         LARGE(PMPI_Isend)(sent.base, count, sent.type, papers_job_rank(blocks->group, peer),
                           blocks->tag, channel, &message->request));
}

void long_blocks_receive(struct long_blocks *blocks, const struct buffer *block, int peer)
{
    note(blocks, LARGE(PMPI_Irecv)(block->base, (message_count)block->count, block->type,
                                   papers_job_rank(blocks->group, peer), blocks->tag, channel,
                                   &blocks->messages[blocks->size + peer].request));
}

void long_blocks_cancel(struct long_blocks *blocks, int peer)
{
    MPI_Request *request = &blocks->messages[blocks->size + peer].request;
    if (*request != MPI_REQUEST_NULL)
        PMPI_Cancel(request);
}

void long_blocks_discard(int tag)
{
    PMPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, tag, channel, MPI_STATUS_IGNORE);
}

outcome long_blocks_test(struct long_blocks *blocks)
{
    for (; blocks->ended < 2 * blocks->size; blocks->ended++) {
        struct message *message = &blocks->messages[blocks->ended];
        int done = 1, error = MPI_SUCCESS;
        if (message->request != MPI_REQUEST_NULL)
            error = PMPI_Test(&message->request, &done, MPI_STATUS_IGNORE);
        if (!error && !done)
            return OUTCOME_PENDING;
        note(blocks, error);
        free(message->copy);
    }
    int error = blocks->error;
    free(blocks);
    return error;
}

outcome long_blocks_wait(struct long_blocks *blocks)
{
    outcome result;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): no error of MPI's is OUTCOME_PENDING. */
    for (unsigned polls = 0; (result = long_blocks_test(blocks)) == OUTCOME_PENDING;) {
        progress_pause(&polls);
        queues_poll();
    }
    return result;
}

/*
 * The plug-in, built once for each MPI. It calls the PMPI names, so
 * that the shim and profilers do not take the driver's traffic for the program's.
 */
#include "driver/mpi/plugin.h"

#include "hydra.h"

#include <mpi.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { TAGS = 32768 }; /* what every MPI has */

struct pending_send {
    struct pending_send *next;
    MPI_Request request;
    int to, bytes;
    char data[];
};

struct mpi_channel {
    int tag;
    struct pending_send *sends, **end; /* in the order sent */
    struct pending_send *unposted;     /* the first that MPI has not been given */
    MPI_Request receiving;
    alignas(max_align_t) char inbox[PLUGIN_MESSAGE_MAX];
};

static MPI_Comm everyone;
static MPI_Request duplicating;
static void (*tell_driver)(void);

static const char *describe(int error)
{
    static char text[MPI_MAX_ERROR_STRING];
    int length;
    if (error == MPI_SUCCESS)
        return NULL;
    return PMPI_Error_string(error, text, &length) == MPI_SUCCESS ? text : "an unknown error";
}

/* The private communicator is made without waiting, so that papers_open() can time out. */
static int finish_duplicating(void)
{
    int done = 0;
    if (duplicating == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    int error = PMPI_Test(&duplicating, &done, MPI_STATUS_IGNORE);
    return done ? PMPI_Comm_set_errhandler(everyone, MPI_ERRORS_RETURN) : error;
}

static int on_finalize(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;
    tell_driver();
    if (duplicating != MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    int error = PMPI_Comm_free(&everyone);
    hydra_finish();
    return error;
}

static int watch_for_finalize(void)
{
    int key;
    int error = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    if (!error)
        error = PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return error ? error : PMPI_Comm_free_keyval(&key);
}

static const char *start(struct mpi_world *world, void (*finalizing)(void))
{
    int initialized, finalized, level;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (finalized)
        return "the program has already called MPI_Finalize";
    if (!initialized && PMPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) != MPI_SUCCESS)
        return "MPI_Init_thread failed";
    PMPI_Query_thread(&level);
    PMPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &world->size);
    world->ours = !initialized;
    world->threaded = level == MPI_THREAD_MULTIPLE;

    hydra_watch();
    tell_driver = finalizing;
    int error = PMPI_Comm_idup(MPI_COMM_WORLD, &everyone, &duplicating);
    return describe(error ? error : watch_for_finalize());
}

static void finalize(void)
{
    PMPI_Finalize();
}

static void abort_job(int status)
{
    PMPI_Abort(MPI_COMM_WORLD, status);
    _Exit(status); /* MPICH 4.2's may return before Hydra acts */
}

static struct mpi_channel *channel_open(void)
{
    static unsigned opened;
    struct mpi_channel *channel = malloc(sizeof *channel);
    if (!channel)
        return NULL;
    channel->tag = (int)(opened++ % TAGS);
    channel->sends = channel->unposted = NULL;
    channel->end = &channel->sends;
    channel->receiving = MPI_REQUEST_NULL;
    return channel;
}

static void channel_close(struct mpi_channel *channel)
{
    if (channel->receiving != MPI_REQUEST_NULL) {
        PMPI_Cancel(&channel->receiving);
        PMPI_Wait(&channel->receiving, MPI_STATUS_IGNORE);
    }
    free(channel);
}

static int post_sends(struct mpi_channel *channel)
{
    int error = finish_duplicating();
    while (!error && channel->unposted && duplicating == MPI_REQUEST_NULL) {
        struct pending_send *pending = channel->unposted;
        channel->unposted = pending->next;
        error = PMPI_Isend(pending->data, pending->bytes, MPI_BYTE, pending->to, channel->tag,
                           everyone, &pending->request);
    }
    return error;
}

static int free_finished_sends(struct mpi_channel *channel)
{
    while (channel->sends != channel->unposted) {
        struct pending_send *pending = channel->sends;
        int done = 0;
        int error = PMPI_Test(&pending->request, &done, MPI_STATUS_IGNORE);
        if (error || !done)
            return error;
        channel->sends = pending->next;
        if (!channel->sends)
            channel->end = &channel->sends;
        free(pending);
    }
    return MPI_SUCCESS;
}

static const char *channel_send(struct mpi_channel *channel, int to, const void *head,
                                size_t head_bytes, const void *body, size_t body_bytes)
{
    struct pending_send *pending = malloc(sizeof *pending + head_bytes + body_bytes);
    if (!pending)
        return "out of memory";
    *pending = (struct pending_send){.to = to, .bytes = (int)(head_bytes + body_bytes)};
    memcpy(pending->data, head, head_bytes);
    if (body_bytes > 0)
        memcpy(pending->data + head_bytes, body, body_bytes);
    *channel->end = pending;
    channel->end = &pending->next;
    if (!channel->unposted)
        channel->unposted = pending;
    return describe(post_sends(channel));
}

static const char *channel_receive(struct mpi_channel *channel, struct mpi_arrival *arrival)
{
    arrival->data = NULL;
    int error = post_sends(channel);
    if (error || duplicating != MPI_REQUEST_NULL)
        return describe(error);
    error = free_finished_sends(channel);
    if (!error && channel->receiving == MPI_REQUEST_NULL)
        error = PMPI_Irecv(channel->inbox, sizeof channel->inbox, MPI_BYTE, MPI_ANY_SOURCE,
                           channel->tag, everyone, &channel->receiving);
    MPI_Status status;
    int done = 0;
    if (!error)
        error = PMPI_Test(&channel->receiving, &done, &status);
    if (error || !done)
        return describe(error);

    int bytes;
    PMPI_Get_count(&status, MPI_BYTE, &bytes);
    *arrival = (struct mpi_arrival){status.MPI_SOURCE, channel->inbox, (size_t)bytes};
    return NULL;
}

static bool channel_is_sending(const struct mpi_channel *channel)
{
    return channel->sends != NULL;
}

const struct mpi_plugin PLUGIN_SYMBOL = {.start = start,
                                         .finalize = finalize,
                                         .abort = abort_job,
                                         .open = channel_open,
                                         .close = channel_close,
                                         .send = channel_send,
                                         .receive = channel_receive,
                                         .is_sending = channel_is_sending};

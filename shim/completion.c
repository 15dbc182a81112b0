/*
 * MPI's test and wait calls. The shim completes its own requests, and shows MPI a copy of the array
 * in which those are null. While any call is in a queue, a wait polls, to move that on.
 */
#include "observed.h"
#include "progress_thread.h"

#include <stdlib.h>

/*
 * The MPI that runs may have these although the one of the build had none. MPICH and the standard
 * differ on `const` in them, so the symbols get C names of their own.
 */
typedef int status_of_all_fn(int, MPI_Request[], int *, MPI_Status *);
typedef int status_of_any_fn(int, MPI_Request[], int *, int *, MPI_Status *);
status_of_all_fn status_of_all __asm__("MPI_Request_get_status_all");
status_of_any_fn status_of_any __asm__("MPI_Request_get_status_any");
status_of_any_fn status_of_some __asm__("MPI_Request_get_status_some");
status_of_all_fn plain_status_of_all __asm__("PMPI_Request_get_status_all");
status_of_any_fn plain_status_of_any __asm__("PMPI_Request_get_status_any");
status_of_any_fn plain_status_of_some __asm__("PMPI_Request_get_status_some");

enum { FEW_REQUESTS = 32, POLLS_BEFORE_PROBING = 4 };

enum which { ONE, ALL, ANY, SOME };
enum manner { WAITS, TESTS, LOOKS /* as a test, but leaves the requests as they are */ };

/* The arguments of any of the calls. A wait has a `flag` too. */
struct completion {
    enum which which;
    enum manner manner;
    int count;
    MPI_Request *handles;
    MPI_Status *statuses;
    int *flag; /* for SOME, how many */
    int *indices;
};

struct known {
    struct request *request;
    int index;
    call_kind call; /* these outlast the request */
    int why;
    bool is_watched;
};

struct sorting {
    MPI_Request *plain;  /* what MPI gets, and may change */
    MPI_Request *given;  /* the same, unchanged */
    struct known *known; /* the active requests of collectives */
    int known_count;
    int own_count;    /* of those, the ones that the shim serves */
    int active_count; /* of all requests, the ones that are not null */
};

INLINE int call_plain(const struct completion *c, enum manner manner, MPI_Request *handles)
{
    MPI_Status *statuses = c->statuses;
    if (manner == WAITS)
        return c->which == ONE   ? PMPI_Wait(handles, statuses)
               : c->which == ALL ? PMPI_Waitall(c->count, handles, statuses)
               : c->which == ANY ? PMPI_Waitany(c->count, handles, c->indices, statuses)
                                 : PMPI_Waitsome(c->count, handles, c->flag, c->indices, statuses);
    if (manner == TESTS)
        return c->which == ONE   ? PMPI_Test(handles, c->flag, statuses)
               : c->which == ALL ? PMPI_Testall(c->count, handles, c->flag, statuses)
               : c->which == ANY ? PMPI_Testany(c->count, handles, c->indices, c->flag, statuses)
                                 : PMPI_Testsome(c->count, handles, c->flag, c->indices, statuses);
    if (c->which == ALL)
        return plain_status_of_all(c->count, handles, c->flag, statuses);
    if (c->which == ANY)
        return plain_status_of_any(c->count, handles, c->indices, c->flag, statuses);
    if (c->which == SOME)
        return plain_status_of_some(c->count, handles, c->flag, c->indices, statuses);
    return PMPI_Request_get_status(*handles, c->flag, statuses);
}

static void sort_requests(const struct completion *c, struct sorting *sorting)
{
    for (int i = 0; i < c->count; i++) {
        MPI_Request handle = c->handles[i];
        struct request *request = handle != MPI_REQUEST_NULL ? request_find(handle) : NULL;
        bool is_watched = request && request->state == REQUEST_WATCHED;
        sorting->plain[i] = sorting->given[i] = request && !is_watched ? MPI_REQUEST_NULL : handle;
        if (request && request->state == REQUEST_INACTIVE)
            continue;
        sorting->active_count += handle != MPI_REQUEST_NULL;
        if (!request)
            continue;
        sorting->known[sorting->known_count++] =
            (struct known){request, i, request->call, request->why, is_watched};
        sorting->own_count += !is_watched;
        if (is_watched) /* once MPI has freed it, another thread may get its handle */
            request_remove(request);
    }
}

static void set_empty_status(MPI_Status *status)
{
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
}

/* For a request that is complete. Gives its error, which no handler has had yet. */
INLINE int retire(struct request *request, MPI_Request *handle)
{
    int error = request->error;
    request->error = MPI_SUCCESS;
    if (request->twin) {
        request->state = REQUEST_INACTIVE;
    } else {
        request_put_back(request);
        *handle = MPI_REQUEST_NULL;
    }
    return error;
}

/*
 * Reports a complete request in status number `place`. In an array of them, `filled` are in use.
 * `error` is the whole call's so far, and so is what this gives.
 */
static int report(const struct completion *c, const struct known *known, int place, int filled,
                  int error)
{
    bool has_array = c->which == ALL || c->which == SOME;
    MPI_Status *statuses = c->statuses;
    bool ignored = statuses == MPI_STATUS_IGNORE; /* every MPI has one value for both kinds */
    MPI_Comm comm = known->request->comm;
    int own_error = c->manner == LOOKS ? known->request->error
                                       : retire(known->request, &c->handles[known->index]);
    if (!ignored)
        set_empty_status(&statuses[place]);
    if (has_array && !ignored && (error || own_error)) {
        for (int i = 0; i < filled && !error; i++)
            statuses[i].MPI_ERROR = MPI_SUCCESS;
        statuses[place].MPI_ERROR = own_error;
    }
    if (error || !own_error)
        return error;
    return raise_error(comm, has_array ? MPI_ERR_IN_STATUS : own_error);
}

static bool has_ended(const struct known *known)
{
    return !known->is_watched && request_test(known->request);
}

/* These three make one test of the shim's requests and MPI's, and set the call's results. */
static int test_all(const struct completion *c, const struct sorting *sorting, enum manner manner)
{
    *c->flag = 0;
    for (int i = 0; i < sorting->known_count; i++)
        if (!sorting->known[i].is_watched && !has_ended(&sorting->known[i]))
            return MPI_SUCCESS;
    *c->flag = 1;
    int error = call_plain(c, manner, sorting->plain);
    for (int i = 0; i < sorting->known_count && (*c->flag || error); i++)
        if (!sorting->known[i].is_watched)
            error = report(c, &sorting->known[i], sorting->known[i].index, c->count, error);
    return error;
}

static int test_any(const struct completion *c, const struct sorting *sorting, enum manner manner)
{
    *c->flag = 1;
    for (int i = 0; i < sorting->known_count; i++) {
        if (has_ended(&sorting->known[i])) {
            *c->indices = sorting->known[i].index;
            return report(c, &sorting->known[i], 0, 1, MPI_SUCCESS);
        }
    }
    int error = call_plain(c, manner, sorting->plain);
    if (sorting->own_count && *c->indices == MPI_UNDEFINED)
        *c->flag = 0;
    return error;
}

static int test_some(const struct completion *c, const struct sorting *sorting, enum manner manner)
{
    *c->flag = 0;
    int error = call_plain(c, manner, sorting->plain);
    if (sorting->own_count && *c->flag == MPI_UNDEFINED)
        *c->flag = 0;
    for (int i = 0; i < sorting->known_count; i++) {
        if (has_ended(&sorting->known[i])) {
            int place = (*c->flag)++;
            c->indices[place] = sorting->known[i].index;
            error = report(c, &sorting->known[i], place, place, error);
        }
    }
    return error;
}

static int see_through(const struct completion *c, const struct sorting *sorting)
{
    for (unsigned polls = 0;; progress_pause(&polls)) {
        bool must_poll = queues_poll() || sorting->own_count;
        enum manner manner = c->manner == WAITS && must_poll ? TESTS : c->manner;
        int error = (c->which == ANY    ? test_any
                     : c->which == SOME ? test_some
                                        : test_all)(c, sorting, manner);
        if (error || *c->flag)
            return error;
        if (sorting->own_count && (c->manner != WAITS || polls > POLLS_BEFORE_PROBING))
            progress_probe();
        if (c->manner != WAITS)
            return MPI_SUCCESS;
    }
}

/* Each request in the call gets an equal part of its time. */
static int complete_sorted(const struct completion *c, struct sorting *sorting)
{
    bool traced = UNLIKELY(shim.tracing) && c->manner == WAITS && sorting->known_count;
    int64_t traced_from = traced ? tracing_begin(CALL_WAIT) : 0, began = stats_clock();
    int error = see_through(c, sorting);
    int64_t time = stats_clock() - began;
    if (traced)
        tracing_end(CALL_WAIT, traced_from, NULL, error);

    for (int i = 0; i < c->count && c->manner != LOOKS; i++)
        if (sorting->given[i] != MPI_REQUEST_NULL)
            c->handles[i] = sorting->plain[i];
    for (int i = 0; i < sorting->known_count; i++) {
        const struct known *known = &sorting->known[i];
        if (UNLIKELY(shim.settings.stats))
            stats_add_time(known->call, known->why, time / sorting->active_count);
        if (known->is_watched && sorting->plain[known->index] != MPI_REQUEST_NULL)
            request_add(known->request);
        else if (known->is_watched)
            free(known->request);
    }
    return error;
}

OUT_OF_LINE int complete(struct completion c)
{
    bool needs_indices = c.which == ANY || c.which == SOME;
    if (c.count <= 0 || !c.handles || !c.flag || (needs_indices && !c.indices))
        return call_plain(&c, c.manner, c.handles);
    if (!requests_exist())
        return see_through(&c, &(struct sorting){.plain = c.handles});

    MPI_Request few_handles[2 * FEW_REQUESTS];
    struct known few_known[FEW_REQUESTS];
    bool few = c.count <= FEW_REQUESTS;
    MPI_Request *handles = few ? few_handles : malloc(sizeof(MPI_Request[2]) * c.count);
    struct known *known = few ? few_known : malloc(sizeof *known * c.count);
    int error = MPI_ERR_NO_MEM;
    if (handles && known) {
        struct sorting sorting = {handles, handles + c.count, .known = known};
        sort_requests(&c, &sorting);
        error = complete_sorted(&c, &sorting);
    } else {
        raise_error(MPI_COMM_WORLD, error);
    }
    if (!few) {
        free(handles);
        free(known);
    }
    return error;
}

INLINE int complete_or_pass(struct completion c)
{
    bool concerns_shim = requests_exist() || queues_are_busy();
    return concerns_shim ? complete(c) : call_plain(&c, c.manner, c.handles);
}

/* Most calls end as they begin, so MPI_Wait and MPI_Test look for that first. */
INLINE bool retire_if_ended(MPI_Request *handle, MPI_Status *status)
{
    struct request *request = requests_exist() && handle ? request_find(*handle) : NULL;
    if (!request || request->state != REQUEST_ENDED || request->long_blocks || request->error)
        return false;
    if (status != MPI_STATUS_IGNORE)
        set_empty_status(status);
    retire(request, handle);
    return true;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    if (retire_if_ended(request, status))
        return MPI_SUCCESS;
    return complete_or_pass((struct completion){ONE, WAITS, 1, request, status, &(int){0}, NULL});
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    return complete_or_pass(
        (struct completion){ALL, WAITS, count, requests, statuses, &(int){0}, NULL});
}

int MPI_Waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    return complete_or_pass(
        (struct completion){ANY, WAITS, count, requests, status, &(int){0}, index});
}

int MPI_Waitsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses)
{
    return complete_or_pass(
        (struct completion){SOME, WAITS, count, requests, statuses, done, indices});
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    if (flag && retire_if_ended(request, status)) {
        *flag = 1;
        return MPI_SUCCESS;
    }
    return complete_or_pass((struct completion){ONE, TESTS, 1, request, status, flag, NULL});
}

int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    return complete_or_pass((struct completion){ALL, TESTS, count, requests, statuses, flag, NULL});
}

int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return complete_or_pass((struct completion){ANY, TESTS, count, requests, status, flag, index});
}

int MPI_Testsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses)
{
    return complete_or_pass(
        (struct completion){SOME, TESTS, count, requests, statuses, done, indices});
}

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return complete_or_pass((struct completion){ONE, LOOKS, 1, &request, status, flag, NULL});
}

int status_of_all(int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    return complete_or_pass((struct completion){ALL, LOOKS, count, requests, statuses, flag, NULL});
}

int status_of_any(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return complete_or_pass((struct completion){ANY, LOOKS, count, requests, status, flag, index});
}

int status_of_some(int count, MPI_Request requests[], int *done, int indices[],
                   MPI_Status *statuses)
{
    return complete_or_pass(
        (struct completion){SOME, LOOKS, count, requests, statuses, done, indices});
}

/* A part that has run ahead may have to be replayed in MPI, which the progress thread cannot do. */
static int await_message(int source, int tag, MPI_Comm comm)
{
    int found = 0, error = MPI_SUCCESS;
    for (unsigned polls = 0; !error && !found && queues_poll(); progress_pause(&polls))
        error = PMPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
    return error;
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    int error = await_message(source, tag, comm);
    return error ? error : PMPI_Recv(data, count, type, source, tag, comm, status);
}

int MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    int error = await_message(source, tag, comm);
    return error ? error : PMPI_Probe(source, tag, comm, status);
}

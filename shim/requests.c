/* The table of requests, by their handles. */
#include "requests.h"

#include <pthread.h>
#include <stdlib.h>

enum { FIRST_BITS = 6 };

atomic_int request_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct request *first_buckets[1 << FIRST_BITS], **buckets = first_buckets;
static unsigned bits = FIRST_BITS;
static size_t entries;
static struct request *spares; /* they keep their handles, and their places in the table */

static bool enter(void)
{
    bool locks = shim.threads || shim.sessions || !shim.job;
    if (locks)
        pthread_mutex_lock(&lock);
    return locks;
}

static void leave(bool locked)
{
    if (locked)
        pthread_mutex_unlock(&lock);
}

/* Only between enter() and leave(), so it needs no atomic sum. */
static void add_to_count(int amount)
{
    int count = atomic_load_explicit(&request_count, memory_order_relaxed);
    atomic_store_explicit(&request_count, count + amount, memory_order_relaxed);
}

static struct request **bucket_of(MPI_Request handle)
{
    return &buckets[handle_hash((uintptr_t)handle, bits)];
}

static void link_request(struct request *request)
{
    request->next = *bucket_of(request->handle);
    *bucket_of(request->handle) = request;
}

/* Without the memory, the chains just get longer. */
static void grow(void)
{
    struct request **old = buckets, **larger = calloc((size_t)2 << bits, sizeof(struct request *));
    if (!larger)
        return;
    size_t old_count = (size_t)1 << bits++;
    buckets = larger;
    for (size_t i = 0; i < old_count; i++) {
        for (struct request *each = old[i], *next; each; each = next) {
            next = each->next;
            link_request(each);
        }
        old[i] = NULL;
    }
    if (old != first_buckets)
        free(old);
}

void request_add(struct request *request)
{
    bool locked = enter();
    if (++entries >> bits)
        grow();
    link_request(request);
    add_to_count(1);
    leave(locked);
}

void request_remove(struct request *request)
{
    bool locked = enter();
    struct request **link = bucket_of(request->handle);
    while (*link && *link != request)
        link = &(*link)->next;
    if (*link)
        *link = request->next;
    entries--;
    add_to_count(-1);
    leave(locked);
}

struct request *request_find(MPI_Request handle)
{
    bool locked = enter();
    struct request *request = *bucket_of(handle);
    while (request && request->handle != handle)
        request = request->next;
    leave(locked);
    return request;
}

OUT_OF_LINE struct request *new_request(void)
{
    struct request *request = calloc(1, sizeof *request);
    if (!request || PMPI_Recv_init(NULL, 0, MPI_BYTE, 0, 0, shim.quiet, &request->handle)) {
        free(request);
        return NULL;
    }
    request_add(request);
    return request;
}

struct request *request_take(call_kind call, MPI_Comm comm)
{
    bool locked = enter();
    struct request *request = spares;
    if (LIKELY(request)) {
        spares = request->next_spare;
        add_to_count(1);
    }
    leave(locked);
    if (UNLIKELY(!request) && !(request = new_request()))
        return NULL;
    request->call = call;
    request->comm = comm;
    request->state = REQUEST_ENDED; /* unless the call finds otherwise */
    return request;
}

void request_put_back(struct request *request)
{
    bool locked = enter();
    request->state = REQUEST_INACTIVE;
    request->next_spare = spares;
    spares = request;
    add_to_count(-1);
    leave(locked);
}

void request_watch(MPI_Request handle, call_kind call, int why)
{
    /* MPI may give one handle to every call that ends at once, even in several threads. */
    int ended = 0;
    if (call < CALL_PERSISTENT)
        PMPI_Request_get_status(handle, &ended, MPI_STATUS_IGNORE);
    struct request *request = ended ? NULL : malloc(sizeof *request);
    if (!request)
        return;
    *request = (struct request){handle, .call = call, REQUEST_WATCHED, why};
    request_add(request);
}

/* A request may outlast its communicator, whose handle is then no place for an error. */
void requests_forget_communicator(MPI_Comm comm)
{
    if (!requests_exist())
        return;
    bool locked = enter();
    for (size_t i = 0; i < (size_t)1 << bits; i++) {
        for (struct request *each = buckets[i]; each; each = each->next) {
            if (each->comm != comm)
                continue;
            each->comm = MPI_COMM_WORLD;
            if (each->twin)
                each->twin->handle = MPI_COMM_WORLD;
        }
    }
    leave(locked);
}

void requests_stop(void)
{
    while (spares) {
        struct request *request = request_take(CALL_IBARRIER, MPI_COMM_WORLD);
        request_remove(request);
        PMPI_Request_free(&request->handle);
        free(request->scratch.memory);
        free(request);
    }
}
